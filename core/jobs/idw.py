"""Inverse distance weighting of a table's fields."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ..assays.reader import Column, log_transform_grades
from ..interpolation.base import StackedSurface
from ..interpolation.idw import InverseDistance
from ..interpolation.settings import IdwSettings
from ..interpolation.variogram import choose_anisotropy
from ..progress import Progress
from ..raster.grid import Extent, GridSpecification
from ..raster.surface import MaskedSurface, Surface, SurfaceStore, read_into_memory
from ..survey.extent import compute_metric_positions, plan_masked_grid, validate_has_mapped_cells
from ..survey.sample_reader import SingleMediumReader
from ..symbology.contours import read_occupied_cells
from ..symbology.legend import LegendClass, create_legend_classes
from ..table import Table

_MAX_LEGEND_CELLS = 500_000


@dataclass(frozen=True)
class IdwMap:
    """A stored surface with one band per entry of `field_names`, and the legend of its first band."""

    field_names: list[str]
    surface: Surface
    legend: list[LegendClass]


def interpolate_fields(
    samples: Table,
    field_names: Sequence[str],
    settings: IdwSettings,
    progress: Progress,
    store: SurfaceStore,
    *,
    mask: Table | None,
    cell_size: float | None,
    max_distance: float | None,
    get_extent: Callable[[str], Extent | None],
) -> IdwMap:
    """Interpolate fields of `samples` on a metric grid by inverse distance weighting.

    Parameters
    ----------
    samples : Table
        Points with a column for each field.
    field_names : sequence of str
        Field names or element symbols.
    settings : IdwSettings
        The power, the neighbour count and the anisotropy.
    progress : Progress
        Receives progress and log messages.
    store : callable
        Evaluates the surface once, and returns the stored copy.
    mask : Table or None
        Polygons outside which cells are NaN.
    cell_size, max_distance : float or None
        The cell size, and the maximum distance from a sample at which a cell is mapped, in metres. None derives the
        value from the sample spacing.
    get_extent : callable
        Takes the grid's CRS, which is selected here, and returns the extent in it, or None to cover the samples.

    Returns
    -------
    result : IdwMap
        The stored surface and its legend.
    """
    stage = progress.split_into_stages(assays=1, anisotropy=1, map=13, legend=1)
    positions = compute_metric_positions(samples, progress)
    extent = get_extent(positions.crs)
    grid_specification, grid_mask = plan_masked_grid(positions, mask, cell_size, max_distance, extent)
    columns = SingleMediumReader(samples, stage.assays).read_columns(field_names)
    surface = create_idw_surface(positions.xy, columns, grid_specification, settings, stage.anisotropy)
    stored_surface = store(surface if grid_mask is None else MaskedSurface(surface, grid_mask), stage.map)
    overview_raster = read_into_memory(stored_surface, stage.legend, _MAX_LEGEND_CELLS)
    if grid_mask is not None:
        validate_has_mapped_cells(read_occupied_cells(stored_surface, stage.legend.zero_width_range).values)
    return IdwMap([column.name for column in columns], stored_surface, create_legend_classes(overview_raster.values))


def create_idw_surface(
    xy: np.ndarray,
    columns: Sequence[Column],
    grid_specification: GridSpecification,
    settings: IdwSettings,
    progress: Progress,
) -> Surface:
    """Return a lazy surface with one band per column, from the positions `xy`, of shape (n, 2) in metres.

    If the anisotropy ratio is fitted, it is fitted separately for each column.
    """
    create_interpolator = partial(InverseDistance, settings.power, settings.neighbours)
    anisotropies = [
        choose_anisotropy(xy, column.name, log_transform_grades(column), settings.strike, settings.ratio, progress)
        for column in progress.track_items(columns)
    ]
    if len(set(anisotropies)) == 1:
        values_by_name = {column.name: column.values for column in columns}
        return create_interpolator(anisotropy=anisotropies[0]).create_surface(xy, values_by_name, grid_specification)
    surfaces = [
        create_interpolator(anisotropy=anisotropy).create_surface(xy, {column.name: column.values}, grid_specification)
        for column, anisotropy in zip(columns, anisotropies, strict=True)
    ]
    return StackedSurface(surfaces)
