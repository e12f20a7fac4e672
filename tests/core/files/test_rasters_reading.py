"""Reading and resampling of raster files."""

import numpy as np
import pytest
from files import write_raster
from synthetic import CRS, ORIGIN

from geohawk.core.files.rasters import RasterFile
from geohawk.core.raster.grid import Grid

TRANSFORM = (ORIGIN[0], 10, 0, ORIGIN[1], 0, -10)
VALUES = np.arange(24.0).reshape(6, 4)


def test_read_rows_returns_requested_rows_with_nodata_as_nan(tmp_path):
    raster = RasterFile(write_raster(tmp_path / "r.tif", VALUES, TRANSFORM, CRS, nodata=13))
    np.testing.assert_array_equal(raster.read_rows(range(3, 5))[0], [[12, np.nan, 14, 15], [16, 17, 18, 19]])


def test_resampling_uses_requested_method(tmp_path):
    raster = RasterFile(write_raster(tmp_path / "r.tif", VALUES, TRANSFORM, CRS))
    resampled = raster.resample_to(Grid(*ORIGIN, 20, 20, 2, 3, CRS), "average")
    assert resampled.read_rows(range(3))[0] == pytest.approx(VALUES.reshape(3, 2, 2, 2).mean(axis=(1, 3)))
