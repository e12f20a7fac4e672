"""Conversion of sample positions to true metres."""

import numpy as np
import pytest
from pyproj import Geod
from synthetic import create_table

from geohawk.core.progress import Progress
from geohawk.core.spatial.projection import reproject_points
from geohawk.core.survey.extent import compute_metric_positions


@pytest.mark.parametrize(
    ("crs", "centre"),
    [("EPSG:4326", (179.99, -17)), ("EPSG:3857", (25, 65)), ("EPSG:2227", (-122, 37)), ("EPSG:4326", (10, 85))],
)
def test_distances_are_true_metres_in_any_crs(crs, centre):
    endpoint = Geod(ellps="WGS84").fwd(*centre, 80, 10_000)[:2]
    xy = reproject_points(np.array([centre, endpoint], float), "EPSG:4326", crs)
    positions = compute_metric_positions(create_table({"n": [1, 2]}, xy, crs), Progress())
    assert np.hypot(*np.diff(positions.xy, axis=0)[0]) == pytest.approx(10_000, rel=0.003)
