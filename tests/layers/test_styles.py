"""The default styles of output layers."""

import numpy as np
import pytest
from algorithm_inputs import MAP_ANOMALIES_PARAMETERS
from files import read_raster, read_rows
from qgis import core


@pytest.mark.slow
def test_output_files_load_with_default_styles(run, planted_file):
    result = run("mapanomalies", INPUT=planted_file, **MAP_ANOMALIES_PARAMETERS)
    raster = core.QgsRasterLayer(result["OUTPUT"])
    samples = core.QgsVectorLayer(result["SAMPLES"])
    targets = core.QgsVectorLayer(result["TARGETS"])
    limits = np.nanpercentile(read_raster(result["OUTPUT"]), [95, 98])
    expected_labels = [f"top {percent}% (over {limit:.3g})" for percent, limit in zip((5, 2), limits, strict=True)]
    assert [label for label, _ in raster.renderer().legendSymbologyItems()][-2:] == expected_labels
    assert raster.renderer().opacity() < 0.8
    assert samples.renderer().categories()[3].label() == "strong anomaly"
    assert targets.labelsEnabled()


def test_dot_map_has_percentile_breaks_and_hollow_non_detects(run, demo_files):
    layer = run("mapelement", INPUT=demo_files["INPUT"], ELEMENT="Au", OUTPUT="TEMPORARY_OUTPUT")["OUTPUT"]
    non_detect_range, *ranges = layer.renderer().ranges()
    gold_ppb = read_rows(demo_files["INPUT"])["Au_ppb"].dropna()
    assert non_detect_range.symbol().color().alpha() == 0
    assert "ppb" in ranges[0].label()
    assert [class_range.upperValue() for class_range in ranges] == pytest.approx(
        np.percentile(gold_ppb, [50, 75, 90, 95, 98, 100])
    )
    assert (
        sum(feature["dot_value"] == non_detect_range.lowerValue() for feature in layer.getFeatures())
        == (gold_ppb < 0).sum()
    )
