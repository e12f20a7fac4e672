"""An input that cannot be read completely raises an error, and a valid one does not."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from files import build_process_command, read_rows, write_points
from osgeo import gdal, ogr
from qgis.core import (
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeatureSource,
    QgsProcessingFeatureSourceDefinition,
    QgsProject,
    QgsVectorLayer,
)
from synthetic import create_table

from geohawk.core import GeoHawkError, read_layer
from geohawk.core.progress import Progress
from geohawk.layers.reading import read_source
from geohawk.layers.snapshot import LayerSnapshot
from geohawk.layers.writing import append_fields

ROW_COUNT = 600
PAGE_BYTES = 4096


@pytest.fixture
def geopackage(plugin, tmp_path):
    columns = {"sample_id": [f"S{index:04}" for index in range(ROW_COUNT)], "Cu_ppm": np.arange(ROW_COUNT) + 1.0}
    xy = np.random.default_rng(0).uniform(0, 2000, (ROW_COUNT, 2)) + (650_000, 3_900_000)
    xy[5] = np.nan
    return Path(write_points(tmp_path / "samples.gpkg", create_table(columns, xy)))


@pytest.fixture
def shapefile(geopackage):
    path = geopackage.with_suffix(".shp")
    gdal.VectorTranslate(str(path), str(geopackage)).Close()
    return path


@pytest.fixture(params=[False, True], ids=["return_codes", "exceptions"])
def gdal_error_mode(request):
    with gdal.ExceptionMgr(useExceptions=request.param):
        yield


def truncate_to_half(path):
    os.truncate(path, path.stat().st_size // 2)


def corrupt_page(path):
    content = bytearray(path.read_bytes())
    offset = content.rindex(b"S0300") // PAGE_BYTES * PAGE_BYTES
    content[offset : offset + PAGE_BYTES] = b"\xff" * PAGE_BYTES
    path.write_bytes(content)


def count_summarised_rows(run, source):
    return read_rows(run("summarise", INPUT=source, OUTPUT="./summary.gpkg")["OUTPUT"])["count"][0]


@pytest.mark.parametrize("suffix", [".dbf", ".shp"])
@pytest.mark.parametrize("subset", ["", "|subset=Cu_ppm > 1"])
def test_algorithm_rejects_truncated_shapefile(run, shapefile, gdal_error_mode, suffix, subset):
    truncate_to_half(shapefile.with_suffix(suffix))
    with pytest.raises(QgsProcessingException, match="layer 'samples.*' for INPUT completely"):
        run("summarise", INPUT=f"{shapefile}{subset}", OUTPUT="memory:")


def test_algorithm_rejects_filtered_corrupt_geopackage(run, geopackage, gdal_error_mode):
    corrupt_page(geopackage)
    with pytest.raises(QgsProcessingException, match="for INPUT completely.*malformed"):
        run("summarise", INPUT=f"{geopackage}|subset=Cu_ppm > 1", OUTPUT="memory:")


def test_mismatched_record_counts_are_rejected(run, shapefile):
    with shapefile.with_suffix(".dbf").open("r+b") as file:
        file.seek(4)
        file.write((200).to_bytes(4, "little"))
    expected = "samples.dbf has 200 records, but samples.shx has 600"
    with pytest.raises(QgsProcessingException, match=expected):
        run("summarise", INPUT=str(shapefile), OUTPUT="memory:")
    with pytest.raises(QgsProcessingException, match=expected):
        run("importassays", INPUT=str(shapefile), OUTPUT="memory:")
    with pytest.raises(GeoHawkError, match=expected):
        read_source(LayerSnapshot(QgsVectorLayer(str(shapefile))), "Explore", Progress())


@pytest.mark.parametrize(("suffix", "size"), [(".dbf", 0), (".dbf", 40), (".dbf", 999), (".shp", 999), (".shx", 999)])
def test_read_layer_rejects_truncated_shapefile(shapefile, gdal_error_mode, suffix, size):
    os.truncate(shapefile.with_suffix(suffix), size)
    with pytest.raises(GeoHawkError, match=r"Could not read samples\.shp.*truncated"):
        read_layer(shapefile)


@pytest.mark.parametrize("suffix", [".dbf", ".shp", ".shx"])
def test_snapshot_rejects_file_truncated_after_loading(shapefile, suffix):
    snapshot = LayerSnapshot(layer := QgsVectorLayer(str(shapefile), "Soils"))
    truncate_to_half(shapefile.with_suffix(suffix))
    with pytest.raises(GeoHawkError, match=f"layer '{layer.name()}' for Explore completely"):
        read_source(snapshot, "Explore", Progress())


def test_second_read_rejects_truncated_shapefile(shapefile):
    layer = QgsVectorLayer(str(shapefile), "Soils")
    source = read_source(QgsProcessingFeatureSource(layer, QgsProcessingContext()), "INPUT", Progress())
    truncate_to_half(shapefile)
    with pytest.raises(GeoHawkError, match="layer 'Soils' for INPUT completely"):
        list(append_fields(source, {"score": np.zeros(ROW_COUNT)}, Progress()).batches)


def test_levelling_rejects_truncated_polygons(run, geopackage, tmp_path):
    path = tmp_path / "geology.shp"
    query = "SELECT ST_Buffer(geom, 500), 'granite' AS rock FROM samples LIMIT 40"
    gdal.VectorTranslate(str(path), str(geopackage), SQLStatement=query, geometryType="POLYGON").Close()
    truncate_to_half(path)
    with pytest.raises(QgsProcessingException, match="for POLYGONS completely"):
        run("levelassays", INPUT=str(geopackage), POLYGONS=str(path), POLYGON_FIELD="rock", OUTPUT="memory:")


def test_deleted_records_and_null_geometries_are_accepted(run, shapefile):
    with gdal.OpenEx(str(shapefile), gdal.OF_VECTOR | gdal.OF_UPDATE, open_options=["AUTO_REPACK=NO"]) as dataset:
        dataset.GetLayer(0).DeleteFeature(7)
        dataset.GetLayer(0).DeleteFeature(ROW_COUNT - 1)
    assert count_summarised_rows(run, str(shapefile)) == ROW_COUNT - 2
    assert len(read_layer(shapefile)) == ROW_COUNT - 2


def test_stale_feature_count_is_accepted(run, geopackage):
    with closing(sqlite3.connect(geopackage)) as database, database:
        database.execute("UPDATE gpkg_ogr_contents SET feature_count = 900")
    assert count_summarised_rows(run, str(geopackage)) == ROW_COUNT
    assert len(read_layer(geopackage)) == ROW_COUNT


def test_edit_buffer_selection_and_filter_are_accepted(run, shapefile):
    layer = QgsProject.instance().addMapLayer(QgsVectorLayer(str(shapefile), "Soils"))
    try:
        layer.startEditing()
        layer.deleteFeature(0)
        layer.selectByIds(list(range(10, 60)))
        filtered = QgsProcessingFeatureSourceDefinition(layer.id(), filterExpression="Cu_ppm <= '100'")
        assert count_summarised_rows(run, layer) == ROW_COUNT - 1
        assert count_summarised_rows(run, QgsProcessingFeatureSourceDefinition(layer.id(), True)) == 50
        assert count_summarised_rows(run, filtered) == 99
    finally:
        layer.rollBack()
        QgsProject.instance().removeMapLayer(layer.id())


@pytest.mark.slow
def test_wal_geopackage_on_read_only_mount_is_read(geopackage, tmp_path):
    directory = tmp_path / "read only #1"
    directory.mkdir()
    path = geopackage.rename(directory / geopackage.name)
    with ogr.Open(str(path), 1) as dataset:
        dataset.ReleaseResultSet(dataset.ExecuteSQL("PRAGMA journal_mode = WAL"))
    script = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'
    prefix = ["unshare", "-rm", "sh", "-c", script, str(directory)]
    if sys.platform != "linux" or subprocess.run([*prefix, "true"], check=False).returncode:
        pytest.skip("unshare cannot create a read-only bind mount here")
    command = build_process_command("mapelement", INPUT=path, ELEMENT="Cu", OUTPUT=tmp_path / "output.gpkg")
    completed = subprocess.run([*prefix, *command], capture_output=True, text=True, check=False)
    assert completed.returncode == 0, completed.stderr
    assert len(read_rows(tmp_path / "output.gpkg")) == ROW_COUNT
