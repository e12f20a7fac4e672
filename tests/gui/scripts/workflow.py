"""Run inside desktop QGIS: one ordered scenario, with the state of every layer recorded after each step."""

import processing
from desktop import OUTPUT_DIRECTORY, get_explore_action, get_explore_panel, save_screenshot, wait_for_plots, wait_until
from qgis import core
from qgis.PyQt.QtCore import QMetaType, QSize
from qgis.PyQt.QtWidgets import QTextEdit
from qgis.utils import iface

PROJECT = core.QgsProject.instance()
# Qt's thread pools stop a thread that has been idle for 30 s.
IDLE_SECONDS = 35


def run_dialog(algorithm, **parameters):
    """Run the algorithm from its dialog, and return the log if it failed."""
    for name, value in parameters.items():
        if isinstance(value, str) and value.startswith("./"):
            parameters[name] = core.QgsProcessingOutputLayerDefinition(str(OUTPUT_DIRECTORY / value), PROJECT)
    dialog = processing.createAlgorithmDialog(f"geohawk:{algorithm}", parameters)
    dialog.show()
    outcomes = []
    dialog.algorithmFinished.connect(lambda succeeded, _: outcomes.append(succeeded))
    dialog.runButton().click()
    wait_until(120, condition=lambda: outcomes)
    wait_until()
    log = dialog.findChild(QTextEdit, "txtLog").toPlainText()
    dialog.close()
    return "" if outcomes == [True] else log


def find_layer(name_prefix):
    return next(layer for layer in PROJECT.mapLayers().values() if layer.name().startswith(name_prefix))


def is_drawn(layer, extent):
    """Return whether `layer` paints any pixel in `extent`, which is in the canvas's CRS."""
    settings = core.QgsMapSettings(iface.mapCanvas().mapSettings())
    settings.setLayers([layer])
    settings.setOutputSize(QSize(300, 300))
    settings.setExtent(extent)
    job = core.QgsMapRendererParallelJob(settings)
    job.start()
    job.waitForFinished()
    blank_image = job.renderedImage().copy()
    blank_image.fill(settings.backgroundColor())
    return job.renderedImage() != blank_image


def inspect_layers(extent):
    """Return each spatial layer's name, whether its CRS has a definition, and whether it draws."""
    layers = [layer for layer in PROJECT.mapLayers().values() if layer.isSpatial() or not layer.isValid()]
    return sorted([layer.name(), bool(layer.crs().toWkt()), is_drawn(layer, extent)] for layer in layers)


def add_note(layer, text):
    layer.startEditing()
    layer.addAttribute(core.QgsField("remark", QMetaType.Type.QString))
    layer.changeAttributeValue(1, layer.fields().indexOf("remark"), text)


def main():
    canvas = iface.mapCanvas()
    steps = {}
    errors = {}
    errors["import"] = run_dialog("importassays", INPUT=str(OUTPUT_DIRECTORY / "lab.csv"), OUTPUT="./samples.gpkg")
    samples = find_layer("Samples")
    PROJECT.setCrs(samples.crs())
    wait_until()
    extent = samples.extent()
    steps["import"] = inspect_layers(extent)

    map_parameters = {"INPUT": samples.id(), "PATHFINDERS": ["Cu_ppm", "Mo_ppm"], "OUTPUT": "./map.tif"}
    map_parameters["TARGETS"] = "./targets.gpkg"
    errors["map"] = run_dialog("mapanomalies", **map_parameters)
    steps["map"] = inspect_layers(extent)
    iface.setActiveLayer(samples)
    get_explore_action().trigger()
    wait_for_plots()

    wait_until(IDLE_SECONDS)
    steps["idle"] = inspect_layers(extent)
    canvas.setExtent(extent + core.QgsVector(extent.width() / 10, 0))
    canvas.refresh()
    canvas.waitWhileRendering()
    steps["pan"] = inspect_layers(canvas.extent())

    targets = find_layer("Targets")
    add_note(targets, "visit first")
    edit_error = run_dialog("mapanomalies", **map_parameters)
    targets.commitChanges()
    saved_note = core.QgsVectorLayer(str(OUTPUT_DIRECTORY / "targets.gpkg")).getFeature(1)["remark"]
    steps["edit"] = inspect_layers(extent)

    errors["map again"] = run_dialog("mapanomalies", **map_parameters | {"PATHFINDERS": ["Mo_ppm", "As_ppm"]})
    steps["map again"] = inspect_layers(extent)
    target_fields = [layer.fields().names() for layer in PROJECT.mapLayers().values() if "Targets" in layer.name()]

    package_parameters = {
        "TARGETS": find_layer("Targets").id(),
        "SAMPLES": samples.id(),
        "OUTPUT": str(OUTPUT_DIRECTORY / "field"),
    }
    errors["field package"] = run_dialog("fieldpackage", **package_parameters, COUNT=3)
    steps["field package"] = inspect_layers(extent)

    PROJECT.write(str(OUTPUT_DIRECTORY / "day.qgz"))
    steps["save"] = inspect_layers(extent)
    iface.newProject(False)
    iface.addProject(str(OUTPUT_DIRECTORY / "day.qgz"))
    wait_for_plots()
    steps["reopen"] = inspect_layers(extent)
    save_screenshot(iface.mainWindow(), "reopened")
    return {
        "steps": steps,
        "errors": errors,
        "edit_error": edit_error,
        "saved_note": saved_note,
        "target_fields": target_fields,
        "panel_row_count": len(get_explore_panel().link.layer_data.feature_ids),
    }
