"""Outputs that add a table to an existing GeoPackage."""

import pytest
from algorithm_inputs import write_lognormal_samples
from files import write_points
from osgeo import gdal, ogr
from qgis import core
from qgis.core import (
    QgsProcessingException,
    QgsVectorLayer,
)
from synthetic import create_deposit_survey


@pytest.fixture
def sample_path(tmp_path):
    return write_lognormal_samples(tmp_path)


def count_features_by_table(path):
    with ogr.Open(str(path)) as dataset:
        return {layer.GetName(): layer.GetFeatureCount() for layer in dataset if layer.GetName() != "layer_styles"}


@pytest.mark.parametrize("uri_template", ["{}", "ogr:dbname='{}' table=\"project\" (geom)"])
def test_output_is_added_to_existing_geopackage(run, sample_path, tmp_path, uri_template):
    geopackage_path = tmp_path / "project.gpkg"
    gdal.VectorTranslate(str(geopackage_path), sample_path, layerName="geology").Close()
    gdal.VectorTranslate(str(geopackage_path), sample_path, layerName="project", accessMode="update", limit=3).Close()
    result = run(
        "mapelement",
        INPUT=f"{geopackage_path}|layername=geology",
        ELEMENT="Cu",
        OUTPUT=uri_template.format(geopackage_path),
    )
    assert count_features_by_table(geopackage_path) == {"geology": 200, "project": 200}
    layer = QgsVectorLayer(result["OUTPUT"])
    assert layer.dataProvider().dataSourceUri().endswith("=project")
    assert layer.renderer().type() != "singleSymbol"
    assert {path.name for path in tmp_path.iterdir() if not path.name.endswith(("-wal", "-shm"))} == {
        "in.gpkg",
        "project.gpkg",
    }


def test_failed_table_write_keeps_previous_table(run, sample_path, tmp_path):
    geopackage_path = tmp_path / "project.gpkg"
    gdal.VectorTranslate(str(geopackage_path), sample_path, layerName="out", limit=3).Close()
    with ogr.Open(str(geopackage_path), 1) as dataset:
        dataset.ExecuteSQL(
            "CREATE TRIGGER reject_insert BEFORE INSERT ON gpkg_contents BEGIN SELECT RAISE(ABORT, 'no'); END"
        )
    with pytest.raises(QgsProcessingException, match="Could not write out"):
        run("transform", INPUT=sample_path, OUTPUT=f"ogr:dbname='{geopackage_path}' table=\"out\" (geom)")
    assert count_features_by_table(geopackage_path) == {"out": 3}


def test_table_can_be_added_to_input_geopackage(run, tmp_path):
    path = write_points(tmp_path / "survey.gpkg", create_deposit_survey())
    run(
        "components",
        INPUT=f"{path}|layername=survey",
        OUTPUT=f"ogr:dbname='{path}' table=\"scores\" (geom)",
        REPORT="./r.html",
    )
    assert core.QgsVectorLayer(f"{path}|layername=survey").featureCount() == 400
    assert core.QgsVectorLayer(f"{path}|layername=scores").featureCount() == 400
    with pytest.raises(core.QgsProcessingException, match="would overwrite"):
        run("components", INPUT=f"{path}|layername=survey", OUTPUT=f"ogr:dbname='{path}' table=\"survey\" (geom)")
