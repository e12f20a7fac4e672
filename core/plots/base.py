"""The base class of the Explore panel's plot types. Its defaults give a dot plot with lasso selection."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from matplotlib import patheffects, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..errors import GeoHawkError
from ..exploring import picking
from ..exploring.explorer import Explorer
from ..exploring.groups import Groups
from ..exploring.panel_state import PlotSettings
from ..exploring.plot_data import PlotData, scale_values
from ..exploring.variables import Variable
from ..symbology.colours import GREY

# Above this count, the dots of an SVG or PDF are rasterised to limit the file size.
MAX_VECTOR_POINTS = 20_000
SELECTION_ZORDER = 2.5
_NON_DETECT_MARKER = "v"


@dataclass(frozen=True)
class PlotInputs:
    """The layer's data and the resolved values of one plot's controls."""

    explorer: Explorer
    variables: Sequence[Variable]
    is_log: Sequence[bool]  # For the x and y axes.
    colour_groups: Groups
    group_field: str

    def get_axis_values(self, axis_index: int) -> np.ndarray:
        """Return the values of variable `axis_index` (0 or 1), as base-10 logs if its log switch is on."""
        return scale_values(self.variables[axis_index].values, self.is_log[axis_index])


class Plot(PlotData, ABC):
    """A subclass in the `types` package is a plot type, and an instance of it is one computed plot.

    A subclass that stores more than coordinates is a frozen dataclass with additional fields.
    """

    key: ClassVar[str]  # Stored in projects as `kind`, so it must not change after a release.
    title: ClassVar[str]
    order: ClassVar[int]  # Sort key in the panel's list of plot types.
    is_default: ClassVar[bool] = False  # Whether a new panel shows this type.

    # Controls.
    variable_count: ClassVar[int] = 1  # 0 to 3.
    log_switch_count: ClassVar[int] = 1  # 0 to 2, and at most `variable_count`.
    has_group_field: ClassVar[bool] = False
    has_breaks: ClassVar[bool] = False  # Class breaks for the map. The x axis must be the first variable.
    can_zoom_y: ClassVar[bool] = True

    # Layout. Margins are in inches.
    left_margin: ClassVar[float] = 0.7
    bottom_margin: ClassVar[float] = 0.45
    non_detect_symbol: ClassVar[str] = "▽"
    non_detect_label_side: ClassVar[str] = "right"

    @classmethod
    @abstractmethod
    def from_inputs(cls, inputs: PlotInputs) -> "Plot":
        """Compute the plot, and return it through `from_coordinates`. Runs on the worker thread."""

    @classmethod
    def is_log_by_default(cls, variable: Variable) -> bool:
        """Return the state of a log switch that the user has not set."""
        return variable.is_geochemical

    @classmethod
    def from_settings(cls, explorer: Explorer, settings: PlotSettings, colour_groups: Groups) -> "Plot":
        """Resolve the variable names and log switches in `settings`, and return the computed plot."""
        variables = [explorer.variables[name] for name in settings.variables[: cls.variable_count]]
        is_log = [False, False]
        for index, is_checked in enumerate(settings.logs[: cls.log_switch_count]):
            is_log[index] = cls.is_log_by_default(variables[index]) if is_checked is None else is_checked
        return cls.from_inputs(PlotInputs(explorer, variables, is_log, colour_groups, settings.group))

    @classmethod
    def from_coordinates(cls, inputs: PlotInputs, x: np.ndarray, y: np.ndarray, **fields: Any) -> "Plot":
        """Return a plot of the samples whose `x` and `y` are finite. `fields` are the subclass's dataclass fields."""
        xy = np.column_stack([x, y])
        xy[~np.isfinite(x + y)] = np.nan
        if np.isnan(xy).all():
            names = " and ".join(variable.name for variable in inputs.variables)
            raise GeoHawkError(f"No sample has a value of {names} that this plot can show: choose another, or no log.")
        return cls(inputs.variables, xy, inputs.colour_groups, inputs.is_log, **fields)

    def draw_samples(self, axes: Axes) -> None:
        """Draw a dot for each sample in its group's colour, and a hollow triangle for each non-detect."""
        groups = self.colour_groups
        size = self._dot_size
        style: Any = {"ls": "", "rasterized": len(self.xy) > MAX_VECTOR_POINTS, "zorder": 1.8}
        is_censored = self.is_censored
        # An edge keeps a pale colour visible on a light theme, and a dark colour on a dark theme.
        edge_width = 0.25 * (not groups.has_populations and len(groups.labels) > 1)
        for colour, rows in zip(groups.colours, groups.get_rows_by_group(self.is_plotted), strict=True):
            detected_xy = self.xy[rows[~is_censored[rows]]]
            axes.plot(*detected_xy.T, marker="o", ms=size, mfc=colour, mec=GREY, mew=edge_width, **style)
            if is_censored[rows].any():
                non_detect_style: Any = {"marker": _NON_DETECT_MARKER, "ms": size + 1, "mfc": "none", "mew": 0.5}
                censored_xy = self.xy[rows[is_censored[rows]]]
                axes.plot(*censored_xy.T, mec=GREY if edge_width else colour, **non_detect_style, **style)

    def draw_annotations(self, axes: Axes) -> None:
        """Draw the axis labels and any guides, after the samples. The default labels x with the first variable."""
        axes.set_xlabel(self.variables[0].label)

    def update_ticks(self, axes: Axes) -> None:
        """Set any custom ticks. Called after every resize or zoom, once log axes have their ticks."""

    def create_selection_artists(self, is_selected: np.ndarray, colour: str, axes: Axes) -> list[Artist]:
        """Return artists, not yet added to `axes`, that highlight the samples in `is_selected`."""
        style: Any = {"ls": "", "ms": self._dot_size + 1.2, "mfc": colour, "mec": "#333333", "mew": 0.35}
        is_censored = self.is_censored
        return [
            Line2D(*_deduplicate_dots(self.xy[mask], axes).T, marker=marker, zorder=SELECTION_ZORDER, **style)
            for marker, mask in (("o", is_selected & ~is_censored), (_NON_DETECT_MARKER, is_selected & is_censored))
        ]

    def find_rows_at(self, position: np.ndarray, pixel_size: np.ndarray) -> np.ndarray:
        """Return the row indices for a click or hover at `position`. Both arguments are in data coordinates."""
        return picking.find_nearest_rows(self, position, pixel_size)

    def select_dragged_samples(self, drag_path: np.ndarray) -> np.ndarray:
        """Return a Boolean mask of the samples that a drag through the vertices of `drag_path` selects."""
        return picking.select_in_lasso(self, drag_path)

    def create_drag_outline(self, drag_path: np.ndarray, y_limits: tuple[float, float]) -> np.ndarray:
        """Return the vertices of the polygon that is shown during a drag."""
        return drag_path

    @property
    def _dot_size(self) -> float:
        return float(np.clip(18 / len(self.xy) ** 0.2, 1.8, 5))


def create_text_halo() -> list[Any]:
    """Return path effects that outline text in the background colour."""
    return [patheffects.withStroke(linewidth=2.2, foreground=rcParams["axes.facecolor"])]


def _deduplicate_dots(xy: np.ndarray, axes: Axes) -> np.ndarray:
    """Return one row of a large `xy` for each occupied 2 x 2 pixel cell of `axes`, to avoid overdrawing."""
    if len(xy) < MAX_VECTOR_POINTS / 4:
        return xy
    width, height = (int(pixels) // 2 + 1 for pixels in axes.bbox.size)
    column, row = ((axes.transData.transform(xy) - axes.bbox.p0) // 2).T
    visible_indices = np.flatnonzero((column >= 0) & (column < width) & (row >= 0) & (row < height))
    index_by_cell = np.full(width * height, -1)
    index_by_cell[(row * width + column)[visible_indices].astype(int)] = visible_indices
    return xy[index_by_cell[index_by_cell >= 0]]
