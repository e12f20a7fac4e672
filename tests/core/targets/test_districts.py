"""The grouping of targets into districts, and district shapes."""

import numpy as np
import pytest
from mapping_cases import GOLD_SETTINGS, read_soil_survey
from synthetic import ORIGIN

from geohawk.core.jobs.anomaly_map import map_anomalies
from geohawk.core.targets.districts import find_districts


@pytest.mark.slow
def test_linear_zone_is_one_district_with_expected_strike():
    table = read_soil_survey("grid")
    targets = map_anomalies(table, GOLD_SETTINGS).targets
    is_in_zone = targets.table["best_sample"].isin(table.frame["SampleID"][table.frame["true_zone"] == 1])
    (number,) = set(targets.table["district"][is_in_zone])
    district = targets.districts.set_index("district").loc[number]
    assert is_in_zone.sum() >= 8
    assert district["strike"] == pytest.approx(45, abs=3)
    assert district["length_m"] == pytest.approx(2000, rel=0.1)
    assert district["width_m"] < 300
    assert targets.table.loc[targets.table["strength"] == "strong", "district"].nunique() == 2


@pytest.mark.parametrize("bearing", [0, 30, 110])
def test_strike_is_clockwise_from_north(bearing):
    direction = np.array([np.sin(np.radians(bearing)), np.cos(np.radians(bearing))])
    zone = ORIGIN + 100 * np.arange(6)[:, None] * direction
    _, districts = find_districts([zone], np.array([100.0]), np.zeros(1), np.array(["strong"], object))
    assert districts.loc[0, "strike"] == pytest.approx(bearing)
    assert districts.loc[0, "length_m"] == pytest.approx(600)
    assert districts.loc[0, "width_m"] == pytest.approx(100)
