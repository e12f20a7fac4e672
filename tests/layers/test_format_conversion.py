"""Coordinate fields and field names in formats that restrict them."""

import numpy as np
import pytest
from algorithm_inputs import write_lognormal_samples
from files import read_rows, write_points
from qgis import core
from synthetic import CRS, create_deposit_survey, create_table


@pytest.fixture
def sample_path(tmp_path):
    return write_lognormal_samples(tmp_path)


@pytest.mark.parametrize("extension", ["xlsx", "ods"])
def test_points_in_workbook_have_coordinate_fields(run, sample_path, extension):
    rows = read_rows(run("transform", INPUT=sample_path, OUTPUT=f"./o.{extension}")["OUTPUT"])
    expected_xy = [shape.GetPoint_2D() for shape in read_rows(sample_path)["shape"]]
    assert rows[["X", "Y"]].to_numpy() == pytest.approx(np.array(expected_xy), abs=1e-3)


def test_csv_with_yttrium_field_keeps_coordinates(run, tmp_path):
    source = write_points(
        tmp_path / "y.gpkg", create_table({"Y": [5.0, 6], "Cu": [7.0, 9]}, np.array([[1.0, 2], [3, 4]]))
    )
    rows = read_rows(run("mapelement", INPUT=source, ELEMENT="Cu", OUTPUT="./o.csv")["OUTPUT"])
    assert rows[["Y", "point_x", "point_y"]].astype(float).to_numpy().tolist() == [[5, 1, 2], [6, 3, 4]]


def test_csv_keeps_positions_and_lossy_shapefile_is_rejected(run, planted_file):
    rows = read_rows(run("transform", INPUT=planted_file, OUTPUT="./o.csv")["OUTPUT"])
    assert rows[["X", "Y"]].to_numpy(float) == pytest.approx(create_deposit_survey().xy)
    with pytest.raises(core.QgsProcessingException, match="ten-letter"):
        run("findoutliers", INPUT=planted_file, MODERATE=True, OUTPUT="./o.shp")


def test_reserved_geopackage_field_names_are_renamed(run, tmp_path):
    layer = core.QgsVectorLayer(
        f"Point?crs={CRS}&field=Cu_ppm:double&field=fid:integer&field=geom:string", "s", "memory"
    )
    for attributes in ([5.0, 1001, "a"], [7.0, 1001, "b"]):
        feature = core.QgsFeature(layer.fields())
        feature.setAttributes(attributes)
        layer.dataProvider().addFeature(feature)
    rows = read_rows(run("mapelement", INPUT=layer, ELEMENT="Cu", OUTPUT="./o.gpkg")["OUTPUT"])
    assert rows[["fid_input", "geom_input"]].to_numpy().tolist() == [[1001, "a"], [1001, "b"]]
