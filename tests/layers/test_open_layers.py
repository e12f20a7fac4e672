"""Outputs whose files are open in QGIS."""

import subprocess
from unittest import mock

import pytest
from files import build_process_command, read_raster, read_rows, write_points
from qgis import core
from qgis.PyQt.QtCore import QMetaType
from synthetic import create_deposit_survey

pytestmark = pytest.mark.slow


@pytest.fixture
def project(plugin):
    yield core.QgsProject.instance()
    core.QgsProject.instance().clear()


@pytest.fixture
def sample_path(tmp_path):
    return write_points(tmp_path / "samples.gpkg", create_deposit_survey(sample_count=60))


def add_unsaved_group(layer):
    layer.startEditing()
    layer.addAttribute(core.QgsField("group", QMetaType.Type.QString))
    layer.changeAttributeValue(1, layer.fields().indexOf("group"), "basalt")


@pytest.mark.parametrize("destination", ["{}/o.gpkg", "{}/o.shp", "ogr:dbname='{}/o.gpkg' table=\"dots\" (geom)"])
def test_layer_with_unsaved_edits_is_not_replaced(run, project, sample_path, tmp_path, destination):
    parameters = {"INPUT": sample_path, "ELEMENT": "Cu", "OUTPUT": destination.format(tmp_path)}
    source = run("mapelement", **parameters)["OUTPUT"]
    layer = project.addMapLayer(core.QgsVectorLayer(source, "Dots"))
    add_unsaved_group(layer)
    with pytest.raises(core.QgsProcessingException, match="OUTPUT would replace o.*'Dots' is being edited"):
        run("mapelement", **parameters)
    assert layer.commitChanges()
    project.clear()
    assert "basalt" in read_rows(source.partition("|")[0])["group"].tolist()


def test_editing_that_starts_during_the_run_is_not_lost(run, project, sample_path):
    path = run("mapelement", INPUT=sample_path, ELEMENT="Cu", OUTPUT="./o.gpkg")["OUTPUT"]
    layer = project.addMapLayer(core.QgsVectorLayer(path, "Dots"))
    feedback = core.QgsProcessingFeedback()
    feedback.progressChanged.connect(lambda _: layer.startEditing())
    with pytest.raises(core.QgsProcessingException, match="is being edited"):
        run("mapelement", feedback, INPUT=sample_path, ELEMENT="Mo", OUTPUT=path)


def test_another_process_does_not_replace_a_geopackage_with_unsaved_edits(run, project, sample_path):
    path = run("mapelement", INPUT=sample_path, ELEMENT="Cu", OUTPUT="./o.gpkg")["OUTPUT"]
    layer = project.addMapLayer(core.QgsVectorLayer(path, "Dots"))
    add_unsaved_group(layer)
    command = build_process_command("mapelement", INPUT=sample_path, ELEMENT="Mo", OUTPUT=path)
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "o.gpkg, which is open for editing" in process.stdout + process.stderr
    assert layer.commitChanges()
    project.clear()
    assert read_rows(path)["group"][0] == "basalt"


def test_editing_another_table_does_not_block_the_output(run, project, sample_path):
    add_unsaved_group(layer := project.addMapLayer(core.QgsVectorLayer(f"{sample_path}|layername=samples")))
    result = run("mapelement", INPUT=layer, ELEMENT="Cu", OUTPUT=f"ogr:dbname='{sample_path}' table=\"dots\" (geom)")
    assert layer.commitChanges()
    assert core.QgsVectorLayer(result["OUTPUT"]).featureCount() == 60


@pytest.mark.parametrize("extension", ["gpkg", "shp"])
def test_open_layers_read_and_save_to_the_replaced_file(run, project, sample_path, tmp_path, extension):
    path = run("mapelement", INPUT=sample_path, ELEMENT="Cu", OUTPUT=f"./o.{extension}")["OUTPUT"]
    layers = [project.addMapLayer(core.QgsVectorLayer(path, name)) for name in ("First", "Second")]
    add_unsaved_group(layers[0])
    list(layers[1].getFeatures())
    layers[0].commitChanges()
    run(
        "mapelement",
        INPUT=write_points(tmp_path / "more.gpkg", create_deposit_survey(sample_count=90)),
        ELEMENT="Cu",
        OUTPUT=path,
    )
    assert [len(list(layer.getFeatures())) for layer in layers] == [90, 90]
    assert "group" not in layers[1].fields().names()
    add_unsaved_group(layers[1])
    assert layers[1].commitChanges()
    project.clear()
    assert read_rows(path)["group"].count() == 1
    assert len(read_rows(path)) == 90


def load_dot_map(project, sample_path, element, path):
    """Run Map one element with a destination project, as its dialog does, and return the loaded layer."""
    import processing

    parameters = {
        "INPUT": sample_path,
        "ELEMENT": element,
        "OUTPUT": core.QgsProcessingOutputLayerDefinition(path, project),
    }
    with mock.patch("processing.gui.Postprocessing.iface", None):
        processing.runAndLoadResults("geohawk:mapelement", parameters)
    return list(project.mapLayers().values())[-1]


def get_legend_labels(layer):
    return [item.label() for item in layer.renderer().legendSymbolItems()]


def test_filtered_layer_gets_name_and_legend_of_new_result(run, project, sample_path, tmp_path):
    path = str(tmp_path / "o.gpkg")
    layer = load_dot_map(project, sample_path, "Cu", path)
    layer.setSubsetString("fid < 30")
    run("mapelement", INPUT=sample_path, ELEMENT="Mo", OUTPUT=path)
    assert layer.name() == "Mo (ppm)"
    assert get_legend_labels(layer) == get_legend_labels(core.QgsVectorLayer(path))
    assert layer.featureCount() == 29


def test_layer_keeps_user_name_and_style(run, project, sample_path, tmp_path):
    path = str(tmp_path / "o.gpkg")
    layer = load_dot_map(project, sample_path, "Cu", path)
    layer.setName("My shortlist")
    layer.setRenderer(core.QgsSingleSymbolRenderer(core.QgsMarkerSymbol.createSimple({"color": "red"})))
    for _ in range(2):
        load_dot_map(project, sample_path, "Cu", path)
    assert layer.name() == "My shortlist"
    assert layer.renderer().type() == "singleSymbol"


def test_open_raster_layer_shows_the_replaced_file(run, project, sample_path):
    path = run("idw", INPUT=sample_path, FIELDS="Cu", CELL_SIZE=1000, OUTPUT="./o.tif")["OUTPUT"]
    layer = project.addMapLayer(core.QgsRasterLayer(path))
    run("idw", INPUT=sample_path, FIELDS="Mo", CELL_SIZE=500, OUTPUT=path)
    assert (layer.height(), layer.width()) == read_raster(path).shape
