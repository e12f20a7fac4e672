"""Occurrence geometries, and the exclusion of rows labelled as non-deposits."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from files import CASES_DIRECTORY, read_rows, write_points
from hypothesis import given
from hypothesis import strategies as st
from mapping_cases import IOCG_SETTINGS
from synthetic import create_barren_survey, create_table

import geohawk.core as gh
from geohawk.core.errors import GeoHawkError
from geohawk.core.jobs.anomaly_map import map_anomalies
from geohawk.core.survey.occurrences import exclude_non_deposits

SETTINGS = gh.MapSettings(preset="iocg")
ENCODINGS = [
    (1, 0),
    (1.0, 0.0),
    (1, -1),
    (-1, 0),
    (True, False),
    ("Yes", "no"),
    ("Y", "N"),
    ("deposit", "Non-deposit"),
    ("porphyry", "barren"),
]


def get_retained_rows(**columns):
    return exclude_non_deposits(gh.Table(pd.DataFrame(columns)), gh.Progress()).frame.index.tolist()


@pytest.fixture(scope="module")
def demo():
    return gh.demo_survey(seed=1)


@pytest.fixture(scope="module")
def training_set(demo):
    xy = np.vstack([demo.occurrences.xy, demo.samples.xy[:30]])
    frame = pd.DataFrame({"deposit": np.repeat([1, 0], [len(demo.occurrences), 30])})
    return replace(demo.occurrences, frame=frame, xy=xy)


@pytest.fixture(scope="module")
def anomaly_map(demo):
    return gh.map_anomalies(demo.samples, SETTINGS, demo.occurrences)


@pytest.mark.slow
def test_multipoint_scores_as_points_and_target_in_polygon_is_known(run):
    def evaluate_occurrences(name):
        occurrences = str(CASES_DIRECTORY / f"occurrence-{name}.gpkg")
        parameters = {"INPUT": str(CASES_DIRECTORY / "regional.gpkg"), "PRESET": "iocg", "OCCURRENCES": occurrences}
        result = run("mapanomalies", **parameters, OUTPUT="./m.tif", TARGETS="./t.gpkg", REPORT="./r.html")
        table = read_rows(
            run("successrate", RASTERS=[result["OUTPUT"]], OCCURRENCES=occurrences, OUTPUT="./s.gpkg")["OUTPUT"]
        )
        assert table["auc"][0] == pytest.approx(result["AUC"])
        return result["AUC"], table["occurrences"][0], read_rows(result["TARGETS"])

    point_auc, point_count, point_targets = evaluate_occurrences("points")
    multipoint_auc, multipoint_count, multipoint_targets = evaluate_occurrences("multipoint")
    assert point_auc == multipoint_auc
    assert point_count == multipoint_count
    assert point_count == 16
    assert point_targets["occurrence_m"].equals(multipoint_targets["occurrence_m"])
    _, count, targets = evaluate_occurrences("polygon")
    polygon = read_rows(CASES_DIRECTORY / "occurrence-polygon.gpkg")["shape"][0]
    distances = [shape.Distance(polygon) for shape in targets["shape"]]
    assert count == 1
    assert targets["occurrence_m"].tolist() == pytest.approx(distances, abs=60)
    assert (targets["status"][np.array(distances) == 0] == "known").all()
    assert targets["status"][0] == "known"


def test_occurrences_without_geometry_raise_error():
    with pytest.raises(GeoHawkError, match="No occurrence has a position"):
        map_anomalies(create_barren_survey(0), IOCG_SETTINGS, create_table({"n": [1, 2]}, np.full((2, 2), np.nan)))


@given(
    st.sampled_from(["deposit", "Label", "CLASS", "is_deposit", "Mineralized", "training_label", "yacimiento"]),
    st.sampled_from(ENCODINGS),
    st.lists(st.booleans(), max_size=10),
)
def test_only_non_deposits_are_excluded(field, encoding, labels):
    is_deposit = [True, False, *labels]
    values = [encoding[0] if label else encoding[1] for label in is_deposit]
    assert get_retained_rows(**{field: values}) == np.flatnonzero(is_deposit).tolist()


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"deposit": [1, None, 0]}, [0, 1]),
        ({"non_deposit": [0, 0, 1]}, [0, 1]),
        ({"status": ["mine", "prospect", "not a deposit"]}, [0, 1]),
        ({"class": [0, 1, 1], "deposit": [1, 1, 0]}, [0, 1]),
        ({"class": [0, 1, 1], "deposit": [1, 1, 1]}, [0, 1, 2]),
        ({"class": [0, 1, 2]}, [0, 1, 2]),
        ({"class": [0, 0, 0]}, [0, 1, 2]),
        ({"deposit": [0, 1, 7]}, [0, 1, 2]),
        ({"name": ["Barren", "Eagle", "No"]}, [0, 1, 2]),
    ],
)
def test_label_field_selects_expected_rows(columns, expected):
    assert get_retained_rows(**columns) == expected


@pytest.mark.parametrize(
    "field", ["producer", "active", "verified", "deposit_size", "size_class", "deposit_type", "deposit_class", "status"]
)
def test_other_binary_fields_are_not_labels(field):
    assert get_retained_rows(**{field: [1, 0, 1]}) == [0, 1, 2]


def test_table_of_only_non_deposits_raises_error():
    with pytest.raises(GeoHawkError, match="'is_deposit' labels every row"):
        get_retained_rows(is_deposit=[False, False])


@pytest.mark.slow
def test_map_anomalies_excludes_and_logs_non_deposits(demo, training_set, anomaly_map):
    result = gh.map_anomalies(demo.samples, SETTINGS, training_set)
    assert result.comparison.curves[0].auc == anomaly_map.comparison.curves[0].auc
    expected = (
        f"Excluded 30 of {len(training_set)} rows of OCCURRENCES, which the field 'deposit' labels as non-deposits (0)."
    )
    assert expected in [remark.text for remark in result.remarks]


def test_rank_targets_excludes_non_deposits(demo, training_set, anomaly_map):
    result = gh.rank_targets(anomaly_map.surface, SETTINGS, demo.samples, training_set)
    assert len(result.occurrences) == len(demo.occurrences)


@pytest.mark.slow
def test_learn_occurrences_excludes_non_deposits(demo, training_set):
    assert len(gh.learn_occurrences(demo.samples, SETTINGS, training_set).occurrences) == len(demo.occurrences)


def test_success_rate_excludes_non_deposits(plugin, tmp_path, demo, training_set, anomaly_map):
    import processing

    raster_path = gh.write_geotiff(anomaly_map.surface, tmp_path / "map.tif").path

    def compute_auc(table, name):
        parameters = {
            "RASTERS": [raster_path],
            "OCCURRENCES": write_points(tmp_path / name, table),
            "OUTPUT": "memory:",
        }
        return processing.run("geohawk:successrate", parameters)["AUC"]

    assert compute_auc(training_set, "training.gpkg") == compute_auc(demo.occurrences, "deposits.gpkg")


def test_no_real_occurrence_is_excluded(shared):
    tables = {path: gh.read_layer(path) for path in shared.glob("surveys/*/occurrences*.gpkg")}
    reduced_paths = [
        path for path, table in tables.items() if len(exclude_non_deposits(table, gh.Progress())) < len(table)
    ]
    assert reduced_paths == []
