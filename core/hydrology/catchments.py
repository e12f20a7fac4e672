"""The catchment basins of stream-sediment samples, and the correction for downstream dilution."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import ndimage
from scipy.spatial import KDTree

from ..errors import GeoHawkError
from ..progress import Progress
from ..raster.grid import Grid, round_up_to_preferred
from ..raster.surface import ArraySurface
from ..statistics import compute_mad, compute_median
from .drainage import Drainage

MAX_CELLS = 50_000_000
# The upper fence of the background, in scaled median absolute deviations above the median.
FENCE_MADS = 2
# Large rivers sort and store sediment in transit, so the mass balance does not hold beyond this factor.
MAX_DILUTION = 10
DEFAULT_SNAP_DISTANCE = 250.0


@dataclass(frozen=True)
class Catchments:
    """The basin of each sample: the area upstream of it that drains through no other sample first.

    Samples that snap to the same cell have the same basin.
    """

    grid: Grid
    basins: np.ndarray  # Rows x columns: the 1-based basin number, or 0 for none.
    basin_of_sample: np.ndarray  # The basin number of each sample, or 0 for none.
    table: pd.DataFrame  # A row for each sample.

    @property
    def is_flagged(self) -> np.ndarray:
        return (self.table["flag"] != "").to_numpy()

    def create_surface(self, values: np.ndarray, xy: np.ndarray, name: str) -> ArraySurface:
        """Return a surface in which each basin has the mean of its samples' `values`.

        The basin of a flagged sample is filled only near its position in `xy`, within the square root of the median
        basin area.
        """
        basin_means = pd.Series(values).groupby(self.basin_of_sample).mean().reindex(range(1, self.basins.max() + 1))
        cell_values = np.append(np.nan, basin_means).astype(np.float32)[self.basins]
        areas = self.table["area_km2"].to_numpy()
        max_distance = 1000 * np.sqrt(compute_median(areas if self.is_flagged.all() else areas[~self.is_flagged]))
        flagged_xy = np.full((len(basin_means) + 1, 2), np.nan)
        flagged_xy[self.basin_of_sample[self.is_flagged]] = xy[self.is_flagged]
        flagged_xy[0] = np.nan
        row, column = np.nonzero(np.isfinite(flagged_xy[:, 0])[self.basins])
        is_far = (
            np.hypot(*(self.grid.get_cell_centres(row, column) - flagged_xy[self.basins[row, column]]).T) > max_distance
        )
        cell_values[row[is_far], column[is_far]] = np.nan
        return ArraySurface(self.grid, cell_values, (name,))


def create_routing_grid(grid: Grid) -> Grid:
    """Return the metric grid on which to route a DEM. In degrees, most of QGIS's flow directions form cycles."""
    metric_grid = grid.to_metric()
    cell_count = metric_grid.row_count * metric_grid.column_count
    if cell_count > MAX_CELLS:
        raise GeoHawkError(
            f"The DEM has {cell_count:,} cells, which exceeds the maximum of {MAX_CELLS:,}: clip it to the survey, "
            f"or resample it to {round_up_to_preferred(metric_grid.cell_width * np.sqrt(cell_count / MAX_CELLS)):g} m."
        )
    return metric_grid


