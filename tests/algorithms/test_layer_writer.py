"""Each output format keeps geometry and attributes, or is rejected before the run."""

import numpy as np
import pandas as pd
import pytest
from files import create_spatial_reference, read_rows, write_points
from osgeo import ogr
from qgis.core import QgsApplication, QgsProcessingContext, QgsProcessingException
from synthetic import CRS, create_table

from geohawk.algorithms.support.outputs import Outputs
from geohawk.core.files.geometries import convert_from_ogr
from geohawk.core.progress import Progress
from geohawk.core.symbology.contours import Contour
from geohawk.core.table import Table
from geohawk.layers.contours import create_contour_features
from geohawk.layers.writing import convert_to_features

XY = np.array([[650_000.25, 3_900_000.5], [650_100.0, 3_900_100.0]])
GEOMETRIES = {
    "points": "POINT (650000.25 3900000.5)",
    "polygons": "MULTIPOLYGON (((650000 3900000, 650000 3900100, 650100 3900100, 650000 3900000)))",
    "contours": "LINESTRING (650000.25 3900000.5, 650100 3900100)",
    "table": None,
}
OUTPUTS = {
    "points": ("mapelement", "OUTPUT"),
    "polygons": ("mapanomalies", "TARGETS"),
    "contours": ("krige", "CONTOURS"),
    "table": ("summarise", "OUTPUT"),
}


def get_algorithm(name):
    return QgsApplication.processingRegistry().algorithmById(f"geohawk:{name}")


def list_offered_extensions(content):
    algorithm_name, parameter_name = OUTPUTS[content]
    file_filter = get_algorithm(algorithm_name).parameterDefinition(parameter_name).createFileFilter()
    return [entry.partition("(*.")[2].rstrip(")") for entry in file_filter.split(";;") if "*.*" not in entry]


def create_features(content, line=XY):
    if content == "contours":
        contour = Contour(field="Cu", level=2.5, unit="ppm", line=line)
        return create_contour_features([contour] * 2, CRS, Progress())
    frame = pd.DataFrame({"field": ["Cu", "Zn"], "level": [2.5, np.nan]})
    outlines = [convert_from_ogr(ogr.CreateGeometryFromWkt(GEOMETRIES[content]))] * 2 if content == "polygons" else None
    return convert_to_features(Table(frame) if content == "table" else Table(frame, XY, CRS), Progress(), outlines)


def write_output(path, content, features):
    algorithm_name, parameter_name = OUTPUTS[content]
    outputs = Outputs(get_algorithm(algorithm_name), {parameter_name: str(path)}, QgsProcessingContext())
    with outputs:
        outputs.write_layer(parameter_name, "Output", features)
    return read_rows(path)


def get_geometry(row):
    if "WKT" in row:
        return ogr.CreateGeometryFromWkt("".join(row.filter(like="WKT").dropna()))
    if "X" in row:
        return ogr.CreateGeometryFromWkt(f"POINT ({row['X']} {row['Y']})")
    geometry = row["shape"]
    if geometry and abs(geometry.GetEnvelope()[0]) <= 180:
        geometry.AssignSpatialReference(create_spatial_reference("EPSG:4326"))
        geometry.TransformTo(create_spatial_reference(CRS))
    return geometry


@pytest.mark.slow
@pytest.mark.parametrize("content", OUTPUTS)
def test_every_offered_format_round_trips(plugin, tmp_path, content):
    expected_geometry = GEOMETRIES[content] and ogr.CreateGeometryFromWkt(GEOMETRIES[content])
    extensions = list_offered_extensions(content)
    assert {"gpkg", "csv", "xlsx", "sqlite"} <= set(extensions)
    # GPX and DXF have fixed fields, and are tested separately.
    for extension in sorted(set(extensions) - {"gpx", "dxf"}):
        rows = write_output(tmp_path / extension / f"output.{extension}", content, create_features(content))
        assert len(rows) == 2, extension
        assert rows["field"][0] == "Cu", extension
        assert float(rows["level"][0]) == 2.5, extension
        if expected_geometry:
            envelope = get_geometry(rows.iloc[0]).GetEnvelope()
            assert envelope == pytest.approx(expected_geometry.GetEnvelope(), abs=0.02), extension


