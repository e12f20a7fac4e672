"""Analytical methods in one layer, and between a layer and its BACKGROUND."""

from dataclasses import replace

import numpy as np
import pytest
from mapping_cases import GOLD_SETTINGS, read_case, read_soil_survey
from synthetic import create_deposit_survey

from geohawk.core.jobs.anomaly_map import map_anomalies
from geohawk.core.progress import Progress
from geohawk.core.survey.loading import load_survey

COMPILATION_DEPOSIT_XY = (505_250, 3_908_424)


@pytest.mark.parametrize("name", ["compilation", "compilation-unlabelled"])
def test_compilation_has_strong_targets_only_at_its_deposit(name):
    targets = map_anomalies(read_case(name), GOLD_SETTINGS).targets
    distances = np.hypot(*(targets.geometries.xy - COMPILATION_DEPOSIT_XY).T)
    is_strong = (targets.table["strength"] == "strong").to_numpy()
    assert is_strong[0]
    assert distances[0] < 1500
    assert distances[is_strong].max() < 3000


@pytest.mark.parametrize(("factor", "field", "expected_count"), [(3, "job", 2), (1.2, "job", 1), (20, "note", 2)])
def test_methods_are_separated_only_by_a_large_shift(factor, field, expected_count):
    table = create_deposit_survey()
    is_second = np.arange(len(table)) % 3 == 0
    table.frame.loc[is_second, table.frame.filter(like="_ppm").columns] *= factor
    table.frame[field] = np.where(is_second, "B", "A")
    methods = load_survey(table, Progress()).methods
    assert methods.count == expected_count
    assert len(set(zip(methods.index, is_second, strict=True))) == 2


def test_job_that_sampled_a_deposit_is_not_another_method():
    table = create_deposit_survey()
    table.frame["job"] = np.where(table.frame["Cu_ppm"].rank() > 370, "infill", "regional")
    assert load_survey(table, Progress()).methods.count == 1


def map_barren_soil(factors):
    samples = read_soil_survey("barren")
    for field, factor in factors.items():
        samples.frame[field] *= factor
    return map_anomalies(samples, GOLD_SETTINGS, progress=Progress(), background=read_soil_survey("grid"))


def test_other_digestion_than_background_gives_no_anomaly():
    result = map_barren_soil({"W_ppm": 2.5, "Sb_ppm": 2.5})
    assert set(result.targets.table["strength"]) == {"weak"}
    assert any("Sb 2.5 times, W 2.5 times" in remark.text for remark in result.remarks)


def test_samples_entirely_within_a_halo_remain_anomalous():
    result = map_barren_soil({"W_ppm": 2.5, "Sb_ppm": 2.5, "As_ppm": 5})
    assert result.targets.table["strength"].iloc[0] == "strong"


def test_bias_is_measured_at_sites_shared_with_background():
    background = create_deposit_survey()
    samples = replace(background, frame=background.frame.assign(Cu_ppm=background.frame["Cu_ppm"] * 2))
    survey = load_survey(samples, Progress(), background_table=background)
    np.testing.assert_allclose(survey.assays["Cu"].ppm, np.tile(samples.frame["Cu_ppm"], 2))
    np.testing.assert_allclose(survey.assays["Mo"].ppm, np.tile(samples.frame["Mo_ppm"], 2))
