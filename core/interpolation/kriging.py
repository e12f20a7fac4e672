"""Ordinary kriging: the linear system for one neighbourhood, and the interpolator."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..errors import GeoHawkError
from ..formatting import format_count
from ..raster.grid import GridSpecification
from ..raster.surface import Surface
from ..spatial.anisotropy import Anisotropy
from .base import StackedSurface, average_at_finite_sites, compute_finite_site_means
from .neighbours import NeighbourSearch
from .variogram import Variogram

# Maximum element counts of the Cholesky factors and the correlations in a batch: about the size of a CPU cache.
_MAX_FACTORS = 1 << 19
_MAX_CORRELATIONS = 1 << 17
_MIN_PIVOT = 1e-12
DEFAULT_NEIGHBOUR_COUNT = 16
# The limit on the cell count times the squared neighbour count.
MAX_OPERATION_COUNT = 2e11


class KrigingSystem:
    """The kriging equations for one field. A query point uses the variogram of its nearest site's spacing class."""

    def __init__(
        self, sites: np.ndarray, values: np.ndarray, variograms: Sequence[Variogram], spacing_class: np.ndarray
    ) -> None:
        self.sites = sites
        self.variograms = variograms
        self.spacing_class = spacing_class
        self.values = values
        self.transform_coordinates = variograms[0].anisotropy.transform_coordinates
        self.x, self.y = np.ascontiguousarray(self.transform_coordinates(sites).T)
        # The sum of its sites' hashes identifies a neighbourhood, independently of their order.
        self.site_hashes = np.random.default_rng(0).integers(2**64, size=len(sites), dtype=np.uint64)

    def solve_at(self, query_xy: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
        """Return the estimates and standard errors at `query_xy`, as 2 x points.

        `neighbours` holds site indices as points x neighbours, nearest first.
        """
        result = np.empty((2, len(query_xy)))
        spacing_class = self.spacing_class[neighbours[:, 0]]
        neighbourhood_hashes = np.einsum("pk->p", self.site_hashes.take(neighbours))
        x, y = self.transform_coordinates(query_xy).T
        for class_index, variogram in enumerate(self.variograms):
            for batch, representatives, neighbourhood_indices in _iterate_batches(
                np.flatnonzero(spacing_class == class_index), neighbourhood_hashes, neighbours.shape[1]
            ):
                site_indices = np.ascontiguousarray(neighbours[representatives].T)
                result[:, batch] = self._solve_batch(variogram, site_indices, neighbourhood_indices, x[batch], y[batch])
        return result

    def _solve_batch(
        self,
        variogram: Variogram,
        site_indices: np.ndarray,
        neighbourhood_indices: np.ndarray,
        x: np.ndarray,
        y: np.ndarray,
    ) -> np.ndarray:
        """Return the estimates and standard errors at the transformed coordinates `x` and `y`, as 2 x points.

        `site_indices` has a column for each neighbourhood, and `neighbourhood_indices` is the column of each point.
        """

        def expand_to_points(by_neighbourhood: np.ndarray) -> np.ndarray:
            return by_neighbourhood.take(neighbourhood_indices, axis=-1, mode="clip")

        site_x = self.x.take(site_indices)
        site_y = self.y.take(site_indices)
        factor = _compute_cholesky_factor(variogram, site_x, site_y, self.values.take(site_indices))
        ones, values = factor[-2:]
        precision = _compute_column_dot_products(ones, ones)
        mean = _compute_column_dot_products(ones, values) / precision
        solved = _compute_correlation(variogram, expand_to_points(site_x) - x, expand_to_points(site_y) - y)
        for i in range(len(site_indices)):
            row = expand_to_points(factor[i, : i + 1])
            solved[i] -= _compute_column_dot_products(row[:i], solved[:i])
            solved[i] /= row[i]
        estimate = expand_to_points(mean) + _compute_column_dot_products(solved, expand_to_points(values - mean * ones))
        variance = (
            1
            - _compute_column_dot_products(solved, solved)
            + (1 - _compute_column_dot_products(solved, expand_to_points(ones))) ** 2 / expand_to_points(precision)
        )
        return np.stack([estimate, np.sqrt(variogram.sill * np.maximum(variance, 0))])


@dataclass(frozen=True)
class Kriging:
    """An ordinary kriging interpolator.

    The nugget is treated as measurement error even at a site, so that a cell centred on a sample has no spike.

    Attributes
    ----------
    variograms : sequence of Variogram
        One for each spacing class, all with the same anisotropy.
    neighbour_count : int
        The number of nearest sites used for each estimate.
    is_log_transformed : bool
        If true, the variograms and errors apply to base-10 logarithms, and the estimate is 10 to the kriged logarithm.
    spacing_class : array or int
        Each sample's index into `variograms`.
    """

    variograms: Sequence[Variogram]
    neighbour_count: int = DEFAULT_NEIGHBOUR_COUNT
    is_log_transformed: bool = False
    spacing_class: np.ndarray | int = 0

    @property
    def anisotropy(self) -> Anisotropy:
        return self.variograms[0].anisotropy

    @property
    def description(self) -> str:
        scale = " of base-10 logs" * self.is_log_transformed
        return f"ordinary kriging{scale}, with {format_count(self.neighbour_count, 'neighbour')}"

    def create_system(self, xy: np.ndarray, name: str, values: np.ndarray) -> KrigingSystem:
        """Return the system for the site means of `values`, on the kriged scale. `name` is used in error messages."""
        sites, means = compute_finite_site_means(xy, name, np.log10(values) if self.is_log_transformed else values)
        spacing_class = average_at_finite_sites(xy, values, self.spacing_class).round().astype(int)
        return KrigingSystem(sites, means, self.variograms, spacing_class)

    def invert_transform(self, values: np.ndarray) -> np.ndarray:
        """Return `values` converted from the kriged scale to the field's unit."""
        return np.exp(values * np.log(10)) if self.is_log_transformed else values

    def create_surface(
        self,
        xy: np.ndarray,
        fields: Mapping[str, np.ndarray],
        grid_specification: GridSpecification,
        with_error: bool = False,
    ) -> Surface:
        """Return a lazy surface with a band per field, each followed by its standard error if `with_error`."""
        return StackedSurface(
            [_KrigedSurface(xy, name, values, grid_specification, self, with_error) for name, values in fields.items()]
        )

    def predict(self, xy: np.ndarray, values: np.ndarray, query_xy: np.ndarray) -> np.ndarray:
        """Return the estimates at `query_xy` (m x 2) of `values`, which are sampled at `xy` (n x 2)."""
        system = self.create_system(xy, "The field", values)
        ranks = [*range(1, min(self.neighbour_count, len(system.sites)) + 1)]
        tree = KDTree(system.transform_coordinates(system.sites))
        neighbours = tree.query(system.transform_coordinates(query_xy), k=ranks)[1]
        return self.invert_transform(system.solve_at(query_xy, neighbours)[0])


class _KrigedSurface:
    """The kriged estimate of one field, and optionally its standard error."""

    def __init__(
        self,
        xy: np.ndarray,
        name: str,
        values: np.ndarray,
        grid_specification: GridSpecification,
        kriging: Kriging,
        with_error: bool,
    ) -> None:
        self.grid = grid_specification.grid
        self.names = (name, f"{name} error{' (log10)' * kriging.is_log_transformed}")[: 1 + with_error]
        self._system = kriging.create_system(xy, name, values)
        sites = self._system.sites
        max_distances = average_at_finite_sites(xy, values, grid_specification.max_distances)
        neighbour_count = min(kriging.neighbour_count, len(sites))
        cell_count = self.grid.row_count * self.grid.column_count
        if neighbour_count**2 * cell_count > MAX_OPERATION_COUNT:
            raise GeoHawkError(
                f"{neighbour_count} neighbours for each of {cell_count:,} cells would take hours: set NEIGHBOURS to "
                f"{int(np.sqrt(MAX_OPERATION_COUNT / cell_count))} or fewer, or increase CELL_SIZE."
            )
        self.cost_per_cell = (
            4 * max(neighbour_count / DEFAULT_NEIGHBOUR_COUNT, 1) ** 2 * (1 + min(20 * len(sites) / cell_count, 3))
        )
        self._kriging = kriging
        self._search = NeighbourSearch(sites, None, neighbour_count, self.grid, max_distances, kriging.anisotropy)

    def read_rows(self, rows: range) -> np.ndarray:
        bands = np.full((2, len(rows), self.grid.column_count), np.nan, np.float32)
        batches = list(self._iterate_cells_in_range(rows))
        if batches:
            row, column, neighbours = map(np.concatenate, zip(*batches, strict=True))
            estimate, error = self._system.solve_at(self.grid.get_cell_centres(rows.start + row, column), neighbours)
            bands[0, row, column] = self._kriging.invert_transform(estimate)
            bands[1, row, column] = error
        return bands[: len(self.names)]

    def _iterate_cells_in_range(self, rows: range) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield the rows, columns and neighbour indices of the cells in range, in batches.

        The caller solves all batches together, because many cells have the same neighbourhood.
        """
        search = self._search
        for batch in search.iterate_batches(rows):
            row, column = batch.get_cell_indices()
            is_required = (row < len(rows)) & (column < self.grid.column_count) & ~search.is_out_of_range(batch, rows)
            if is_required.any():
                site_indices = batch.decode_site_indices(batch.squared_distances[is_required, : search.neighbour_count])
                yield row[is_required], column[is_required], site_indices.astype(np.int32)


def _iterate_batches(
    point_indices: np.ndarray, neighbourhood_hashes: np.ndarray, neighbour_count: int
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Yield batches of points, grouped by neighbourhood.

    Each holds the point indices, one representative point per neighbourhood, and each point's index into those.
    """
    point_indices = point_indices[np.argsort(neighbourhood_hashes[point_indices])]
    neighbourhood_hashes = neighbourhood_hashes[point_indices]
    is_first = np.append(True, neighbourhood_hashes[1:] != neighbourhood_hashes[:-1])
    neighbourhood_indices = np.cumsum(is_first) - 1
    start = 0
    while start < len(point_indices):
        factor_limit = int(
            np.searchsorted(neighbourhood_indices, neighbourhood_indices[start] + _MAX_FACTORS // neighbour_count**2)
        )
        batch = slice(start, min(factor_limit, start + _MAX_CORRELATIONS // neighbour_count))
        is_first[start] = True
        yield (
            point_indices[batch],
            point_indices[batch][is_first[batch]],
            neighbourhood_indices[batch] - neighbourhood_indices[start],
        )
        start = batch.stop


def _compute_cholesky_factor(variogram: Variogram, x: np.ndarray, y: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the Cholesky factor L of each neighbourhood's correlation matrix, as (k + 2) x k x neighbourhoods.

    L is the lower triangle of the first k rows. The last two rows are the solutions of L u = 1 and L v = `values`.
    """
    neighbour_count = len(x)
    factor = np.empty((neighbour_count + 2, *x.shape))
    factor[-2] = 1
    factor[-1] = values
    for j in range(neighbour_count):
        column = factor[j:, j]
        column[0] = 1
        column[1:-2] = _compute_correlation(variogram, x[j + 1 :] - x[j], y[j + 1 :] - y[j])
        column -= np.einsum("ikn,kn->in", factor[j:, :j], factor[j, :j])
        column[0] = np.sqrt(np.maximum(column[0], _MIN_PIVOT))
        column[1:] /= column[0]
    return factor


def _compute_correlation(variogram: Variogram, x_offsets: np.ndarray, y_offsets: np.ndarray) -> np.ndarray:
    """Return the correlation at the transformed offsets. Both offset arrays are overwritten."""
    x_offsets *= x_offsets
    y_offsets *= y_offsets
    x_offsets += y_offsets
    return variogram.compute_correlation(np.sqrt(x_offsets, out=x_offsets))


def _compute_column_dot_products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("kn,kn->n", first, second)
