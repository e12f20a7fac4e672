"""Errors in saving a selection as a group."""

import numpy as np
import pytest
from explore_plots import LAB_COLUMNS
from files import write_points
from qgis.core import QgsVectorLayer
from synthetic import ORIGIN, create_table

from geohawk.core.errors import GeoHawkError
from geohawk.layers.groups import save_group


def test_failed_save_group_leaves_layer_unchanged(qgis_app, tmp_path):
    layer = QgsVectorLayer(write_points(tmp_path / "s.gpkg", create_table(LAB_COLUMNS, ORIGIN + np.eye(4, 2))))
    with pytest.raises(GeoHawkError, match="No sample is selected"):
        save_group(layer, "group", "a")
    layer.selectAll()
    with pytest.raises(GeoHawkError, match="not a stored text field"):
        save_group(layer, "ph", "a")
    assert not layer.isEditable()
    (tmp_path / "s.csv").write_text("id,Cu\na,1\n")
    csv_layer = QgsVectorLayer(f"{(tmp_path / 's.csv').as_uri()}?type=csv&geomType=none", "s", "delimitedtext")
    csv_layer.selectAll()
    with pytest.raises(GeoHawkError, match="cannot be edited"):
        save_group(csv_layer, "group", "a")
