"""Masking of undeclared nodata values in evidence rasters."""

import numpy as np
import pytest
from osgeo import gdal
from synthetic import CRS, ORIGIN
from synthetic_evidence import SIDE_LENGTH, write_evidence_raster

from geohawk.core.files.raster_bands import list_raster_bands
from geohawk.core.files.rasters import read_raster
from geohawk.core.progress import Progress
from geohawk.core.raster.grid import Grid

GRID = Grid(ORIGIN[0], ORIGIN[1] + SIDE_LENGTH, 400, 400, 50, 50, CRS)
CODES = np.kron(np.random.default_rng(0).integers(1, 5, (10, 10)), np.ones((10, 10)))
CLASS_NAMES = ("class 1", "class 2", "class 3", "class 4")
RAMP = np.tile(np.arange(100.0), (100, 1))


def read_band(path):
    progress = Progress()
    values, classes = list_raster_bands(read_raster(path), "layer", progress)[0].resample_to_grid(GRID, progress)
    return values, classes, [remark.text for remark in progress.remarks]


@pytest.mark.parametrize("sentinel", [-9, -99, -999, -9999, -128, 255, 999, 65535, -(2**31)])
def test_sentinel_is_not_a_class(tmp_path, sentinel):
    path = write_evidence_raster(
        tmp_path / "r.tif", np.where(RAMP < 20, sentinel, CODES), nodata=None, kind=gdal.GDT_Int32
    )
    values, classes, messages = read_band(path)
    assert classes == CLASS_NAMES
    assert np.isnan(values).mean() == 0.2
    assert messages == [f"In layer, {sentinel} is taken as no data."]


@pytest.mark.parametrize("nodata", [None, -9999, np.nan])
def test_several_sentinels_are_masked_with_the_declared_nodata(tmp_path, nodata):
    stored = np.select([RAMP < 10, RAMP < 20, RAMP < 30], [-9999 if nodata is None else nodata, -99, 255], CODES)
    values, classes, _ = read_band(write_evidence_raster(tmp_path / "r.tif", stored, nodata=nodata))
    assert classes == CLASS_NAMES
    assert np.isnan(values).mean() == 0.3


def test_sentinel_is_not_averaged_into_a_scaled_measurement(tmp_path):
    stored = RAMP + 100
    stored[:3] = -99
    path = write_evidence_raster(tmp_path / "r.tif", stored, nodata=None, kind=gdal.GDT_Int16)
    with gdal.Open(path, gdal.GA_Update) as dataset:
        dataset.GetRasterBand(1).SetScale(0.1)
    assert read_band(path)[0][1] == pytest.approx(0.1 * (100.5 + np.arange(0, 100, 2)))


def test_value_inside_the_range_of_a_measurement_is_kept(tmp_path):
    values, _, messages = read_band(write_evidence_raster(tmp_path / "r.tif", RAMP - 150, nodata=None))
    assert np.isfinite(values).all()
    assert messages == []
