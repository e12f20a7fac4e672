"""Synthetic features and class labels for the classification tests."""

import numpy as np

from geohawk.core.classification.labels import assign_labels


def create_labelled_features(row_count=300, seed=0):
    """Return five correlated float32 features, and class labels from 1 to 4 assigned from their row means."""
    rng = np.random.default_rng(seed)
    features = (rng.normal(size=(row_count, 5)) + rng.normal(size=(row_count, 1))).astype(np.float32)
    return features, assign_labels(features.mean(axis=1)).classes
