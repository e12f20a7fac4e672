"""An ordered scenario from import to reopening the project, in one desktop QGIS, on a survey in degrees."""

import shutil

import pytest
from files import run_in_desktop
from synthetic import ORIGIN, create_deposit_survey

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("xvfb-run"), reason="needs xvfb-run for a virtual screen"),
]
STEPS = ("import", "map", "idle", "pan", "edit", "map again", "field package", "save", "reopen")


@pytest.fixture(scope="module")
def workflow(tmp_path_factory):
    directory = tmp_path_factory.mktemp("workflow")
    table = create_deposit_survey()
    longitude, latitude = ((table.xy - ORIGIN) / 1e5 + (58.5, 35)).T
    table.frame.assign(Longitude=longitude, Latitude=latitude).to_csv(directory / "lab.csv", index=False)
    return run_in_desktop("tests/gui/scripts/workflow.py", directory)


def test_every_dialog_succeeds(workflow):
    assert workflow["errors"] == dict.fromkeys(("import", "map", "map again", "field package"), "")


@pytest.mark.parametrize("step", STEPS)
def test_every_layer_draws_and_has_its_crs(workflow, step):
    layers = workflow["steps"][step]
    expected_kinds = {"Samples"} if step == "import" else {"Samples", "Anomaly map", "Targets"}
    assert {name.partition(":")[0] for name, *_ in layers} == expected_kinds
    assert [name for name, has_crs, _ in layers if not has_crs] == []
    assert [name for name, _, is_drawn in layers if not is_drawn] == []


def test_unsaved_edit_blocks_the_run_and_is_saved(workflow):
    assert "is being edited" in workflow["edit_error"]
    assert workflow["saved_note"] == "visit first"


def test_open_target_layers_reload_after_second_run(workflow):
    assert {"As_ppm" in names for names in workflow["target_fields"]} == {True}


def test_panel_reads_the_reopened_layer(workflow):
    assert workflow["panel_row_count"] == 400
