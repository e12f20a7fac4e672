"""Causes of a high grade other than ore."""

import pytest
from mapping_cases import COPPER_SETTINGS
from synthetic import ORIGIN, create_deposit_survey

from geohawk.core.jobs.anomaly_map import map_anomalies


@pytest.mark.slow
@pytest.mark.parametrize(
    ("companions", "caution"),
    [
        (["Cr_ppm", "Ni_ppm", "V_ppm"], "rock type could explain it"),
        (["Al_ppm", "Ba_ppm", "Cr_ppm", "La_ppm", "Ni_ppm", "Sr_ppm", "V_ppm"], "low dilution could explain it"),
        (["Mn_ppm"], "high Mn could explain it"),
    ],
)
def test_alternative_causes_are_reported_only_for_false_anomalies(companions, caution):
    table = create_deposit_survey(sample_count=900)
    table.frame.loc[table.xy[:, 0] < ORIGIN[0] + 2000, ["Cu_ppm", *companions]] *= 6
    targets = map_anomalies(table, COPPER_SETTINGS).targets.table
    false_targets = targets[(targets["easting"] < ORIGIN[0] + 2000) & (targets["Cu_ratio"] > 4)]
    assert len(false_targets) > 2
    assert false_targets["cautions"].str.contains(caution).mean() >= 0.75
    assert targets["easting"][0] > ORIGIN[0] + 12000
    assert "explain" not in targets["cautions"][0]
