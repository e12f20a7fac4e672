"""The minimum covariance determinant (MCD) estimate of centre and covariance.

scikit-learn's MinCovDet fails on tied or censored columns, which make the covariance of the selected subset
singular, and takes many seconds on a survey. Here each column's variance has a floor, and the concentration steps
(Rousseeuw and Van Driessen 1999) of all starts are computed as one batch.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from ..errors import GeoHawkError
from ..progress import Progress
from ..statistics import drop_rounding_noise, subsample_evenly

MAX_ROWS = 5000
_INITIAL_ROW_COUNT = 600
_REFINED_START_COUNT = 5
_MAX_STEPS = 100
_REWEIGHT_QUANTILE = 0.975


@dataclass(frozen=True)
class RobustCovariance:
    """A robust estimate of the centre and covariance matrix of multivariate data."""

    centre: np.ndarray
    covariance: np.ndarray

    def compute_mahalanobis_distances(self, values: np.ndarray) -> np.ndarray:
        """Return the Mahalanobis distance of each row of `values` from `centre`."""
        return drop_rounding_noise(
            np.sqrt(_compute_squared_mahalanobis(values, self.centre[None], self.covariance[None])[0])
        )


def fit_minimum_covariance_determinant(
    values: np.ndarray, covariance_floor: np.ndarray, seed: int, progress: Progress
) -> RobustCovariance:
    """Return the reweighted MCD estimate for `values`, samples x dimensions, which must not contain NaN.

    The matrix `covariance_floor` is added to every covariance estimate to keep it non-singular.
    """
    row_count, column_count = values.shape
    if row_count < 2 * column_count + 2:
        raise GeoHawkError(
            f"{row_count} samples are too few for {column_count} dimensions: "
            f"use {2 * column_count + 2} or more, or fewer ELEMENTS."
        )
    if row_count < 15 * column_count:
        progress.warn(
            f"With {row_count} samples in {column_count} dimensions, the robust covariance is rough: "
            "use fewer elements."
        )
    rng = np.random.default_rng(seed)
    if row_count > MAX_ROWS:
        progress.log_info(
            f"The robust covariance was estimated on {MAX_ROWS:,} of {row_count:,} samples, spread evenly through the "
            "layer."
        )
        values = values[subsample_evenly(row_count, MAX_ROWS, rng)]
    initial_values = values[rng.permutation(len(values))[: max(_INITIAL_ROW_COUNT, 4 * column_count)]]
    # In many dimensions a random start is rarely free of outliers, so fewer are drawn. Start 0 uses the medians.
    start_count = int(np.clip(10_000 / column_count**2, 20, 500))
    start_rows = rng.random((start_count, len(initial_values))).argsort(axis=1)[:, : column_count + 1]
    centres, covariances = _compute_moments(initial_values[start_rows], covariance_floor)
    centres[0] = np.median(initial_values, axis=0)
    covariances[0] = np.diag(scipy.stats.iqr(initial_values, axis=0) ** 2) + covariance_floor
    for _ in range(3):
        centres, covariances = _run_concentration_step(initial_values, centres, covariances, covariance_floor)
    best_starts = np.argsort(np.linalg.slogdet(covariances)[1])[:_REFINED_START_COUNT]
    centres = centres[best_starts]
    covariances = covariances[best_starts]
    log_determinants = np.full(len(best_starts), np.inf)
    for _ in progress.track_items(range(_MAX_STEPS)):
        centres, covariances = _run_concentration_step(values, centres, covariances, covariance_floor)
        previous_log_determinants = log_determinants
        log_determinants = np.linalg.slogdet(covariances)[1]
        if (previous_log_determinants - log_determinants < 1e-3).all():
            break
    best_start = log_determinants.argmin()
    consistency_factor = _compute_consistency_factor(_compute_subset_size(values) / len(values), column_count)
    raw_estimate = RobustCovariance(centres[best_start], covariances[best_start] * consistency_factor)
    squared_cutoff = scipy.stats.chi2.ppf(_REWEIGHT_QUANTILE, column_count)
    inliers = values[raw_estimate.compute_mahalanobis_distances(values) ** 2 <= squared_cutoff]
    centre, covariance = _compute_moments(inliers[None], covariance_floor)
    return RobustCovariance(centre[0], covariance[0] * _compute_consistency_factor(_REWEIGHT_QUANTILE, column_count))


def _compute_subset_size(values: np.ndarray) -> int:
    return (len(values) + values.shape[1] + 1) // 2


def _compute_consistency_factor(fraction: float, column_count: int) -> float:
    """Return the factor that corrects the low bias in the covariance of a normal distribution's central `fraction`."""
    return fraction / scipy.stats.chi2.cdf(scipy.stats.chi2.ppf(fraction, column_count), column_count + 2)


def _compute_moments(subsets: np.ndarray, covariance_floor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the regularised covariance of each of `subsets`, starts x rows x dimensions."""
    centres = subsets.mean(axis=1)
    centred = subsets - centres[:, None]
    return centres, centred.transpose(0, 2, 1) @ centred / (subsets.shape[1] - 1) + covariance_floor


def _compute_squared_mahalanobis(values: np.ndarray, centres: np.ndarray, covariances: np.ndarray) -> np.ndarray:
    """Return the squared distance of each row of `values` under each estimate, as starts x rows."""
    whitened = (values - centres[:, None]) @ np.linalg.inv(np.linalg.cholesky(covariances)).transpose(0, 2, 1)
    return np.einsum("snk,snk->sn", whitened, whitened)


def _run_concentration_step(
    values: np.ndarray, centres: np.ndarray, covariances: np.ndarray, covariance_floor: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each start's centre and covariance, refitted to the half of `values` that is nearest to it."""
    subset_size = _compute_subset_size(values)
    subset_rows = _compute_squared_mahalanobis(values, centres, covariances).argpartition(subset_size - 1, axis=1)[
        :, :subset_size
    ]
    return _compute_moments(values[subset_rows], covariance_floor)


def compute_variance_floor(values: np.ndarray) -> np.ndarray:
    """Return the quantisation variance of each column of `values`, which is near zero for a column with no ties.

    A rounded value represents a uniform distribution over one reporting step, which has variance step² / 12.
    """
    floors = []
    for column in values[:: len(values) // MAX_ROWS + 1].T:
        distinct_values, counts = np.unique(column, return_counts=True)
        steps = np.gradient(distinct_values) if len(distinct_values) > 1 else np.ones(1)
        tie_probability = np.sum((counts - 1) * counts) / len(column) ** 2
        step_variance = np.average(steps**2 / 12, weights=counts**2)
        floors.append(step_variance * min(10 * tie_probability, 1) + (tie_probability**2 + 1e-6) * column.var())
    return np.array(floors)
