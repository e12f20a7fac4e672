"""Detection of evidence layers that were made from the occurrences, and would leak the labels."""

import numpy as np
from scipy import stats
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ..raster.grid import Grid
from ..records import has_position
from ..spatial.projection import reproject_points
from ..statistics import subsample_evenly
from ..survey.occurrences import Occurrences

MIN_CONCENTRIC_CORRELATION = 0.95
MIN_CONCENTRIC_FRACTION = 0.2
MIN_CONCENTRIC_COUNT = 5
# The fraction of a derived raster's variance that is unexplained, and the factor by which displacement increases it.
MAX_RESIDUAL = 0.1
MIN_RESIDUAL_RATIO = 5
_MAX_TESTED_OCCURRENCES = 200
_MAX_WINDOW_RADIUS = 100  # In cells.
_SAMPLE_SIZE = 3000
_DISTANCE_BIN_COUNT = 600
_BANDWIDTH_COUNT = 120
# Thresholds on the distance within a matched pair over the distance to the next point, for rough to exact copies.
MATCH_DISTANCE_RATIOS = (1 / 2, 1 / 4, 1 / 30)
MAX_P_VALUE = 1e-4


def is_derived_from_occurrences(values: np.ndarray, grid: Grid, occurrences: Occurrences, crs: str) -> bool:
    """Return whether `values`, on `grid`, were computed from `occurrences`, which are in the metric `crs`."""
    # Treat nodata as a distinct value, since it may be the only outline of a buffer.
    raster = _Raster(np.where(np.isnan(values), -np.inf, values), grid, crs)
    points = np.unique(occurrences.representative_points[has_position(occurrences.representative_points)], axis=0)
    points = points[raster.find_cells(points)[0] >= 0]
    if len(points) < MIN_CONCENTRIC_COUNT:
        return False
    return _has_concentric_contours(raster, points) or _is_function_of_positions(raster, occurrences, points)


def has_duplicated_occurrences(feature_xy: np.ndarray, occurrences: Occurrences) -> bool:
    """Return whether more `occurrences` are matched one to one by `feature_xy` than chance explains.

    Deposits cluster around an intrusion several at a time, whereas a copy pairs with them one to one. For random
    points, the ratio of the nearest to the second-nearest distance is below r with probability r squared.
    """
    vertex_groups = np.split(occurrences.xy, np.cumsum(np.bincount(occurrences.occurrence_index))[:-1])
    occurrence_xy = np.array([compute_bounds_centre(xy) for xy in vertex_groups])
    feature_xy, occurrence_xy = (np.unique(xy[has_position(xy)].round(), axis=0) for xy in (feature_xy, occurrence_xy))
    if not len(feature_xy):
        return False
    feature_distances, feature_indices = KDTree(feature_xy).query(occurrence_xy, 2)
    occurrence_distances, occurrence_indices = KDTree(occurrence_xy).query(feature_xy[feature_indices[:, 0]], 2)
    is_mutual = occurrence_indices[:, 0] == np.arange(len(occurrence_xy))
    next_distances = np.minimum(feature_distances[:, 1], occurrence_distances[:, 1]).clip(1e-9)
    ratios = (feature_distances[:, 0] / next_distances)[is_mutual]
    match_counts = np.sum(ratios[:, None] < MATCH_DISTANCE_RATIOS, axis=0)
    p_values = stats.binom.sf(match_counts - 1, len(ratios), np.square(MATCH_DISTANCE_RATIOS))
    return bool(p_values.min() < MAX_P_VALUE)


def compute_bounds_centre(xy: np.ndarray) -> np.ndarray:
    """Return the centre of the bounding box of `xy`, which has shape (points, 2)."""
    return (xy.min(axis=0) + xy.max(axis=0)) / 2


