"""Outlier scores relative to each sample's population, in all elements jointly and in each separately."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy

from ..errors import GeoHawkError
from ..progress import Progress
from ..statistics import MAD_TO_SD, compute_mad, compute_medians, drop_rounding_noise
from .populations import find_populations

MIN_SAMPLES = 20
# In robust standard deviations. A value enters the correlations unchanged up to the first, and as 0 above the second.
_WRAPPING_LIMITS = (2.0, 4.0)
_MIN_SHRINKAGE = 0.05


@dataclass(frozen=True)
class OutlierScores:
    """Outlier statistics, with one array row for each sample."""

    distances: np.ndarray
    cutoff: float
    cutoff_ratios: (
        np.ndarray
    )  # The larger of the two test statistics, each divided by its cut-off; over 1 if an outlier.
    residuals: np.ndarray  # From the centre of the sample's population; 0 for missing values.
    contributions: np.ndarray  # Each column's term in the squared distance.


def compute_outlier_scores(
    values: np.ndarray, min_scales: np.ndarray, confidence: float, progress: Progress
) -> OutlierScores:
    """Return the outlier scores of `values`, samples x columns, which may contain NaN.

    `min_scales` holds the lower bound of each column's robust standard deviation. `confidence` is the fraction of a
    normal population that lies inside the cut-offs.
    """
    row_count, column_count = values.shape
    if row_count < MIN_SAMPLES:
        raise GeoHawkError(f"{row_count} samples in INPUT are too few to detect outliers: use {MIN_SAMPLES} or more.")
    stage = progress.split_into_stages(populations=2, distances=3)
    is_finite = np.isfinite(values)
    centred = values - compute_medians(values, axis=0)
    population_labels = find_populations(np.nan_to_num(centred / _compute_robust_scales(centred, min_scales)))
    stage.populations.set_fraction(1)
    residuals = values - pd.DataFrame(values).groupby(population_labels).transform("median").to_numpy()
    scores = np.nan_to_num(residuals / _compute_robust_scales(residuals, min_scales))
    precision = np.linalg.inv(_compute_wrapped_correlations(scores))
    impute_conditional_means(scores, is_finite, precision, stage.distances)
    precision_scores = scores @ precision
    contributions = scores * precision_scores
    distances = np.sqrt(np.maximum(contributions.sum(axis=1), 0) * column_count / is_finite.sum(axis=1))
    # The largest standardised residual of any element, conditional on the other elements.
    max_residuals = np.abs(precision_scores / np.sqrt(np.diag(precision))).max(axis=1)
    # Bonferroni correction for the two tests.
    significance = (1 - confidence) / 2
    distances, max_residuals = (
        _normalise_by_population(statistic, population_labels) for statistic in (distances, max_residuals)
    )
    # The cube root of a chi-squared variable is close to normal, and so is the log of a maximum.
    cutoff = _compute_upper_limit(distances ** (2 / 3), significance) ** 1.5
    max_residual_cutoff = np.exp(_compute_upper_limit(np.log(np.maximum(max_residuals, 1e-12)), significance))
    cutoff_ratios = np.maximum(distances / max(cutoff, 1), max_residuals / max(max_residual_cutoff, 1))
    return OutlierScores(drop_rounding_noise(distances), cutoff, cutoff_ratios, np.nan_to_num(residuals), contributions)


def _compute_robust_scales(residuals: np.ndarray, min_scales: np.ndarray) -> np.ndarray:
    """Return each column's standard deviation, estimated from the median absolute residual, at least `min_scales`."""
    return np.fmax(MAD_TO_SD * compute_medians(np.abs(residuals), axis=0), np.maximum(min_scales, 1e-12))


def _compute_wrapped_correlations(scores: np.ndarray) -> np.ndarray:
    """Return the robust correlation matrix of `scores`, after Raymaekers and Rousseeuw (2021).

    Shrinkage towards the identity matrix increases as the number of samples per column decreases.
    """
    row_count, column_count = scores.shape
    wrapped = np.sign(scores) * np.interp(np.abs(scores), [0, *_WRAPPING_LIMITS], [0, _WRAPPING_LIMITS[0], 0])
    wrapped /= np.maximum(np.linalg.norm(wrapped, axis=0), 1e-12)
    correlations = (1 - max(column_count / (column_count + row_count / 2), _MIN_SHRINKAGE)) * wrapped.T @ wrapped
    np.fill_diagonal(correlations, 1)
    return correlations


def impute_conditional_means(
    scores: np.ndarray, is_finite: np.ndarray, precision: np.ndarray, progress: Progress
) -> None:
    """Replace missing `scores` in place with their conditional means, which add nothing to the Mahalanobis distance.

    `scores` must be centred, and is assumed to be 0 where `is_finite` is False. `precision` is the inverse covariance.
    """
    incomplete_rows = np.flatnonzero(~is_finite.all(axis=1))
    patterns = pd.Series([row.tobytes() for row in is_finite[incomplete_rows]], dtype=object)
    for pattern_indices in progress.track_items(list(patterns.groupby(patterns).indices.values())):
        rows = incomplete_rows[pattern_indices]
        missing_columns = np.flatnonzero(~is_finite[rows[0]])
        missing_precision = precision[np.ix_(missing_columns, missing_columns)]
        scores[np.ix_(rows, missing_columns)] = -np.linalg.solve(
            missing_precision, precision[missing_columns] @ scores[rows].T
        ).T


def _normalise_by_population(distances: np.ndarray, population_labels: np.ndarray) -> np.ndarray:
    """Return `distances`, scaled down in each population whose median distance exceeds the overall median.

    This prevents a rock type from being flagged only because its variance is high.
    """
    population_medians = pd.Series(distances).groupby(population_labels).transform("median").to_numpy()
    return distances / np.maximum(population_medians / max(np.median(distances), 1e-12), 1)


def _compute_upper_limit(values: np.ndarray, significance: float) -> float:
    """Return the limit with upper-tail probability `significance`, from the median and MAD of `values`.

    The limit is empirical because survey data have heavier tails than the theoretical distribution. Student's t
    accounts for a small sample size.
    """
    row_count = len(values)
    # Corrects for the standard error of the median, and for the low bias of the MAD in small samples.
    small_sample_factor = np.sqrt(1 + np.pi / 2 / row_count) * row_count / (row_count - 0.8)
    return float(
        np.median(values) + scipy.stats.t.isf(significance, row_count / 3) * small_sample_factor * compute_mad(values)
    )
