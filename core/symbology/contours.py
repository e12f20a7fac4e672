"""Contour lines, at default or user-specified levels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..assays.units import PPM_PER_UNIT
from ..formatting import append_unit
from ..progress import Progress
from ..raster.grid import round_up_to_preferred
from ..raster.surface import Surface, read_strips

MAX_CELLS = 4_000_000
MAX_LEVELS = 50
MAX_LINES = 20_000
# The range of level counts that gives a legible map.
_MIN_DEFAULT_LEVELS, _MAX_DEFAULT_LEVELS = 4, 9
# In order of preference.
_PREFERRED_SERIES = ((1, 2, 5), (1, 3), (1, 1.5, 2, 3, 5, 7))
# Cells below this percentile are background, and are excluded from the range of default levels.
_FLOOR_PERCENTILE = 10


@dataclass(frozen=True)
class SampledCells:
    """A band's values on a subset of its rows and columns, with the cell-centre coordinates `x` and `y`."""

    x: np.ndarray
    y: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class Contour:
    """One contour line of `field` at `level`, which is in `unit`."""

    field: str
    level: float
    unit: str
    line: np.ndarray  # Vertices x 2.
    label_unit: str = ""  # The unit of the label, if it differs from `unit`.

    @property
    def label(self) -> str:
        level = self.level * PPM_PER_UNIT[self.unit] / PPM_PER_UNIT[self.label_unit] if self.label_unit else self.level
        return append_unit(
            np.format_float_positional(level, 7, fractional=False, trim="-"), self.label_unit or self.unit
        )


def read_occupied_cells(surface: Surface, progress: Progress) -> SampledCells:
    """Return the first band of `surface`, downsampled to about `MAX_CELLS` cells if it is larger.

    Empty rows and columns between site clusters are then omitted, and do not count towards that limit.
    """
    grid = surface.grid
    is_large = grid.row_count * grid.column_count > MAX_CELLS
    stage = progress.split_into_stages(scan=is_large, read=1)
    rows = np.arange(grid.row_count)
    columns = np.arange(grid.column_count)
    if is_large:
        is_row_occupied = np.zeros(grid.row_count, bool)
        is_column_occupied = np.zeros(grid.column_count, bool)
        for strip, bands in read_strips(surface, stage.scan):
            is_finite = np.isfinite(bands[0])
            is_row_occupied[strip] = is_finite.any(axis=1)
            is_column_occupied |= is_finite.any(axis=0)
        step = max(int(np.ceil(np.sqrt(is_row_occupied.sum() * is_column_occupied.sum() / MAX_CELLS))), 1)
        rows = _select_occupied_indices(is_row_occupied, step)
        columns = _select_occupied_indices(is_column_occupied, step)
    strips = read_strips(surface, stage.read)
    values = np.vstack([bands[0][np.ix_(np.isin(strip, rows), columns)] for strip, bands in strips])
    return SampledCells(
        grid.get_cell_centres(np.array(0), columns)[:, 0], grid.get_cell_centres(rows, np.array(0))[:, 1], values
    )


def _select_occupied_indices(has_values: np.ndarray, step: int) -> np.ndarray:
    """Return every `step`-th index that has values, plus an empty one before each run to separate the contours."""
    is_selected = has_values[::step]
    return np.flatnonzero(is_selected | np.append(is_selected[1:], True)) * step


def choose_contour_levels(values: np.ndarray, is_logarithmic: bool) -> list[float]:
    """Return round levels within the range of `values`.

    They follow a series such as 1, 2, 5, 10 if `is_logarithmic` and the range is wide, and are evenly spaced otherwise.

    >>> choose_contour_levels(np.geomspace(3, 160), True), choose_contour_levels(np.linspace(5.2, 8.1), False)
    ([5.0, 10.0, 20.0, 50.0, 100.0], [5.5, 6.0, 6.5, 7.0, 7.5, 8.0])
    """
    finite_values = values[np.isfinite(values)].astype(float)
    # A smaller relative range is not resolved by Float32 cells.
    if not len(finite_values) or np.ptp(finite_values) <= 1e-5 * np.abs(finite_values).max():
        return []
    high = finite_values.max()
    low = np.percentile(finite_values, _FLOOR_PERCENTILE)
    low = low if high - low > 1e-5 * np.abs(finite_values).max() else finite_values.min()

    def filter_levels(levels: np.ndarray) -> list[float]:
        rounded = (float(f"{level:.8g}") for level in levels)
        # A level equal to a constant minimum or maximum would trace only rounding errors.
        return [level for level in rounded if low + 1e-6 * abs(low) < level < high - 1e-6 * abs(high)]

    if is_logarithmic:
        decades = 10.0 ** np.arange(np.floor(np.log10(low)), np.log10(high))
        for series in _PREFERRED_SERIES:
            if (
                _MIN_DEFAULT_LEVELS
                <= len(levels := filter_levels(np.outer(decades, series).ravel()))
                <= _MAX_DEFAULT_LEVELS
            ):
                return levels
        if len(levels := filter_levels(decades)) >= _MIN_DEFAULT_LEVELS:
            return levels
    step = round_up_to_preferred((high - low) / _MAX_DEFAULT_LEVELS)
    return filter_levels(np.arange(np.floor(low / step), high / step) * step)


def trace_contours(
    cells: SampledCells, field: str, levels: Sequence[float], unit: str, progress: Progress
) -> list[Contour]:
    """Return the contours of `cells` in the order of `levels`.

    If there are more than `MAX_LINES`, the shortest lines of the levels with the most lines are dropped.
    """
    # contourpy is a dependency of matplotlib.
    from contourpy import contour_generator

    if min(cells.values.shape) < 2 or not levels:
        return []
    generator = contour_generator(cells.x, cells.y, np.ma.masked_invalid(cells.values), line_type="Separate")
    lines_by_level: dict[float, list] = {}
    line_counts = {}
    for level in progress.track_items(levels):
        level_lines: list = list(generator.lines(level))
        line_counts[level] = len(level_lines)
        lines_by_level[level] = sorted(level_lines, key=np.size, reverse=True)[:MAX_LINES]
    remaining_count = MAX_LINES
    for index, level in enumerate(sorted(levels, key=line_counts.__getitem__)):
        del lines_by_level[level][remaining_count // (len(levels) - index) :]
        remaining_count -= len(lines_by_level[level])
    if sum(line_counts.values()) > MAX_LINES:
        progress.warn(
            f"{field} has {sum(line_counts.values()):,} contour lines, so the shortest are left out to keep "
            f"{MAX_LINES:,}: give fewer or higher LEVELS to have them all."
        )
    return [Contour(field, level, unit, line) for level in levels for line in lines_by_level[level]]
