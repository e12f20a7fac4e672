"""Unit conversion of the breaks that style a layer."""

import pandas as pd
from explore_plots import create_memory_layer
from legends import get_feature_legend_labels

from geohawk.core.exploring.explorer import Explorer
from geohawk.core.progress import Progress
from geohawk.layers.breaks import DotMap
from geohawk.layers.reading import read_source
from geohawk.layers.snapshot import LayerSnapshot


def test_breaks_are_converted_when_filter_changes_default_unit(qgis_app):
    layer = create_memory_layer(pd.DataFrame({"Fe_ppm": [5.0, 8, 9, 30, 40, 20_000, 30_000, 50_000]}))

    def create_dot_map():
        source = read_source(LayerSnapshot(layer), "", Progress())
        return DotMap.from_source(source, Explorer(source.table).variables["Fe"])

    create_dot_map().apply_breaks(layer, [25_000])
    layer.setSubsetString("Fe_ppm > 35")
    create_dot_map().refresh_renderer(layer)
    assert get_feature_legend_labels(layer) == ["Fe up to 2.5%"] * 2 + ["Fe over 2.5%"] * 2
