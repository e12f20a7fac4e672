"""A mixture of Student's t distributions, whose heavy tails prevent outliers from forming a component.

The components have a common scatter matrix and differ in scale. With separate scatter matrices they would converge to
concentric components, whereas rock types have distinct centres.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist

DEGREES_OF_FREEDOM = 6
_MAX_ITERATIONS = 30
_CONVERGENCE_TOLERANCE = 1e-3  # The gain in mean log-likelihood.
# The weight, in samples, of the prior that shrinks each component's scale towards the common scale.
_PRIOR_SAMPLES = 5
# The fraction of the mean variance that is added to the diagonal of the scatter matrix.
_RIDGE = 0.05


@dataclass(frozen=True)
class Mixture:
    """The parameters of a fitted mixture. Methods take `scores` as samples x dimensions."""

    weights: np.ndarray
    centres: np.ndarray
    scatter_matrix: np.ndarray  # Common to all components.
    scatter_scales: np.ndarray  # Each component's multiple of `scatter_matrix`.

    def __len__(self) -> int:
        return len(self.weights)

    def whiten_scores(self, scores: np.ndarray) -> np.ndarray:
        """Return `scores` in coordinates where the components are spherical."""
        return scores @ np.linalg.inv(np.linalg.cholesky(self.scatter_matrix)).T

    def compute_squared_distances(self, scores: np.ndarray) -> np.ndarray:
        """Return the squared Mahalanobis distances, samples x components."""
        return cdist(self.whiten_scores(scores), self.whiten_scores(self.centres), "sqeuclidean") / self.scatter_scales

    def compute_log_densities(self, scores: np.ndarray) -> np.ndarray:
        """Return the weighted log densities, samples x components, up to an additive constant."""
        dimension_count = scores.shape[1]
        log_determinants = np.linalg.slogdet(self.scatter_matrix)[1] + dimension_count * np.log(self.scatter_scales)
        distance_terms = (DEGREES_OF_FREEDOM + dimension_count) * np.log1p(
            self.compute_squared_distances(scores) / DEGREES_OF_FREEDOM
        )
        return np.log(self.weights) - (log_determinants + distance_terms) / 2

    def compute_memberships(self, scores: np.ndarray) -> np.ndarray:
        """Return the posterior probabilities, samples x components."""
        return special.softmax(self.compute_log_densities(scores), axis=1)

    def compute_log_likelihood(self, scores: np.ndarray) -> float:
        """Return the mean log-likelihood per sample, up to an additive constant."""
        return float(special.logsumexp(self.compute_log_densities(scores), axis=1).mean())


def fit_mixture(scores: np.ndarray, memberships: np.ndarray) -> Mixture:
    """Return a mixture fitted by expectation-maximisation from the initial `memberships`, samples x components."""
    mixture = _run_maximisation_step(scores, memberships, memberships, np.ones(memberships.shape[1]))
    log_likelihood = -np.inf
    for _ in range(_MAX_ITERATIONS):
        memberships = mixture.compute_memberships(scores)
        weights = (
            memberships
            * (DEGREES_OF_FREEDOM + scores.shape[1])
            / (DEGREES_OF_FREEDOM + mixture.compute_squared_distances(scores))
        )
        mixture = _run_maximisation_step(scores, memberships, weights, mixture.scatter_scales)
        previous_log_likelihood = log_likelihood
        log_likelihood = mixture.compute_log_likelihood(scores)
        if log_likelihood - previous_log_likelihood < _CONVERGENCE_TOLERANCE:
            break
    return mixture


def _run_maximisation_step(
    scores: np.ndarray, memberships: np.ndarray, weights: np.ndarray, scatter_scales: np.ndarray
) -> Mixture:
    """Return the updated mixture. `weights` is `memberships`, reduced for samples far from a component's centre."""
    sample_count, dimension_count = scores.shape
    member_counts = memberships.sum(axis=0) + 1e-9
    centres = weights.T @ scores / (weights.sum(axis=0) + 1e-9)[:, None]
    residuals = scores - centres[:, None]
    scatters = (residuals * weights.T[:, :, None]).transpose(0, 2, 1) @ residuals
    scatter_matrix = np.sum(scatters / scatter_scales[:, None, None], axis=0) / sample_count
    scatter_matrix += (_RIDGE * np.trace(scatter_matrix) / dimension_count + 1e-9) * np.eye(dimension_count)
    scale_sums = np.einsum("kij,ij->k", scatters, np.linalg.inv(scatter_matrix)) / dimension_count
    scatter_scales = (scale_sums + _PRIOR_SAMPLES) / (member_counts + _PRIOR_SAMPLES)
    mean_scale = np.average(scatter_scales, weights=member_counts)
    return Mixture(member_counts / sample_count, centres, scatter_matrix * mean_scale, scatter_scales / mean_scale)
