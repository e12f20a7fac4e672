"""Synthetic values and field names for tests of summary statistics."""

import numpy as np

THRESHOLD_FIELDS = ["median_2mad", "tukey_fence"]


def generate_lognormal_values(count, median=20, seed=0):
    """Return `count` lognormal values with the given `median` and a standard deviation of 0.5 in natural logs."""
    return median * np.exp(0.5 * np.random.default_rng(seed).normal(size=count))
