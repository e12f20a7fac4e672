"""Success-rate curves and their AUC."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from files import read_rows, write_points, write_raster
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score
from synthetic import CRS, ORIGIN, create_table

from geohawk.core.evaluation.success_curves import compare_maps
from geohawk.core.progress import Progress
from geohawk.core.raster.grid import Grid
from geohawk.core.raster.surface import ArraySurface
from geohawk.core.spatial.geometry import Geometry
from geohawk.core.spatial.projection import reproject_points
from geohawk.core.survey.occurrences import Occurrences

GRID = Grid(*ORIGIN, 100, 100, 60, 50, CRS)


def compare_arrays(maps, rows, columns, grid=GRID):
    occurrences = Occurrences.from_table(
        create_table({"n": rows}, grid.get_cell_centres(rows, columns), grid.crs), grid.crs
    )
    return compare_maps([ArraySurface(grid, values) for values in maps], occurrences, 1, Progress())


@pytest.mark.slow
@given(st.integers(0, 999), st.sampled_from([1, 2, 16, 10_000]))
def test_auc_equals_rank_statistic_with_ties_and_nodata(seed, level_count):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((50, 60)) < 0.3, np.nan, rng.integers(level_count, size=(50, 60)))
    rows, columns = rng.integers(50, size=40), rng.integers(60, size=40)
    comparison, occurrence_values, cells = (
        compare_arrays([values], rows, columns),
        values[rows, columns],
        values[np.isfinite(values)],
    )
    curve, finite_values = comparison.curves[0], occurrence_values[np.isfinite(occurrence_values)]
    assert comparison.is_inside.tolist() == np.isfinite(occurrence_values).tolist()
    assert curve.auc == pytest.approx(
        roc_auc_score([1] * len(finite_values) + [0] * len(cells), np.r_[finite_values, cells]), abs=1e-5
    )
    x, y = curve.compute_vertices()
    assert (np.diff(x) * (y[1:] + y[:-1]) / 2).sum() == pytest.approx(curve.auc)
    assert curve.compute_capture(0.3).mean() == pytest.approx(np.interp(0.3, x, y))


def test_polygon_or_line_counts_once_by_mean_rank():
    eastwards = ArraySurface(GRID, np.tile(np.arange(60.0), (50, 1)))
    square, hole = (
        ORIGIN + [3000, -4000] + side * np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]) for side in (2000, 1000)
    )
    shapes = [Geometry(polygons=[[square, hole]]), Geometry(lines=[ORIGIN + [[0, -500], [1200, -500]]]), None]
    table = replace(
        create_table({"n": [1, 2, 3]}, ORIGIN + [[3000.0, -3000], [600, -500], [5950, -50]]), shapes=np.array(shapes)
    )
    curve = compare_maps([eastwards], Occurrences.from_table(table, CRS), 1, Progress()).curves[0]
    assert curve.ranks == pytest.approx(np.array([(4 * 4000 - 3500) / 3, 600, 5950]) / 6000, abs=0.005)
    x, y = curve.compute_vertices()
    assert (np.diff(x) * (y[1:] + y[:-1]) / 2).sum() == pytest.approx(curve.auc)


def test_cells_are_weighted_by_surface_area():
    grid = Grid(0, 80, 1, 1, 10, 80, "EPSG:4326")
    northern_half = np.repeat([1.0, 0], 400).reshape(80, 10)
    expected_fraction = 1 - np.sin(np.radians(40)) / np.sin(np.radians(80))
    curve = compare_arrays([northern_half], np.array([3]), np.array([3]), grid).curves[0]
    assert curve.fraction_at_or_above[0] == pytest.approx(expected_fraction, abs=0.003)


def test_paired_comparison_detects_small_consistent_difference_but_not_noise():
    rng = np.random.default_rng(0)
    base, rows, columns = rng.random((50, 60)), rng.integers(50, size=80), rng.integers(60, size=80)
    better = base.copy()
    better[rows, columns] += 0.03
    comparison = compare_arrays([better, base, rng.random((50, 60))], rows, columns)
    first, second, unrelated = comparison.curves
    assert comparison.compare_curves(first, second) == 1
    assert comparison.compare_curves(second, first) == -1
    assert comparison.compare_curves(second, unrelated) == 0
    assert comparison.compare_curves(second) == 0


@pytest.mark.slow
def test_confidence_interval_has_nominal_coverage():
    rng, values = np.random.default_rng(0), np.random.default_rng(1).random((50, 60))
    comparisons = [compare_arrays([values], rng.integers(50, size=60), rng.integers(60, size=60)) for _ in range(60)]
    assert 51 <= sum(comparison.compare_curves(comparison.curves[0]) == 0 for comparison in comparisons) < 60


@pytest.mark.slow
def test_rasters_are_compared_on_common_area_with_reprojected_occurrences(run, tmp_path):
    x, y = ORIGIN
    eastwards = write_raster(tmp_path / "east.tif", np.tile(np.arange(100.0), (100, 1)), (x, 10, 0, y, 0, -10), CRS)
    westwards = write_raster(
        tmp_path / "west.tif", np.tile(-np.arange(10.0), (20, 1)), (x, 50, 0, y - 1000, 0, 50), CRS
    )
    points = reproject_points(ORIGIN + [[375.0, -500], [375, -200], [900, -500]], CRS, "EPSG:4326")
    occurrences = write_points(tmp_path / "known.gpkg", create_table({"n": [1, 2, 3]}, points, "EPSG:4326"))
    result = run(
        "successrate",
        RASTERS=[eastwards, westwards],
        OCCURRENCES=occurrences,
        OUTPUT="./t.gpkg",
        CHART="./c.svg",
        REPORT="./r.html",
    )
    rows = read_rows(result["OUTPUT"])
    assert rows["auc"].tolist() == pytest.approx([0.75, 0.25], abs=0.0001)
    assert result["AUC"] == rows["auc"][0]
    assert rows.loc[0, "occurrences"] == 2
    assert rows.loc[0, "outside"] == 1
    assert rows.loc[0, "area_km2"] == pytest.approx(0.5, rel=0.002)
    assert "<svg" in Path(result["CHART"]).read_text()
    assert "too few" in Path(result["REPORT"]).read_text()


def test_auc_matches_geoscience_australia_reference(run, shared):
    oracle_directory = shared / "oracles" / "success-rate"
    result = run(
        "successrate",
        RASTERS=[str(oracle_directory / "map.tif")],
        OCCURRENCES=str(oracle_directory / "deposits.shp"),
        OUTPUT="memory:",
    )
    assert result["AUC"] == pytest.approx(0.71445, abs=1e-4)
