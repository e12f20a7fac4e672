"""Colour groups from a layer's legend."""

import pandas as pd
from explore_plots import create_memory_layer

from geohawk.core.exploring.groups import group_by_legend
from geohawk.core.progress import Progress
from geohawk.layers import styles
from geohawk.layers.snapshot import LegendSnapshot


def test_categories_with_equal_colours_are_separate_groups(qgis_app):
    layer = create_memory_layer(pd.DataFrame({"medium": ["soil", "rock", "till", "soil"]}))
    styles.create_category_style("medium", [(name, "#ff0000", 2, name.title()) for name in ("rock", "soil")])(layer)
    legend = LegendSnapshot(layer)
    entry_indices = legend.find_entry_indices([1, 2, 3, 4], Progress())
    groups = group_by_legend(entry_indices, legend.labels, legend.colours, is_categorised=True)
    assert [groups.labels[code] for code in groups.codes] == ["Soil", "Rock", "other", "Soil"]
