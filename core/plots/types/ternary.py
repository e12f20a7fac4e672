"""A ternary diagram of three variables."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from ...statistics import compute_median
from ...symbology.colours import GREY
from ..base import Plot, PlotInputs

_CORNERS = np.array([[0.5, np.sqrt(3) / 2], [0, 0], [1, 0]])


@dataclass(frozen=True)
class TernaryPlot(Plot):
    """The proportions of three variables, whose corners are at the top, left and right in that order."""

    key = "ternary"
    title = "Ternary"
    order = 40
    variable_count = 3
    log_switch_count = 0
    left_margin = 0.15
    bottom_margin = 0.15
    non_detect_label_side = "left"

    corner_labels: Sequence[str]

    @classmethod
    def from_inputs(cls, inputs: PlotInputs) -> Plot:
        """Return the plot, with each part scaled by a power of 10 to within a factor of 10 of the largest median."""
        parts = np.column_stack([variable.ppm_values for variable in inputs.variables])
        parts[(parts < 0).any(axis=1) | (parts == 0).all(axis=1)] = np.nan
        medians = np.array([compute_median(np.where(part > 0, part, np.nan)) for part in parts.T])
        factors = 10 ** np.nan_to_num(np.floor(np.log10(np.fmax.reduce(medians) / medians)))
        parts *= factors
        x, y = (parts / parts.sum(axis=1, keepdims=True) @ _CORNERS).T
        labels = [
            variable.name + f" × {factor:,.0f}" * int(factor > 1)
            for variable, factor in zip(inputs.variables, factors, strict=True)
        ]
        return cls.from_coordinates(inputs, x, y, corner_labels=labels)

    def draw_annotations(self, axes: Axes) -> None:
        """Draw the triangle, its 20% grid and its corner labels instead of the x and y axes."""
        for first, second, third in (np.roll(_CORNERS, shift, axis=0) for shift in range(3)):
            for fraction in np.arange(0, 1, 0.2):
                endpoints = fraction * first + (1 - fraction) * np.array([second, third])
                axes.plot(*endpoints.T, color=GREY, lw=0.4 if fraction else 1, alpha=0.5 if fraction else 1, zorder=1)
        for xy, label, y_offset in zip(_CORNERS, self.corner_labels, (8, -9, -9), strict=True):
            axes.annotate(label, xy, (0, y_offset), textcoords="offset points", ha="center", va="center", weight="bold")
        axes.set(xlim=(-0.1, 1.1), ylim=(-0.04, 0.93), aspect=1)
        axes.set_axis_off()
