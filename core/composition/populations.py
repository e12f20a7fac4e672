"""Detection of well-separated populations, such as rock types or surveys."""

import numpy as np

from ..statistics import compute_mad, evaluate_otsu_splits, subsample_evenly

# A smaller group is not a population, but a cluster of outliers.
MIN_POPULATION_FRACTION = 0.075
MIN_POPULATION_SIZE = 12
# The distance between two medians, divided by the sum of their robust deviations. Halving
# a normal population gives 1.1.
MIN_SEPARATION = 2
_AXIS_COUNT = 3
_MAX_ROWS = 5000


def find_populations(values: np.ndarray) -> np.ndarray:
    """Return a population index for each row of `values`, by recursive splitting along principal axes."""
    min_size = max(MIN_POPULATION_SIZE, int(MIN_POPULATION_FRACTION * len(values)))
    labels = np.zeros(len(values), int)
    pending_groups = [np.arange(len(values))]
    while pending_groups:
        rows = pending_groups.pop()
        is_upper = _split_population(values[rows], min_size)
        if is_upper is not None:
            labels[rows[is_upper]] = labels.max() + 1
            pending_groups += [rows[is_upper], rows[~is_upper]]
    return labels


def _split_population(values: np.ndarray, min_size: int) -> np.ndarray | None:
    """Return a mask of one side of a split whose separation exceeds `MIN_SEPARATION`, or None if none is found."""
    if len(values) < 2 * min_size:
        return None
    subsample = values[subsample_evenly(len(values), _MAX_ROWS)]
    axes = np.linalg.svd(subsample - subsample.mean(axis=0), full_matrices=False)[2][:_AXIS_COUNT]
    for scores in axes @ values.T:
        is_upper = scores > _compute_otsu_threshold(scores, min_size)
        if is_upper.any():
            is_upper = scores > (np.median(scores[is_upper]) + np.median(scores[~is_upper])) / 2
        if min_size <= is_upper.sum() <= len(is_upper) - min_size:
            separation = np.median(scores[is_upper]) - np.median(scores[~is_upper])
            if separation > MIN_SEPARATION * (compute_mad(scores[is_upper]) + compute_mad(scores[~is_upper])):
                return is_upper
    return None


def _compute_otsu_threshold(scores: np.ndarray, min_size: int) -> float:
    """Return the threshold that maximises between-class variance, with at least `min_size` scores in each class."""
    sorted_scores = np.sort(scores)
    variances = evaluate_otsu_splits(sorted_scores, np.ones(len(sorted_scores)))[0][
        min_size - 1 : len(sorted_scores) - min_size
    ]
    return float(sorted_scores[min_size - 1 + variances.argmax()])
