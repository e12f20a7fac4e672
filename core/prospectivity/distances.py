"""Distance rasters for points and lines, limited to the area in which they were mapped."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from ..raster.grid import Grid
from ..records import has_position
from ..spatial.geometry import Geometry, densify_path
from ..spatial.projection import reproject_points
from ..table import Table
from ..threads import get_thread_count

# Features outside the grid are included up to this fraction of its width.
MARGIN_FRACTION = 0.15
# In multiples of the median gap radius between features: the largest gap that counts as mapped, and the distance by
# which the mapped area extends beyond the outermost feature.
MAX_GAP_RATIO = 4
EDGE_BUFFER_RATIO = 0.5
MIN_GAP_COUNT = 3
_EDGE_SEGMENT_COUNT = 100
_EIGHT_CONNECTIVITY = np.ones((3, 3))


def expand_grid(grid: Grid) -> tuple[Grid, tuple[slice, slice]]:
    """Return `grid` with a margin on each side, and the row and column slices that crop the result back to `grid`."""
    margin = int(MARGIN_FRACTION * np.sqrt(grid.row_count * grid.column_count)) + 1
    expanded_grid = grid.get_window(range(-margin, grid.row_count + margin), range(-margin, grid.column_count + margin))
    return expanded_grid, (slice(margin, -margin), slice(margin, -margin))


def find_shapes_near_grid(table: Table, grid: Grid) -> dict[int, Geometry]:
    """Return the shapes of `table` whose bounds overlap `grid`, in the grid's CRS, by row index.

    The other shapes, which are most of a national layer, are not reprojected.
    """
    lattice = grid.get_cell_centres(
        np.linspace(-1, grid.row_count, 21)[:, None], np.linspace(-1, grid.column_count, 21)
    )
    lattice_xy = reproject_points(lattice.reshape(-1, 2), grid.crs, table.crs)
    lattice_xy = lattice_xy[has_position(lattice_xy)]
    if table.shapes is None or not len(lattice_xy):
        return {}
    grid_min = lattice_xy.min(axis=0)
    grid_max = lattice_xy.max(axis=0)
    # Straight edges in degrees are curves in metres.
    max_segment_length = np.hypot(*(grid_max - grid_min)) / _EDGE_SEGMENT_COUNT
    shapes_by_row = {}
    paths = []
    for row, shape in enumerate(table.shapes):
        if shape is None or not shape.arrays:
            continue
        vertices = np.concatenate(shape.arrays)
        shape_min = vertices.min(axis=0)
        shape_max = vertices.max(axis=0)
        if (shape_min <= grid_max).all() and (shape_max >= grid_min).all():
            needs_densifying = table.crs != grid.crs and (shape_max - shape_min).max() > max_segment_length
            shapes_by_row[row] = shape
            paths += [densify_path(path, max_segment_length) if needs_densifying else path for path in shape.arrays]
    if not shapes_by_row:
        return {}
    projected_xy = reproject_points(np.concatenate(paths), table.crs, grid.crs)
    projected_paths = iter(np.split(projected_xy, np.cumsum(list(map(len, paths)))))
    return {row: shape.with_arrays(projected_paths) for row, shape in shapes_by_row.items()}


def sample_paths(paths: Sequence[np.ndarray], grid: Grid) -> np.ndarray:
    """Return the vertices of `paths` and points at most half a cell apart between them, with shape (points, 2).

    The computation is vectorised over all paths, since there may be millions.
    """
    vertices = np.concatenate([np.empty((0, 2)), *paths])
    is_start = np.ones(len(vertices), bool)
    is_start[np.cumsum(list(map(len, paths)), dtype=int) - 1] = False
    start = vertices[is_start]
    end = vertices[np.flatnonzero(is_start) + 1]
    grid_min, grid_max = np.reshape(grid.extent, (2, 2))
    overlaps_grid = ((np.minimum(start, end) <= grid_max) & (np.maximum(start, end) >= grid_min)).all(axis=1)
    start = start[overlaps_grid]
    vectors = end[overlaps_grid] - start
    point_counts = (2 * np.hypot(*vectors.T) / grid.cell_width).astype(int)
    segment_indices = np.repeat(np.arange(len(vectors)), point_counts)
    fractions = (np.arange(len(segment_indices)) - (np.cumsum(point_counts) - point_counts)[segment_indices] + 1) / (
        point_counts[segment_indices] + 1
    )
    return np.vstack([vertices, start[segment_indices] + fractions[:, None] * vectors[segment_indices]])


def compute_distance_raster(xy: np.ndarray, grid: Grid) -> np.ndarray:
    """Return the distance in metres from each cell centre to the nearest of `xy`, or all NaN if none is on `grid`."""
    xy = xy[grid.get_cell_indices(xy)[0] >= 0]
    if not len(xy):
        return np.full((grid.row_count, grid.column_count), np.nan, np.float32)
    # Keep one point per quarter of a cell's side, which is precise enough and bounds the size of the tree.
    fine_columns, fine_rows = (4 * np.abs(xy - [grid.west, grid.north]) // grid.cell_width).astype(np.int64).T
    xy = xy[np.unique(fine_rows * (4 * grid.column_count + 1) + fine_columns, return_index=True)[1]]
    centres = grid.get_cell_centres(*np.indices((grid.row_count, grid.column_count)))
    # Far from a line its points are nearly equidistant, so an exact search (eps=0) would visit them all.
    return KDTree(xy, balanced_tree=False).query(centres, eps=0.02, workers=get_thread_count())[0].astype(np.float32)


def find_mapped_cells(distance: np.ndarray, cell_size: float) -> np.ndarray:
    """Return a Boolean mask of the area in which features were mapped, from the raster of `distance` to them.

    A layer has no outline, so it is inferred from the typical gap between features. If faults were mapped only around a
    mine, distant cells are missing data, not free of faults. `distance` and `cell_size` are in metres.
    """
    is_feature = distance < cell_size
    # A single point marks up to 4 cells, and has no gaps to measure.
    if is_feature.sum() <= 4:
        return np.isfinite(distance)
    gap_radius = _estimate_gap_radius(distance, is_feature, cell_size)
    is_unmapped = distance > MAX_GAP_RATIO * gap_radius
    if not is_unmapped.any():
        return np.isfinite(distance)
    distance_to_unmapped = ndimage.distance_transform_edt(~is_unmapped, sampling=cell_size)
    return is_feature | (distance_to_unmapped >= (MAX_GAP_RATIO - EDGE_BUFFER_RATIO) * gap_radius)


def _estimate_gap_radius(distance: np.ndarray, is_feature: np.ndarray, cell_size: float) -> float:
    """Return the median radius in metres of the circles that fit between features.

    The median is insensitive to the large unmapped areas between camps.
    """
    is_centre = (distance == ndimage.maximum_filter(distance, 3)) & ~is_feature
    is_centre[[0, -1]] = is_centre[:, [0, -1]] = False
    centre_labels = ndimage.label(is_centre, _EIGHT_CONNECTIVITY)[0]
    radii = distance[is_centre][np.unique(centre_labels[is_centre], return_index=True)[1]]
    feature_windows = ndimage.find_objects(ndimage.label(is_feature, _EIGHT_CONNECTIVITY)[0])
    max_feature_length = cell_size * max(side.stop - side.start for window in feature_windows for side in window)
    if len(radii) >= MIN_GAP_COUNT:
        # The area beside a long fault was mapped too, however closely its splays are spaced.
        return max(float(np.median(radii)), max_feature_length / 10)
    if ndimage.binary_erosion(is_feature, iterations=5).any():
        # The features are too dense for the grid to resolve any gap.
        return 2 * cell_size
    return cell_size * float(np.hypot(*np.ptp(np.nonzero(is_feature), axis=1))) / 4
