"""Reading of parameters: feature selections and enum indices."""

import numpy as np
import pytest
from files import read_rows
from qgis import core


def test_selected_features_keep_source_fields(run, planted_file):
    layer = core.QgsVectorLayer(planted_file)
    core.QgsProject.instance().addMapLayer(layer)
    layer.selectByIds(list(range(101, 161)))
    source = core.QgsProcessingFeatureSourceDefinition(layer.id(), selectedFeaturesOnly=True)
    rows = read_rows(run("transform", INPUT=source, METHOD="log", OUTPUT="./o.gpkg")["OUTPUT"])
    core.QgsProject.instance().removeMapLayer(layer)
    assert sorted(rows["sample_id"]) == [f"S{i:04}" for i in range(100, 160)]
    assert rows["log_Cu"].to_numpy() == pytest.approx(np.log(rows["Cu_ppm"]))


def test_enum_index_selects_option_instead_of_default(plugin, planted_file, tmp_path):
    algorithm = core.QgsApplication.processingRegistry().createAlgorithmById("geohawk:transform")
    context = core.QgsProcessingContext()
    result, _ = algorithm.run(
        {"INPUT": planted_file, "METHOD": 1, "OUTPUT": "memory:"}, context, core.QgsProcessingFeedback()
    )
    assert result["FIELDS"].startswith("ilr_1;")
