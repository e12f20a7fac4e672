"""Field package's sites suit the medium, stay on the tenement and fit a GPS receiver."""

import io
import re
import zipfile

import numpy as np
import pytest
from files import CASES_DIRECTORY, create_valley_dem, write_mask_polygon, write_points
from PIL import Image
from qgis import core
from synthetic import ORIGIN, create_deposit_survey, create_zoned_survey

from geohawk.core.files.vectors import read_layer

pytestmark = pytest.mark.slow

BOUNDARY_X = ORIGIN[0] + 1500


@pytest.fixture
def plan_sites(run, tmp_path):
    def run_algorithms(table, map_parameters=None, name="samples", **parameters):
        samples = write_points(tmp_path / f"{name}.gpkg", table)
        map_parameters = {"PATHFINDERS": "Cu;Mo;As", "TARGETS": "./t.gpkg"} | (map_parameters or {})
        targets = run("mapanomalies", INPUT=samples, OUTPUT="./m.tif", **map_parameters)["TARGETS"]
        run("fieldpackage", TARGETS=targets, SAMPLES=samples, OUTPUT="./out", **{"COUNT": 3} | parameters)
        return read_layer(tmp_path / "out" / "field.gpkg", "sites")

    return run_algorithms


@pytest.mark.parametrize(
    "destination",
    ["./t.gpkg", "./t.geojson", "./t.sqlite", "memory:", "ogr:dbname='{}/all.gpkg' table=\"targets\" (geom)"],
)
def test_sites_stay_inside_the_mask_of_the_map(plan_sites, tmp_path, destination):
    mask = write_mask_polygon(tmp_path / "tenement.geojson", BOUNDARY_X)
    sites = plan_sites(create_zoned_survey(), {"MASK": mask, "TARGETS": destination.format(tmp_path)})
    assert len(sites) > 20
    assert BOUNDARY_X - 100 < sites.xy[:, 0].max() <= BOUNDARY_X


def test_mask_parameter_overrides_the_mask_of_the_map(plan_sites, tmp_path):
    map_mask = write_mask_polygon(tmp_path / "small.geojson", BOUNDARY_X)
    sites = plan_sites(
        create_zoned_survey(), {"MASK": map_mask}, MASK=write_mask_polygon(tmp_path / "large.geojson", 7e5)
    )
    assert sites.xy[:, 0].max() > BOUNDARY_X


def test_map_without_a_mask_drops_the_previous_one(plan_sites, run, tmp_path):
    samples = write_points(tmp_path / "first.gpkg", create_zoned_survey())
    mask = write_mask_polygon(tmp_path / "tenement.geojson", BOUNDARY_X)
    run("mapanomalies", INPUT=samples, PATHFINDERS="Cu;Mo;As", MASK=mask, OUTPUT="./m.tif", TARGETS="./t.geojson")
    assert plan_sites(create_zoned_survey(), {"TARGETS": "./t.geojson"}).xy[:, 0].max() > BOUNDARY_X


def test_mask_parameter_excludes_targets_and_stream_sites(plan_sites, tmp_path):
    boundary_x = ORIGIN[0] + 13_900
    mask = write_mask_polygon(tmp_path / "tenement.geojson", boundary_x)
    sites = plan_sites(create_deposit_survey(), MASK=mask, DEM=create_valley_dem(tmp_path))
    assert len(set(sites.get_strings("target"))) == 3
    assert sites.xy[:, 0].max() <= boundary_x


def test_mask_without_targets_is_refused(plan_sites):
    with pytest.raises(core.QgsProcessingException, match="TARGETS lies inside MASK"):
        plan_sites(create_deposit_survey(), MASK=str(CASES_DIRECTORY / "soil-tenement.geojson"))


@pytest.mark.parametrize(
    ("medium", "parameters", "expected_kinds"),
    [
        ("Stream sediment", {}, {"repeat"}),
        ("moss mat", {}, {"repeat"}),
        ("rock chip", {}, {"repeat"}),
        ("till", {}, {"repeat", "infill"}),
        ("", {}, {"repeat", "step-out"}),
        ("", {"MEDIUM": "soil"}, {"repeat", "infill"}),
        ("soil", {"MEDIUM": "stream"}, {"repeat"}),
    ],
)
def test_follow_up_suits_the_medium(plan_sites, medium, parameters, expected_kinds):
    table = create_deposit_survey()
    table.frame["Medium"] = medium
    assert set(plan_sites(table, COUNT=1, **parameters).get_strings("kind")) == expected_kinds


def test_unnamed_medium_at_regional_spacing_gets_no_long_lines(plan_sites):
    sites = plan_sites(create_deposit_survey(), COUNT=1)
    assert len(sites) <= 7
    assert np.hypot(*(sites.xy - sites.xy[0]).T).max() <= 1000


def test_soils_get_infill_even_with_a_dem(plan_sites, tmp_path):
    sites = plan_sites(create_deposit_survey(), name="soils", COUNT=1, DEM=create_valley_dem(tmp_path))
    assert set(sites.get_strings("kind")) == {"repeat", "infill"}


def test_weak_targets_get_only_a_repeat(plan_sites, tmp_path):
    sites = plan_sites(create_deposit_survey(), MEDIUM="soil", COUNT=10)
    targets = read_layer(tmp_path / "out" / "field.gpkg", "targets").frame
    weak_ids = targets.query("status == 'weak'")["target"]
    assert len(weak_ids) > 2
    assert sites.frame[sites.frame["target"].isin(weak_ids)]["site_id"].tolist() == [f"{each}-R" for each in weak_ids]


def test_default_package_fits_500_waypoints_with_anomalous_samples_first(plan_sites, tmp_path):
    sites = plan_sites(create_zoned_survey(zone_count=8, side=6000, sample_count=5000), COUNT=20)
    waypoints = read_layer(tmp_path / "out" / "targets.gpx", "waypoints")
    best_samples = read_layer(tmp_path / "out" / "field.gpkg", "targets").get_strings("best_sample")
    assert len(sites) > 380
    assert len(waypoints) <= 500
    assert set(sites.get_strings("site_id")) <= set(waypoints.get_strings("name"))
    assert set(waypoints.get_strings("name")[20:40]) == set(best_samples)


def test_project_has_no_absolute_path(plan_sites, tmp_path):
    plan_sites(create_deposit_survey(), DEM=create_valley_dem(tmp_path))
    with zipfile.ZipFile(tmp_path / "out" / "field.qgz") as archive:
        content = archive.read("field.qgs").decode()
    assert tmp_path.name not in content
    assert ".geohawk-" not in content


def test_kmz_styles_name_an_embedded_white_icon(plan_sites, tmp_path):
    plan_sites(create_deposit_survey())
    with zipfile.ZipFile(tmp_path / "out" / "targets.kmz") as archive:
        document = archive.read("doc.kml").decode()
        icon_paths = re.findall("<Icon><href>(.*?)</href></Icon></IconStyle>", document)
        assert len(icon_paths) == document.count("<Style ")
        assert Image.open(io.BytesIO(archive.read(icon_paths[0]))).getpixel((32, 32)) == (255, 255, 255, 255)
