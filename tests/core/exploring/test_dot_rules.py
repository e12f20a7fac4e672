"""Cell rules, evaluated as a QGIS expression."""

import numpy as np
import pandas as pd
import pytest
from explore_plots import create_memory_layer
from hypothesis import given
from hypothesis import strategies as st
from qgis.core import QgsExpression, QgsExpressionContext

from geohawk.core.exploring.explorer import Explorer
from geohawk.core.progress import Progress
from geohawk.layers.breaks import DotMap
from geohawk.layers.reading import read_source
from geohawk.layers.snapshot import LayerSnapshot

TEXT_CELLS = st.sampled_from(["<0.5", "<2", "n.a.", "", None, "0,7", "1.5", "3", "12.25", ">100", "-0.5", "0", "it's"])


NUMERIC_CELLS = st.sampled_from([np.nan, -9999, -1, 0, 0.007, 2, 35.5, 1e6])


@pytest.mark.slow
@given(st.lists(st.tuples(TEXT_CELLS, NUMERIC_CELLS, NUMERIC_CELLS, st.sampled_from([None, None, "<"])), max_size=12))
def test_dot_map_expression_matches_variable_values(qgis_app, rows):
    names = ["Cu_ppm", 'Zn "AR" ppm', "Zn_ICP_ppm", "Cu_flag"]
    layer = create_memory_layer(pd.DataFrame([("4.5", 20.0, 21.0, None), *rows], columns=names))
    source = read_source(LayerSnapshot(layer), "", Progress())
    for name in ("Cu", "Zn", "Cu/Zn"):
        variable = Explorer(source.table).variables[name]
        expression = QgsExpression(DotMap.from_source(source, variable).expression)
        context = QgsExpressionContext()
        context.setFields(layer.fields())
        for feature, value, is_censored in zip(layer.getFeatures(), variable.values, variable.is_censored, strict=True):
            context.setFeature(feature)
            dot_value = expression.evaluate(context)
            assert not expression.hasEvalError(), expression.evalErrorString()
            if np.isnan(value):
                assert dot_value is None or not dot_value or dot_value >= 1e30
            else:
                assert dot_value == (-1 if is_censored else pytest.approx(value))
