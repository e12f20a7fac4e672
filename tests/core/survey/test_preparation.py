"""Controls, copies and repeats."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mapping_cases import COPPER_SETTINGS
from synthetic import append_rows, create_barren_survey, create_deposit_survey, create_table

from geohawk.core.assays.reader import AssayReader
from geohawk.core.jobs.anomaly_map import map_anomalies
from geohawk.core.progress import Progress
from geohawk.core.survey.loading import load_survey
from geohawk.core.survey.preparation import prepare_samples


def prepare_table(table):
    return prepare_samples(table, Progress())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sample_id", "sample_type"), [("OREAS 45e", "Soil"), ("STD-1", "Soil"), ("S9001", "QAQC"), ("S9001", "CRM")]
)
def test_located_control_does_not_change_targets(sample_id, sample_type):
    table = create_deposit_survey()
    table.frame["sample_type"] = "Soil"
    with_control = append_rows(table, [7], sample_id=sample_id, sample_type=sample_type, Cu_ppm=9000, Mo_ppm=400)
    expected = map_anomalies(table, COPPER_SETTINGS).targets.table
    result = map_anomalies(with_control, COPPER_SETTINGS, progress=Progress())
    pd.testing.assert_frame_equal(result.targets.table, expected)
    assert any(f"1 row ({sample_id})" in remark.text for remark in result.remarks)


@pytest.mark.parametrize("ids", [[f"BLK{i}" for i in range(400)], ["Blanco Creek", *map(str, range(399))]])
def test_sample_prefix_or_locality_is_not_a_control(ids):
    table = create_deposit_survey()
    table.frame["sample_id"] = ids
    assert not prepare_table(table).is_control.any()


def test_routine_samples_of_type_standard_are_not_controls():
    table = create_deposit_survey()
    table.frame["sample_type"] = "Standard"
    assert not prepare_table(table).is_control.any()


def test_copies_do_not_change_targets():
    table = create_deposit_survey()
    with_copies = append_rows(table, np.arange(0, 400, 2))
    assert prepare_table(with_copies).is_copy.tolist() == [False] * 400 + [True] * 200
    pd.testing.assert_frame_equal(
        map_anomalies(with_copies, COPPER_SETTINGS).targets.table, map_anomalies(table, COPPER_SETTINGS).targets.table
    )


def test_equal_assays_at_another_position_are_not_a_copy():
    table = append_rows(create_deposit_survey(), [0])
    table.xy[-1] += 500
    assert not prepare_table(table).is_copy.any()


@given(st.lists(st.integers(1, 5000), min_size=1, max_size=7))
def test_site_value_is_the_median_of_the_logs(grades):
    table = create_table({"Cu_ppm": [*map(float, grades), 20.0]}, np.array([[0.0, 0.0]] * len(grades) + [[50.0, 0.0]]))
    (assay,) = AssayReader(table, Progress()).read_assays()
    expected = [np.exp(np.median(np.log(grades)))] * len(grades) + [20]
    np.testing.assert_allclose(prepare_table(table).combine_repeats(assay).ppm, expected)


def test_repeats_of_non_detects_remain_censored():
    table = create_table({"Cu_ppm": ["<5", "<5", "40", "20"]}, np.array([[0.0, 0.0]] * 3 + [[50.0, 0.0]]))
    (assay,) = AssayReader(table, Progress()).read_assays()
    assert prepare_table(table).combine_repeats(assay).is_below_limit.tolist() == [True, True, True, False]


def test_grade_refuted_by_repeats_is_weak_and_reported():
    table = create_barren_survey(3)
    table.frame.loc[11, "Cu_ppm"] = 900
    repeated = append_rows(table, [10] * 3, Cu_ppm=[31, 29, 33])
    result = map_anomalies(repeated, replace(COPPER_SETTINGS, pathfinders=("Cu",)), progress=Progress())
    assert result.targets.table["Cu_ppm"].max() < 900
    assert "strong" not in set(result.targets.table["strength"])
    assert any("Cu 900 ppm, 31 ppm, 29 ppm, 33 ppm" in remark.text for remark in result.remarks)


def test_two_media_at_one_site_are_not_repeats():
    table = create_deposit_survey()
    table.frame["medium"] = "soil"
    table = append_rows(table, np.arange(50), medium="rock chip", Cu_ppm=500)
    np.testing.assert_array_equal(load_survey(table, Progress()).assays["Cu"].ppm, table.frame["Cu_ppm"])
