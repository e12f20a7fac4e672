"""Data and factories for tests of the Explore panel's computations, which need no window."""

import json

import numpy as np
from qgis.core import QgsVectorLayer
from synthetic import create_table

from geohawk.core.exploring.explorer import Explorer
from geohawk.core.exploring.panel_state import PlotSettings
from geohawk.core.plots.types import get_plot_types
from geohawk.core.progress import Progress
from geohawk.layers.writing import convert_to_features

LAB_COLUMNS = {
    "K2O_%": [1.0, 2.0, 4.0, 3.0],
    "Rb mg/kg": [83.0, 83.0, 166.0, np.nan],
    "Au_ppm": ["<0.002", "0.007", "0.012", ">10"],
    "Si_ppm": [280_000.0, 300_000, 320_000, 310_000],
    "pH": [4.5, -1.0, 0.0, 7.0],
}


def compute_plot(table, kind, *names, colour="", **settings_fields):
    """Return the plot of type `kind` for the variables `names` of `table`, coloured by the variable `colour`."""
    explorer = Explorer(table)
    settings = PlotSettings(kind, (*names, "", "")[:3], **settings_fields)
    return get_plot_types()[kind].from_settings(explorer, settings, explorer.create_groups(colour))


def create_memory_layer(frame):
    """Return a memory layer with the rows of `frame`, all at the origin."""
    features = convert_to_features(create_table(frame, np.zeros((len(frame), 2))), Progress())
    layer = QgsVectorLayer("Point?crs=EPSG:32640", "samples", "memory")
    layer.dataProvider().addAttributes(features.fields.toList())
    layer.updateFields()
    layer.dataProvider().addFeatures([feature for batch in features.batches for feature in batch])
    return layer


def create_panel_json(keys):
    """Return the panel state as release 0.2.0 stores it, with one plot for each of `keys`."""
    views = [{"kind": key, "variables": ["Cu", "Zn", ""], "logs": [None, False], "group": "rock"} for key in keys]
    return json.dumps({"layer": "soils", "colour": "Au", "views": views})
