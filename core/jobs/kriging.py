"""Kriged maps of sample fields, with standard errors and contours."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..assays.grades import get_conventional_unit, parse_grades
from ..assays.reader import Column
from ..errors import GeoHawkError
from ..formatting import format_list, format_number
from ..interpolation.base import StackedSurface
from ..interpolation.settings import KrigingSettings
from ..progress import Progress, Remark
from ..raster.grid import GridSpecification
from ..raster.surface import ArraySurface, Mask, MaskedSurface, Surface, read_bands
from ..spatial.sampling import Sampling
from ..statistics import compute_median
from ..summary.variography import Variography, fit_field_variograms
from ..survey.extent import compute_metric_positions, plan_masked_grid, validate_has_mapped_cells
from ..survey.sample_reader import SingleMediumReader
from ..symbology.contours import (
    MAX_LEVELS,
    Contour,
    SampledCells,
    choose_contour_levels,
    read_occupied_cells,
    trace_contours,
)
from ..symbology.legend import LegendClass, create_legend_classes
from ..table import Table, validate_tables

# Evaluates a surface once, and returns each of its bands as a separate surface.
BandStore = Callable[[Surface, Progress], Sequence[Surface]]


@dataclass(frozen=True)
class KrigedField:
    """The variograms, kriged estimate, standard error, legend and contours of one field."""

    variography: Variography
    estimate: Surface
    error: Surface | None
    legend: list[LegendClass]
    contours: list[Contour]


@dataclass(frozen=True)
class KrigedMap:
    """The result of `krige`."""

    name: str
    settings: KrigingSettings
    sampling: Sampling
    grid_specification: GridSpecification
    mask: Mask | None
    fields: list[KrigedField]
    remarks: list[Remark]

    @property
    def surface(self) -> Surface:
        """The estimates, with a band for each field."""
        return StackedSurface([field.estimate for field in self.fields])

    @property
    def error(self) -> Surface | None:
        """The standard errors, with a band for each field, or None if they were not requested."""
        errors = [field.error for field in self.fields if field.error]
        return StackedSurface(errors) if errors else None

    @property
    def contours(self) -> list[Contour]:
        return [contour for field in self.fields for contour in field.contours]


def read_band_surfaces(surface: Surface, progress: Progress) -> list[ArraySurface]:
    """Return each band of `surface` as a separate in-memory surface."""
    return [ArraySurface(surface.grid, values, (name,)) for name, values in read_bands(surface, progress).items()]


def krige(
    samples: Table,
    settings: KrigingSettings,
    progress: Progress | None = None,
    store: BandStore = read_band_surfaces,
    *,
    mask: Table | None = None,
    with_error: bool = True,
    with_contours: bool = True,
) -> KrigedMap:
    """Map fields by ordinary kriging: concentrations in log space, and other fields untransformed.

    Parameters
    ----------
    samples : Table
        Points with a column for each field, raw or from `read_assays`.
    settings : KrigingSettings
        The fields, and a strike if there is one. The variogram is fitted unless it is specified.
    progress : Progress or None
        Receives progress and log messages. By default warnings are logged.
    store : callable
        Evaluates and stores the rasters. By default they are stored in memory.
    mask : Table or None
        Polygons from `read_layer`, which limit the map.
    with_error, with_contours : bool
        Whether to compute the standard errors and the contours.

    Returns
    -------
    result : KrigedMap
        `surface` has a band for each field, in its own unit: for a concentration, the median. `error` has their
        standard errors: for a concentration, in base-10 logs. Each of `contours` has a `field`, `level`, `unit` and
        `line`. Each of `fields` has a `variography`, with `kriging.variograms` and `validation`.

    Examples
    --------
    >>> import geohawk.core as gh
    >>> result = gh.krige(gh.demo_survey(seed=1).samples, gh.KrigingSettings(["Cu"], levels="50;100"))
    >>> result.surface.names, result.contours[0].label
    (('Cu_ppm',), '50 ppm')
    """
    validate_tables(samples=samples, mask=mask)
    progress = progress or Progress.with_logging()
    stage = progress.split_into_stages(assays=1, variograms=3, map=14, contours=2)
    positions = compute_metric_positions(samples, progress)
    sampling = positions.sampling
    grid_specification, polygon_mask = plan_masked_grid(positions, mask, settings.cell_size, settings.reach)
    columns = SingleMediumReader(samples, stage.assays).read_columns(settings.fields)
    levels_by_field = [_parse_levels(settings.levels, column) for column in columns]
    variographies = [
        fit_field_variograms(column, sampling, settings, field_progress)
        for column, field_progress in stage.variograms.split_by_item(columns)
    ]
    lazy_surface = StackedSurface(
        [
            variography.kriging.create_surface(
                sampling.xy, {variography.column.name: variography.column.values}, grid_specification, with_error
            )
            for variography in variographies
        ]
    )
    bands = iter(store(lazy_surface if polygon_mask is None else MaskedSurface(lazy_surface, polygon_mask), stage.map))
    fields = []
    field_maxima = []
    for (variography, field_progress), requested_levels in zip(
        stage.contours.split_by_item(variographies), levels_by_field, strict=True
    ):
        field_stage = field_progress.split_into_stages(read=1, trace=2 * with_contours)
        estimate = next(bands)
        error = next(bands) if with_error else None
        cells = read_occupied_cells(estimate, field_stage.read)
        contours = (
            _create_contours(cells, variography.column, requested_levels, field_stage.trace) if with_contours else []
        )
        fields.append(KrigedField(variography, estimate, error, create_legend_classes(cells.values), contours))
        field_maxima.append(np.fmax.reduce(cells.values, axis=None))
    validate_has_mapped_cells(np.array(field_maxima))
    return KrigedMap(
        name=samples.name,
        settings=settings,
        sampling=sampling,
        grid_specification=grid_specification,
        mask=polygon_mask,
        fields=fields,
        remarks=progress.remarks,
    )


def _parse_levels(text: str, column: Column) -> list[float]:
    """Return the contour levels listed in `text`, in the unit of `column`."""
    levels = parse_grades(text, column.unit, "LEVELS") if text.strip() else []
    if len(levels) > MAX_LEVELS:
        raise GeoHawkError(
            f"LEVELS has {len(levels):,} levels, which exceeds the maximum of {MAX_LEVELS}: specify fewer."
        )
    return levels


def _create_contours(
    cells: SampledCells, column: Column, requested_levels: list[float], progress: Progress
) -> list[Contour]:
    """Return contours at `requested_levels`, or at default levels if it is empty. Warn of levels with no contour."""
    levels = requested_levels or choose_contour_levels(cells.values, column.assay is not None)
    contours = trace_contours(cells, column.name, levels, column.unit, progress)
    missing_levels = sorted(set(requested_levels) - {contour.level for contour in contours})
    if missing_levels and np.isfinite(cells.values).any():
        minimum, maximum = np.nanmin(cells.values), np.nanmax(cells.values)
        value_range = f"{format_number(minimum)} to {format_number(maximum)} {column.unit}".strip()
        missing_text = format_list(f"{level:g}" for level in missing_levels)
        progress.warn(f"The map of {column.name} runs from {value_range}, and has no contour at {missing_text}.")
    # Import assays converts every element to ppm, but some, such as gold, are conventionally labelled in ppb.
    label_unit = (
        get_conventional_unit(column.assay.symbol, compute_median(column.assay.ppm))
        if column.assay and column.unit == "ppm"
        else ""
    )
    return [replace(contour, label_unit=label_unit) for contour in contours]
