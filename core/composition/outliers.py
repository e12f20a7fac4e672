"""Multivariate outliers, and their moderation."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from ..assays.censoring import Assay
from ..assays.reader import AssayReader
from ..errors import GeoHawkError
from ..formatting import format_list
from ..progress import Progress
from ..settings import PUBLISHED, RECOMMENDED
from ..statistics import compute_medians
from .covariance import RobustCovariance, compute_variance_floor, fit_minimum_covariance_determinant
from .logratio import Composition, create_pivot_basis
from .outlier_scores import compute_outlier_scores
from .settings import DEFAULT_CONFIDENCE

# Most results of a censored element are the same, so its standard deviation is set to a factor of two.
CENSORED_SCALE = np.log(2)
MAX_CAUSE_COUNT = 5


@dataclass(frozen=True)
class Outliers:
    """The distance, outlier flag and moderated values of each sample."""

    distances: np.ndarray  # NaN for a row with too few values to test.
    cutoff: float
    flags: np.ndarray  # 1, 0, or NaN.
    contributions: np.ndarray  # Each column's term in a row's distance, negative where its value is low.
    moderated: np.ndarray  # The input, with each outlier moved radially to the cut-off.

    @property
    def count(self) -> int:
        """The number of flagged samples."""
        return int(np.nansum(self.flags))

    def describe_causes(self, names: Sequence[str]) -> np.ndarray:
        """Return each outlier's main contributing columns, as in "As high; Sb high", and None for other rows."""
        descriptions = np.full(len(self.flags), None, object)
        for row in np.flatnonzero(self.flags == 1):
            contributions = self.contributions[row]
            largest_columns = np.argsort(-np.abs(contributions))[:MAX_CAUSE_COUNT]
            cause_columns = largest_columns[np.abs(contributions[largest_columns]) >= np.abs(contributions).max() / 4]
            descriptions[row] = "; ".join(
                f"{names[i]} {'high' if contributions[i] > 0 else 'low'}" for i in cause_columns
            )
        return descriptions


@dataclass(frozen=True)
class OutlierRecipe(ABC):
    """A method of outlier detection. `confidence` is the fraction of a normal population inside the cut-off."""

    seed: int
    confidence: float = DEFAULT_CONFIDENCE

    @abstractmethod
    def find_in_assays(self, assays: Sequence[Assay], progress: Progress) -> Outliers:
        """Return the outliers in the log-ratios of `assays`. Moderated values are natural logs of ppm."""

    def find_in_fields(self, values: np.ndarray, progress: Progress) -> Outliers:
        """Return the outliers in `values`, samples x fields, which are not concentrations and are not transformed."""
        is_testable = 2 * np.isfinite(values).sum(axis=1) >= values.shape[1]
        imputed = np.where(np.isnan(values), compute_medians(values, axis=0), values)
        if not is_testable.any():
            raise GeoHawkError(
                f"No sample has values in half of the fields in ELEMENTS ({values.shape[1]}): choose other fields."
            )
        return self._find_in_rows(values, imputed, is_testable, compute_variance_floor(imputed[is_testable]), progress)

    @abstractmethod
    def _find_in_rows(
        self,
        values: np.ndarray,
        imputed: np.ndarray,
        is_testable: np.ndarray,
        variance_floor: np.ndarray,
        progress: Progress,
    ) -> Outliers:
        """Return the outliers among the testable rows. `imputed` is `values` with NaN replaced by medians."""


