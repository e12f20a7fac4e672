"""Grid geometry, default grids and size limits."""

import re

import numpy as np
import pytest
from synthetic import CRS, ORIGIN

from geohawk.core.errors import GeoHawkError
from geohawk.core.raster.grid import Grid, plan_grid
from geohawk.core.spatial.sampling import measure_sampling


def test_downsampling_preserves_cell_centres():
    grid = Grid(*ORIGIN, 10, 20, 10, 7, CRS)
    row, column = np.indices((3, 4))
    assert (grid.downsample_by(3).get_cell_centres(row, column) == grid.get_cell_centres(3 * row, 3 * column)).all()


def test_repeated_sites_do_not_change_the_default_grid():
    xy = np.random.default_rng(0).uniform(0, 20_000, (400, 2))
    assert plan_grid(measure_sampling(xy), CRS).grid == plan_grid(measure_sampling(np.tile(xy, (4, 1))), CRS).grid
    assert plan_grid(measure_sampling(xy), CRS).spacing == pytest.approx(1000, rel=0.1)


def test_cell_limit_error_suggests_valid_cell_size():
    sampling = measure_sampling(np.random.default_rng(0).uniform(0, 50_000, (100, 2)))
    pattern = r"cells, which exceeds the maximum.*set CELL_SIZE to (\S+) m or more"
    with pytest.raises(GeoHawkError, match=pattern) as error:
        plan_grid(sampling, CRS, 0.01)
    suggested_cell_size = float(re.search(pattern, str(error.value))[1])
    assert plan_grid(sampling, CRS, suggested_cell_size).grid.row_count > 1000
