"""Weights of evidence, checked against a manual calculation and SciPy."""

import numpy as np
import pytest
from evidence_layers import IS_SURVEYED, X, Y
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from geohawk.core.prospectivity.layers import EvidenceLayer
from geohawk.core.prospectivity.weights import WeightsOfEvidence, find_best_weights


def test_weights_match_manual_calculation():
    """The basalt is a fifth of the area, and contains 15 of the 20 occurrences."""
    has_occurrence = np.zeros((50, 50), bool)
    has_occurrence[:15, 0] = has_occurrence[:5, 30] = True
    rock_types = EvidenceLayer("rock", (X < 4000) * 1.0, ("granite", "basalt"))
    weights = find_best_weights(rock_types, IS_SURVEYED, has_occurrence)
    assert weights == WeightsOfEvidence("basalt", 500, 15, 2500, 20)
    assert weights.positive_weight == pytest.approx(np.log((15 / 20) / (485 / 2480)))
    assert weights.negative_weight == pytest.approx(np.log((5 / 20) / (1995 / 2480)))
    standard_error = np.sqrt(1 / 15 + 1 / 485 + 1 / 5 + 1 / 1995)
    assert weights.studentised_contrast == pytest.approx(2.5129 / standard_error, abs=1e-3)
    gravity = EvidenceLayer("gravity", np.where(Y > 10_000, X, np.nan))
    assert find_best_weights(gravity, IS_SURVEYED, has_occurrence) == WeightsOfEvidence("200 or less", 25, 15, 1250, 20)


@given(st.tuples(*[st.integers(1, 500)] * 4))
def test_contrast_equals_log_odds_ratio(counts):
    inside_with, inside_without, outside_with, outside_without = counts
    table = [[inside_with, inside_without], [outside_with, outside_without]]
    odds_ratio = stats.contingency.odds_ratio(table, kind="sample").statistic
    weights = WeightsOfEvidence("", inside_with + inside_without, inside_with, sum(counts), inside_with + outside_with)
    assert weights.contrast == pytest.approx(np.log(odds_ratio), abs=1e-9)
