"""Distance-weighted sums over all sites at every cell, without evaluating every cell-site pair.

The weight of a distant site varies smoothly across a box of cells. Distant sites are therefore summed at a few
Chebyshev nodes and interpolated, and the box is bisected for the remaining sites, as in the fast multipole method. The
sums are accurate to the Float32 precision of a raster.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.polynomial import chebyshev

from ..raster.grid import Grid

# The number of cell-to-site distances in a batch, which fits in the CPU cache.
_BATCH_SIZE = 1 << 17
# A site is in the far field of a box if their distance exceeds this multiple of the box's length.
_MIN_SEPARATION_RATIO = 0.6
Box = tuple[range, range]  # Rows and columns.


class MultipoleSummation:
    """The distance-weighted sums of `terms` (sites x sums) at the cells of `grid`.

    `compute_weights` takes squared distances between coordinates that `transform_coordinates` has transformed.
    `node_count` is the number of Chebyshev nodes along each side of a box.
    """

    def __init__(
        self,
        sites: np.ndarray,
        terms: np.ndarray,
        grid: Grid,
        compute_weights: Callable[[np.ndarray], np.ndarray],
        transform_coordinates: Callable[[np.ndarray], np.ndarray],
        node_count: int,
    ) -> None:
        self._terms = terms
        self._compute_weights = compute_weights
        self._node_count = node_count
        # Positions are (row, column) coordinates. This matrix maps them to the anisotropy-transformed plane.
        self._cell_to_plane_matrix = transform_coordinates(np.array([[0, -grid.cell_height], [grid.cell_width, 0]]))
        cell_steps = (-grid.cell_height, grid.cell_width)
        self._site_cell_coordinates = (sites - (grid.west, grid.north))[:, ::-1] / cell_steps - 0.5
        singular_values = np.linalg.svd(self._cell_to_plane_matrix, compute_uv=False)
        self._elongation = singular_values[0] / singular_values[1]

    def compute_sums(self, rows: range, required_cells: np.ndarray) -> np.ndarray:
        """Return the sums for `rows` as sums x rows x columns. They may be NaN where `required_cells` is false."""
        sums = np.full((self._terms.shape[1], *required_cells.shape), np.nan)
        far_field = np.zeros((self._terms.shape[1], self._node_count, self._node_count))
        self._fill_box(
            sums,
            required_cells,
            (rows, range(required_cells.shape[1])),
            np.arange(len(self._site_cell_coordinates)),
            far_field,
        )
        return sums

    def _fill_box(
        self, sums: np.ndarray, required_cells: np.ndarray, box: Box, site_indices: np.ndarray, far_field: np.ndarray
    ) -> None:
        """Write the sums for `box` into `sums`. `far_field` holds the node sums over sites not in `site_indices`."""
        if not required_cells.any():
            return
        size = np.array(required_cells.shape)
        centre = np.array([side.start for side in box]) + (size - 1) / 2
        offsets = self._site_cell_coordinates[site_indices] - centre
        box_distances = np.hypot(*np.maximum(np.abs(offsets) - size / 2, 0).T)
        # With anisotropy, weights vary faster across strike, so the far field starts at a greater distance.
        is_distant = box_distances > _MIN_SEPARATION_RATIO * size.max() * self._elongation
        if is_distant.any():
            row_offsets, column_offsets = (chebyshev.chebpts1(self._node_count) * length / 2 for length in size)
            far_field = far_field + self._sum_directly(
                row_offsets, column_offsets, offsets[is_distant], site_indices[is_distant]
            )
        site_indices = site_indices[~is_distant]
        if len(site_indices) * required_cells.size <= _BATCH_SIZE or required_cells.size <= 2 * self._node_count**2:
            row_offsets, column_offsets = (np.arange(length) - (length - 1) / 2 for length in size)
            interpolated_sums = (
                _get_node_to_cell_matrix(self._node_count, len(row_offsets))
                @ far_field
                @ _get_node_to_cell_matrix(self._node_count, len(column_offsets)).T
            )
            sums[:] = interpolated_sums + self._sum_directly(
                row_offsets, column_offsets, offsets[~is_distant], site_indices
            )
            return
        axis = int(size.argmax())
        length = len(box[axis])
        for half in (slice(0, length // 2), slice(length // 2, length)):
            window = (slice(None), half) if axis else (half, slice(None))
            transfer_matrix = _get_node_to_node_matrix(self._node_count, half.start / length, half.stop / length)
            child_far_field = far_field @ transfer_matrix.T if axis else transfer_matrix @ far_field
            self._fill_box(
                sums[:, window[0], window[1]],
                required_cells[window],
                (box[0][window[0]], box[1][window[1]]),
                site_indices,
                child_far_field,
            )

    def _sum_directly(
        self, row_offsets: np.ndarray, column_offsets: np.ndarray, site_offsets: np.ndarray, site_indices: np.ndarray
    ) -> np.ndarray:
        """Return the exact sums over `site_indices`, as sums x `row_offsets` x `column_offsets`.

        All offsets are relative to the centre of the box, which keeps their squares small.
        """
        query_xy = (
            row_offsets[:, None, None] * self._cell_to_plane_matrix[0]
            + column_offsets[:, None] * self._cell_to_plane_matrix[1]
        ).reshape(-1, 2)
        xy = site_offsets @ self._cell_to_plane_matrix
        # Expand the squared distance, so that it is one matrix product.
        query_factors = np.vstack([-2 * query_xy.T, np.ones(len(query_xy)), np.sum(query_xy**2, axis=1)])
        site_factors = np.column_stack([xy, np.sum(xy**2, axis=1), np.ones(len(xy))])
        sums = np.zeros((self._terms.shape[1], len(query_xy)))
        step = max(_BATCH_SIZE // len(query_xy), 1)
        for start in range(0, len(site_indices), step):
            squared_distances = site_factors[start : start + step] @ query_factors
            # The lower bound removes negative rounding errors, and keeps the weight finite at a site.
            np.maximum(squared_distances, 1e-20, out=squared_distances)
            sums += self._terms[site_indices[start : start + step]].T @ self._compute_weights(squared_distances)
        return sums.reshape(-1, len(row_offsets), len(column_offsets))


def _create_interpolation_matrix(node_count: int, coordinates: np.ndarray) -> np.ndarray:
    """Return the matrix that interpolates from the Chebyshev nodes on [-1, 1] to `coordinates`."""
    node_vandermonde = chebyshev.chebvander(chebyshev.chebpts1(node_count), node_count - 1)
    return chebyshev.chebvander(coordinates, node_count - 1) @ np.linalg.inv(node_vandermonde)


@lru_cache(256)
def _get_node_to_cell_matrix(node_count: int, cell_count: int) -> np.ndarray:
    """Return the matrix that interpolates from a box's nodes to its cell centres, along one axis."""
    return _create_interpolation_matrix(node_count, (2 * np.arange(cell_count) + 1) / cell_count - 1)


@lru_cache(256)
def _get_node_to_node_matrix(node_count: int, start: float, stop: float) -> np.ndarray:
    """Return the matrix from a box's nodes to those of its part between the length fractions `start` and `stop`."""
    return _create_interpolation_matrix(node_count, start + stop - 1 + (stop - start) * chebyshev.chebpts1(node_count))
