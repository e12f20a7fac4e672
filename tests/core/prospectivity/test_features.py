"""Kernel density features, and the mask of surveyed cells."""

import numpy as np
import pytest
from scipy import stats
from synthetic import CRS, ORIGIN

from geohawk.core.prospectivity.features import compute_kernel_density, find_surveyed_cells
from geohawk.core.raster.grid import Grid

GRID = Grid(*ORIGIN, 100, 100, 60, 50, CRS)
CENTRES = GRID.get_cell_centres(*np.indices((50, 60)))


def test_kernel_density_is_gaussian_and_counts_duplicates_once():
    xy = CENTRES[20, 35]
    density = compute_kernel_density(np.array([xy, xy]), np.array([3.0, 2.0]), GRID, 300)
    assert density == pytest.approx(3 * 100**2 * stats.multivariate_normal(xy, 300**2).pdf(CENTRES), abs=1e-5)


def test_small_hole_is_not_a_survey_edge():
    is_valid = np.ones((50, 60), bool)
    is_valid[10:12, 10:12] = is_valid[25:40, 30:45] = False
    is_surveyed = find_surveyed_cells(is_valid, GRID, CENTRES[[20], [20]], np.array([300.0]))
    assert is_surveyed[9, 10]
    assert is_surveyed[20, 35]
    assert not is_surveyed[24, 35]
    assert not is_surveyed[0, 30]
