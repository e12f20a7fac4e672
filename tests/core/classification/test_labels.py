"""Assignment of class labels from scores."""

import numpy as np
import pytest

from geohawk.core.classification.labels import assign_labels
from geohawk.core.errors import GeoHawkError


def test_percentile_labels_keep_ties_in_background_class():
    assert np.bincount(assign_labels(np.arange(1000.0)).classes.astype(int)).tolist() == [0, 500, 250, 150, 100]
    assert set(assign_labels(np.r_[np.zeros(97), 1, 2, 3]).classes[:97]) == {1}


def test_non_increasing_ranges_are_rejected():
    with pytest.raises(GeoHawkError, match="three rising numbers"):
        assign_labels(np.arange(9.0), ranges=[0.5, 0.4, 0.9])
