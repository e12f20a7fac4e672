"""Raster layers are read with their scale, offset and no-data settings."""

import numpy as np
import pytest
from files import write_raster
from osgeo import gdal
from qgis.core import QgsRasterLayer, QgsRasterRange
from synthetic import CRS

from geohawk.core.raster.grid import Grid
from geohawk.layers.reading import open_raster_layer

GEOTRANSFORM = (650_000, 100, 0, 3_902_000, 0, -100)


@pytest.mark.parametrize("is_resampled", [False, True])
def test_raster_applies_scale_offset_and_user_nodata(plugin, tmp_path, is_resampled):
    raw_values = np.arange(400).reshape(20, 20)
    raw_values[:2] = 9999
    path = write_raster(tmp_path / "r.tif", raw_values, GEOTRANSFORM, CRS, 50, gdal.GDT_Int16)
    with gdal.Open(path, gdal.GA_Update) as dataset:
        dataset.GetRasterBand(1).SetScale(-0.5)
        dataset.GetRasterBand(1).SetOffset(10)
    layer = QgsRasterLayer(path)

    def read_values():
        raster = open_raster_layer(layer, "RASTER")
        wider_grid = Grid(650_000, 3_902_000, 100, 100, 21, 20, CRS)
        return (raster.resample_to(wider_grid) if is_resampled else raster).read_rows(range(20))[0, :, :20]

    scaled_values = 10 - 0.5 * raw_values
    np.testing.assert_array_equal(read_values(), np.where(raw_values == 50, np.nan, scaled_values))
    layer.dataProvider().setUserNoDataValue(1, [QgsRasterRange(-6000, -4000)])
    np.testing.assert_array_equal(read_values(), np.where(np.isin(raw_values, (50, 9999)), np.nan, scaled_values))
