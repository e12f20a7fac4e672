"""Horizontal box plots of one variable, by a group field or by the colour groups."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import cbook, rcParams
from matplotlib.axes import Axes

from ...exploring.groups import Groups
from ..base import Plot, PlotInputs, create_text_halo

_BOX_HEIGHT = 0.5


@dataclass(frozen=True)
class BoxPlot(Plot):
    """One box for each of `box_groups`, over the jittered samples. Group `code` is centred on y = -`code`."""

    key = "boxes"
    title = "Box plots"
    order = 50
    has_group_field = True
    can_zoom_y = False
    left_margin = 0.15

    box_groups: Groups

    @classmethod
    def from_inputs(cls, inputs: PlotInputs) -> Plot:
        """Return the plot, with the samples jittered vertically within their box so that they can be picked."""
        groups = inputs.explorer.create_groups(inputs.group_field) if inputs.group_field else inputs.colour_groups
        jitter = np.random.default_rng(0).uniform(-_BOX_HEIGHT / 2, _BOX_HEIGHT / 2, len(groups.codes))
        return cls.from_coordinates(inputs, inputs.get_axis_values(0), jitter - groups.codes, box_groups=groups)

    def draw_annotations(self, axes: Axes) -> None:
        """Draw each group's label, quartiles and Tukey whiskers, computed on the displayed scale."""
        super().draw_annotations(axes)
        groups = self.box_groups
        colour = rcParams["text.color"]
        rows_by_group = groups.get_rows_by_group(self.is_plotted)
        for code, (label, rows) in enumerate(zip(groups.labels, rows_by_group, strict=True)):
            centre = -code
            bottom = centre - _BOX_HEIGHT / 2
            top = centre + _BOX_HEIGHT / 2
            if len(rows):
                (box,) = cbook.boxplot_stats(self.xy[rows, 0])
                low, q1, median, q3, high = (box[name] for name in ("whislo", "q1", "med", "q3", "whishi"))
                x = [low, q1, q1, q3, q3, high, q3, q3, q1, q1]
                y = [centre, centre, top, top, centre, centre, centre, bottom, bottom, centre]
                axes.plot(x, y, color=colour, lw=0.9, zorder=3)
                axes.plot([median, median], [bottom, top], color=colour, lw=2, solid_capstyle="butt", zorder=3)
            style: Any = {"size": 8, "va": "bottom", "clip_on": True, "path_effects": create_text_halo(), "zorder": 4}
            axes.text(0.005, top, f"{label[:40]} ({len(rows):,})", transform=axes.get_yaxis_transform(), **style)
        axes.set(yticks=[], ylim=(0.55 - len(groups.labels), 0.75))
        axes.spines["left"].set_visible(False)
