"""Exact k-nearest-neighbour search for grid cells, with one tree query per tile of cells.

If the k-th site is at distance d from a tile's centre and the corners are at distance h, no site beyond d + 2h can be
among any cell's k nearest. Each cell sorts only the candidates within that radius. A tile with too many candidates is
split into quadrants, down to single cells. With anisotropy, these distances are measured in transformed coordinates,
but the maximum distance from a sample is still a true distance.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..raster.grid import Grid
from ..spatial.anisotropy import Anisotropy

_TILE_SIZES = (16, 8, 4, 2, 1)
# The cost of querying one candidate from the tree, relative to sorting it for one cell.
_QUERY_COST = 30
# The number of cell-to-site distances in a batch, which fits in the CPU cache.
_BATCH_SIZE = 1 << 17
_MAX_QUERY_SIZE = 1 << 19
_QUADRANT_OFFSETS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


@dataclass(frozen=True)
class TileBatch:
    """Tiles of one size. `squared_distances` has a row for each of their cells, in ascending order.

    Each site's index is stored in the lowest bits of its squared distance, so one sort orders both, and breaks ties
    identically in every tile. The next batch overwrites `squared_distances`.
    """

    tiles: np.ndarray  # Tiles x 2: row and column, in units of tiles.
    tile_size: int
    squared_distances: np.ndarray
    site_bit_mask: int

    def decode_site_indices(self, squared_distances: np.ndarray) -> np.ndarray:
        """Return the site indices that are stored in the lowest bits of `squared_distances`."""
        return np.bitwise_and(squared_distances.view(np.int64), self.site_bit_mask)

    def get_cell_indices(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each cell's row, relative to its strip, and its column."""
        row_offsets, column_offsets = np.indices((self.tile_size, self.tile_size)).reshape(2, -1)
        row = self.tiles[:, :1] * self.tile_size + row_offsets
        column = self.tiles[:, 1:] * self.tile_size + column_offsets
        return row.ravel(), column.ravel()


