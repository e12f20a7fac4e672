"""The synthetic demo survey."""

import numpy as np
import pytest

from geohawk.core.demo import demo_survey


def test_demo_survey_is_deterministic_and_matches_published_dimensions():
    first, repeated, other = demo_survey(1).samples, demo_survey(1).samples, demo_survey(2).samples
    assert first.frame.equals(repeated.frame)
    assert not first.frame.equals(other.frame)
    assert first.frame.shape == (1033, 30)
    assert np.ptp(first.xy, axis=0) == pytest.approx([44000, 54000], rel=0.02)
    assert 0.05 < (first.frame["Au_ppb"] < 0).mean() < 0.5
