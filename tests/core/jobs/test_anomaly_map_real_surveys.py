"""Anomaly maps of real surveys, evaluated by the independent reference scorer."""

import numpy as np
import pytest
from files import get_survey_parameters, list_survey_tasks, load_scorer
from mapping_cases import compute_reference_auc

from geohawk.core.files.vectors import read_layer
from geohawk.core.jobs.anomaly_map import map_anomalies
from geohawk.core.map_settings import MapSettings


def test_auc_matches_reference_scorer(run, shared):
    for name in ("bc-quest", "bc-smithers", "alpine-lakes", "alaska-se"):
        result = run("mapanomalies", **get_survey_parameters(name), OUTPUT="./m.tif")
        assert result["AUC"] == pytest.approx(compute_reference_auc(name, result["OUTPUT"]), abs=0.005)


def test_mean_recall_and_auc_on_fourteen_surveys_meet_minimums(run, shared):
    recall_by_survey, auc_by_survey = {}, {}
    for name, task in list_survey_tasks():
        survey_directory = shared / "surveys" / name
        parameters = {key: get_survey_parameters(name, task)[key] for key in ("INPUT", "PATHFINDERS")}
        result = run("mapanomalies", **parameters, OUTPUT="./m.tif", TARGETS="./t.gpkg")
        recall_by_survey.setdefault(name, []).append(
            load_scorer().score_targets(survey_directory, result["TARGETS"], task)["found"]
        )
        auc_by_survey.setdefault(name, []).append(load_scorer().score(survey_directory, result["OUTPUT"], task)["auc"])
    assert len(recall_by_survey) == 14
    assert np.mean([np.mean(tasks) for tasks in recall_by_survey.values()]) >= 0.205
    assert np.mean([np.mean(tasks) for tasks in auc_by_survey.values()]) >= 0.755


@pytest.mark.parametrize("name", ["bc-smithers", "kola", "yukon-dawson-range"])
def test_recall_matches_reference_scorer(shared, name):
    parameters = get_survey_parameters(name)
    samples = read_layer(parameters["INPUT"])
    map_settings = MapSettings(
        tuple(parameters["PATHFINDERS"].split(";")), cell_size=parameters["CELL_SIZE"], reach=parameters["REACH"]
    )
    result = map_anomalies(samples, map_settings, read_layer(parameters["OCCURRENCES"]))
    recall = result.recall
    spacing = result.grid_specification.spacing
    occurrence_xy = result.occurrences.xy[result.comparison.is_inside]
    baseline_xy = load_scorer().by_sorting(
        result.scores.survey.sampling.xy, samples.frame[map_settings.pathfinders[0]], 1.5 * spacing
    )
    expected = [
        load_scorer().visit(xy, occurrence_xy, spacing)["found"] for xy in (result.targets.geometries.xy, baseline_xy)
    ]
    assert np.divide([recall.found_count, recall.baseline_found_count], recall.occurrence_count) == pytest.approx(
        expected, abs=1e-4
    )


def test_porphyry_targets_include_known_anomaly_and_have_bounded_area(shared):
    alpine, quest = (
        map_anomalies(read_layer(shared / "surveys" / name / "samples.gpkg"), MapSettings(preset="porphyry-cu"))
        for name in ("alpine-lakes", "bc-quest")
    )
    assert "LBA790" in alpine.targets.table["best_sample"][:30].tolist()
    assert quest.targets.table["area_km2"].max() <= 90
