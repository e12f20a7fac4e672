"""The STRIKE and RATIO parameters, on a soil grid with an anomalous zone that strikes 045°."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from files import CASES_DIRECTORY, read_raster, read_rows, write_points
from qgis.core import QgsProcessingException
from synthetic import create_table

from geohawk.core.files.rasters import RasterFile
from geohawk.core.raster.surface import ArraySurface
from geohawk.core.spatial.projection import reproject_points

pytestmark = pytest.mark.slow

MGA_CRS = "EPSG:28351"
# Points along the central 1.5 km of the zone's axis.
ZONE_AXIS_XY = (501_500, 6_601_500) + np.linspace(-750, 750, 301)[:, None] * np.sqrt(0.5)
PARAMETERS_BY_ALGORITHM = {
    "krige": {"FIELDS": "As"},
    "idw": {"FIELDS": "As"},
    "mapanomalies": {"PRESET": "orogenic-au"},
}


@pytest.fixture(scope="module")
def soil_files(tmp_path_factory):
    """The paths of the soil grid as a GeoPackage, keyed by CRS."""
    frame = pd.read_csv(CASES_DIRECTORY / "soil-grid.csv")
    xy = frame[["Easting", "Northing"]].to_numpy()
    columns = frame[["SampleID", "Au_ppb", "As_ppm", "Sb_ppm", "W_ppm", "Bi_ppm", "Cu_ppm"]]
    directory = tmp_path_factory.mktemp("strike")
    return {
        crs: write_points(directory / f"{crs[5:]}.gpkg", create_table(columns, reproject_points(xy, MGA_CRS, crs), crs))
        for crs in (MGA_CRS, "EPSG:4326")
    }


def sample_zone_axis(path):
    """Return the values of the raster at `path` along the zone's axis."""
    grid = RasterFile(path).grid
    return ArraySurface(grid, read_raster(path)).sample_at(reproject_points(ZONE_AXIS_XY, MGA_CRS, grid.crs))


@pytest.mark.parametrize("algorithm", ["krige", "idw"])
@pytest.mark.parametrize("crs", [MGA_CRS, "EPSG:4326"])
def test_fitted_ratio_keeps_arsenic_high_along_zone(run, soil_files, algorithm, crs):
    path = run(algorithm, INPUT=soil_files[crs], FIELDS="As", STRIKE=45, OUTPUT="./a.tif")["OUTPUT"]
    assert sample_zone_axis(path).min() > 40
    assert re.search(r"fitted ratio for As_ppm along 045° is [4-8]\.", run.log)


@pytest.mark.parametrize("algorithm", PARAMETERS_BY_ALGORITHM)
def test_strike_connects_anomalies_without_changing_mapped_area(run, soil_files, algorithm):
    def create_map(output_path, **anisotropy):
        parameters = PARAMETERS_BY_ALGORITHM[algorithm] | anisotropy
        return run(algorithm, INPUT=soil_files[MGA_CRS], CELL_SIZE=30, OUTPUT=output_path, **parameters)["OUTPUT"]

    isotropic_path = create_map("./isotropic.tif")
    anisotropic_path = create_map("./anisotropic.tif", STRIKE=45)
    assert sample_zone_axis(anisotropic_path).min() > 1.5 * sample_zone_axis(isotropic_path).min()
    assert (np.isnan(read_raster(anisotropic_path)) == np.isnan(read_raster(isotropic_path))).all()
    np.testing.assert_array_equal(read_raster(create_map("./opposite.tif", STRIKE=225)), read_raster(anisotropic_path))
    north_values = read_raster(create_map("./north.tif", STRIKE=0, RATIO=5))
    assert np.nanmean(np.abs(np.diff(north_values, axis=0))) < 0.5 * np.nanmean(np.abs(np.diff(north_values, axis=1)))
    with pytest.raises(QgsProcessingException, match="RATIO needs a direction: give STRIKE"):
        create_map("./invalid.tif", RATIO=3)


def test_strike_has_no_effect_on_isotropic_field_and_logs_warning(run, soil_files):
    source = soil_files[MGA_CRS]
    isotropic_path = run("idw", INPUT=source, FIELDS="Cu", OUTPUT="./a.tif")["OUTPUT"]
    arsenic, copper = read_raster(run("idw", INPUT=source, FIELDS="As;Cu", STRIKE=45, OUTPUT="./b.tif")["OUTPUT"])
    assert "do not show Cu_ppm carrying farther along 045°" in run.log
    np.testing.assert_array_equal(copper, read_raster(isotropic_path))
    assert ArraySurface(RasterFile(isotropic_path).grid, arsenic).sample_at(ZONE_AXIS_XY).min() > 40


def test_strike_raises_rank_of_zone_targets_and_is_reported(run, soil_files):
    def find_top_targets_in_zone(**parameters):
        outputs = run(
            "mapanomalies",
            INPUT=soil_files[MGA_CRS],
            PRESET="orogenic-au",
            OUTPUT="./a.tif",
            TARGETS="./t.gpkg",
            **parameters,
        )
        top_targets = read_rows(outputs["TARGETS"]).head(7)
        return outputs, top_targets[np.abs(top_targets["easting"] - top_targets["northing"] + 6_100_000) < 100]

    outputs, anisotropic_targets = find_top_targets_in_zone(STRIKE=45, REPORT="./r.html")
    _, isotropic_targets = find_top_targets_in_zone()
    assert len(anisotropic_targets) == 7
    assert len(isotropic_targets) < 7
    assert anisotropic_targets["district"].nunique() == 1
    report = Path(outputs["REPORT"]).read_text(encoding="utf-8")
    assert re.search(r"strike of 045°\. The ratio is [4-8], fitted", report)