class RecommendedOutlierRecipe(OutlierRecipe):
    """Tests each sample against its population, in all columns jointly and in each column separately."""

    def find_in_assays(self, assays: Sequence[Assay], progress: Progress) -> Outliers:
        # Every element is tested, so the log message about elements excluded from the reference is discarded.
        composition = Composition.from_assays(assays, Progress())
        composition.validate_part_count(3)
        logs = composition.logs
        # The denominator is the row's median element, so that one enriched element does not lower the other ratios.
        ratios = logs - composition.median_level[:, None]
        # A detection limit is an upper bound: it is never high, and is low only if the element is mostly detected.
        median_ratios = compute_medians(ratios, axis=0)
        is_censored = composition.is_mostly_censored
        non_detect_ratios = np.where(is_censored, median_ratios, np.minimum(ratios, median_ratios))
        ratios = np.where(composition.is_below_limit, non_detect_ratios, ratios)
        floors = [
            np.sqrt(compute_variance_floor(column[np.isfinite(column), None])[0]) if np.isfinite(column).any() else 1
            for column in logs.T
        ]
        min_scales = np.where(is_censored, CENSORED_SCALE, floors)
        return _find_population_outliers(
            ratios, logs, composition.is_well_analysed, min_scales, self.confidence, progress
        )

    def _find_in_rows(
        self,
        values: np.ndarray,
        imputed: np.ndarray,
        is_testable: np.ndarray,
        variance_floor: np.ndarray,
        progress: Progress,
    ) -> Outliers:
        return _find_population_outliers(
            values, values, is_testable, np.sqrt(variance_floor), self.confidence, progress
        )


class PublishedOutlierRecipe(OutlierRecipe):
    """Compares each sample's robust Mahalanobis distance with a chi-squared cut-off."""

    def find_in_assays(self, assays: Sequence[Assay], progress: Progress) -> Outliers:
        return find_mcd_outliers(Composition.from_assays(assays, progress), self.seed, progress, self.confidence)

    def _find_in_rows(
        self,
        values: np.ndarray,
        imputed: np.ndarray,
        is_testable: np.ndarray,
        variance_floor: np.ndarray,
        progress: Progress,
    ) -> Outliers:
        estimate = fit_minimum_covariance_determinant(
            imputed[is_testable], np.diag(variance_floor), self.seed, progress
        )
        distances, cutoff, shifts = _compute_moderation(imputed, is_testable, estimate, self.confidence)
        contributions = _compute_contributions(imputed, estimate, np.eye(values.shape[1]))
        return Outliers(distances, cutoff, _flag_above_cutoff(distances, cutoff), contributions, values + shifts)


OUTLIER_RECIPE_CLASSES: dict[str, type[OutlierRecipe]] = {
    RECOMMENDED: RecommendedOutlierRecipe,
    PUBLISHED: PublishedOutlierRecipe,
}


def find_outliers(
    reader: AssayReader, names: Sequence[str], recipe: str, confidence: float, seed: int, progress: Progress
) -> tuple[Outliers, dict[str, np.ndarray]]:
    """Find multivariate outliers in elements, as log-ratios, or in other numeric fields, untransformed.

    Parameters
    ----------
    reader : AssayReader
        Reads the sample table.
    names : sequence of str
        Either elements or other fields, not both. If empty, every element is used.
    recipe : {"recommended", "published"}
        A key of `OUTLIER_RECIPE_CLASSES`.
    confidence : float
        The fraction of a normal population that lies inside the cut-off.
    seed : int
        Seed of the MCD estimate.
    progress : Progress
        Receives progress and log messages.

    Returns
    -------
    outliers : Outliers
        The distances and flags.
    moderated : dict of str to ndarray
        Moderated values by element symbol, in ppm, or by field name.
    """
    non_element_names = [name for name in names if not reader.find_element_fields(name)]
    if non_element_names and len(non_element_names) < len(names):
        raise GeoHawkError(
            f"In ELEMENTS, elements are mixed with other fields ({format_list(non_element_names)}): "
            "choose one kind or the other."
        )
    detector = OUTLIER_RECIPE_CLASSES[recipe](seed, confidence)
    if non_element_names:
        columns = reader.read_columns(non_element_names)
        values = np.column_stack([column.values for column in columns])
        outliers = detector.find_in_fields(values, progress)
        return outliers, dict(zip((column.name for column in columns), outliers.moderated.T, strict=True))
    assays = reader.read_assays(names)
    outliers = detector.find_in_assays(assays, progress)
    return outliers, dict(zip((assay.symbol for assay in assays), np.exp(outliers.moderated).T, strict=True))


