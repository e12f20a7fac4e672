"""Outputs are replaced atomically, and previous files survive a failed run."""

import os
import resource
import signal
import stat
import subprocess
from pathlib import Path

import numpy as np
import pytest
from algorithm_inputs import MAP_ANOMALIES_PARAMETERS, write_lognormal_samples
from files import (
    build_process_command,
    read_raster,
    read_rows,
)
from osgeo import gdal, ogr
from qgis import core
from qgis.core import (
    QgsProcessingException,
)

from geohawk.core.files.staging import Staging


@pytest.fixture
def sample_path(tmp_path):
    return write_lognormal_samples(tmp_path)


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


@pytest.mark.slow
@pytest.mark.parametrize("percent", [5, 40, 68, 85])
def test_cancellation_keeps_previous_outputs(run, tmp_path, planted_file, percent):
    run("mapanomalies", INPUT=planted_file, **MAP_ANOMALIES_PARAMETERS)
    previous_files = read_directory(tmp_path)
    feedback = core.QgsProcessingFeedback()
    feedback.progressChanged.connect(lambda current_percent: current_percent >= percent and feedback.cancel())
    with pytest.raises(core.QgsProcessingException, match="Cancelled"):
        run("mapanomalies", feedback, INPUT=planted_file, **MAP_ANOMALIES_PARAMETERS, SEED=2)
    assert read_directory(tmp_path) == previous_files


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "options", "file_name"),
    [
        ("idw", {"FIELDS": "Cu", "CELL_SIZE": 30}, "o.tif"),
        ("transform", {}, "o.gpkg"),
        ("transform", {}, "o.csv"),
        ("transform", {}, "o.shp"),
    ],
)
def test_full_disk_keeps_previous_output(tmp_path, demo_files, algorithm, options, file_name):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    (tmp_path / file_name).write_text("previous")
    command = build_process_command(algorithm, INPUT=demo_files["INPUT"], OUTPUT=tmp_path / file_name, **options)
    process = subprocess.run(command, preexec_fn=limit_file_size, capture_output=True, text=True, check=False)
    assert process.returncode == 1
    assert "free space" in process.stdout + process.stderr
    assert read_directory(tmp_path) == {file_name: b"previous"}


def test_failed_replacement_rolls_back_all_files(tmp_path, monkeypatch):
    staging = Staging()
    original_replace = Path.replace
    for name in ("a.tif", "b.gpkg"):
        (tmp_path / name).write_text("previous")
        staging.reserve_file(tmp_path / name).write_text("new")

    def replace_unless_locked(source, target):
        if source == tmp_path / "b.gpkg":
            raise PermissionError(source)
        return original_replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_unless_locked)
    with pytest.raises(PermissionError):
        staging.commit_files()
    staging.discard_files()
    assert read_directory(tmp_path) == {"a.tif": b"previous", "b.gpkg": b"previous"}


def test_staging_directory_has_default_permissions(run, sample_path, tmp_path, monkeypatch):
    """On Windows, files inherit their directory's permissions, and keep them when they are moved."""
    modes = []
    original_replace = Path.replace
    monkeypatch.setattr(
        Path, "replace", lambda path, target: modes.append(path.parent.stat().st_mode) or original_replace(path, target)
    )
    (tmp_path / "reference").mkdir()
    run("idw", INPUT=sample_path, FIELDS="Cu", OUTPUT="./o.tif")
    assert set(map(stat.S_IMODE, modes)) == {stat.S_IMODE((tmp_path / "reference").stat().st_mode)}


def test_unwritable_directory_is_rejected_without_retry(run, sample_path, monkeypatch):
    """On Windows, `tempfile` treats PermissionError as a name collision, and retries."""
    attempted_paths = []

    def raise_permission_error(path, *_):
        attempted_paths.append(path)
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(os, "mkdir", raise_permission_error)
    with pytest.raises(QgsProcessingException, match="Access is denied.*check the directory"):
        run("idw", INPUT=sample_path, FIELDS="Cu", OUTPUT="./o.tif")
    assert len(attempted_paths) == 1


def test_locked_output_is_detected_before_computation(run, sample_path, tmp_path, monkeypatch):
    """Windows cannot rename an open file."""
    previous_values = read_raster(run("idw", INPUT=sample_path, FIELDS="Cu", OUTPUT="./o.tif")["OUTPUT"])

    def raise_permission_error(*_):
        raise PermissionError(32, "The file is being used by another process")

    monkeypatch.setattr(os, "replace", raise_permission_error)
    # FIELDS is invalid too, which only the computation would detect.
    with pytest.raises(QgsProcessingException, match=r"o\.tif is open in QGIS"):
        run("idw", INPUT=sample_path, FIELDS="no such field", OUTPUT="./o.tif")
    np.testing.assert_array_equal(read_raster(tmp_path / "o.tif"), previous_values)


def test_rewritten_shapefile_has_no_stale_spatial_index(run, sample_path, tmp_path):
    gdal.VectorTranslate(
        str(tmp_path / "o.shp"), sample_path, limit=50, layerCreationOptions=["SPATIAL_INDEX=YES"]
    ).Close()
    with ogr.Open(run("mapelement", INPUT=sample_path, ELEMENT="Cu", OUTPUT="./o.shp")["OUTPUT"]) as dataset:
        layer = dataset.GetLayer(0)
        layer.SetSpatialFilterRect(650_000, 3_900_000, 651_500, 3_902_000)
        assert len(list(layer)) == sum(shape.GetX() < 651_500 for shape in read_rows(sample_path)["shape"])
