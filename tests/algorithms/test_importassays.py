"""The Import assays algorithm, on synthetic and real lab files."""

import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from files import read_raster, read_rows
from lab_files import DELIVERIES, EXPECTED, SMALL, check_cells
from osgeo import gdal
from qgis.core import QgsProcessingException
from synthetic import CRS, QUICK_TUNING_PARAMETERS

from geohawk.core.assays.reader import AssayReader
from geohawk.core.files.vectors import read_layer
from geohawk.core.progress import Progress
from geohawk.core.spatial.projection import WGS84_CRS, reproject_points

# The expected error for each rejected file. Other files with an "or_refuse" key must be read successfully.
EXPECTED_ERRORS = {
    "degrees-as-utm.csv": "do not fit WGS 84 / UTM zone 40N: they look like degrees",
    "ditto.csv": "quotation mark in row 3 joins",
    "local-grid.csv": "the CRS is needed",
    "short-row.csv": "Row 3 has fewer fields than the others",
    "stray-comma.csv": "Row 3 has more fields than the header",
    "swapped-degrees.csv": "latitude and longitude seem swapped",
    "swapped-metres.csv": "easting and northing seem swapped",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", EXPECTED)
def test_import_matches_expected_cells_and_is_reproduced_by_its_plan(run, name):
    path, expected = DELIVERIES / name, EXPECTED[name]
    original_bytes = path.read_bytes()
    parameters = {"INPUT": str(path), "CRS": expected.get("crs", CRS), "OUTPUT": "./out.gpkg"}
    parameters |= {"LOCATIONS": str(path.with_name(expected["locations"]))} if "locations" in expected else {}
    if "refuse" in expected or path.name in EXPECTED_ERRORS:
        assert "refuse" in expected or "or_refuse" in expected
        with pytest.raises(QgsProcessingException, match=EXPECTED_ERRORS[path.name]):
            run("importassays", **parameters)
        return
    result = run("importassays", **parameters, CONTROLS="./c.gpkg", COLUMNS="./plan.csv")
    rows, layer = read_rows(result["OUTPUT"]), read_layer(result["OUTPUT"])
    check_cells(rows, expected)
    controls = read_rows(result["CONTROLS"])
    assert len(controls) == expected.get("controls", len(controls))
    for sample_id, expected_lonlat in expected.get("lonlat", {}).items():
        xy = layer.xy[layer.get_strings("sample_id") == sample_id]
        assert reproject_points(xy, layer.crs, WGS84_CRS)[0] == pytest.approx(expected_lonlat, abs=2e-6)
    reimported = read_layer(
        run("importassays", **parameters | {"OUTPUT": "./again.gpkg"}, PLAN=result["COLUMNS"])["OUTPUT"]
    )
    pd.testing.assert_frame_equal(reimported.frame, layer.frame)
    np.testing.assert_array_equal(reimported.xy, layer.xy)
    # Later steps must read the clean fields, not the retained original fields.
    for assay in AssayReader(layer, Progress()).read_assays():
        np.testing.assert_allclose(assay.ppm, layer.frame[f"{assay.symbol}_ppm"])
    assert path.read_bytes() == original_bytes


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in EXPECTED if name.startswith("small") and "comma" not in name])
def test_layer_input_matches_expected_cells(run, name):
    expected = EXPECTED[name]
    location_parameters = {"LOCATIONS": str(SMALL / expected["locations"])} if "locations" in expected else {}
    result = run("importassays", LAYER=str(DELIVERIES / name), CRS=CRS, OUTPUT="./out.gpkg", **location_parameters)
    check_cells(read_rows(result["OUTPUT"]), expected)


def test_controls_and_unmatched_ids_are_listed(run, tmp_path):
    (tmp_path / "where.csv").write_text("Sample,X,Y,rock\n00123,651200,3901400,basalt\n999,1,2,shale\n")
    result = run(
        "importassays",
        INPUT=str(SMALL / "certificate.csv"),
        LOCATIONS="./where.csv",
        CRS=CRS,
        OUTPUT="./o.gpkg",
        CONTROLS="./c.csv",
        REPORT="./r.html",
    )
    assert read_rows(result["CONTROLS"])["sample_id"].tolist() == ["STD-A", "BLANK"]
    assert read_rows(result["OUTPUT"])["rock"].fillna("").tolist() == ["basalt", "", "", ""]
    report = Path(result["REPORT"]).read_text()
    assert "Locations with no assays (1): 999" in report
    assert "123 (row 9), 00124 (row 10)" in report


