"""What users wrote and saved with a release still works. released/ holds those files as they were."""

import json
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from files import ROOT, read_rows, run_in_desktop, write_points
from qgis.core import QgsProcessingModelAlgorithm, QgsProject
from synthetic import CRS, create_deposit_survey

from geohawk.core.assays.reader import AssayReader
from geohawk.core.files.vectors import read_layer
from geohawk.core.progress import Progress

pytestmark = pytest.mark.slow

FORMAT_1, FORMAT_2 = (ROOT / "tests" / "released" / version for version in ("0.1.0", "0.2.0"))
LAB_FILE = ROOT / "docs" / "example-lab.csv"


def read_code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture
def checkout(tmp_path):
    """A directory with ./run, and the example files as 0.2.0 shipped them."""
    (tmp_path / "run").write_text(f'#!/bin/sh\nexec "{ROOT}/run" "$@"\n')
    (tmp_path / "run").chmod(0o755)
    (tmp_path / "docs").mkdir()
    for path in (LAB_FILE, ROOT / "docs" / "example-occurrences.geojson", FORMAT_2 / "example-follow-up.csv"):
        shutil.copy(path, tmp_path / "docs")
    return tmp_path


def test_released_tutorial_runs(checkout):
    script = "".join(read_code_blocks(FORMAT_2 / "tutorial.md", "sh"))
    subprocess.run(["bash", "-e", "-c", script], cwd=checkout, check=True, capture_output=True)
    assert "strong" in set(read_rows(checkout / "tutorial" / "drill-targets.gpkg")["strength"])
    assert (checkout / "tutorial" / "model-field" / "sheets.pdf").exists()


@pytest.mark.parametrize(("index", "expected_column"), [(0, "strength"), (1, "map_score")])
def test_released_python_example_runs(checkout, index, expected_column):
    example = read_code_blocks(FORMAT_2 / "python.md", "python")[index]
    completed = subprocess.run([sys.executable, "-c", example], cwd=checkout, check=True, stdout=subprocess.PIPE)
    assert expected_column in completed.stdout.decode()


def run_model(path, parameters):
    import processing

    model = QgsProcessingModelAlgorithm()
    assert model.fromFile(str(path))
    assert model.validate()[0]
    processing.run(model, parameters)


@pytest.mark.parametrize("directory", [FORMAT_1, FORMAT_2], ids=lambda path: path.name)
def test_saved_lab_file_model_runs(plugin, tmp_path, directory):
    outputs = {"map": str(tmp_path / "map.tif"), "targets": str(tmp_path / "targets.gpkg")}
    run_model(directory / "labfiletotargets.model3", {"INPUT": str(LAB_FILE), "CRS": CRS, "PIONEERS": "Au"} | outputs)
    assert "Au" in read_rows(outputs["targets"])["elements"][0]


@pytest.mark.parametrize("directory", [FORMAT_1, FORMAT_2], ids=lambda path: path.name)
def test_saved_paper_model_runs(plugin, tmp_path, demo_files, directory):
    outputs = {"map": str(tmp_path / "map.tif"), "scores": str(tmp_path / "s.gpkg"), "classified": "TEMPORARY_OUTPUT"}
    run_model(directory / "paperstepbystep.model3", demo_files | {"PATHFINDERS": ["Cu_ppm", "Au_ppb"]} | outputs)
    assert read_rows(outputs["scores"])["auc"][0] > 0.6


def test_imported_layer_reads_as_it_was_written():
    rows = read_rows(FORMAT_1 / "imported.gpkg")
    assays = AssayReader(read_layer(FORMAT_1 / "imported.gpkg"), Progress()).read_assays()
    assert [f"{assay.symbol}_flag" for assay in assays] == [name for name in rows if name.endswith("_flag")]
    assert any(assay.is_below_limit.any() for assay in assays)
    for assay in assays:
        assert assay.ppm == pytest.approx(rows[f"{assay.symbol}_ppm"].to_numpy(float), nan_ok=True)
        assert assay.is_below_limit.tolist() == rows[f"{assay.symbol}_flag"].fillna("").str.startswith("<").tolist()


def test_saved_column_plan_is_followed(run, tmp_path):
    plan = pd.read_csv(FORMAT_2 / "plan.csv")
    plan.loc[plan["column"] == "Cu", "unit"] = "ppb"
    plan.to_csv(tmp_path / "plan.csv", index=False)
    unedited, edited = (
        read_rows(run("importassays", INPUT=str(LAB_FILE), CRS=CRS, PLAN=str(path), OUTPUT="./o.gpkg")["OUTPUT"])
        for path in (FORMAT_2 / "plan.csv", tmp_path / "plan.csv")
    )
    # The file's first sample has 39.3 ppm Cu and 4.31 ppb Au.
    assert unedited.loc[0, ["Cu_ppm", "Au_ppm"]].tolist() == pytest.approx([39.3, 0.00431])
    assert edited.loc[0, ["Cu_ppm", "Au_ppm"]].tolist() == pytest.approx([0.0393, 0.00431])


@pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs xvfb-run for a virtual screen")
def test_saved_project_restores_the_panel(plugin, tmp_path):
    write_points(tmp_path / "samples.gpkg", create_deposit_survey(sample_count=60))
    project = QgsProject()
    project.read(shutil.copy(FORMAT_2 / "panel.qgz", tmp_path))
    stored_state = json.loads(project.readEntry("GeoHawk", "explore/arrangement")[0])
    project.clear()
    restored = run_in_desktop("tests/gui/scripts/released_project.py", tmp_path)
    assert restored == {"is_visible": True, "row_count": 60, "state": stored_state}