def delineate_catchments(
    drainage: Drainage,
    xy: np.ndarray,
    sample_ids: np.ndarray,
    snap_distance: float,
    stream_km2: float,
    progress: Progress,
) -> Catchments:
    """Snap the samples to streams and return their basins.

    Parameters
    ----------
    drainage : Drainage
        The flow network.
    xy : array of shape (n, 2)
        The sample positions, in the CRS of `drainage.grid`.
    sample_ids : array of shape (n,)
        The identifiers that the `downstream_id` column refers to.
    snap_distance : float
        The maximum distance from a sample to its stream cell, in metres.
    stream_km2 : float
        The minimum upstream area of a stream cell.
    progress : Progress
        Receives a warning for each type of flag.
    """
    grid = drainage.grid
    row, column = grid.get_cell_indices(xy)
    is_on_dem = (row >= 0) & drainage.valid_cells[row, column]
    if not is_on_dem.any():
        raise GeoHawkError(
            f"No sample lies on the DEM: all {len(xy):,} are outside its valid cells. Choose a DEM that covers the "
            "survey."
        )
    upstream_km2 = drainage.upstream_km2
    progress.set_fraction(0.5)
    sample_cells, snap_distances, is_on_stream = _snap_to_streams(
        drainage, upstream_km2, xy[is_on_dem], snap_distance, stream_km2
    )
    outlets, first_samples, basin_indices = np.unique(sample_cells, return_index=True, return_inverse=True)
    basin_of_cell = drainage.find_first_outlets(outlets)
    progress.set_fraction(0.8)
    basins = basin_of_cell[:-1].reshape(drainage.valid_cells.shape) + 1
    downstream_basins = basin_of_cell[drainage.downstream_cells[outlets]]
    flags = {
        "no stream nearby": ~is_on_stream,
        "drains from off the DEM": _find_truncated_basins(drainage, basins, downstream_basins)[basin_indices],
    }
    table = pd.DataFrame(
        {
            "area_km2": np.bincount(basins.ravel(), drainage.cell_km2.ravel())[basin_indices + 1],
            "upstream_km2": upstream_km2.ravel()[sample_cells],
            "downstream_id": np.where(
                downstream_basins >= 0, sample_ids[is_on_dem][first_samples][downstream_basins], None
            )[basin_indices],
            "snap_m": snap_distances.round(1),
            "flag": [
                "; ".join(name for name, is_flagged in flags.items() if is_flagged[i]) for i in range(len(sample_cells))
            ],
        },
        index=np.flatnonzero(is_on_dem),
    ).reindex(range(len(xy)))
    table["flag"] = table["flag"].fillna("off the DEM")
    for flag, count in table["flag"][table["flag"] != ""].value_counts().items():
        progress.warn(f"{count:,} samples are flagged: {flag}.")
    basin_of_sample = np.zeros(len(xy), int)
    basin_of_sample[is_on_dem] = basin_indices + 1
    return Catchments(grid, basins, basin_of_sample, table)


def _snap_to_streams(
    drainage: Drainage, upstream_km2: np.ndarray, xy: np.ndarray, snap_distance: float, stream_km2: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each sample's cell index, the distance that it moved, and whether that cell is a stream.

    Samples snap to the nearest stream rather than the largest, because tributaries are sampled just upstream of their
    confluences.
    """
    grid = drainage.grid
    original_cells = np.ravel_multi_index(grid.get_cell_indices(xy), upstream_km2.shape)
    stream_cells = np.flatnonzero(upstream_km2 >= stream_km2)
    centres = grid.get_cell_centres(*np.unravel_index(stream_cells, upstream_km2.shape))
    distances, nearest = KDTree(centres).query(xy, distance_upper_bound=max(snap_distance, 0.71 * grid.cell_width))
    is_on_stream = np.isfinite(distances)
    return (
        np.where(is_on_stream, np.append(stream_cells, 0)[nearest], original_cells),
        np.where(is_on_stream, distances, 0),
        is_on_stream,
    )


def _find_truncated_basins(drainage: Drainage, basins: np.ndarray, downstream_basins: np.ndarray) -> np.ndarray:
    """Return whether each basin, or one upstream of it, touches the DEM's border and so may extend beyond it."""
    # The border is two cells wide, because the outermost cells are outlets and belong to no basin.
    is_border = ~ndimage.minimum_filter(drainage.valid_cells, size=5, mode="constant")
    is_truncated = np.zeros(len(downstream_basins), bool)
    frontier = np.unique(basins[is_border & (basins > 0)]) - 1
    while len(frontier):
        is_truncated[frontier] = True
        frontier = downstream_basins[frontier]
        frontier = frontier[(frontier >= 0) & ~is_truncated[frontier]]
    return is_truncated


def correct_dilution(values: np.ndarray, upstream_km2: np.ndarray, is_concentration: bool) -> np.ndarray:
    """Return `values` with their anomalous part scaled by upstream area, after the mass balance of Hawkes (1976).

    The anomalous part is the excess over the background's upper fence, because variation below the fence has no source.
    The result is the value expected in a catchment of median area. It is never less than the measured value, and a
    value whose `upstream_km2` is NaN is unchanged.

    >>> correct_dilution(np.array([10.0, 10.0, 10.0, 30.0]), np.array([1.0, 2.0, 2.0, 4.0]), False).tolist()
    [10.0, 10.0, 10.0, 50.0]
    """
    transformed_values = np.log(values) if is_concentration else values
    fence = compute_median(transformed_values) + FENCE_MADS * compute_mad(transformed_values)
    excess = np.maximum(values - (np.exp(fence) if is_concentration else fence), 0)
    dilution = np.clip(np.nan_to_num(upstream_km2 / compute_median(upstream_km2)), 1, MAX_DILUTION)
    return values + excess * (dilution - 1)


def get_default_snap_distance(grid: Grid) -> float:
    """Return `DEFAULT_SNAP_DISTANCE` or three cell widths, whichever is greater, in metres."""
    return max(DEFAULT_SNAP_DISTANCE, 3 * grid.cell_width)
