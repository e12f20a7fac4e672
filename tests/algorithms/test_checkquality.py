"""The Check quality algorithm, on real surveys."""

from pathlib import Path

import numpy as np
import pytest
from files import read_rows


def test_bc_smithers_lab_and_field_precision_match_reference(run, shared):
    path = shared / "surveys" / "bc-smithers" / "samples.gpkg"
    result = run("checkquality", INPUT=str(path), PAIR_FIELD="Site_Key", OUTPUT="./p.gpkg")
    zinc = read_rows(result["OUTPUT"]).query("element == 'Zn'")
    assert zinc["pairs"].tolist() == [50, 50]
    rows = read_rows(path)
    splits = rows[rows["Field_Key"].str[-2:] != "00"].groupby(rows["Field_Key"].str[:-3])["Zn_AAS"]
    assert zinc["cv_percent"].iloc[0] == pytest.approx(100 * np.sqrt(((splits.std() / splits.mean()) ** 2).mean()))
    assert zinc["cv_percent"].is_monotonic_increasing


def test_ga_lab_batches_produce_control_charts(run, shared):
    imported = run(
        "importassays",
        INPUT=str(shared / "deliveries" / "real" / "ga-lab-batches.xlsx"),
        OUTPUT="./s.gpkg",
        CONTROLS="./c.gpkg",
    )
    result = run(
        "checkquality",
        INPUT=imported["OUTPUT"],
        CONTROLS=imported["CONTROLS"],
        ELEMENTS="Cu;Zn",
        OUTPUT="./p.csv",
        CONTROL_TABLE="./t.gpkg",
        REPORT="./r.html",
    )
    copper = read_rows(result["CONTROL_TABLE"]).query("element == 'Cu'").set_index("control")
    assert (copper["results"] + copper["non_detects"]).to_dict() == {"NAFS01": 37, "CAT01": 28, "TILL-1": 28}
    assert "<img" in Path(result["REPORT"]).read_text()
