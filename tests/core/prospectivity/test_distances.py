"""Distance layers from points, lines and polygons, and the area that they cover."""

from dataclasses import replace

import numpy as np
import pytest
from evidence_layers import CELL_SIZE, CENTRES, FAULT, X, Y, compute_layer_values
from hypothesis import given
from hypothesis import strategies as st
from osgeo import ogr
from scipy.spatial import KDTree
from synthetic import CRS, ORIGIN
from synthetic_evidence import (
    SIDE_LENGTH,
    create_geometry_table,
    create_line_table,
    create_point_table,
    create_rectangle_table,
)

from geohawk.core.spatial.geometry import Geometry
from geohawk.core.spatial.projection import reproject_geometries, reproject_points


@given(st.integers(0, 1000), st.sampled_from([CRS, "EPSG:4326"]))
def test_distance_to_lines_matches_ogr(seed, crs):
    table = create_line_table(np.random.default_rng(seed).uniform(0, SIDE_LENGTH, (4, 3, 2)))
    shapes = np.array(reproject_geometries(table, crs, "lines"))
    reprojected_table = replace(table, shapes=shapes, crs=crs, xy=reproject_points(table.xy, CRS, crs))
    distances = compute_layer_values(reprojected_table)[::7, ::7].ravel()
    paths_wkt = ", ".join(f"({', '.join(f'{x} {y}' for x, y in shape.lines[0] - ORIGIN)})" for shape in table.shapes)
    multiline = ogr.CreateGeometryFromWkt(f"MULTILINESTRING ({paths_wkt})")
    query_xy = CENTRES[::7, ::7].reshape(-1, 2)
    expected = np.array([multiline.Distance(ogr.CreateGeometryFromWkt(f"POINT ({x} {y})")) for x, y in query_xy])
    assert np.nanmax(np.abs(distances - expected)) < CELL_SIZE / 2


def test_distance_includes_points_outside_grid_and_multipoint_parts():
    xy = np.random.default_rng(1).uniform(-2000, SIDE_LENGTH + 2000, (80, 2))
    distances = compute_layer_values(create_point_table(xy))
    assert np.isfinite(distances).mean() > 0.95
    assert np.nanmax(np.abs(distances - KDTree(xy).query(CENTRES)[0])) < CELL_SIZE / 4
    multipoint_table = create_geometry_table([Geometry(points=list(ORIGIN + xy[:, None]))], "all")
    np.testing.assert_array_equal(compute_layer_values(multipoint_table), distances)


def test_distance_is_negative_inside_polygons():
    distances = compute_layer_values(create_rectangle_table([(8000, 4000, 12_000, 16_000)]))
    assert distances[25, 18:25] == pytest.approx(8000 - X[25, 18:25], abs=50)


def test_mapped_area_covers_line_cluster_and_corridor_of_long_line():
    distances = compute_layer_values(create_line_table(np.random.default_rng(0).uniform(2000, 11_000, (25, 2, 2))))
    assert np.isfinite(distances[np.hypot(X - 6500, Y - 6500) < 3000]).all()
    assert np.isnan(distances[np.maximum(X, Y) > 12_500]).all()
    assert np.isfinite(compute_layer_values(FAULT)[np.abs(X - Y) < 4000]).all()


def test_area_between_line_clusters_is_missing():
    rng = np.random.default_rng(0)
    cluster_centres = np.array([[3000, 3000], [3000, 16_000], [16_000, 3000], [16_000, 16_000]])
    starts = np.repeat(cluster_centres, 25, axis=0) + rng.uniform(-2000, 2000, (100, 2))
    values = compute_layer_values(create_line_table(np.stack([starts, starts + rng.normal(0, 400, (100, 2))], axis=1)))
    distance_to_cluster = KDTree(cluster_centres).query(CENTRES)[0]
    assert np.isfinite(values[distance_to_cluster < 1500]).all()
    assert np.isnan(values[distance_to_cluster > 5000]).all()