@pytest.mark.parametrize("extension", ["xlsx", "ods"])
def test_long_wkt_is_split_across_cells(plugin, tmp_path, extension):
    line = np.arange(8000).reshape(-1, 2) + XY[0]
    row = write_output(tmp_path / f"output.{extension}", "contours", create_features("contours", line)).iloc[0]
    assert len(row["WKT"]) == 32_767
    np.testing.assert_array_equal(get_geometry(row).GetPoints(), line)


def test_dxf_contours_have_layer_name_and_elevation(plugin, tmp_path):
    rows = write_output(tmp_path / "output.dxf", "contours", create_features("contours"))
    assert rows["Layer"].tolist() == ["Cu 2.5 ppm"] * 2
    assert rows["shape"][0].GetPoints() == [(x, y, 2.5) for x, y in XY]


@pytest.mark.parametrize("extension", ["dbf", "sqlite"])
def test_summary_is_written_as_database_table(run, planted_file, extension):
    expected = read_rows(run("summarise", INPUT=planted_file, OUTPUT="./expected.gpkg")["OUTPUT"])
    rows = read_rows(run("summarise", INPUT=planted_file, OUTPUT=f"./summary.{extension}")["OUTPUT"])
    assert rows.shape == expected.shape
    assert rows["count"].tolist() == expected["count"].tolist()


@pytest.mark.parametrize(
    ("content", "extension", "cause"),
    [
        ("points", "dxf", "DXF has no attribute table"),
        ("points", "dgn", "does not write .dgn"),
        ("polygons", "dbf", "254 characters"),
        ("contours", "gpx", "single position"),
        ("table", "shp", "without geometry"),
    ],
)
def test_unsupported_format_is_rejected_before_the_run(run, planted_file, content, extension, cause):
    algorithm_name, parameter_name = OUTPUTS[content]
    # The field is invalid too, which only the computation would detect.
    parameters = {"INPUT": planted_file, "ELEMENT": "missing", "FIELDS": "missing", "OUTPUT": "./map.tif"}
    with pytest.raises(QgsProcessingException, match=f"{parameter_name} cannot be '.*output.{extension}'.*{cause}"):
        run(algorithm_name, **parameters | {parameter_name: f"./output.{extension}"})
    assert extension not in list_offered_extensions(content)


@pytest.mark.parametrize(
    ("extension", "field"),
    [("kml", "Name"), ("kml", "sample_id"), ("kmz", 'note "]]> <&'), ("gpx", "name"), ("gml", "sample_id")],
)
def test_xml_delimiters_in_text_round_trip(run, tmp_path, extension, field):
    ids = ["a]]>b", "<![CDATA[c]]>", "d<![CDATA[", "]]>]]><e/>", "f&amp;<g>\"'é", "]]"]
    columns = {"sample_id": ids, "Cu_ppm": np.arange(6) + 1.0, 'note "]]> <&': ids}
    source = write_points(tmp_path / "input.gpkg", create_table(columns, np.arange(12).reshape(-1, 2) + XY[0]))
    rows = read_rows(run("mapelement", INPUT=source, ELEMENT="Cu", OUTPUT=f"./output.{extension}")["OUTPUT"])
    assert rows[field].tolist() == ids


def test_gpx_description_keeps_zero(plugin, tmp_path):
    features = convert_to_features(create_table({"depth": [0.0, np.nan], "pH": [7.5, 6.5]}, XY), Progress())
    assert write_output(tmp_path / "output.gpx", "points", features)["desc"].tolist() == ["depth 0; pH 7.5", "pH 6.5"]
