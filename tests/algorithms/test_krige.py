"""The `krige` algorithm."""

import re
from pathlib import Path

import numpy as np
import pytest
from files import CASES_DIRECTORY, read_raster, read_rows, write_points
from osgeo import gdal
from qgis.core import QgsProcessingException, QgsVectorLayer
from reference_kriging import compute_cell_centres, run_pykrige
from scipy.interpolate import RegularGridInterpolator
from scipy.spatial.distance import cdist
from synthetic import ORIGIN, create_table
from synthetic_kriging import simulate_log_values

from geohawk.core.files.rasters import RasterFile
from geohawk.core.interpolation.variogram import Variogram
from geohawk.core.raster.surface import ArraySurface
from geohawk.core.spatial.anisotropy import Anisotropy


@pytest.fixture(scope="module")
def sample_file(tmp_path_factory):
    """The path of a layer with copper, censored gold, and a signed field named pH that is missing in the east."""
    xy, logs = simulate_log_values()
    gold = [f"{value:.2f}" if value > 15 else "<15" for value in 10 ** simulate_log_values(seed=1)[1]]
    columns = {"Cu_ppm": 10**logs, "Au_ppb": gold, "pH": np.where(xy[:, 0] < ORIGIN[0] + 3000, 9 * logs - 14, np.nan)}
    return write_points(tmp_path_factory.mktemp("kriging") / "soils.gpkg", create_table(columns, xy))


@pytest.mark.slow
def test_user_defined_variogram_gives_same_result_as_pykrige(run, sample_file):
    parameters = {"MODEL": "spherical", "NUGGET": 0.02, "SILL": 0.11, "RANGE": 1800, "NEIGHBOURS": 16}
    outputs = run(
        "krige", INPUT=sample_file, FIELDS="Cu", STRIKE=30, RATIO=2, OUTPUT="./a.tif", ERROR="./e.tif", **parameters
    )
    variogram = Variogram("spherical", 0.02, 0.11, 1800, Anisotropy(30, 2))
    cell_centres = compute_cell_centres(RasterFile(outputs["OUTPUT"]).grid)
    expected_logs, expected_errors = run_pykrige(*simulate_log_values(), variogram, cell_centres)
    estimate = read_raster(outputs["OUTPUT"])
    is_mapped = np.isfinite(estimate)
    assert is_mapped.mean() > 0.7
    np.testing.assert_allclose(estimate[is_mapped], 10 ** expected_logs[is_mapped], rtol=1e-6)
    np.testing.assert_allclose(read_raster(outputs["ERROR"])[is_mapped], expected_errors[is_mapped], rtol=1e-6)


def test_logged_variogram_reproduces_map(run, sample_file):
    fitted_path = run("krige", INPUT=sample_file, FIELDS="Cu", OUTPUT="./a.tif")["OUTPUT"]
    logged_values = re.search(r"exponential, nugget (\S+), sill (\S+), range (\S+) m", run.log).groups()
    parameters = dict(zip(("NUGGET", "SILL", "RANGE"), map(float, logged_values), strict=True))
    reproduced_path = run("krige", INPUT=sample_file, FIELDS="Cu", OUTPUT="./b.tif", **parameters)["OUTPUT"]
    np.testing.assert_array_equal(read_raster(fitted_path), read_raster(reproduced_path))


@pytest.mark.slow
def test_each_field_has_band_in_its_unit_with_same_coverage_as_idw(run, sample_file):
    parameters = {"INPUT": sample_file, "FIELDS": "Au;pH;Cu"}
    outputs = run("krige", OUTPUT="./a.tif", ERROR="./e.tif", REPORT="./r.html", **parameters)
    estimates = read_raster(outputs["OUTPUT"])
    errors = read_raster(outputs["ERROR"])
    idw_estimates = read_raster(run("idw", OUTPUT="./b.tif", **parameters)["OUTPUT"])
    assert (np.isnan(estimates) == np.isnan(idw_estimates)).all()
    assert (np.isnan(errors) == np.isnan(idw_estimates)).all()
    np.testing.assert_allclose(np.nanmedian(estimates[::2] / idw_estimates[::2], axis=(1, 2)), 0.9, atol=0.1)
    assert np.nanmin(estimates[1]) < -2
    assert abs(np.nanmedian(estimates[1] - idw_estimates[1])) < 0.1
    dataset = gdal.Open(outputs["ERROR"])
    band_names = [dataset.GetRasterBand(band).GetDescription() for band in (1, 2, 3)]
    assert band_names == ["Au_ppb error (log10)", "pH error", "Cu_ppm error (log10)"]
    copper_path = run("krige", INPUT=sample_file, FIELDS="Cu", OUTPUT="./c.tif")["OUTPUT"]
    np.testing.assert_array_equal(read_raster(copper_path), estimates[2])
    report = Path(outputs["REPORT"]).read_text(encoding="utf-8")
    assert "the median, in ppb" in report
    assert "pH is not a concentration" in report
    assert report.count("<img") == 9


