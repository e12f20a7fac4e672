"""The accuracy of `learn_occurrences` on informative and on random occurrences."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from files import CASES_DIRECTORY, get_survey_parameters
from mapping_cases import QUICK_SETTINGS, compute_reference_auc
from scipy import ndimage
from synthetic import ORIGIN, create_deposit_survey, create_table

import geohawk.core as gh
from geohawk.core.errors import GeoHawkError
from geohawk.core.jobs.learned_map import learn_occurrences

pytestmark = pytest.mark.slow


def create_random_occurrences(occurrence_count, seed, camp_count=0):
    rng = np.random.default_rng(seed)
    xy = rng.uniform(0, 20_000, (camp_count or occurrence_count, 2))
    return create_table(
        {"n": range(occurrence_count)},
        ORIGIN
        + (
            xy[np.arange(occurrence_count) % camp_count] + rng.normal(0, 250, (occurrence_count, 2))
            if camp_count
            else xy
        ),
    )


@pytest.mark.parametrize("camp_count", [0, 30])
def test_random_occurrences_score_as_chance_with_or_without_camps(camp_count):
    table = create_deposit_survey()
    results = [
        learn_occurrences(table, replace(QUICK_SETTINGS, reach=1000), create_random_occurrences(150, seed, camp_count))
        for seed in range(4)
    ]
    assert np.mean([result.comparison.curves[0].auc for result in results]) == pytest.approx(0.5, abs=0.08)


def test_learned_map_detects_signal_outside_pathfinders():
    table = create_deposit_survey(sample_count=1500)
    is_in_belt = np.sin((table.xy[:, 0] - ORIGIN[0]) / 800) > 0.8
    table.frame.loc[is_in_belt, ["Cr_ppm", "Ni_ppm", "V_ppm"]] *= 6
    result = learn_occurrences(table, QUICK_SETTINGS, create_table({"n": range(120)}, table.xy[is_in_belt][:120]))
    learned, recommended, _ = result.comparison.curves
    assert learned.auc > 0.75
    assert result.comparison.compare_curves(learned, recommended) == 1


def test_too_few_occurrences_raise_error():
    with pytest.raises(GeoHawkError, match="Only 12 separate occurrences"):
        learn_occurrences(create_deposit_survey(), QUICK_SETTINGS, create_random_occurrences(12, 0))


def test_learned_map_auc_is_at_least_default_auc_on_alaska(run, shared):
    parameters = get_survey_parameters("alaska-se") | {"OUTPUT": "./m.tif"}
    default_auc = compute_reference_auc("alaska-se", run("mapanomalies", **parameters)["OUTPUT"])
    result = run("learnoccurrences", **parameters, REPORT="./r.html")
    assert compute_reference_auc("alaska-se", result["OUTPUT"]) >= default_auc
    assert "sample density" in Path(result["REPORT"]).read_text()


def test_learned_map_has_no_edge_bias():
    samples, occurrences = (
        gh.read_layer(CASES_DIRECTORY / f"{name}.gpkg") for name in ("barren", "occurrences-random")
    )
    result = gh.learn_occurrences(samples, gh.MapSettings(preset="iocg"), occurrences)
    assert result.comparison.compare_curves(result.comparison.curves[0]) <= 0
    values = result.overview_raster.values
    is_edge = np.isfinite(values) & ~ndimage.binary_erosion(np.isfinite(values), iterations=min(values.shape) // 20)
    assert np.mean(values[is_edge] > np.nanmedian(values)) > 0.35
