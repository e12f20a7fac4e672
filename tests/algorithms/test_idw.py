"""The `idw` algorithm."""

import numpy as np
import pytest
from files import read_raster, write_points
from osgeo import gdal
from synthetic import CRS, ORIGIN, create_table


def test_output_equals_qgis_idw(run, tmp_path):
    rng = np.random.default_rng(0)
    table = create_table({"value": rng.uniform(1, 9, 60)}, ORIGIN + rng.uniform(0, 2000, (60, 2)))
    source = write_points(tmp_path / "p.gpkg", table)
    extent = f"{ORIGIN[0]},{ORIGIN[0] + 2000},{ORIGIN[1]},{ORIGIN[1] + 2000} [{CRS}]"
    actual = run(
        "idw", INPUT=source, FIELDS="value", NEIGHBOURS=0, CELL_SIZE=100, REACH=9000, EXTENT=extent, OUTPUT="./a.tif"
    )
    expected = run(
        "qgis:idwinterpolation",
        INTERPOLATION_DATA=f"{source}::~::0::~::1::~::0",
        PIXEL_SIZE=100,
        EXTENT=extent,
        OUTPUT="./b.tif",
    )
    np.testing.assert_allclose(read_raster(actual["OUTPUT"]), read_raster(expected["OUTPUT"]), rtol=1e-5)


def test_geographic_input_gives_metric_raster_with_exact_cell_size_and_field_units(run, tmp_path):
    xy = np.random.default_rng(0).uniform([58.5, 35], [58.7, 35.2], (80, 2))
    table = create_table({"Au_ppb": ["<5"] * 80, "clr_Cu": np.full(80, -2.0)}, xy, "EPSG:4326")
    source = write_points(tmp_path / "p.gpkg", table)
    outputs = run("idw", INPUT=source, FIELDS="Au;clr_Cu", CELL_SIZE=333, REACH=900, OUTPUT="./a.tif")
    raster = gdal.Open(outputs["OUTPUT"])
    assert raster.GetSpatialRef().GetAuthorityCode(None) == "32640"
    assert raster.GetGeoTransform()[1::4] == (333, -333)
    gold, log_ratio = raster.ReadAsArray()
    assert np.nanmax(gold) == pytest.approx(3.25)
    assert np.nanmin(log_ratio) == pytest.approx(-2)
    assert 0.2 < np.isnan(gold).mean() < 0.8
