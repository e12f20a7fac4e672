"""Background estimation with infill, large anomalies and mixed detection limits."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from mapping_cases import IOCG_SETTINGS, concatenate_surveys, create_grid_survey, enrich_samples
from synthetic import ORIGIN, create_barren_survey, create_deposit_survey, create_table

from geohawk.core.jobs.anomaly_map import map_anomalies
from geohawk.core.map_settings import MapSettings

pytestmark = pytest.mark.slow


def test_infill_on_anomaly_does_not_raise_background():
    regional, rng = create_deposit_survey(), np.random.default_rng(0)
    infill = regional.frame.sample(1200, replace=True, random_state=0).assign(Cu_ppm=rng.lognormal(5.5, 0.3, 1200))
    xy = np.vstack([regional.xy, ORIGIN + [14_000, 6_000] + rng.uniform(-500, 500, (1200, 2))])
    targets = map_anomalies(create_table(pd.concat([regional.frame, infill]), xy), MapSettings(("Cu",))).targets.table
    background = (targets["Cu_ppm"] / targets["Cu_ratio"]).median()
    assert background == pytest.approx(regional.frame["Cu_ppm"].median(), rel=0.03)


@pytest.mark.parametrize("elements", [["Cu_ppm"], ["Cu_ppm", "Au_ppb", "Sb_ppm"]])
@pytest.mark.parametrize("anomalous_fraction", [0.1, 0.2, 0.3])
def test_anomaly_covering_large_fraction_of_survey_is_strong(anomalous_fraction, elements):
    result = map_anomalies(
        enrich_samples(create_grid_survey(0), np.arange(int(400 * anomalous_fraction)), 15, elements), IOCG_SETTINGS
    )
    assert result.targets.table.loc[0, "strength"] == "strong"


@pytest.mark.parametrize("side", [4, 7])
def test_few_regional_samples_set_background_only_for_enriched_infill(side):
    regional, infill = create_grid_survey(0, side, 2000.0), create_grid_survey(1, 20, 25.0)
    infill = replace(infill, xy=infill.xy + 2700)
    enriched_targets = map_anomalies(
        concatenate_surveys(regional, enrich_samples(infill, slice(None), 15)), IOCG_SETTINGS
    ).targets
    assert enriched_targets.strong_count > 20
    assert "rests on one sample" not in enriched_targets.table["cautions"][0]
    background_targets = map_anomalies(
        concatenate_surveys(
            regional, enrich_samples(infill, [210], 600 / infill.frame["Cu_ppm"].iloc[210], ["Cu_ppm"])
        ),
        IOCG_SETTINGS,
    ).targets
    assert background_targets.table.loc[0, "best_sample"] == f"J{side**2 + 210}"
    assert background_targets.table.loc[0, "strength"] == "strong"


def test_coarse_detection_limit_does_not_create_strong_targets():
    tables = [create_barren_survey(seed) for seed in range(20)]
    for table in tables:
        table.frame.loc[1:150, "Au_ppb"] = -50
    assert np.count_nonzero([map_anomalies(table, IOCG_SETTINGS).targets.strong_count for table in tables]) <= 1
