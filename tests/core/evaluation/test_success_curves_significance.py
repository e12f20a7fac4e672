"""The significance of a map's AUC relative to chance and to other maps."""

import numpy as np
import pytest
from scipy import ndimage
from synthetic import CRS, ORIGIN, create_table

from geohawk.core.evaluation.baselines import rank_nodata_last
from geohawk.core.evaluation.success_curves import compare_maps
from geohawk.core.progress import Progress
from geohawk.core.raster.grid import Grid
from geohawk.core.raster.surface import ArraySurface
from geohawk.core.report.success import create_success_report, describe_auc_difference, describe_success_rate
from geohawk.core.survey.occurrences import Occurrences

GRID = Grid(*ORIGIN, 100, 100, 100, 100, CRS)
EASTWARDS = ArraySurface(GRID, np.tile(np.arange(100.0), (100, 1)), ("east",))
WESTWARDS = ArraySurface(GRID, -EASTWARDS.values, ("west",))


def compare_surfaces(surfaces, rows, columns):
    occurrences = Occurrences.from_table(create_table({"n": rows}, GRID.get_cell_centres(rows, columns)), CRS)
    return compare_maps(surfaces, occurrences, 1, Progress())


def create_lattice(columns=range(5, 100, 10)):
    """Return the row and column indices of cells on a lattice with a spacing of 1 km."""
    return [axis.ravel() for axis in np.meshgrid(np.arange(5, 100, 10), columns)]


def compare_on_eastern_occurrences(*surfaces):
    return compare_surfaces(surfaces, *create_lattice([65, 75, 85, 95]))


def test_description_states_better_or_worse_than_chance():
    comparison = compare_on_eastern_occurrences(EASTWARDS, WESTWARDS)
    good, bad = (describe_success_rate(comparison, curve) for curve in comparison.curves)
    assert "holds 25% of the 40 known occurrences: better than chance" in good
    assert "holds 0% of the 40 known occurrences: worse than chance" in bad


def test_uninformative_map_differs_from_neither_chance_nor_its_reverse():
    comparison = compare_surfaces([EASTWARDS, WESTWARDS], *create_lattice())
    assert "no better than chance" in describe_success_rate(comparison, comparison.curves[0])
    assert "the same within noise" in describe_auc_difference(comparison, *comparison.curves)


def test_description_states_sign_of_auc_difference():
    comparison = compare_on_eastern_occurrences(EASTWARDS, WESTWARDS)
    good, bad = comparison.curves
    higher_text, lower_text = (
        describe_auc_difference(comparison, good, bad),
        describe_auc_difference(comparison, bad, good),
    )
    # The mean rank is 0.805 on one map and 0.195 on the other.
    assert "Against west, east is better" in higher_text
    assert "+0.610" in higher_text
    assert "Against east, west is worse" in lower_text
    assert "-0.610" in lower_text


@pytest.mark.slow
def test_report_names_best_map_regardless_of_order():
    assert "east scores highest" in create_success_report(compare_on_eastern_occurrences(WESTWARDS, EASTWARDS)).finish()


def test_table_contains_auc_and_capture_rates():
    row = compare_on_eastern_occurrences(EASTWARDS).table().iloc[0]
    assert row["auc"] == pytest.approx(0.805, abs=1e-3)
    assert row["capture_10"] == pytest.approx(0.25, abs=1e-3)
    assert row["capture_30"] == pytest.approx(0.75, abs=1e-3)


def test_interval_half_width_is_two_standard_errors_for_scattered_occurrences():
    rows, columns = create_lattice()
    comparison = compare_surfaces([EASTWARDS], rows, columns)
    low, high = comparison.compute_confidence_interval(comparison.curves[0].ranks)
    assert (high - low) / 2 == pytest.approx(1.96 * np.std(columns / 100) / np.sqrt(100), rel=0.1)


def test_clustered_occurrences_do_not_narrow_interval():
    rows, columns = create_lattice([15, 45, 85])
    row_offset, column_offset = np.mgrid[-1:2, -1:2].reshape(2, 9, 1)
    isolated = compare_surfaces([EASTWARDS], rows, columns)
    clustered = compare_surfaces([EASTWARDS], (rows + row_offset).ravel(), (columns + column_offset).ravel())
    widths = [
        np.ptp(comparison.compute_confidence_interval(comparison.curves[0].ranks))
        for comparison in (isolated, clustered)
    ]
    assert widths[1] == pytest.approx(widths[0], rel=0.2)


def test_single_camp_is_not_significant():
    comparison = compare_surfaces([EASTWARDS], *np.mgrid[42:48, 92:98].reshape(2, -1))
    assert comparison.curves[0].auc > 0.9
    assert comparison.compare_curves(comparison.curves[0]) == 0


@pytest.mark.slow
@pytest.mark.parametrize(("camp_count", "spread"), [(60, 0), (5, 3), (5, 8), (12, 3), (30, 1)])
def test_false_positive_rate_on_random_maps_is_low(camp_count, spread):
    grid = Grid(0, 10_000, 100, 100, 100, 100, CRS)
    outcomes = []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        noise = ndimage.gaussian_filter(rng.normal(size=(100, 100)), 5, mode="wrap").astype(np.float32)
        centres = rng.uniform(0, 10_000, (camp_count, 2))
        xy = (centres[np.arange(60) % camp_count] + rng.normal(0, 100 * spread, (60, 2))) % 10_000
        occurrences = Occurrences.from_table(create_table({"n": range(60)}, xy), CRS)
        comparison = compare_maps([ArraySurface(grid, noise, ("noise",))], occurrences, 1, Progress())
        outcomes.append(comparison.compare_curves(comparison.curves[0]))
    assert np.mean(np.array(outcomes) > 0) <= 0.06


def test_baseline_nodata_cells_rank_last():
    western_half = ArraySurface(GRID, np.where(EASTWARDS.values < 50, EASTWARDS.values, np.nan))
    assert compare_on_eastern_occurrences(EASTWARDS, rank_nodata_last(western_half)).curves[1].auc == pytest.approx(
        0.25, abs=1e-3
    )
