"""Direct reading and copying of a GeoPackage table match QGIS, or fall back to it."""

import numpy as np
import pandas as pd
import pytest
from files import create_spatial_reference, read_rows, write_points
from hypothesis import given
from hypothesis import strategies as st
from osgeo import ogr
from qgis import core
from qgis.PyQt.QtCore import QMetaType
from synthetic import CRS, create_deposit_survey

from geohawk.algorithms.support.outputs import Outputs
from geohawk.core.files.columns import read_columns
from geohawk.core.progress import Progress
from geohawk.layers.reading import read_source
from geohawk.layers.snapshot import LayerSnapshot
from geohawk.layers.stored_tables import find_stored_table
from geohawk.layers.writing import append_fields

pytestmark = pytest.mark.slow

TEXT_VALUES = st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=6) | st.sampled_from(
    ["", " <0,5 "]
)
FIELD_TYPES = [
    (ogr.OFTReal, ogr.OFSTNone, st.floats(allow_nan=False)),
    (ogr.OFTReal, ogr.OFSTFloat32, st.floats(-1e6, 1e6)),
    # QGIS's writer refuses -2**31.
    (ogr.OFTInteger, ogr.OFSTNone, st.integers(1 - 2**31, 2**31 - 1)),
    (ogr.OFTInteger, ogr.OFSTBoolean, st.integers(0, 1)),
    (ogr.OFTInteger64, ogr.OFSTNone, st.integers(-(2**62), 2**62) | st.just(2**53 + 1)),
    (ogr.OFTString, ogr.OFSTNone, TEXT_VALUES),
    (ogr.OFTDate, ogr.OFSTNone, st.dates().map(str)),
    (ogr.OFTDateTime, ogr.OFSTNone, st.just("2024-02-29T13:05:09Z")),
]
WKT_BY_GEOMETRY_TYPE = {
    ogr.wkbPoint: ["POINT (1.5 -2)", "POINT EMPTY", None],
    ogr.wkbPoint25D: ["POINT Z (3 4 5)", None],
    ogr.wkbPointZM: ["POINT ZM (3 4 5 6)", "POINT (7 8)"],
    ogr.wkbMultiPoint: ["MULTIPOINT (1 2, 3 4)"],
    ogr.wkbNone: [None],
}


def write_random_table(data, path, key_field="key"):
    """Write a random table named samples to the GeoPackage at `path`, and return its geometry type."""
    field_types = data.draw(st.lists(st.sampled_from(FIELD_TYPES), max_size=6))
    geometry_type = data.draw(st.sampled_from(list(WKT_BY_GEOMETRY_TYPE)))
    with ogr.GetDriverByName("GPKG").CreateDataSource(str(path)) as dataset:
        dataset.CreateLayer("first", create_spatial_reference(CRS), ogr.wkbPoint)
        table = dataset.CreateLayer("samples", create_spatial_reference(CRS), geometry_type, [f"FID={key_field}"])
        for index, (field_type, subtype, _) in enumerate(field_types):
            field = ogr.FieldDefn(f"é {index}", field_type)
            field.SetSubType(subtype)
            table.CreateField(field)
        for feature_id in data.draw(st.lists(st.integers(1, 30), min_size=1, max_size=8, unique=True)):
            feature = ogr.Feature(table.GetLayerDefn())
            feature.SetFID(feature_id)
            for index, (*_, values) in enumerate(field_types):
                feature.SetField(index, data.draw(st.none() | values))
            if wkt := data.draw(st.sampled_from(WKT_BY_GEOMETRY_TYPE[geometry_type])):
                feature.SetGeometry(ogr.CreateGeometryFromWkt(wkt))
            table.CreateFeature(feature)
    return geometry_type


@given(st.data())
def test_direct_read_matches_qgis(qgis_app, tmp_path_factory, data):
    path = tmp_path_factory.mktemp("stored") / "two tables.gpkg"
    geometry_type = write_random_table(data, path)
    snapshot = LayerSnapshot(core.QgsVectorLayer(f"{path}|layername=samples"))
    assert (read_columns(str(path), snapshot.stored_table.name, Progress()) is None) == (
        geometry_type == ogr.wkbMultiPoint
    )
    direct_source, qgis_source = (
        read_source(snapshot, "", Progress(), stored_table) for stored_table in (snapshot.stored_table, None)
    )
    pd.testing.assert_frame_equal(direct_source.table.frame, qgis_source.table.frame, check_exact=True)
    np.testing.assert_array_equal(direct_source.table.xy, qgis_source.table.xy)
    assert direct_source.feature_ids == qgis_source.feature_ids


def get_coordinates(geometry):
    """Return comparable coordinates of `geometry`.

    QGIS writes a null point as an empty one and a missing Z as 0, whereas the SQLite copy preserves both.
    """
    if geometry is None or geometry.IsEmpty():
        return None
    return geometry.GetPointZM() if geometry.GetGeometryName() == "POINT" else geometry.ExportToIsoWkt()


def describe_table(path):
    with ogr.Open(str(path)) as dataset:
        table = dataset.GetLayer(0)
        fields = [(field.name, field.type, field.GetSubType()) for field in table.schema]
        rows = [(row.GetFID(), row.items(), get_coordinates(row.geometry())) for row in table]
        if table.GetGeomType() == ogr.wkbNone:
            return fields, rows
        is_indexed = table.TestCapability(ogr.OLCFastSpatialFilter)
        table.SetSpatialFilterRect(0, -5, 4, 5)
        return fields, rows, table.GetGeomType(), is_indexed, len(list(table)), table.GetExtent(can_return_null=True)


