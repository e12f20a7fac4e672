"""A stacked histogram. A click selects a bin, and a drag selects a range of x."""

from dataclasses import dataclass

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import StepPatch

from ...exploring import picking
from ...symbology.colours import GREY
from ..base import SELECTION_ZORDER, Plot, PlotInputs


@dataclass(frozen=True)
class Histogram(Plot):
    """Sample counts between `bin_edges`, which are x coordinates. Every sample has y = 0."""

    key = "histogram"
    title = "Histogram"
    order = 20
    can_zoom_y = False
    non_detect_symbol = "hatched:"

    bin_edges: np.ndarray

    @classmethod
    def from_inputs(cls, inputs: PlotInputs) -> Plot:
        """Return a histogram whose bin count follows the Rice rule, limited to between 10 and 60."""
        x = inputs.get_axis_values(0)
        finite_x = x[np.isfinite(x)]
        bin_count = int(np.clip(2 * len(finite_x) ** (1 / 3), 10, 60))
        return cls.from_coordinates(inputs, x, np.zeros(len(x)), bin_edges=np.histogram_bin_edges(finite_x, bin_count))

    def draw_samples(self, axes: Axes) -> None:
        """Stack the colour groups above the hatched non-detects."""
        is_censored = self.is_censored & self.is_plotted
        top = self._count_by_bin(is_censored)
        if is_censored.any():
            axes.stairs(top, self.bin_edges, fill=True, facecolor="none", edgecolor=GREY, hatch="/////", lw=0.6)
        rows_by_group = self.colour_groups.get_rows_by_group(self.is_plotted & ~is_censored)
        for colour, rows in zip(self.colour_groups.colours, rows_by_group, strict=True):
            bottom = top
            top = bottom + self._count_by_bin(rows)
            axes.stairs(top, self.bin_edges, baseline=bottom, fill=True, color=colour, lw=0)
        axes.stairs(top, self.bin_edges, color=GREY, lw=0.6)
        axes.set(ylabel="Samples", ylim=(0, 1.12 * top.max()))
        axes.yaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]

    def create_selection_artists(self, is_selected: np.ndarray, colour: str, axes: Axes) -> list[Artist]:
        """Return a histogram of the selected samples, with the same bins."""
        counts = self._count_by_bin(is_selected)
        return [StepPatch(counts, self.bin_edges, facecolor=colour, edgecolor="black", lw=0.5, zorder=SELECTION_ZORDER)]

    def find_rows_at(self, position: np.ndarray, pixel_size: np.ndarray) -> np.ndarray:
        """Return the row indices of the samples in the bin at `position`."""
        bin_indices = np.digitize(np.append(self.xy[:, 0], position[0]), self.bin_edges[1:-1])
        is_in_range = self.bin_edges[0] <= position[0] <= self.bin_edges[-1]
        return np.flatnonzero((bin_indices[:-1] == bin_indices[-1]) & self.is_plotted & is_in_range)

    def select_dragged_samples(self, drag_path: np.ndarray) -> np.ndarray:
        """Return a Boolean mask of the samples with x between the first and last vertices of `drag_path`."""
        return picking.select_in_x_range(self, drag_path[0, 0], drag_path[-1, 0])

    def create_drag_outline(self, drag_path: np.ndarray, y_limits: tuple[float, float]) -> np.ndarray:
        """Return a rectangle that spans the dragged range of x and all of `y_limits`."""
        bottom, top = y_limits
        start, end = drag_path[[0, -1], 0]
        return np.array([[start, bottom], [start, top], [end, top], [end, bottom]])

    def _count_by_bin(self, rows: np.ndarray) -> np.ndarray:
        """Return the count in each bin of `rows`, which are indices or a Boolean mask."""
        return np.histogram(self.xy[rows, 0], self.bin_edges)[0]
