"""The column plan: editing it, and applying it to the same file or to the next batch."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from files import read_rows
from qgis.core import QgsProcessingException

LAB_CSV = (
    "Sample,Cu_ICP_ppm,Cu_XRF_ppm,Zn,Ni_ppm,Reading 7,Note\n"
    "a1,12.3,100,55,20,4,x\na2,45.6,200,61,25,9,y\na3,,200,70,6.5,2,z\na4,78.9,200,48,31,3,w\n"
)


@pytest.fixture
def reimport(run, tmp_path):
    """Import `LAB_CSV`, and return a function that applies `edits` to its plan and imports `batch` with it."""
    (tmp_path / "first.csv").write_text(LAB_CSV)
    first_result = run(
        "importassays", INPUT="./first.csv", OUTPUT="./first.gpkg", COLUMNS="./plan.csv", REPORT="./r.html"
    )

    def import_batch(edits, batch=LAB_CSV, separator=","):
        plan = pd.read_csv(first_result["COLUMNS"], dtype=str, index_col="column")
        for column, cells in edits.items():
            plan.loc[column, list(cells)] = list(cells.values())
        plan.to_csv(tmp_path / "edited.csv", sep=separator)
        (tmp_path / "next.csv").write_text(batch)
        result = run("importassays", INPUT="./next.csv", PLAN="./edited.csv", OUTPUT="./next.gpkg")
        return read_rows(result["OUTPUT"])

    import_batch.first_result = first_result
    return import_batch


def test_inconsistent_coarse_method_is_kept_but_does_not_fill_missing_values(reimport):
    rows = read_rows(reimport.first_result["OUTPUT"])
    np.testing.assert_array_equal(rows["Cu_ppm"], [12.3, 45.6, np.nan, 78.9])
    assert rows["Cu_XRF_ppm"].tolist() == [100, 200, 200, 200]
    plan = read_rows(reimport.first_result["COLUMNS"])
    assert plan["role"].tolist() == ["id", "assay", "spare", "assay", "assay", "other", "other"]


@pytest.mark.slow
@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize(
    ("edits", "field", "expected"),
    [
        ({"Zn": {"unit": "ppb"}}, "Zn_ppm", [0.055, 0.061, 0.07, 0.048]),
        ({"Cu_XRF_ppm": {"role": "Assay"}, "Cu_ICP_ppm": {"role": "spare"}}, "Cu_ppm", [100, 200, 200, 200]),
        ({"Cu_XRF_ppm": {"role": "backup"}}, "Cu_ppm", [12.3, 45.6, 200, 78.9]),
        ({"Reading 7": {"role": "assay", "element": "au", "unit": "g/t"}}, "Au_ppm", [4, 9, 2, 3]),
        ({"Ni_ppm": {"codes": "6.5=below"}}, "Ni_ppm", [20, 25, 0.65 * 6.5, 31]),
        ({"Ni_ppm": {"codes": "6.5=below"}}, "Ni_ppm_original", [20, 25, 6.5, 31]),
        ({"Ni_ppm": {"role": "other"}}, "Ni_ppm_unused", [20, 25, 6.5, 31]),
        ({"Sample": {"role": "other"}, "Note": {"role": "id"}}, "sample_id", list("xyzw")),
    ],
)
def test_plan_edit_changes_output(reimport, edits, field, expected, separator):
    assert reimport(edits, separator=separator)[field].tolist() == pytest.approx(expected)


def test_plan_applies_to_batch_with_reordered_removed_and_added_columns(reimport):
    rows = reimport({"Zn": {"unit": "ppb"}}, "ZN,sample,Cu_ICP_ppm,Pb_ppm\n500,b1,7,11\n")
    assert rows.loc[0, ["sample_id", "Zn_ppm", "Cu_ppm", "Pb_ppm"]].tolist() == ["b1", 0.5, 7, 11]


def test_unit_in_batch_overrides_plan(reimport):
    assert reimport({}, "Sample,Zn\nUnits,%\nb1,0.02\n")["Zn_ppm"].tolist() == [200]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"Zn": {"unit": "spoons"}}, "the unit of Zn cannot be 'spoons'"),
        ({"Zn": {"role": "best"}}, "the role of Zn cannot be 'best'"),
        ({"Note": {"role": "assay"}}, "the element of Note"),
        ({"Note": {"role": "id"}}, "several ids"),
        ({"Cu_XRF_ppm": {"role": "assay"}}, "are all the assay of Cu"),
        ({"Zn": {"codes": "5"}}, "the codes of Zn"),
    ],
)
def test_invalid_plan_error_names_row(reimport, edits, message):
    with pytest.raises(QgsProcessingException, match=message):
        reimport(edits)


def test_report_lists_columns_with_warnings_first(run, tmp_path):
    (tmp_path / "lab.csv").write_text("Sample,Cu_ppm,Zn_ppm,Zn_flag\na1,5,10,Q7\na2,6,40,\n")
    result = run("importassays", INPUT="./lab.csv", OUTPUT="./o.gpkg", REPORT="./r.html")
    table = Path(result["REPORT"]).read_text().partition("<table")[2]
    assert table.index("Zn_flag") < table.index("Cu_ppm")
    assert read_rows(result["OUTPUT"])["Zn_ppm"].fillna(0)[0] < 10
