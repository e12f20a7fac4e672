"""Lasso selection, compared with QGIS's geometry engine."""

import numpy as np
import pytest
from explore_plots import compute_plot
from hypothesis import given
from hypothesis import strategies as st
from qgis.core import QgsGeometry, QgsPointXY
from synthetic import create_table

from geohawk.core.exploring import picking


@pytest.mark.slow
@given(st.integers(0, 10**6), st.sampled_from([5, 40, 900]))
def test_lasso_selection_matches_qgis_containment(seed, vertex_count):
    rng = np.random.default_rng(seed)
    plot = compute_plot(create_table({"a": rng.normal(size=300), "b": rng.normal(size=300)}), "scatter", "a", "b")
    angles = np.linspace(0, 2 * np.pi, vertex_count, endpoint=False)
    radius = 1.2 + 0.6 * np.sin(3 * angles + rng.uniform(0, 6))
    lasso = np.column_stack([radius * np.cos(angles), radius * np.sin(angles)])
    polygon = QgsGeometry.fromPolygonXY([[QgsPointXY(*vertex) for vertex in lasso]])
    boundary = QgsGeometry(polygon.constGet().boundary())
    for xy, is_picked in zip(plot.xy, picking.select_in_lasso(plot, lasso), strict=True):
        point = QgsGeometry.fromPointXY(QgsPointXY(*xy))
        # A path of over 100 vertices is simplified, with an error below 1 pixel on a plot 400 pixels wide.
        assert polygon.contains(point) == is_picked or boundary.distance(point) < 0.015 * (vertex_count > 100)
