"""A previous survey as the background table."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from files import read_rows
from mapping_cases import GOLD_SETTINGS, import_soil_survey, read_first_page, read_soil_survey
from synthetic import QUICK_TUNING_PARAMETERS

from geohawk.core.errors import GeoHawkError
from geohawk.core.jobs.anomaly_map import map_anomalies
from geohawk.core.map_settings import MapSettings
from geohawk.core.table import Table

pytestmark = pytest.mark.slow


def test_infill_is_scored_against_background_table(run):
    parameters = {"PRESET": "orogenic-au", "OUTPUT": "./m.tif", "TARGETS": "./t.gpkg", "REPORT": "./r.html"}
    grid, infill = import_soil_survey(run, "grid"), import_soil_survey(run, "infill")
    assert run("mapanomalies", INPUT=infill, **parameters)["STRONG"] == 0
    result = run(
        "mapanomalies", INPUT=infill, BACKGROUND=grid, SAMPLES="./s.gpkg", **parameters, **QUICK_TUNING_PARAMETERS
    )
    samples = read_rows(result["SAMPLES"])
    assert result["STRONG"] >= 7
    assert read_rows(result["TARGETS"])["best_sample"].str.startswith("S25").all()
    assert len(samples) == 63
    assert (samples["class"][samples["true_zone"].astype(int) == 1] == 4).all()
    assert "1,936 samples of grid" in read_first_page(result["REPORT"])
    ranked = {"RASTER": result["OUTPUT"], "SAMPLES": infill, "PRESET": "orogenic-au", "OUTPUT": "memory:"}
    assert run("ranktargets", **ranked, BACKGROUND=grid)["STRONG"] >= 7
    result = run("mapanomalies", INPUT=import_soil_survey(run, "barren"), BACKGROUND=grid, **parameters)
    assert result["STRONG"] == 0
    assert "No strong target" in read_first_page(result["REPORT"])


def test_background_table_allows_other_units_no_positions_and_few_input_samples():
    grid, small_survey = read_soil_survey("grid"), read_soil_survey("infill").take_rows(np.arange(12))
    expected = map_anomalies(small_survey, GOLD_SETTINGS, background=grid).targets.table
    gold = pd.to_numeric(grid.frame["Au_ppb"].replace("<1", "-1")) / 1000
    background = Table(grid.frame.drop(columns="Au_ppb").assign(**{"Gold g/t": gold}))
    pd.testing.assert_frame_equal(
        map_anomalies(small_survey, GOLD_SETTINGS, background=background).targets.table, expected
    )
    assert (expected["strength"] == "strong").any()


@pytest.mark.parametrize(
    ("transform_frame", "settings", "message"),
    [
        (lambda frame: frame.head(10), GOLD_SETTINGS, "only 10 samples"),
        (lambda frame: frame.drop(columns="As_ppm"), MapSettings(("Au", "As")), "values of As"),
        (lambda frame: frame.assign(Medium="rock"), GOLD_SETTINGS, "same medium"),
        (lambda frame: frame, replace(GOLD_SETTINGS, recipe="published"), "takes no BACKGROUND"),
    ],
)
def test_invalid_background_table_raises_error(transform_frame, settings, message):
    infill = read_soil_survey("infill")
    infill.frame["Medium"] = "soil"
    with pytest.raises(GeoHawkError, match=message):
        map_anomalies(infill, settings, background=Table(transform_frame(read_soil_survey("grid").frame)))
