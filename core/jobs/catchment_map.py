"""Sample catchments delineated from a DEM, and the map of a field over them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..assays import field_patterns
from ..assays.reader import Column
from ..hydrology.catchments import (
    Catchments,
    correct_dilution,
    create_routing_grid,
    delineate_catchments,
    get_default_snap_distance,
)
from ..hydrology.drainage import Drainage
from ..hydrology.settings import CatchmentSettings
from ..progress import Progress
from ..raster.grid import Grid
from ..raster.surface import ArraySurface
from ..spatial.projection import reproject_positions
from ..survey.sample_reader import SampleReader
from ..table import Table


@dataclass(frozen=True)
class CatchmentMap:
    """The result of `map_catchments`. `table` has a row for each sample, and `surface` is None without a field."""

    catchments: Catchments
    table: pd.DataFrame
    surface: ArraySurface | None


def map_catchments(
    samples: Table,
    dem_grid: Grid,
    compute_drainage: Callable[[Grid, Progress], Drainage],
    settings: CatchmentSettings,
    progress: Progress,
) -> CatchmentMap:
    """Return the catchment of each of `samples`, and the map of `settings.field` if that is set.

    `compute_drainage` resamples the DEM to the grid passed to it, fills its sinks, and returns the flow directions.
    """
    stage = progress.split_into_stages(route=7, delineate=3)
    grid = create_routing_grid(dem_grid)
    sample_ids = field_patterns.get_sample_ids(samples)
    xy = reproject_positions(samples, grid.crs, "samples")
    column = _read_column(samples, settings.field, progress.zero_width_range) if settings.field else None
    snap_distance = get_default_snap_distance(grid) if settings.snap_distance is None else settings.snap_distance
    catchments = delineate_catchments(
        compute_drainage(grid, stage.route), xy, sample_ids, snap_distance, settings.stream_km2, stage.delineate
    )
    table = pd.concat([pd.DataFrame({"sample_id": sample_ids}), catchments.table], axis=1)
    if column is None:
        return CatchmentMap(catchments, table, None)
    # The upstream area of a flagged sample is unknown.
    upstream_km2 = table["upstream_km2"].mask(catchments.is_flagged).to_numpy()
    corrected = correct_dilution(column.values, upstream_km2, column.assay is not None)
    table = table.assign(value=column.values, corrected=corrected)
    if column.assay:
        # A non-detect has no excess over background to correct, regardless of its detection limit.
        table["corrected"] = table["corrected"].mask(column.assay.is_below_limit, table["value"])
    return CatchmentMap(
        catchments,
        table,
        catchments.create_surface(
            table["corrected" if settings.is_dilution_corrected else "value"].to_numpy(), xy, column.name
        ),
    )


def _read_column(samples: Table, field: str, progress: Progress) -> Column:
    """Return `field`, with the median of a site's repeats in each of their rows, because each row has a catchment."""
    reader = SampleReader(samples, progress)
    column = reader.read_column(field)
    rows = reader.preparation.expand_samples(np.arange(len(samples)))
    if column.assay is None:
        return Column(column.name, column.values[rows], column.unit)
    return Column.from_assay(column.assay.take_rows(rows))
