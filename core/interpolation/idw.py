"""Inverse distance weighting, over the nearest sites or over all."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from ..errors import GeoHawkError
from ..raster.grid import Grid, GridSpecification
from ..raster.surface import Surface
from ..spatial.anisotropy import ISOTROPIC, Anisotropy
from .base import compute_site_means
from .multipole import MultipoleSummation
from .neighbours import NeighbourSearch, TileBatch, find_cells_in_range

MAX_PAIRS = 2e11
# Fields whose missing values are scattered, and at most this fraction of the sites, use one neighbour search.
_MAX_SCATTERED_FRACTION = 0.1
_MAX_SHARED_NEIGHBOURS = 200


@dataclass(frozen=True)
class InverseDistance:
    """An IDW interpolator, in which a site at distance d has weight 1 / (d² + smoothing²)^(power / 2).

    `smoothing` is in metres. A `neighbour_count` of 0 means all sites.
    """

    power: float = 2.0
    neighbour_count: int = 12
    smoothing: float = 0.0
    anisotropy: Anisotropy = ISOTROPIC

    def compute_weights(self, squared_distances: np.ndarray) -> np.ndarray:
        """Return the unnormalised weights for `squared_distances`, measured after the anisotropy transform."""
        # The anisotropy transform scales areas by `ratio`, so the squared smoothing distance is scaled equally.
        squared_smoothing = self.smoothing**2 * self.anisotropy.ratio
        return (squared_distances + squared_smoothing if squared_smoothing else squared_distances) ** (-self.power / 2)

    @property
    def description(self) -> str:
        anisotropy_text = "" if self.anisotropy.is_isotropic else f", at {self.anisotropy}"
        return f"IDW, with power {self.power:g} and {self.neighbour_count or 'all'} neighbours{anisotropy_text}"

    def create_surface(
        self, xy: np.ndarray, fields: Mapping[str, np.ndarray], grid_specification: GridSpecification
    ) -> Surface:
        """Return a lazily evaluated surface with one band for each of `fields`, which are sampled at `xy`."""
        sites, means = compute_site_means(xy, fields)
        max_distances = compute_site_means(xy, {"max_distance": grid_specification.max_distances})[1][:, 0]
        surface_class = _IdwSurface if self.neighbour_count else _AllSitesSurface
        return surface_class(tuple(fields), sites, means, max_distances, grid_specification.grid, self)

    def predict(self, xy: np.ndarray, values: np.ndarray, query_xy: np.ndarray) -> np.ndarray:
        """Return the estimates at `query_xy` (m x 2) of `values`, which are sampled at `xy` (n x 2)."""
        is_finite = np.isfinite(values)
        sites, means = compute_site_means(xy[is_finite], {"values": values[is_finite]})
        neighbour_count = min(self.neighbour_count or len(sites), len(sites))
        transform = self.anisotropy.transform_coordinates
        distances, nearest = KDTree(transform(sites)).query(
            transform(query_xy), k=[*range(1, neighbour_count + 1)], workers=-1
        )
        return self.compute_weighted_mean(means[nearest, 0], distances)

    def compute_weighted_mean(self, values: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """Return the weighted mean of each row. `values` and `distances` are both query points x neighbours."""
        return np.average(values, axis=1, weights=self.compute_weights(np.maximum(distances**2, 1e-20)))


class _AllSitesSurface:
    """An IDW surface over all sites, evaluated by multipole summation."""

    def __init__(
        self,
        names: tuple[str, ...],
        sites: np.ndarray,
        means: np.ndarray,
        max_distances: np.ndarray,
        grid: Grid,
        interpolator: InverseDistance,
    ) -> None:
        self.grid = grid
        self.names = names
        # Indicator columns follow the values, so that one matrix product also sums the weights.
        terms = np.column_stack([np.nan_to_num(means), np.isfinite(means)])
        # Weights vary faster across a box at higher powers, which requires more Chebyshev nodes.
        node_count = 13 + math.ceil(interpolator.power)
        self._summation = MultipoleSummation(
            sites,
            terms,
            self.grid,
            interpolator.compute_weights,
            interpolator.anisotropy.transform_coordinates,
            node_count,
        )
        self._trees_and_max_distances = [
            (KDTree(sites[is_finite]), max_distances[is_finite]) for is_finite in np.isfinite(means).T
        ]
        self.cost_per_cell = 2 + len(self.names) + 200 * len(sites) / (self.grid.row_count * self.grid.column_count)

    def read_rows(self, rows: range) -> np.ndarray:
        is_in_range = np.array(
            [
                find_cells_in_range(tree, max_distances, self.grid, rows)
                for tree, max_distances in self._trees_and_max_distances
            ]
        )
        weighted_sums, weight_sums = np.split(self._summation.compute_sums(rows, is_in_range.any(axis=0)), 2)
        return np.where(is_in_range, weighted_sums / weight_sums, np.nan).astype(np.float32)


class _IdwSurface:
    """An IDW surface over each cell's nearest sites."""

    def __init__(
        self,
        names: tuple[str, ...],
        sites: np.ndarray,
        means: np.ndarray,
        max_distances: np.ndarray,
        grid: Grid,
        interpolator: InverseDistance,
    ) -> None:
        self.grid = grid
        self.names = names
        neighbour_count = min(interpolator.neighbour_count, len(sites))
        cell_count = self.grid.row_count * self.grid.column_count
        if neighbour_count * cell_count > MAX_PAIRS:
            raise GeoHawkError(
                f"{neighbour_count:,} neighbours for each of {cell_count:,} cells would take hours: set NEIGHBOURS to "
                f"{MAX_PAIRS // cell_count:,.0f} or fewer, or to 0 for all sites."
            )
        self._groups = [
            (bands, _FieldGroup(sites, means[:, bands], max_distances, self.grid, interpolator))
            for bands in _group_bands_by_search(sites, np.isnan(means), neighbour_count, interpolator.anisotropy)
        ]
        self.cost_per_cell = len(self._groups) * neighbour_count / 12 + len(self.names) / 4

    def read_rows(self, rows: range) -> np.ndarray:
        if len(self._groups) == 1:
            return self._groups[0][1].read_rows(rows)
        result = np.empty((len(self.names), len(rows), self.grid.column_count), np.float32)
        for bands, field_group in self._groups:
            result[bands] = field_group.read_rows(rows)
        return result


