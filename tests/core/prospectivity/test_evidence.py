"""Conversion of rasters to evidence layers, and exclusion of unusable inputs."""

from dataclasses import replace

import numpy as np
import pytest
from evidence_layers import FAULT, X, Y, compute_layer_values, create_layers
from osgeo import gdal
from synthetic_evidence import (
    SIDE_LENGTH,
    create_evidence_raster,
    create_line_table,
    create_rectangle_table,
    generate_smooth_noise,
    write_evidence_raster,
)

from geohawk.core.errors import GeoHawkError
from geohawk.core.files.rasters import read_raster


def test_fine_raster_is_averaged_with_nodata_scale_and_offset(tmp_path):
    stored_values = np.random.default_rng(0).integers(0, 1000, (250, 250))
    stored_values[::2, ::3] = -99
    path = write_evidence_raster(tmp_path / "r.tif", stored_values, nodata=-99, kind=gdal.GDT_Int16)
    with gdal.Open(path, gdal.GA_Update) as dataset:
        dataset.GetRasterBand(1).SetScale(0.5)
        dataset.GetRasterBand(1).SetOffset(10)
    means = np.ma.masked_equal(stored_values, -99).reshape(50, 5, 50, 5).mean(axis=(1, 3))
    assert compute_layer_values(read_raster(path)) == pytest.approx(means.data * 0.5 + 10, abs=0.01)


@pytest.mark.parametrize("sentinel", [-9999, np.finfo(np.float32).min, np.nan])
def test_undeclared_nodata_sentinel_is_missing(tmp_path, sentinel):
    source_values = np.kron(np.where(X < 8000, sentinel, Y), np.ones((2, 2)))
    values = compute_layer_values(create_evidence_raster(tmp_path / "r.tif", source_values))
    assert np.isnan(values[X < 8000]).all()
    assert values[X > 8000] == pytest.approx(Y[X > 8000])


def test_zero_filled_region_is_missing(tmp_path):
    source_values = 50 + generate_smooth_noise(np.random.default_rng(0))
    source_values[:, len(source_values) // 3 :] = 0
    values = compute_layer_values(create_evidence_raster(tmp_path / "filled.tif", source_values))
    assert np.isnan(values[X > 0.35 * SIDE_LENGTH]).all()
    assert (values[X < 0.28 * SIDE_LENGTH] > 20).all()


def test_coarse_geographic_raster_is_interpolated(tmp_path):
    eastings = np.tile(np.arange(-9500.0, 30_000, 1000), (40, 1))
    source_path = write_evidence_raster(tmp_path / "r.tif", eastings, -1e4, 3e4, 4e4)
    gdal.Warp(str(tmp_path / "d.tif"), source_path, dstSRS="EPSG:4326", xRes=0.025, yRes=0.025, resampleAlg="bilinear")
    assert compute_layer_values(read_raster(tmp_path / "d.tif")) == pytest.approx(X, abs=150)


def test_class_codes_are_categorical_and_binned_measurements_are_continuous(tmp_path):
    rng = np.random.default_rng(0)
    codes = np.kron(rng.choice([10, 20, 30, 70, 90], (9, 9)), np.ones((23, 23)))
    bins = np.digitize(generate_smooth_noise(rng, 207, 12), np.linspace(-0.04, 0.04, 9))
    (class_layer, binned_layer), _ = create_layers(
        create_evidence_raster(tmp_path / "a.tif", codes), create_evidence_raster(tmp_path / "b.tif", bins)
    )
    noise_layers, _ = create_layers(create_evidence_raster(tmp_path / "c.tif", rng.integers(9, size=(200, 200))))
    assert class_layer.classes == tuple(f"class {code}" for code in (10, 20, 30, 70, 90))
    assert class_layer.classes[int(class_layer.values[2, 2])] == f"class {codes[10, 10]:.0f}"
    assert not noise_layers[0].classes
    assert not binned_layer.classes
    assert (binned_layer.values % 1).any()


def test_each_band_is_a_layer_and_names_are_deduplicated(tmp_path):
    paths = [write_evidence_raster(tmp_path / f"{index}.tif", values) for index, values in enumerate((X, Y))]
    gdal.Translate(str(tmp_path / "gamma.tif"), gdal.BuildVRT("", paths, separate=True))
    layers, _ = create_layers(read_raster(tmp_path / "gamma.tif"), FAULT, FAULT)
    assert [layer.name for layer in layers] == ["gamma, band 1", "gamma, band 2", "faults", "faults_2"]
    assert layers[1].values == pytest.approx(Y)


def test_unusable_layers_are_reported_with_name_and_reason(tmp_path):
    unusable_by_message = {
        "far lies off the sampled ground": create_evidence_raster(tmp_path / "far.tif", X, west=200_000),
        "flat has one value": create_evidence_raster(tmp_path / "flat.tif", np.full((33, 33), 0.1)),
        "all has one value": create_rectangle_table([(-1e5, -1e5, 1e5, 1e5)], "all"),
        "away lies off the sampled ground": create_line_table([[(1e5, 0), (1e5, 1e4)]], "away"),
    }
    layers, messages = create_layers(FAULT, *unusable_by_message.values())
    assert len(layers) == 1
    assert len(messages) == 4
    assert all(map(str.startswith, messages, unusable_by_message))
    invalid_by_message = {"faults has no CRS": replace(FAULT, crs=""), "str is no evidence layer": "magnetics.tif"}
    for expected_message, source in (unusable_by_message | invalid_by_message).items():
        with pytest.raises(GeoHawkError, match=expected_message):
            create_layers(source)