@pytest.mark.slow
def test_mask_clips_rasters_and_contours_without_excluding_samples(run):
    imported = run(
        "importassays", INPUT=str(CASES_DIRECTORY / "soil-grid.csv"), CRS="EPSG:28351", OUTPUT="./soils.gpkg"
    )
    mask_path = str(CASES_DIRECTORY / "soil-tenement.geojson")
    parameters = {"INPUT": imported["OUTPUT"], "FIELDS": "As", "CELL_SIZE": 40, "NEIGHBOURS": 12}
    for algorithm, extra_outputs in (("idw", {}), ("krige", {"ERROR": "./e.tif", "CONTOURS": "./c.gpkg"})):
        unmasked_raster = RasterFile(run(algorithm, OUTPUT="./unmasked.tif", **parameters)["OUTPUT"])
        outputs = run(algorithm, MASK=mask_path, OUTPUT="./masked.tif", **parameters, **extra_outputs)
        masked_values = read_raster(outputs["OUTPUT"])
        mapped_xy = compute_cell_centres(RasterFile(outputs["OUTPUT"]).grid)[np.isfinite(masked_values)]
        assert 2000 < len(mapped_xy) < 0.8 * np.isfinite(read_raster(unmasked_raster.path)).sum()
        assert cdist(mapped_xy, [[502_900, 6_600_400]]).min() > 200
        expected = ArraySurface(unmasked_raster.grid, read_raster(unmasked_raster.path)).sample_at(mapped_xy)
        # On a regular grid, a tie for the last neighbour can be broken differently in the two runs.
        assert np.isclose(masked_values[np.isfinite(masked_values)], expected, rtol=1e-6).mean() > 0.95
    assert (np.isnan(read_raster(outputs["ERROR"])) == np.isnan(masked_values)).all()
    vertices = np.vstack([line.GetPoints(2) for line in read_rows(outputs["CONTOURS"])["shape"]])
    assert cdist(vertices, mapped_xy).min(axis=1).max() < 40


def test_contours_follow_requested_levels_and_are_labelled(run, sample_file):
    outputs = run(
        "krige", INPUT=sample_file, FIELDS="Au;Cu", LEVELS="0.03 ppm; 40 ppm", OUTPUT="./a.tif", CONTOURS="./c.gpkg"
    )
    lines = read_rows(outputs["CONTOURS"])
    attributes = set(lines[["field", "level", "unit", "label"]].itertuples(index=False, name=None))
    assert attributes == {("Au_ppb", 30, "ppb", "30 ppb"), ("Cu_ppm", 40, "ppm", "40 ppm")}
    assert "no contour at 40000" in run.log
    cell_centres = compute_cell_centres(RasterFile(outputs["OUTPUT"]).grid)
    for band, (_, field_lines) in zip(read_raster(outputs["OUTPUT"]), lines.groupby("field"), strict=True):
        interpolator = RegularGridInterpolator((cell_centres[0, :, 0], cell_centres[:, 0, 1]), band.T.astype(float))
        values = interpolator(np.vstack([line.GetPoints(2) for line in field_lines["shape"]]))
        assert np.nanpercentile(values, [5, 95]) == pytest.approx(field_lines["level"].iloc[0], rel=1e-5)
    layer = QgsVectorLayer(outputs["CONTOURS"])
    assert layer.labelsEnabled()
    assert layer.labeling().settings().fieldName == "label"
    assert [category.value() for category in layer.renderer().categories()] == ["Au_ppb: 30 ppb", "Cu_ppm: 40 ppm"]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"NUGGET": 0.1}, "needs a SILL and a RANGE"),
        ({"NUGGET": 0.2, "SILL": 0.1, "RANGE": 500}, "NUGGET is above SILL"),
        ({"LEVELS": "high"}, "in LEVELS is neither"),
        ({"LEVELS": ";".join(map(str, range(1, 60)))}, "exceeds the maximum of 50"),
        ({"CELL_SIZE": 0.01}, "cells, which exceeds the maximum"),
        ({"CELL_SIZE": 0.5, "NEIGHBOURS": 64}, "would take hours"),
    ],
)
def test_invalid_parameters_raise_error_and_write_no_files(run, sample_file, tmp_path, parameters, message):
    with pytest.raises(QgsProcessingException, match=message):
        run("krige", INPUT=sample_file, FIELDS="Cu", OUTPUT="./a.tif", ERROR="./e.tif", **parameters)
    assert list(tmp_path.iterdir()) == []


def test_gold_contours_are_labelled_in_ppb_and_nodata_codes_are_excluded(run, tmp_path):
    xy, logs = simulate_log_values()
    columns = {"Au_ppm": 10**logs / 1000, "pH": np.where(np.arange(len(xy)) < 5, -9999, 4 + logs)}
    source = write_points(tmp_path / "in.gpkg", create_table(columns, xy))
    outputs = run("krige", INPUT=source, FIELDS="Au", LEVELS="40 ppb", OUTPUT="./a.tif", CONTOURS="./c.gpkg")
    assert read_rows(outputs["CONTOURS"]).loc[0, ["level", "unit", "label"]].tolist() == [0.04, "ppm", "40 ppb"]
    assert np.nanmin(read_raster(run("krige", INPUT=source, FIELDS="pH", OUTPUT="./b.tif")["OUTPUT"])) > 4
    with pytest.raises(Exception, match="gpx cannot store contours"):
        run("krige", INPUT=source, FIELDS="Au", OUTPUT="./a.tif", CONTOURS="./c.gpx")
