"""The Group elements algorithm."""

from pathlib import Path

import pytest
from files import read_rows, write_points
from synthetic import create_correlated_survey


@pytest.mark.slow
def test_pioneers_are_proposed_and_every_step_is_listed(run, tmp_path):
    input_path = write_points(tmp_path / "s.gpkg", create_correlated_survey(1, 0.9))
    result = run("groupelements", INPUT=input_path, OUTPUT="./steps.gpkg", REPORT="./r.html")
    assert set(result["PATHFINDERS"].split(";")) == {"Pb", "Zn", "Ag", "Cd", "As", "Sb"}
    steps = read_rows(result["OUTPUT"])
    assert steps["accepted"].sum() == 4
    assert (steps.groupby("pioneer")["element"].nunique() == 37).all()
    assert "Least squares does as well" in Path(result["REPORT"]).read_text()