class NeighbourSearch:
    """A search for the `neighbour_count` nearest sites of each cell of `grid`.

    `is_missing` (sites x fields) marks the sites that do not count as neighbours for a field. `max_distances` holds the
    distance in metres from each site within which cells are mapped.
    """

    def __init__(
        self,
        sites: np.ndarray,
        is_missing: np.ndarray | None,
        neighbour_count: int,
        grid: Grid,
        max_distances: np.ndarray,
        anisotropy: Anisotropy,
    ) -> None:
        self.grid = grid
        self.max_distance = max_distances.max()
        self.squared_max_distances = max_distances**2 * (1 + 1e-8)
        self.anisotropy = anisotropy
        self.neighbour_count = neighbour_count
        self.is_missing = is_missing
        self.isotropic_tree = KDTree(sites)
        self.tree = self.isotropic_tree if anisotropy.is_isotropic else KDTree(anisotropy.transform_coordinates(sites))
        self.tile_size, self.candidate_count = self._choose_tile_size()

    def _choose_tile_size(self) -> tuple[int, int]:
        """Return the tile size and candidate count with the lowest cost at random cells. Neither affects the result."""
        max_candidate_count = min(5 * self.neighbour_count + 20, self.tree.n)
        rng = np.random.default_rng(0)
        trial_xy = self.grid.get_cell_centres(
            rng.integers(self.grid.row_count, size=2000), rng.integers(self.grid.column_count, size=2000)
        )
        trial_xy = trial_xy[self.isotropic_tree.query(trial_xy)[0] <= self.max_distance][:200]
        if max_candidate_count == self.tree.n or not len(trial_xy):
            return 8, max_candidate_count
        distances = self.tree.query(self.anisotropy.transform_coordinates(trial_xy), k=max_candidate_count)[0]
        kth_distances = distances[:, [self.neighbour_count - 1 + 2 * (self.is_missing is not None)]]
        required_counts = {
            tile_size: np.sum(distances <= kth_distances + 2 * self._compute_half_diagonal(tile_size), axis=1)
            for tile_size in _TILE_SIZES
        }
        candidate_counts = {
            tile_size: int(np.percentile(counts, 90)) + 4 for tile_size, counts in required_counts.items()
        }
        costs = {
            tile_size: candidate_counts[tile_size] * _QUERY_COST / tile_size**2 + required_counts[tile_size].mean()
            for tile_size in _TILE_SIZES
            if candidate_counts[tile_size] < max_candidate_count or tile_size == 1
        }
        best_size = min(costs, key=lambda tile_size: costs[tile_size])
        return best_size, candidate_counts[best_size]

    def _compute_half_diagonal(self, tile_size: int) -> float:
        """Return the greatest transformed distance from a tile's centre to the centre of one of its cells."""
        corners = self.anisotropy.transform_coordinates(np.array([[1.0, 1.0], [1.0, -1.0]]))
        return (tile_size - 1) / 2 * np.hypot(*corners.T).max() * self.grid.cell_width

    def is_out_of_range(self, batch: TileBatch, rows: range) -> np.ndarray:
        """Return whether each cell of `batch` exceeds the maximum distance of its nearest site, by true distance."""
        squared_distances = batch.squared_distances[:, 0]
        if self.anisotropy.is_isotropic:
            return squared_distances > self.squared_max_distances[batch.decode_site_indices(squared_distances)]
        # The anisotropy transform never shortens a distance, so only these cells can be out of range.
        is_beyond = squared_distances > self.squared_max_distances.min()
        row, column = batch.get_cell_indices()
        distances, site_indices = self.isotropic_tree.query(
            self.grid.get_cell_centres(rows.start + row[is_beyond], column[is_beyond])
        )
        is_beyond[is_beyond] = distances**2 > self.squared_max_distances[site_indices]
        return is_beyond

    def iterate_batches(self, rows: range) -> Iterator[TileBatch]:
        """Yield batches of tiles that cover `rows`, omitting tiles that are entirely out of range.

        Tile rows are relative to `rows.start`, and tiles may extend beyond `rows` and the grid.
        """
        tile_size = self.tile_size
        candidate_count = self.candidate_count
        tiles = np.indices((-(-len(rows) // tile_size), -(-self.grid.column_count // tile_size))).reshape(2, -1).T
        buffer = np.empty(max(_BATCH_SIZE, min(2 * candidate_count, self.tree.n) * tile_size * tile_size))
        while len(tiles):
            unresolved_tiles = []
            for chunk in np.array_split(tiles, min(len(tiles) * candidate_count // _MAX_QUERY_SIZE + 1, len(tiles))):
                chunk, centres, site_indices, required_counts = self._query_candidates(
                    chunk, tile_size, rows.start, min(candidate_count, self.tree.n)
                )
                unresolved_tiles.append(chunk[required_counts == 0])
                order = np.argsort(-required_counts, kind="stable")[: np.count_nonzero(required_counts)]
                while len(order):
                    count = required_counts[order[0]]
                    batch, order = np.split(order, [max(_BATCH_SIZE // (count * tile_size * tile_size), 1)])
                    yield self._sort_candidates(
                        chunk[batch], tile_size, centres[batch], site_indices[batch, :count], buffer
                    )
            tiles = np.concatenate(unresolved_tiles)
            if tile_size > 1:
                tiles = (2 * tiles[:, None] + _QUADRANT_OFFSETS).reshape(-1, 2)
                tile_size = tile_size // 2
            else:
                candidate_count *= 2

    def _query_candidates(
        self, tiles: np.ndarray, tile_size: int, first_row: int, candidate_count: int
    ) -> tuple[np.ndarray, ...]:
        """Return the tiles in range, their centres, their candidate sites, and the number of candidates required.

        That number is 0 for a tile that requires more than `candidate_count`.
        """
        centre_offset = (tile_size - 1) / 2
        half_diagonal = self._compute_half_diagonal(tile_size)
        centres = self.grid.get_cell_centres(
            first_row + tiles[:, 0] * tile_size + centre_offset, tiles[:, 1] * tile_size + centre_offset
        )
        is_in_range = np.isfinite(
            self.isotropic_tree.query(centres, distance_upper_bound=(self.max_distance + half_diagonal) * (1 + 1e-9))[0]
        )
        tiles = tiles[is_in_range]
        centres = self.anisotropy.transform_coordinates(centres[is_in_range])
        distances, site_indices = (
            array.reshape(len(tiles), candidate_count) for array in self.tree.query(centres, k=candidate_count)
        )
        last_ranks = np.full(len(tiles), self.neighbour_count - 1)
        if self.is_missing is not None:
            valid_counts = np.cumsum(~self.is_missing[site_indices], axis=1, dtype=np.int16).min(axis=2)
            last_ranks = np.minimum(np.sum(valid_counts < self.neighbour_count, axis=1), candidate_count - 1)
        radius = (distances[np.arange(len(tiles)), last_ranks] + 2 * half_diagonal) * (1 + 1e-8)
        required_counts = np.sum(distances <= radius[:, None], axis=1)
        return (
            tiles,
            centres,
            site_indices,
            np.where((required_counts < candidate_count) | (candidate_count == self.tree.n), required_counts, 0),
        )

    def _sort_candidates(
        self, tiles: np.ndarray, tile_size: int, centres: np.ndarray, site_indices: np.ndarray, buffer: np.ndarray
    ) -> TileBatch:
        """Return each cell's sorted squared distances to its candidates, stored in `buffer` if they fit."""
        cell_offsets = np.indices((tile_size, tile_size)).reshape(2, -1) - (tile_size - 1) / 2
        row_offsets, column_offsets = cell_offsets * self.grid.cell_width
        cell_x, cell_y = self.anisotropy.transform_coordinates(np.column_stack([column_offsets, -row_offsets])).T
        x, y = (self.tree.data[site_indices] - centres[:, None]).transpose(2, 0, 1)
        shape = len(tiles), tile_size * tile_size, site_indices.shape[1]
        squared_distances = (buffer[: np.prod(shape)] if np.prod(shape) <= len(buffer) else np.empty(shape)).reshape(
            shape
        )
        # Expand (x - cell_x)² + (y - cell_y)², so that it is one matrix product.
        cell_factors = np.column_stack([-2 * cell_x, -2 * cell_y, np.ones_like(cell_x), cell_x**2 + cell_y**2])
        np.matmul(cell_factors, np.stack([x, y, x * x + y * y, np.ones_like(x)], axis=1), out=squared_distances)
        # The lower bound removes negative rounding errors, and keeps the weight finite at a site.
        np.maximum(squared_distances, 1e-20, out=squared_distances)
        site_bit_mask = (1 << self.tree.n.bit_length()) - 1
        bits = squared_distances.view(np.int64)
        bits &= ~site_bit_mask
        bits |= site_indices[:, None]
        squared_distances.sort(axis=2)
        return TileBatch(tiles, tile_size, squared_distances.reshape(-1, shape[2]), site_bit_mask)


def find_cells_in_range(tree: KDTree, max_distances: np.ndarray, grid: Grid, rows: range) -> np.ndarray:
    """Return whether each cell in `rows` is within the maximum distance of its nearest site in `tree`.

    Only tiles on the boundary of the mapped area are tested cell by cell.
    """
    tile_size = 8
    centre_offset = (tile_size - 1) / 2
    tile_rows = np.arange(rows.start, rows.stop, tile_size)[:, None] + centre_offset
    tile_columns = np.arange(0, grid.column_count, tile_size) + centre_offset
    distances = tree.query(grid.get_cell_centres(tile_rows, tile_columns))[0]
    half_diagonal = np.sqrt(2) * centre_offset * grid.cell_width
    tile_masks = np.array(
        [
            distances + half_diagonal <= max_distances.min(),
            distances - half_diagonal <= max_distances.max() * (1 + 1e-8),
        ]
    )
    is_in_range, may_be_in_range = tile_masks.repeat(tile_size, axis=1).repeat(tile_size, axis=2)[
        :, : len(rows), : grid.column_count
    ]
    row, column = np.nonzero(may_be_in_range & ~is_in_range)
    distances, nearest = tree.query(grid.get_cell_centres(rows.start + row, column))
    is_in_range[row, column] = distances**2 <= max_distances[nearest] ** 2 * (1 + 1e-8)
    return is_in_range