def test_formulas_and_html_in_cells_are_escaped(run, tmp_path):
    (tmp_path / "lab.csv").write_text(
        "Sample,=SUM(A1),<b>note</b>,Cu_ppm,<img src=x>Zn ppm\n=1+1,@x,-5,<script>x</script>,4\n<i>$\\a$,+cmd,y,7,5\n"
    )
    result = run("importassays", INPUT="./lab.csv", OUTPUT="./out.csv", REPORT="./r.html")
    rows = list(csv.reader(Path(result["OUTPUT"]).read_text().splitlines()))
    assert {"'=SUM(A1)", "'=1+1", "'@x", "'+cmd", "-5"} <= {cell for row in rows for cell in row}
    report = Path(result["REPORT"]).read_text()
    assert "&lt;script&gt;" in report
    assert "<script" not in report
    assert "<img src=x" not in report
    assert read_rows(run("importassays", INPUT="./lab.csv", OUTPUT="./out.gpkg")["OUTPUT"])["sample_id"][0] == "=1+1"


def test_output_path_equal_to_input_is_rejected(run, tmp_path):
    (tmp_path / "lab.csv").write_text("Sample,Cu\na,5\n")
    with pytest.raises(QgsProcessingException, match="would overwrite the input"):
        run("importassays", INPUT="./lab.csv", OUTPUT="./lab.csv")
    assert (tmp_path / "lab.csv").read_text() == "Sample,Cu\na,5\n"


@pytest.mark.slow
def test_raw_and_imported_layers_produce_identical_maps(run, demo_files):
    imported_path = run("importassays", LAYER=demo_files["INPUT"], OUTPUT="./clean.gpkg")["OUTPUT"]
    raw_map, imported_map = (
        read_raster(
            run("mapanomalies", INPUT=layer, PRESET="iocg", OUTPUT="./m.tif", **QUICK_TUNING_PARAMETERS)["OUTPUT"]
        )
        for layer in (demo_files["INPUT"], imported_path)
    )
    assert np.array_equal(raw_map, imported_map, equal_nan=True)


def read_reference_cells(path, heading):
    """Return the cells of `path` read by GDAL or pandas alone. The header is the first row that contains `heading`."""
    if path.suffix == ".csv":
        return pd.read_csv(path, dtype=str)
    gdal.VectorTranslate("/vsimem/plain.csv", str(path), format="CSV")
    with gdal.VSIFile("/vsimem/plain.csv", "rb") as file:
        frame = pd.read_csv(io.BytesIO(file.read()), dtype=str, header=None, encoding_errors="replace")
    gdal.Unlink("/vsimem/plain.csv")
    header_index = frame.index[frame.eq(heading).any(axis=1)][0]
    return frame[header_index + 1 :].set_axis(frame.loc[header_index], axis=1)


@pytest.mark.parametrize(
    ("name", "column", "symbol", "sample_count", "point_count", "control_count", "element_count"),
    [
        ("usgs-soils.xls", "Top5_Cd", "Cd", 4857, 4857, 0, 45),
        ("ga-streams.xlsx", "Bi [ppm]", "Bi", 22, 22, 0, 73),
        ("ga-lab-batches.xlsx", "Be", "Be", 837, 0, 93, 43),
        ("ngsa.csv", "Ag ICP-MS mg/kg 0.03", "Ag", 5259, 5259, 0, 59),
        ("csiro-soils.shp", "Te_ppm", "Te", 853, 852, 0, 61),
        ("tellus-2013.csv", "Cu_mgkg", "Cu", 3626, 3626, 0, 55),
        ("tellus-2016.csv", "Cu_mgkg", "Cu", 1882, 1882, 0, 55),
        ("tellus-north.csv", "ZN", "Zn", 5874, 5874, 0, 20),
    ],
)
def test_real_lab_files_match_independent_reader(
    run, shared, name, column, symbol, sample_count, point_count, control_count, element_count
):
    path = shared / "deliveries" / "real" / name
    crs_parameters = {"CRS": "EPSG:29902"} if "tellus" in name else {}
    result = run("importassays", INPUT=str(path), OUTPUT="./o.gpkg", CONTROLS="./c.gpkg", **crs_parameters)
    rows, control_rows = read_rows(result["OUTPUT"]), read_rows(result["CONTROLS"])
    assert len(rows) == sample_count
    assert rows["shape"].count() == point_count
    assert len(control_rows) == control_count
    assert sum(field.endswith("_flag") for field in rows) == element_count
    cells, all_rows = read_reference_cells(path, column)[column].fillna(""), pd.concat([rows, control_rows])
    assert len(cells) - (name == "usgs-soils.xls") == len(all_rows)
    numbers, flags = pd.to_numeric(cells, errors="coerce"), all_rows[f"{symbol}_flag"].fillna("")
    assert all_rows[f"{symbol}_ppm"][flags == ""].sum() == pytest.approx(numbers[numbers > 0].sum())
    assert (flags != "").sum() >= (cells.str.startswith("<") | (numbers < 0)).sum()
