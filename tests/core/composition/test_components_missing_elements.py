"""Elements that are analysed in only one of two merged surveys."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from files import write_points
from synthetic import create_correlated_survey


@pytest.mark.slow
def test_element_missing_from_one_survey_is_not_reported_as_censored(run, tmp_path):
    table = create_correlated_survey(0, correlation=0.9, width=14, groups=[("Pb", "Zn")])
    merged = replace(table, frame=table.frame.copy())
    merged.frame.loc[:500, ["Pb_ppm", "Zn_ppm"]] = np.nan
    samples = write_points(tmp_path / "s.gpkg", merged)
    result = run("groupelements", INPUT=samples, PIONEERS="Pb", REGRESSOR="least-squares", OUTPUT="memory:")
    assert result["PATHFINDERS"] == "Pb;Zn"
    assert "censored" not in run.log
    headline = Path(run("components", INPUT=samples, OUTPUT="memory:", REPORT="./r.html")["REPORT"]).read_text()
    assert re.search(r"12 of the 14 elements are used. Left out: (Pb, Zn|Zn, Pb) \(not anal", headline.split("<fig")[0])
