"""The report of `krige`."""

import pandas as pd

from ..formatting import format_count, format_number
from ..interpolation.cross_validation import FOLD_COUNT, CrossValidation
from ..interpolation.idw import InverseDistance
from ..interpolation.settings import KrigingSettings
from ..jobs.kriging import KrigedField, KrigedMap
from ..plots.maps import MAX_SIDE_PIXELS, MapContent
from ..plots.variogram import plot_cross_validation, plot_variogram
from ..progress import Progress
from ..raster.surface import read_into_memory
from ..summary.variography import Variography
from .anomaly_map import describe_grid
from .maps import add_map, create_cluster_overviews
from .page import Page

# RMSEs that differ by less than this fraction are reported as equal.
_RMSE_RELATIVE_TOLERANCE = 0.005


def create_kriging_report(result: KrigedMap, progress: Progress | None = None) -> Page:
    """Return a page with the map, variograms and cross-validation of each kriged field."""
    page = Page(f"Kriging: {result.name}" if result.name else "Kriging", result.remarks)
    for field in (progress or Progress()).track_items(result.fields):
        _add_field(page, field, result)
    page.add_heading("How it was made and tested")
    page.add_paragraph(describe_grid(result.grid_specification))
    page.add_paragraph(
        "Samples at one site count once, by their mean on the scale that is kriged, and are left out together. Each "
        f"site is predicted from its neighbours. Whatever is fitted is fitted {FOLD_COUNT} times, each without the "
        f"sites that it then predicts. The rival is {InverseDistance().description}, on the same scale and strike."
    )
    if any(line_spacing for _, line_spacing in result.sampling.spacing_classes):
        page.add_paragraph(
            "The samples lie on lines, so a site is predicted mostly from its own line. The test says little of the "
            "ground between lines, and cannot find or confirm a strike: judge that from the variogram and the geology."
        )
    return page


def _add_field(page: Page, field: KrigedField, result: KrigedMap) -> None:
    variography = field.variography
    column = variography.column
    page.add_heading(column.name)
    if variography.validation:
        page.add_finding(_describe_accuracy(variography, variography.validation))
    for warning in variography.warnings:
        page.add_warning(warning)
    if field.legend:
        overview_raster = read_into_memory(field.estimate, Progress(), MAX_SIDE_PIXELS**2)
        overviews = create_cluster_overviews(
            field.estimate, overview_raster, result.sampling, result.grid_specification
        )
        outline = result.mask.outline if result.mask else None
        add_map(page, MapContent(overviews, field.legend, result.sampling.xy, mask=outline))
    page.add_paragraph(_describe_estimate(variography))
    _add_variograms(page, variography, result.settings)
    if variography.validation:
        _add_cross_validation(page, variography, variography.validation)


def _describe_accuracy(variography: Variography, validation: CrossValidation) -> str:
    """Return sentences on the cross-validated RMSE and explained variance, compared with IDW."""
    is_log_transformed = variography.kriging.is_log_transformed
    rmse = validation.compute_rmse(validation.kriged)
    error_text = f"a factor of {10**rmse:.2f}" if is_log_transformed else format_number(rmse)
    reduction = validation.rmse_reduction
    comparison_text = f"{abs(reduction):.1%} {'under' if reduction > 0 else 'over'} IDW's"
    is_different = abs(reduction) >= _RMSE_RELATIVE_TOLERANCE
    explained_variance = max(validation.compute_explained_variance(validation.kriged), 0)
    return (
        f"At a site that it has not seen, the map is typically out by {error_text}, and explains "
        f"{explained_variance:.0%} of the variance. Its error{' in logs' * is_log_transformed} is "
        f"{comparison_text if is_different else 'the same as for IDW'}."
    )


def _describe_estimate(variography: Variography) -> str:
    """Return sentences on how to interpret the estimate and its standard error."""
    column = variography.column
    method_text = f"{format_count(variography.site_count, 'site')}, mapped by {variography.kriging.description}."
    if not variography.kriging.is_log_transformed:
        return (
            f"{method_text} {column.name} is not a concentration, so it is kriged as it is. The estimate is a "
            "mean, and ERROR is its standard error, both in the field's own unit."
        )
    return (
        f"{method_text} The estimate is the median, in {column.unit}: a new sample there is as likely to be "
        "higher as lower. It is under the mean grade, so do not sum it to metal. ERROR is the standard error in "
        "base-10 logs: 0.3 means that two samples in three would lie within a factor of 2 of the map."
    )


def _add_variograms(page: Page, variography: Variography, settings: KrigingSettings) -> None:
    anisotropy = variography.kriging.anisotropy
    if settings.strike is None:
        page.add_paragraph("No strike was given, so all directions count alike.")
    elif variography.directional_variograms:
        ratio_source = "as you gave it" if settings.ratio else "fitted"
        page.add_paragraph(
            f"The strike is {anisotropy.bearing}, and the ratio of {anisotropy.ratio:g} is {ratio_source}."
        )
    caption = (
        "The variogram by direction, each 22.5° to either side. Dots are the samples, and lines are the model for the "
        "same pairs. A direction that stays lower for longer is a strike."
    )
    for index, (title, variogram) in enumerate(variography.variograms.items()):
        if variogram.sill:
            page.add_paragraph(
                f"The variogram of {title}, {'as you gave it' if settings.sill else 'as fitted'}: {variogram}. The "
                f"sill includes the nugget, which is {variogram.nugget_fraction:.0%} of it."
            )
        if variogram.sill and variography.directional_variograms:
            with page.add_figure(caption) as figure:
                plot_variogram(variography.directional_variograms[index], figure.subplots())


def _add_cross_validation(page: Page, variography: Variography, validation: CrossValidation) -> None:
    """Add a table and plot of the leave-one-out errors of kriging, IDW and the mean."""
    is_log_transformed = variography.kriging.is_log_transformed
    predictions = {"Kriging": validation.kriged, "IDW": validation.idw, "The mean, with no map": validation.mean}
    columns = {
        "Leave-one-out cross-validation": list(predictions),
        f"RMS error{', base-10 logs' * is_log_transformed}": [
            f"{validation.compute_rmse(values):.4g}" for values in predictions.values()
        ],
        "Variance explained": [
            f"{max(validation.compute_explained_variance(values), 0):.0%}" for values in predictions.values()
        ],
    }
    page.add_table(pd.DataFrame(columns))
    caption = (
        f"{len(validation.observed):,} sites, each left out in turn. {validation.coverage:.0%} lie within two of "
        "kriging's standard errors; about 95% should. Any map smooths, so the highest grades are predicted too low."
    )
    with page.add_figure(caption) as figure:
        plot_cross_validation(validation, is_log_transformed, variography.column.unit, figure)
