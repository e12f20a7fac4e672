"""The weighted blend of the geochemical score and the forest's score."""

from dataclasses import dataclass

import numpy as np

BLEND_WEIGHT_CANDIDATES = np.linspace(0, 1, 11)
# The AUC gain that a blend weight of 1 requires. Ties favour the geochemical score, which needs no occurrences.
BLEND_AUC_PENALTY = 0.02
RESAMPLE_COUNT = 300
# The minimum for training. In a fold with fewer occurrences, the blend weight is reduced in proportion.
MIN_OCCURRENCES = 15


@dataclass(frozen=True)
class Standardiser:
    """The mean and standard deviation that convert scores to z-scores."""

    mean: float
    std: float

    @classmethod
    def from_scores(cls, scores: np.ndarray) -> "Standardiser":
        """Return the standardiser of `scores`, with a standard deviation of at least 1e-6."""
        return cls(float(scores.mean()), max(float(scores.std()), 1e-6))

    def standardise_scores(self, scores: np.ndarray) -> np.ndarray:
        """Return `scores` as z-scores."""
        return (scores - self.mean) / self.std


def compute_log_odds(probability: np.ndarray) -> np.ndarray:
    """Return the log-odds of `probability`, smoothed so that they are finite at 0 and 1."""
    return np.log((probability + 0.02) / (1.02 - probability))


def blend_scores(geochemistry_scores: np.ndarray, forest_scores: np.ndarray, blend_weight: float) -> np.ndarray:
    """Return the weighted mean of two arrays of z-scores. `blend_weight`, from 0 to 1, is the forest's weight."""
    return (1 - blend_weight) * geochemistry_scores + blend_weight * forest_scores


def compute_percentile_ranks(background_scores: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return the fraction of `background_scores` below each of `scores`, counting ties as half.

    The mean of the result is the AUC.

    >>> compute_percentile_ranks(np.array([3, 1, 2, 2]), np.array([2, 9])).tolist()
    [0.5, 1.0]
    """
    sorted_scores = np.sort(background_scores)
    return (np.searchsorted(sorted_scores, scores) + np.searchsorted(sorted_scores, scores, "right")) / (
        2 * len(sorted_scores)
    )


def select_blend_weight(
    geochemistry_scores: np.ndarray, forest_scores: np.ndarray, is_occurrence: np.ndarray, rng: np.random.Generator
) -> float:
    """Return the blend weight that maximises the penalised AUC, from scores at cells held out from the forest.

    With a few dozen occurrences the optimum has high variance, so it is averaged over Bayesian bootstrap resamples of
    the occurrences.
    """
    geochemistry_scores, forest_scores = (
        Standardiser.from_scores(scores[~is_occurrence]).standardise_scores(scores)
        for scores in (geochemistry_scores, forest_scores)
    )
    blends = (
        blend_scores(geochemistry_scores, forest_scores, blend_weight) for blend_weight in BLEND_WEIGHT_CANDIDATES
    )
    ranks = np.array([compute_percentile_ranks(scores[~is_occurrence], scores[is_occurrence]) for scores in blends])
    resample_weights = rng.dirichlet(np.ones(ranks.shape[1]), RESAMPLE_COUNT)
    penalised_auc = np.einsum("ro,so->rs", resample_weights, ranks) - BLEND_AUC_PENALTY * BLEND_WEIGHT_CANDIDATES
    return float(
        BLEND_WEIGHT_CANDIDATES[penalised_auc.argmax(axis=1)].mean() * min(is_occurrence.sum() / MIN_OCCURRENCES, 1)
    )