class _Raster:
    """A raster's native cells, addressed by coordinates in `crs`. Resampling would blur the tested geometry."""

    def __init__(self, values: np.ndarray, grid: Grid, crs: str) -> None:
        self.values = values
        self._grid = grid
        self._crs = crs

    def find_cells(self, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the row and column under each point, or -1 outside the raster."""
        return self._grid.get_cell_indices(reproject_points(xy, self._crs, self._grid.crs))

    def get_centres(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the centres of the cells at `rows` and `columns`, in `crs`."""
        return reproject_points(self._grid.get_cell_centres(rows, columns), self._grid.crs, self._crs)

    def get_cell_axes(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return, for each cell, the 2 x 2 displacements in metres to the next row and the next column."""
        centres = self.get_centres(rows, columns)
        return np.stack(
            [self.get_centres(rows + 1, columns) - centres, self.get_centres(rows, columns + 1) - centres], 1
        )


def _has_concentric_contours(raster: _Raster, points: np.ndarray) -> bool:
    """Return whether the innermost contour is a circle centred on the occurrence, for many of `points`.

    Each is tested alone, so the raster may have been made from more or fewer occurrences, or with varying radii.
    """
    points = points[subsample_evenly(len(points), _MAX_TESTED_OCCURRENCES)]
    rows, columns = raster.find_cells(points)
    offsets = points - raster.get_centres(rows, columns)
    cells = zip(rows, columns, offsets, raster.get_cell_axes(rows, columns), strict=True)
    concentric_cells = {cell[:2] for cell in cells if _is_concentric(raster.values, *cell)}
    return len(concentric_cells) >= max(MIN_CONCENTRIC_COUNT, MIN_CONCENTRIC_FRACTION * len(points))


def _is_concentric(values: np.ndarray, row: int, column: int, offset: np.ndarray, axes: np.ndarray) -> bool:
    """Return whether `values` are monotonic in the distance from the point at `offset` from a cell's centre."""
    top, left = max(row - _MAX_WINDOW_RADIUS, 0), max(column - _MAX_WINDOW_RADIUS, 0)
    window = values[top : row + _MAX_WINDOW_RADIUS + 1, left : column + _MAX_WINDOW_RADIUS + 1]
    is_different = window != values[row, column]
    if not is_different.any():
        return False
    row_offsets = np.arange(len(window))[:, None] + top - row
    column_offsets = np.arange(window.shape[1]) + left - column
    x, y = (row_offsets * axes[0, axis] + column_offsets * axes[1, axis] for axis in (0, 1))
    squared_distances = x**2 + y**2
    radius = 1.25 * np.sqrt(squared_distances[is_different].min()) + 1.5 * np.hypot(*axes.T).max()
    is_inside = squared_distances <= radius**2
    ranks = stats.rankdata(window[is_inside])
    # Proximity tools measure from the centre of the occurrence's cell, and buffer tools from the occurrence.
    for centre_x, centre_y in ((0, 0), offset):
        ranks_by_distance = ranks[np.argsort(np.hypot(x[is_inside] - centre_x, y[is_inside] - centre_y))]
        if (
            np.corrcoef([ranks_by_distance, ranks_by_distance[::-1], np.sort(ranks)])[2, :2].max()
            >= MIN_CONCENTRIC_CORRELATION
        ):
            return True
    return False


def _is_function_of_positions(raster: _Raster, occurrences: Occurrences, points: np.ndarray) -> bool:
    """Return whether distance or kernel density explains the raster far better than it does for displaced occurrences.

    Each is displaced by the median distance between neighbours. That preserves the clusters, and so the fit to an
    intrusion that hosts them. This finds merged buffers and wide kernels, which have no contour around one occurrence.
    """
    rng = np.random.default_rng(0)
    spacing = np.median(KDTree(points).query(points, 2)[0][:, 1])
    is_located = has_position(occurrences.xy)
    xy, occurrence_indices = occurrences.xy[is_located], occurrences.occurrence_index[is_located]
    displacements = spacing * _draw_unit_vectors(len(occurrences), rng)[occurrence_indices]
    cell_size = np.hypot(*raster.get_cell_axes(*raster.find_cells(points[:1]))[0].T).min()
    distance_range = (cell_size / 2, cell_size * max(raster.values.shape))

    # Log-uniform distances from both sets of points sample small and large buffers alike, and favour neither set.
    origins = np.vstack([points, points + spacing * _draw_unit_vectors(len(points), rng)])
    radii = np.exp(rng.uniform(np.log(distance_range[0]), np.log(distance_range[1]), (_SAMPLE_SIZE, 1)))
    sample_xy = rng.choice(origins, _SAMPLE_SIZE) + radii * _draw_unit_vectors(_SAMPLE_SIZE, rng)
    cells = np.unique(np.column_stack(raster.find_cells(sample_xy)), axis=0)
    rows, columns = rng.permutation(cells[cells[:, 0] >= 0]).T
    ranks = stats.rankdata(raster.values[rows, columns])
    if len(np.unique(ranks)) < 2:
        return False
    centres = raster.get_centres(rows, columns)

    def compute_residual(positions: np.ndarray) -> float:
        point_rows, point_columns = raster.find_cells(positions)
        snapped_positions = np.where(point_rows[:, None] >= 0, raster.get_centres(point_rows, point_columns), positions)
        distances = [KDTree(point_xy).query(centres)[0] for point_xy in (positions, snapped_positions)]
        one_per_occurrence = positions[np.unique(occurrence_indices, return_index=True)[1]]
        densities = _compute_kernel_densities(centres, one_per_occurrence, distance_range)
        return _compute_unexplained_variance(ranks, np.vstack([*distances, densities]))

    residual = compute_residual(xy)
    return residual < MAX_RESIDUAL and compute_residual(xy + displacements) > MIN_RESIDUAL_RATIO * residual


def _draw_unit_vectors(count: int, rng: np.random.Generator) -> np.ndarray:
    angles = rng.uniform(0, 2 * np.pi, count)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _compute_kernel_densities(
    query_xy: np.ndarray, points: np.ndarray, bandwidth_range: tuple[float, float]
) -> np.ndarray:
    """Return densities of `points` at `query_xy`: a row for each bandwidth of the Gaussian and quartic kernels."""
    radii = np.geomspace(bandwidth_range[0] / 4, 4 * bandwidth_range[1], _DISTANCE_BIN_COUNT)
    upper_edges = np.sqrt(radii[:-1] * radii[1:])
    counts = [np.bincount(upper_edges.searchsorted(cdist([xy], points)[0]), minlength=len(radii)) for xy in query_xy]
    squared_ratios = (radii / np.geomspace(*bandwidth_range, _BANDWIDTH_COUNT)[:, None]) ** 2
    kernels = np.vstack([np.exp(-np.minimum(squared_ratios / 2, 200)), np.maximum(1 - squared_ratios, 0) ** 2])
    return kernels @ np.array(counts, float).T


def _compute_unexplained_variance(ranks: np.ndarray, predictors: np.ndarray) -> float:
    """Return the smallest fraction of the variance of `ranks` that a function of one row of `predictors` leaves.

    This is Rice's difference-based estimator, which assumes no form for the function. `ranks` is in random order.
    """
    differences = np.diff(ranks[np.argsort(predictors, axis=1)], axis=1)
    return float(np.mean(differences**2, axis=1).min() / (2 * ranks.var()))
