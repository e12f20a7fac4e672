"""Selection of the forest's weight in the blend with the geochemical score."""

import numpy as np
import pytest

from geohawk.core.prospectivity.blend import select_blend_weight


@pytest.mark.parametrize(
    ("occurrence_means", "min_weight", "max_weight"), [((2, 0), 0, 0.1), ((0, 2), 0.75, 1), ((1.5, 1.5), 0.3, 0.6)]
)
def test_blend_weight_favours_the_score_that_predicts_occurrences(occurrence_means, min_weight, max_weight):
    rng = np.random.default_rng(0)
    is_occurrence = np.arange(900) < 100
    geochemistry_scores, forest_scores = (rng.normal(mean * is_occurrence) for mean in occurrence_means)
    assert min_weight <= select_blend_weight(geochemistry_scores, forest_scores, is_occurrence, rng) <= max_weight
