"""Concurrent runs that write to one GeoPackage keep all tables and styles."""

import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

import pytest
from files import build_process_command
from qgis.core import (
    QgsApplication,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
)

from geohawk.algorithms.support.geopackage_lock import lock_geopackage
from geohawk.algorithms.support.outputs import Outputs
from geohawk.core.files import geopackages


def format_table_uri(path, table):
    return f"ogr:dbname='{path}' table=\"{table}\" (geom)"


def list_styled_tables(path):
    query = "SELECT table_name FROM gpkg_contents JOIN layer_styles ON f_table_name = table_name WHERE useAsDefault"
    with closing(sqlite3.connect(path)) as database:
        return sorted(name for (name,) in database.execute(query))


@pytest.mark.slow
def test_concurrent_threads_keep_all_tables(plugin, planted_file, tmp_path, monkeypatch):
    path = tmp_path / "project.gpkg"
    destinations = [str(path), *(format_table_uri(path, table) for table in ("a", "b", "c"))]
    barrier = Barrier(len(destinations), timeout=60)
    commit = Outputs.__exit__

    def commit_simultaneously(*arguments):
        barrier.wait()
        commit(*arguments)

    def run_map_element(destination):
        algorithm = QgsApplication.processingRegistry().createAlgorithmById("geohawk:mapelement")
        parameters = {"INPUT": planted_file, "ELEMENT": "Cu", "OUTPUT": destination}
        feedback = QgsProcessingFeedback()
        assert algorithm.run(parameters, QgsProcessingContext(), feedback)[1], feedback.textLog()

    monkeypatch.setattr(Outputs, "__exit__", commit_simultaneously)
    with ThreadPoolExecutor(len(destinations)) as pool:
        list(pool.map(run_map_element, destinations))
    assert list_styled_tables(path) == ["a", "b", "c", "project"]


@pytest.mark.slow
def test_file_output_keeps_table_from_another_process(run, planted_file, tmp_path, monkeypatch):
    path = tmp_path / "project.gpkg"
    commit = Outputs.__exit__

    def commit_after_other_process(*arguments):
        command = build_process_command(
            "mapelement", INPUT=planted_file, ELEMENT="Cu", OUTPUT=format_table_uri(path, "a")
        )
        subprocess.run(command, capture_output=True, check=True)
        commit(*arguments)

    monkeypatch.setattr(Outputs, "__exit__", commit_after_other_process)
    result = run("mapelement", INPUT=planted_file, ELEMENT="Cu", OUTPUT=str(path))
    assert list_styled_tables(path) == ["a", "project"]
    assert result["OUTPUT"] == f"{path}|layername=project"


def test_lock_timeout_names_the_file(run, planted_file, tmp_path, monkeypatch):
    path = tmp_path / "project.gpkg"
    monkeypatch.setattr(geopackages, "LOCK_TIMEOUT_SECONDS", 0.1)
    with lock_geopackage(path), pytest.raises(QgsProcessingException, match=r"Timed out after 0.1 s.*project\.gpkg"):
        run("mapelement", INPUT=planted_file, ELEMENT="Cu", OUTPUT=str(path))
    assert list(tmp_path.iterdir()) == []


def test_database_locked_by_another_program_is_unchanged(run, planted_file, tmp_path, monkeypatch):
    path = tmp_path / "project.gpkg"
    run("mapelement", INPUT=planted_file, ELEMENT="Cu", OUTPUT=format_table_uri(path, "a"))
    monkeypatch.setattr(geopackages, "LOCK_TIMEOUT_SECONDS", 0.1)
    with closing(sqlite3.connect(path)) as database:
        database.execute("BEGIN EXCLUSIVE")
        with pytest.raises(QgsProcessingException, match=r"project\.gpkg.*locked"):
            run("mapelement", INPUT=planted_file, ELEMENT="Cu", OUTPUT=format_table_uri(path, "b"))
    assert list_styled_tables(path) == ["a"]
