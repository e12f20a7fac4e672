"""Variography of one field: fitted or user-supplied variograms, their cross-validation, and warnings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from .. import formatting
from ..assays.reader import Column, log_transform_grades
from ..errors import GeoHawkError
from ..interpolation.base import average_at_finite_sites, compute_finite_site_means
from ..interpolation.cross_validation import CrossValidation, compute_directional_variogram, cross_validate
from ..interpolation.kriging import DEFAULT_NEIGHBOUR_COUNT, Kriging
from ..interpolation.settings import KrigingSettings
from ..interpolation.variogram import MIN_SITES, SitePairs, Variogram, fit_variogram, log_fitted_ratio
from ..progress import Progress
from ..spatial.anisotropy import Anisotropy
from ..spatial.sampling import Sampling

# In a line survey the nearest sites are collinear, so more neighbours are needed to include the adjacent lines.
NEIGHBOURS_ON_LINES = 32
# A spacing class gets a separate variogram if it has this many sites, and differs from the others by this ratio.
MIN_SPACING_CLASS_SITES = 30
MIN_SPACING_RATIO = 3
MIN_RELIABLE_SITE_COUNT = 50
HIGH_NUGGET_FRACTION = 0.85
MIN_EXPLAINED_VARIANCE = 0.05


@dataclass(frozen=True)
class Variography:
    """The variograms of one field, with their diagnostics.

    `spacings` (in metres) and `directional_variograms` have one entry per variogram. They are empty, and `validation`
    is None, for a constant field or one with fewer than `MIN_SITES` sites.
    """

    column: Column
    site_count: int
    kriging: Kriging
    spacings: Sequence[float] = ()
    directional_variograms: Sequence[pd.DataFrame] = ()
    validation: CrossValidation | None = None

    @property
    def variograms(self) -> dict[str, Variogram]:
        """The variograms by title: the field name, with the sample spacing if there are several."""
        name = self.column.name
        titles = [f"{name} where samples are {formatting.format_length(spacing)} apart" for spacing in self.spacings]
        return dict(zip(titles if len(titles) > 1 else [name], self.kriging.variograms, strict=True))

    @property
    def is_constant(self) -> bool:
        return self.validation is None and not self.kriging.variograms[0].sill

    @property
    def warnings(self) -> list[str]:
        """The reasons why the kriged map may be unreliable."""
        name = self.column.name
        assay = self.column.assay
        messages = []
        if assay and not assay.is_mostly_detected:
            censored_fraction = assay.is_below_limit.sum() / (assay.is_below_limit.sum() + assay.is_detected.sum())
            messages.append(
                f"{name} is below detection in {censored_fraction:.0%} of samples: its map shows where it was "
                "detected more than its grade, and its error is too small there."
            )
        if self.is_constant:
            return [*messages, f"{name} is the same at every site, so its map is flat and means little."]
        nugget_messages = [
            f"The variogram of {title} is nearly all nugget ({variogram.nugget_fraction:.0%}): close samples differ "
            "almost as much as distant ones, so the map means little. Look at the samples themselves."
            for title, variogram in self.variograms.items()
            if variogram.nugget_fraction >= HIGH_NUGGET_FRACTION
        ]
        messages += nugget_messages
        if (
            not nugget_messages
            and self.validation
            and self.validation.compute_explained_variance(self.validation.kriged) < MIN_EXPLAINED_VARIANCE
        ):
            messages.append(
                f"Neighbours predict {name} hardly better than its mean does: at this spacing it is nearly all "
                "nugget, so the map means little. Look at the samples themselves."
            )
        if self.site_count < MIN_RELIABLE_SITE_COUNT:
            messages.append(
                f"{name} has only {formatting.format_count(self.site_count, 'site')}, too few for a sure variogram."
            )
        return messages


def fit_field_variograms(
    column: Column, sampling: Sampling, settings: KrigingSettings, progress: Progress
) -> Variography:
    """Fit and cross-validate a variogram for each spacing class of `column`.

    Parameters
    ----------
    column : Column
        The field's values. Grades are log-transformed.
    sampling : Sampling
        The positions and spacing of the samples.
    settings : KrigingSettings
        The model, and any variogram parameters that are fixed rather than fitted.
    progress : Progress
        Receives progress, the fitted parameters and the warnings.

    Returns
    -------
    variography : Variography
        The variograms, the interpolator that uses them, and the diagnostics.
    """
    progress.set_fraction(0)
    sites, values = compute_finite_site_means(sampling.xy, column.name, log_transform_grades(column))
    is_line_survey = np.nanmedian(sampling.line_spacing) > 0
    neighbour_count = int(settings.neighbours or (NEIGHBOURS_ON_LINES if is_line_survey else DEFAULT_NEIGHBOUR_COUNT))
    create_kriging = partial(Kriging, neighbour_count=neighbour_count, is_log_transformed=column.assay is not None)
    should_fit_ratio = settings.strike is not None and not settings.ratio
    if np.ptp(values) <= 1e-12 * np.abs(values).max():
        variography = Variography(
            column, len(sites), create_kriging([Variogram(settings.model, 0, 0, sampling.median_spacing)])
        )
    elif len(sites) >= MIN_SITES:
        spacings = [sampling.median_spacing] if settings.sill else _select_spacing_classes(sampling, column.values)
        sample_classes = np.abs(np.log(sampling.spacing[:, None] / spacings)).argmin(axis=1)
        site_classes = average_at_finite_sites(sampling.xy, column.values, sample_classes).astype(int)
        pairs = [
            SitePairs.from_sites(sites[site_classes == i], values[site_classes == i])
            for i in progress.zero_width_range.track_items(range(len(spacings)))
        ]
        fit_pairs = partial(_fit_variograms, settings)
        variograms = fit_pairs(pairs)
        validation = cross_validate(sites, values, site_classes, pairs, fit_pairs, neighbour_count, progress)
        directional_variograms = list(map(compute_directional_variogram, pairs, variograms))
        variography = Variography(
            column,
            len(sites),
            create_kriging(variograms, spacing_class=sample_classes),
            spacings,
            directional_variograms,
            validation,
        )
        if should_fit_ratio:
            log_fitted_ratio(column.name, variography.kriging.anisotropy, progress)
    elif settings.sill and not should_fit_ratio:
        variography = Variography(
            column, len(sites), create_kriging([_create_variogram_from_settings(settings, settings.ratio or 1)])
        )
    else:
        raise GeoHawkError(
            f"{column.name} has values at only {formatting.format_count(len(sites), 'site')}, and it takes "
            f"{MIN_SITES} to fit a variogram: use Interpolate (IDW), or give your own SILL and RANGE, and RATIO with "
            "a STRIKE."
        )
    _log_variography(variography, progress)
    return variography


def _select_spacing_classes(sampling: Sampling, values: np.ndarray) -> list[float]:
    """Return the spacings, in metres, that get a separate variogram, most frequent first.

    A variogram dominated by infill would oversmooth the surrounding survey.
    """
    is_valid = np.isfinite(values) & (sampling.site_index >= 0)
    first_indices = np.unique(sampling.site_index[is_valid], return_index=True)[1]
    site_counts = pd.Series(sampling.spacing[is_valid][first_indices]).value_counts()
    spacings = [site_counts.index[0]]
    for spacing in site_counts.index[site_counts >= MIN_SPACING_CLASS_SITES]:
        if np.abs(np.log(spacing / np.array(spacings))).min() >= np.log(MIN_SPACING_RATIO):
            spacings.append(spacing)
    return spacings


def _fit_variograms(settings: KrigingSettings, pairs: Sequence[SitePairs]) -> list[Variogram]:
    """Return a variogram for the `pairs` of each spacing class. All use the anisotropy ratio of the first."""
    if settings.sill and (settings.ratio or settings.strike is None):
        return [_create_variogram_from_settings(settings, settings.ratio or 1)]
    first_variogram = fit_variogram(pairs[0], settings.strike, settings.ratio, settings.model)
    ratio = first_variogram.anisotropy.ratio
    if settings.sill:
        return [_create_variogram_from_settings(settings, ratio)]
    return [
        first_variogram,
        *(fit_variogram(class_pairs, settings.strike, ratio, settings.model) for class_pairs in pairs[1:]),
    ]


def _create_variogram_from_settings(settings: KrigingSettings, ratio: float) -> Variogram:
    anisotropy = Anisotropy(settings.strike or 0, ratio)
    return Variogram(settings.model, settings.nugget or 0, settings.sill or 0, settings.range or 0, anisotropy)


def _log_variography(variography: Variography, progress: Progress) -> None:
    """Log the variograms, the leave-one-out errors and the warnings."""
    name = variography.column.name
    for title, variogram in variography.variograms.items():
        if not variography.is_constant:
            progress.log_info(f"{title}: {variography.kriging.description}. Variogram: {variogram}.")
    if validation := variography.validation:
        progress.log_info(
            f"{name}: the leave-one-out error{' in base-10 logs' * variography.kriging.is_log_transformed} is "
            f"{validation.compute_rmse(validation.kriged):.4g}, "
            f"and IDW's is {validation.compute_rmse(validation.idw):.4g}."
        )
    for warning in variography.warnings:
        progress.warn(warning)
