"""Spatial outliers, map coverage and masks."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from files import CASES_DIRECTORY, read_raster, read_rows
from mapping_cases import IOCG_SETTINGS, create_grid_survey, enrich_samples, import_soil_survey, read_case
from osgeo import gdal, ogr
from qgis.core import QgsProcessingException
from synthetic import ORIGIN, create_deposit_survey, create_table

from geohawk.core.files.vectors import read_layer
from geohawk.core.jobs.anomaly_map import map_anomalies
from geohawk.core.jobs.targets import rank_targets
from geohawk.core.map_settings import MapSettings
from geohawk.core.progress import Progress
from geohawk.core.spatial.geometry import Geometry
from geohawk.core.spatial.projection import WGS84_CRS, reproject_points

TENEMENT_PATH = CASES_DIRECTORY / "soil-tenement.geojson"


def create_rectangle_mask(west, south, east, north):
    ring = ORIGIN + np.array([[west, south], [east, south], [east, north], [west, north], [west, south]], float)
    return replace(create_table({"n": [1]}, ring[:1]), shapes=np.array([Geometry(polygons=[[ring]])]))


def test_spatial_outlier_is_logged_and_does_not_affect_results():
    table, progress = read_case("one-stray"), Progress()
    result = map_anomalies(table, IOCG_SETTINGS, progress=progress)
    expected = map_anomalies(table.take_rows(np.flatnonzero(table.frame["Sample"] != "S0005")), IOCG_SETTINGS)
    assert any("left out: S0005" in remark.text for remark in progress.remarks)
    assert result.grid_specification.grid == expected.grid_specification.grid
    assert (
        result.grid_specification.grid.cell_width
        == map_anomalies(read_case("regional"), IOCG_SETTINGS).grid_specification.grid.cell_width
    )
    pd.testing.assert_frame_equal(result.targets.table, expected.targets.table)


def test_swapped_coordinates_do_not_change_utm_zone():
    table = create_deposit_survey()
    degrees = reproject_points(table.xy, table.crs, WGS84_CRS)
    degrees[7] = degrees[7, ::-1]
    result = map_anomalies(replace(table, xy=degrees, crs=WGS84_CRS), MapSettings(("Cu", "Mo")))
    assert result.grid_specification.grid.crs == "EPSG:32640"
    assert np.isnan(result.scores.survey.sampling.xy[7]).all()


@pytest.mark.slow
@pytest.mark.parametrize("offsets", [[(0, -300e3)], [(100e3, 0)], [(0, -300e3 - 90e3 * i) for i in range(6)]], ids=str)
def test_spatial_outliers_near_two_clusters_are_excluded(offsets):
    table = read_case("two-blocks")
    expected = map_anomalies(table.take_rows(np.arange(len(offsets), len(table))), IOCG_SETTINGS)
    table.xy[: len(offsets)] += offsets
    result = map_anomalies(table, IOCG_SETTINGS)
    assert result.grid_specification.grid == expected.grid_specification.grid
    assert result.targets.table.equals(expected.targets.table)


@pytest.mark.parametrize(("algorithm", "options"), [("mapanomalies", {"PRESET": "iocg"}), ("idw", {"FIELDS": "Cu"})])
def test_map_has_no_nodata_between_soil_lines(run, algorithm, options):
    raster = run(algorithm, INPUT=str(CASES_DIRECTORY / "soil-lines.gpkg"), OUTPUT="./m.tif", **options)["OUTPUT"]
    (west, south), (east, north) = read_case("soil-lines").xy.min(axis=0), read_case("soil-lines").xy.max(axis=0)
    inside = gdal.Translate("", raster, format="MEM", projWin=(west, north, east, south)).ReadAsArray()
    assert np.isfinite(inside).all()


@pytest.mark.slow
@pytest.mark.parametrize("threshold", ["peaks", "area"])
def test_mask_limits_map_and_targets_but_not_background(run, threshold):
    parameters = {"INPUT": import_soil_survey(run, "grid"), "PRESET": "orogenic-au", "THRESHOLD": threshold}
    unmasked = run("mapanomalies", **parameters, OUTPUT="./unmasked.tif")
    masked = run(
        "mapanomalies", **parameters, MASK=str(TENEMENT_PATH), OUTPUT="./m.tif", TARGETS="./t.gpkg", REPORT="./r.html"
    )
    ranked = run(
        "ranktargets",
        RASTER=unmasked["OUTPUT"],
        SAMPLES=parameters["INPUT"],
        MASK=str(TENEMENT_PATH),
        **parameters,
        OUTPUT="./r.gpkg",
    )
    tenement = read_rows(TENEMENT_PATH)["shape"][0]
    for targets in (read_rows(masked["TARGETS"]), read_rows(ranked["OUTPUT"])):
        assert all(shape.IsValid() and shape.Within(tenement.Buffer(0.01)) for shape in targets["shape"])
        assert [shape.GetArea() / 1e6 for shape in targets["shape"]] == pytest.approx(targets["area_km2"], rel=0.002)
    assert 0 < masked["STRONG"] < unmasked["STRONG"]
    transform = gdal.Open(masked["OUTPUT"]).GetGeoTransform()
    values = read_raster(masked["OUTPUT"])
    window = transform[0], transform[3], transform[0] + 10 * values.shape[1], transform[3] - 10 * values.shape[0]
    expected = gdal.Translate("", unmasked["OUTPUT"], format="MEM", projWin=window).ReadAsArray()
    assert np.isfinite(values).sum() * 100 == tenement.GetArea()
    np.testing.assert_allclose(values[np.isfinite(values)], expected[np.isfinite(values)], rtol=1e-5)
    report = Path(masked["REPORT"]).read_text(encoding="utf-8")
    assert not re.search("\\b0 km²|0\\.00\\d+ ppm|upstream", report)
    assert "045°" in report or threshold == "area"


def test_geographic_mask_with_overlapping_polygons_limits_evaluation(run, tmp_path):
    corners = [
        [(500, 3910), (510, 3910), (510, 3920), (500, 3920)],
        [(505, 3910), (512, 3910), (512, 3920), (505, 3920)],
    ]
    with ogr.GetDriverByName("GeoJSON").CreateDataSource(str(tmp_path / "mask.geojson")) as dataset:
        layer = dataset.CreateLayer("mask")
        for ring in corners:
            degrees = reproject_points(1000.0 * np.array([*ring, ring[0]]), "EPSG:32640", WGS84_CRS)
            feature = ogr.Feature(layer.GetLayerDefn())
            feature.SetGeometry(ogr.CreateGeometryFromWkt(f"POLYGON(({','.join(f'{x} {y}' for x, y in degrees)}))"))
            layer.CreateFeature(feature)
    occurrences = read_case("occurrence-points")
    result = map_anomalies(
        read_case("regional"), IOCG_SETTINGS, occurrences, mask=read_layer(tmp_path / "mask.geojson")
    )
    is_inside = ((occurrences.xy >= [500e3, 3910e3]) & (occurrences.xy <= [512e3, 3920e3])).all(axis=1)
    assert result.comparison.area == pytest.approx(120e6, rel=0.01)
    assert result.comparison.is_inside.tolist() == is_inside.tolist()
    assert result.recall.occurrence_count == is_inside.sum() < 16


@pytest.mark.parametrize(
    ("mask", "message"),
    [(TENEMENT_PATH, "MASK does not intersect|do not fit"), (CASES_DIRECTORY / "occurrence-points.gpkg", "no polygon")],
)
def test_invalid_mask_raises_error(run, mask, message):
    with pytest.raises(QgsProcessingException, match=message):
        run(
            "mapanomalies",
            INPUT=str(CASES_DIRECTORY / "regional.gpkg"),
            PRESET="iocg",
            MASK=str(mask),
            OUTPUT="./m.tif",
        )


@pytest.mark.parametrize("corner", [(2000, 1000), (0, 1000), (1000, 2000), (1000, 0), (2000, 2000)])
def test_sample_on_mask_boundary_is_included(corner):
    table = enrich_samples(create_grid_survey(0), [210], 5000, ["Au_ppb"])
    mask = create_rectangle_mask(*corner, corner[0] + 2000, corner[1] + 2000)
    assert "S0210" in map_anomalies(table, IOCG_SETTINGS, mask=mask).targets.table["best_sample"][:10].tolist()


def test_cells_outside_mask_contribute_to_peak_background():
    table = create_grid_survey(0)
    surface = map_anomalies(
        enrich_samples(table, np.hypot(*(table.xy - ORIGIN - 1000).T) < 300, 25), IOCG_SETTINGS
    ).surface
    on_anomaly, off_anomaly = (
        rank_targets(surface, MapSettings(), mask=create_rectangle_mask(low, low, low + 800, low + 800))
        for low in (600, 2800)
    )
    assert on_anomaly.targets.table.loc[0, "strength"] != "weak"
    assert off_anomaly.targets.table.empty
