"""A normal probability plot, on which the user can set the map's class breaks."""

import numpy as np
from matplotlib.axes import Axes
from scipy import special

from ...exploring.groups import Groups
from ..base import Plot, PlotInputs

_TICK_PERCENTILES = (0.01, 0.1, 2, 10, 25, 50, 75, 90, 98, 99.9, 99.99)


class ProbabilityPlot(Plot):
    """A variable on x against the normal score of its rank on y."""

    key = "probability"
    title = "Probability"
    order = 10
    is_default = True
    has_breaks = True

    @classmethod
    def from_inputs(cls, inputs: PlotInputs) -> Plot:
        """Return a curve for each colour group if the groups are populations, or else one curve for all samples."""
        values = inputs.variables[0].values
        normal_scores = np.full(len(values), np.nan)
        curves = inputs.colour_groups if inputs.colour_groups.has_populations else Groups.from_sample_count(len(values))
        # Values that a log axis cannot show still count in the ranks.
        for rows in curves.get_rows_by_group(np.isfinite(values)):
            sorted_rows = rows[np.argsort(values[rows], kind="stable")]
            normal_scores[sorted_rows] = special.ndtri((np.arange(len(rows)) + 0.5) / max(len(rows), 1))
        return cls.from_coordinates(inputs, inputs.get_axis_values(0), normal_scores)

    def draw_annotations(self, axes: Axes) -> None:
        """Draw both axis labels and a grid."""
        super().draw_annotations(axes)
        axes.set_ylabel("Cumulative per cent")
        axes.grid(linewidth=0.4, alpha=0.3)

    def update_ticks(self, axes: Axes) -> None:
        """Label the normal scores on the y axis as percentiles."""
        y_min, y_max = axes.get_ylim()
        percentiles = [value for value in _TICK_PERCENTILES if y_min <= special.ndtri(value / 100) <= y_max]
        axes.set_yticks(special.ndtri(np.divide(percentiles, 100)), [f"{value:g}" for value in percentiles])