def _group_bands_by_search(
    sites: np.ndarray, is_missing: np.ndarray, neighbour_count: int, anisotropy: Anisotropy
) -> list[list[int]]:
    """Return groups of band indices that can use one neighbour search.

    Bands with identical missing sites form a group, as do all bands whose missing sites are few and scattered.
    """
    bands_by_pattern: dict[bytes, list[int]] = {}
    for band, is_band_missing in enumerate(is_missing.T):
        bands_by_pattern.setdefault(is_band_missing.tobytes(), []).append(band)
    # An anisotropic search does not give the nearest site by true distance, which each field's range test requires.
    if (
        len(bands_by_pattern) < 3
        or not anisotropy.is_isotropic
        or not neighbour_count <= min(_MAX_SHARED_NEIGHBOURS, len(sites) / 2)
    ):
        return list(bands_by_pattern.values())
    has_values = ~is_missing.all(axis=1)
    tree = KDTree(sites[has_values])
    is_missing = is_missing[has_values]

    def is_scattered(is_band_missing: np.ndarray) -> bool:
        if is_band_missing.mean() > _MAX_SCATTERED_FRACTION or tree.n < 2 * neighbour_count + 16:
            return False
        probes = tree.data[is_band_missing][:: is_band_missing.sum() // 500 + 1]
        return bool((is_band_missing[tree.query(probes, k=16)[1]].sum(axis=1) <= 10).all())

    separate_groups = [bands for bands in bands_by_pattern.values() if not is_scattered(is_missing[:, bands[0]])]
    shared_group = sorted(band for bands in bands_by_pattern.values() if bands not in separate_groups for band in bands)
    return separate_groups + [shared_group] * bool(shared_group)


class _FieldGroup:
    """Fields that are interpolated with one neighbour search."""

    def __init__(
        self,
        sites: np.ndarray,
        values: np.ndarray,
        max_distances: np.ndarray,
        grid: Grid,
        interpolator: InverseDistance,
    ) -> None:
        self.grid = grid
        self.interpolator = interpolator
        has_values = np.isfinite(values).any(axis=1)
        is_missing = np.isnan(values[has_values])
        self.field_count = values.shape[1]
        self.is_missing = is_missing if is_missing.any() else None
        # Indicator columns follow the values, so that one matrix product also sums the weights.
        self.terms = np.column_stack(
            [np.nan_to_num(values[has_values]), ~is_missing if is_missing.any() else np.ones(len(is_missing))]
        )
        self.neighbour_count = min(interpolator.neighbour_count, len(is_missing))
        self.search = NeighbourSearch(
            sites[has_values],
            self.is_missing,
            self.neighbour_count,
            grid,
            max_distances[has_values],
            interpolator.anisotropy,
        )
        self.squared_max_distances = self.search.squared_max_distances

    def read_rows(self, rows: range) -> np.ndarray:
        tile_size = self.search.tile_size
        column_count = self.grid.column_count
        padded_values = np.full(
            (-(-len(rows) // tile_size) * tile_size, -(-column_count // tile_size) * tile_size, self.field_count),
            np.nan,
            np.float32,
        )
        for batch in self.search.iterate_batches(rows):
            tiled_view = padded_values.reshape(
                -1, batch.tile_size, padded_values.shape[1] // batch.tile_size, batch.tile_size, self.field_count
            )
            tiled_view[batch.tiles[:, 0], :, batch.tiles[:, 1]] = self._interpolate_batch(batch, rows).reshape(
                -1, batch.tile_size, batch.tile_size, self.field_count
            )
        return padded_values[: len(rows), :column_count].transpose(2, 0, 1)

    def _interpolate_batch(self, batch: TileBatch, rows: range) -> np.ndarray:
        """Return the estimates for `batch` as cells x fields, with NaN for cells that are out of range."""
        squared_distances = np.ascontiguousarray(batch.squared_distances[:, : self.neighbour_count])
        site_indices = batch.decode_site_indices(squared_distances).astype(np.int32)
        row_pointers = np.arange(0, site_indices.size + 1, self.neighbour_count, dtype=np.int32)

        def sum_over_neighbours(weights: np.ndarray, site_terms: np.ndarray) -> np.ndarray:
            shape = (len(site_indices), len(site_terms))
            return sparse.csr_array((weights.ravel(), site_indices.ravel(), row_pointers), shape) @ site_terms

        sums = sum_over_neighbours(self.interpolator.compute_weights(squared_distances), self.terms)
        if self.is_missing is None:
            sums[self.search.is_out_of_range(batch, rows)] = np.nan
            return sums[:, : self.field_count] / sums[:, self.field_count :]
        missing_counts = sum_over_neighbours(np.ones(site_indices.shape, np.uint8), self.is_missing.view(np.uint8))
        self._replace_missing_neighbours(batch, sums, missing_counts)
        values = sums[:, : self.field_count] / sums[:, self.field_count :]
        # Each field's range is measured from its nearest site with a value, which is among the first candidates.
        candidate_distances = (
            batch.squared_distances[:, : missing_counts.max() + 1]
            if missing_counts.max() < self.neighbour_count
            else batch.squared_distances
        )
        edge_cells = np.flatnonzero(candidate_distances[:, -1] > self.squared_max_distances.min())
        first_valid_ranks = self.is_missing[batch.decode_site_indices(candidate_distances[edge_cells])].argmin(axis=1)
        nearest_distances = np.take_along_axis(candidate_distances[edge_cells], first_valid_ranks, axis=1)
        values[edge_cells] = np.where(
            nearest_distances <= self.squared_max_distances[batch.decode_site_indices(nearest_distances)],
            values[edge_cells],
            np.nan,
        )
        return values

    def _replace_missing_neighbours(self, batch: TileBatch, sums: np.ndarray, missing_counts: np.ndarray) -> None:
        """Add to `sums`, in place, the next nearest sites with a value, to replace neighbours that lack a field."""
        flat_indices = np.flatnonzero(missing_counts.ravel() > 0)
        (cell, field) = np.divmod(flat_indices, self.field_count)
        deficits = missing_counts.ravel()[flat_indices]
        term_count = 2 * self.field_count
        flat_sums = sums.reshape(-1)
        terms = self.terms.reshape(-1)
        for rank in range(self.neighbour_count, batch.squared_distances.shape[1]):
            if not len(cell):
                return
            squared_distances = batch.squared_distances[:, rank].take(cell)
            weights = self.interpolator.compute_weights(squared_distances)
            source = batch.decode_site_indices(squared_distances) * term_count + field
            target = cell * term_count + field
            has_value = terms.take(source + self.field_count)
            flat_sums[target] += weights * terms.take(source)
            flat_sums[target + self.field_count] += weights * has_value
            remaining = np.flatnonzero(deficits > has_value)
            cell = cell[remaining]
            field = field[remaining]
            deficits = deficits[remaining] - has_value[remaining]