def find_mcd_outliers(
    composition: Composition, seed: int, progress: Progress, confidence: float = DEFAULT_CONFIDENCE
) -> Outliers:
    """Return the outliers whose MCD distance in ilr coordinates exceeds the chi-squared cut-off at `confidence`.

    Moderated values are natural logs of ppm. Those of elements that are not reliable are unchanged.
    """
    basis, coordinates, estimate = fit_ilr_covariance(composition, seed, progress)
    distances, cutoff, shifts = _compute_moderation(coordinates, composition.is_well_analysed, estimate, confidence)
    moderated = composition.logs.copy()
    moderated[:, composition.is_reliable] += shifts @ basis.T
    contributions = np.zeros(moderated.shape)
    contributions[:, composition.is_reliable] = _compute_contributions(coordinates, estimate, basis)
    return Outliers(distances, cutoff, _flag_above_cutoff(distances, cutoff), contributions, moderated)


def fit_ilr_covariance(
    composition: Composition, seed: int, progress: Progress
) -> tuple[np.ndarray, np.ndarray, RobustCovariance]:
    """Return the pivot basis, the ilr coordinates of the reliable elements, and their MCD estimate."""
    composition.validate_part_count(3)
    logs = composition.impute_reliable_logs()
    is_testable = composition.is_well_analysed
    basis = create_pivot_basis(logs.shape[1])
    coordinates = logs @ basis
    covariance_floor = basis.T @ np.diag(compute_variance_floor(logs[is_testable])) @ basis
    return (
        basis,
        coordinates,
        fit_minimum_covariance_determinant(coordinates[is_testable], covariance_floor, seed, progress),
    )


def _find_population_outliers(
    values: np.ndarray,
    original_values: np.ndarray,
    is_testable: np.ndarray,
    min_scales: np.ndarray,
    confidence: float,
    progress: Progress,
) -> Outliers:
    """Return the outliers among the testable rows of `values`. Moderation is applied to `original_values`."""
    scores = compute_outlier_scores(values[is_testable], min_scales, confidence, progress)
    distances, cutoff_ratios = np.full((2, len(values)), np.nan)
    distances[is_testable] = scores.distances
    cutoff_ratios[is_testable] = scores.cutoff_ratios
    contributions = np.zeros(values.shape)
    contributions[is_testable] = np.sign(scores.residuals) * np.maximum(scores.contributions, 0)
    moderated = original_values.copy()
    moderated[is_testable] += scores.residuals * (1 / np.maximum(scores.cutoff_ratios, 1) - 1)[:, None]
    return Outliers(distances, scores.cutoff, _flag_above_cutoff(cutoff_ratios, 1), contributions, moderated)


def _flag_above_cutoff(distances: np.ndarray, cutoff: float) -> np.ndarray:
    return np.where(np.isnan(distances), np.nan, distances > cutoff)


def _compute_contributions(values: np.ndarray, estimate: RobustCovariance, basis: np.ndarray) -> np.ndarray:
    """Return each column's term in the squared distance, signed as its residual. `basis` maps `values` to columns."""
    centred = values - estimate.centre
    residuals = centred @ basis.T
    return np.sign(residuals) * np.maximum(residuals * (centred @ np.linalg.solve(estimate.covariance, basis.T)), 0)


def _compute_moderation(
    values: np.ndarray, is_testable: np.ndarray, estimate: RobustCovariance, confidence: float
) -> tuple[np.ndarray, float, np.ndarray]:
    """Return the distances, the chi-squared cut-off, and the shifts that move the outliers to the cut-off."""
    distances = np.where(is_testable, estimate.compute_mahalanobis_distances(values), np.nan)
    cutoff = float(np.sqrt(scipy.stats.chi2.ppf(confidence, values.shape[1])))
    return distances, cutoff, (values - estimate.centre) * (cutoff / np.fmax(distances, cutoff) - 1)[:, None]
