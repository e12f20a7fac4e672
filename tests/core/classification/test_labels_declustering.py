"""Class thresholds with declustering weights."""

import numpy as np

from geohawk.core.classification.labels import assign_labels


def test_dense_infill_does_not_shift_class_thresholds():
    score = np.r_[np.arange(1.0, 100), np.full(50, 100)]
    weights = np.r_[np.ones(99), np.full(50, 1 / 50)]
    assert assign_labels(score, weights=weights).thresholds.tolist() == [50, 75, 90]