@given(st.data(), st.sampled_from(["fid", "key"]), st.sampled_from([CRS, CRS, "EPSG:32641"]))
def test_sqlite_copy_matches_qgis_writer(plugin, tmp_path_factory, data, key_field, crs):
    directory = tmp_path_factory.mktemp("it's 100% #1?")
    geometry_type = write_random_table(data, directory / "in.gpkg", key_field)
    layer = core.QgsVectorLayer(f"{directory / 'in.gpkg'}|layername=samples")
    layer.setCrs(core.QgsCoordinateReferenceSystem(crs))
    context = core.QgsProcessingContext()
    features = core.QgsProcessingFeatureSource(layer, context)
    feature_count = layer.featureCount()
    new_columns = {
        "é 0": np.resize([1.5, np.nan], feature_count),
        "class": np.resize([np.nan, 3], feature_count),
        'a "b"': np.resize(np.array(["x'; --", None, ""], object), feature_count),
    }
    algorithm = plugin.provider.algorithm("transform")
    descriptions = []
    for name, stored_table in (("it's direct", find_stored_table(layer)), ("qgis", None)):
        source = read_source(features, "", Progress(), stored_table)
        outputs = Outputs(algorithm, {"OUTPUT": str(directory / f"{name}.gpkg")}, context)
        output_features = append_fields(source, new_columns, Progress())
        with outputs:
            outputs.write_layer("OUTPUT", "", output_features)
        descriptions.append(describe_table(outputs.results["OUTPUT"]))
        was_copied = next(output_features.batches, None) is not None
        assert was_copied == bool(stored_table and crs == CRS and geometry_type not in (ogr.wkbMultiPoint, ogr.wkbNone))
    assert descriptions[0] == descriptions[1]


def test_direct_read_keeps_row_order_across_batches(qgis_app, tmp_path):
    table = create_deposit_survey(sample_count=140_000)
    table = type(table)(table.frame[["sample_id"]], table.xy, table.crs)
    columns = read_columns(write_points(tmp_path / "s.gpkg", table), "", Progress())
    assert columns.values["sample_id"].tolist() == table.frame["sample_id"].tolist()
    assert np.array_equal(columns.xy, table.xy)


def edit_attribute(layer):
    layer.startEditing()
    layer.changeAttributeValue(1, layer.fields().lookupField("Cu_ppm"), 7777)


def add_join(layer):
    joined_layer = core.QgsVectorLayer(layer.source(), "other")
    joined_layer.setParent(layer)
    join_info = core.QgsVectorLayerJoinInfo()
    join_info.setJoinLayer(joined_layer)
    join_info.setJoinFieldName("sample_id")
    join_info.setTargetFieldName("sample_id")
    join_info.setJoinFieldNamesSubset(["Mo_ppm"])
    layer.addJoin(join_info)


def create_source_factory(**options):
    def create_source_definition(layer):
        layer.selectByIds([2, 3, 5])
        return core.QgsProcessingFeatureSourceDefinition(layer.id(), **options)

    return create_source_definition


@pytest.mark.parametrize(
    ("modify_layer", "field_name", "expected_count"),
    [
        (edit_attribute, "Cu_ppm", 400),
        (add_join, "other_Mo_ppm", 400),
        (lambda layer: layer.addExpressionField("2 * Cu_ppm", core.QgsField("v", QMetaType.Type.Double)), "v", 400),
        (lambda layer: layer.setSubsetString("fid > 390"), "Cu_ppm", 10),
        (create_source_factory(selectedFeaturesOnly=True), "Cu_ppm", 3),
        (create_source_factory(featureLimit=4), "Cu_ppm", 4),
        (create_source_factory(filterExpression="fid > 395"), "Cu_ppm", 5),
    ],
)
def test_modified_layer_falls_back_to_qgis(
    run, qgis_new_project, planted_file, modify_layer, field_name, expected_count
):
    layer = core.QgsProject.instance().addMapLayer(core.QgsVectorLayer(planted_file))
    assert find_stored_table(layer) is not None
    parameter_value = modify_layer(layer)
    parameter_value = (
        parameter_value if isinstance(parameter_value, core.QgsProcessingFeatureSourceDefinition) else layer
    )
    assert find_stored_table(layer, parameter_value) is None
    features = list(
        run("mapelement", INPUT=parameter_value, ELEMENT=field_name, OUTPUT="memory:")["OUTPUT"].getFeatures()
    )
    assert len(features) == expected_count
    assert [feature["dot_value"] for feature in features] == pytest.approx(
        [feature[field_name] for feature in features]
    )
    layer.rollBack()


def test_view_rows_stay_aligned_with_results(run, tmp_path):
    path = write_points(tmp_path / "s.gpkg", create_deposit_survey(sample_count=60))
    with ogr.Open(path, 1) as dataset:
        for statement in (
            "CREATE VIEW v AS SELECT 61 - fid AS number, fid AS OGC_FID, geom, Cu_ppm FROM s",
            "INSERT INTO gpkg_contents (table_name, data_type, srs_id) VALUES ('v', 'features', 32640)",
            "INSERT INTO gpkg_geometry_columns VALUES ('v', 'geom', 'POINT', 32640, 0, 0)",
        ):
            dataset.ExecuteSQL(statement)
    rows = read_rows(run("mapelement", INPUT=f"{path}|layername=v", ELEMENT="Cu", OUTPUT="./o.gpkg")["OUTPUT"])
    assert len(rows) == 60
    assert rows["dot_value"].tolist() == rows["Cu_ppm"].tolist()
