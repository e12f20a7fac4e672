"""The field package, read back by GDAL, by a fresh QGIS project and by the import."""

import re
import shutil
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from files import CASES_DIRECTORY, create_spatial_reference, read_rows, write_points, write_raster
from hypothesis import given
from hypothesis import strategies as st
from osgeo import ogr, osr
from qgis import core
from synthetic import CRS, create_deposit_survey, create_table

from geohawk.algorithms.support import flow
from geohawk.core.fieldwork.sheets import MAP_SIZE_MM, compute_map_frame
from geohawk.core.fieldwork.streams import Streams
from geohawk.core.hydrology.drainage import Drainage
from geohawk.core.raster.grid import Grid

pytestmark = pytest.mark.slow

FILES = ["field.gpkg", "field.qgz", "sheets.pdf", "targets.gpx", "targets.kmz"]
ODD = "<b>&[% 1+1 %]样Ж"


def read_points(path, name, crs=None):
    """Return the attributes with x and y, in `crs` if one is given."""
    with ogr.Open(str(path)) as dataset:
        layer = dataset.GetLayerByName(name)
        rows = []
        for feature in layer:
            point = feature.GetGeometryRef().Centroid()
            if crs:
                point.Transform(
                    osr.CoordinateTransformation(create_spatial_reference("EPSG:4326"), create_spatial_reference(crs))
                )
            rows.append(
                {key.lower(): value for key, value in feature.items().items()} | {"x": point.GetX(), "y": point.GetY()}
            )
    return pd.DataFrame(rows)


@pytest.fixture
def package_parameters(run, tmp_path):
    table = create_deposit_survey()
    table.frame["sample_id"] = [f"{ODD}{i}" for i in range(len(table))]
    samples = write_points(tmp_path / "s.gpkg", table)
    result = run("mapanomalies", INPUT=samples, PATHFINDERS="Cu;Mo;As", OUTPUT="./m.tif", TARGETS="./t.gpkg")
    return {"TARGETS": result["TARGETS"], "SAMPLES": samples, "COUNT": 3, "OUTPUT": "./out"}


def test_gdal_reads_the_waypoints_back_with_ids_as_text(run, package_parameters, tmp_path):
    run("fieldpackage", **package_parameters)
    out = tmp_path / "out"
    assert sorted(path.name for path in out.iterdir()) == FILES
    targets, sites = read_rows(package_parameters["TARGETS"])[:3], read_points(out / "field.gpkg", "sites")
    samples = read_points(package_parameters["SAMPLES"], "s").set_index("sample_id")
    gpx = read_points(out / "targets.gpx", "waypoints", CRS).set_index("name")
    folders = ("Targets", "Sites to sample", "Samples")
    kmz = pd.concat([read_points(out / "targets.kmz", name, CRS) for name in folders]).set_index("name")
    for points in (gpx, kmz):
        xy = points[["x", "y"]]
        assert points.index.is_unique
        assert (
            np.hypot(*(xy.loc[["T01", "T02", "T03"]] - targets[["easting", "northing"]].to_numpy()).T.values).max() < 1
        )
        assert np.abs(xy.loc[sites["site_id"]].to_numpy() - sites[["x", "y"]].to_numpy()).max() < 0.05
        for name in (targets["best_sample"][0], "T01-R"):
            assert xy.loc[name].tolist() == pytest.approx(
                samples.loc[targets["best_sample"][0], ["x", "y"]].tolist(), abs=0.05
            )
    assert targets["elements"][0] in gpx["desc"]["T01"]
    assert sites["site_id"].str.len().max() <= 8
    assert "Repeat of &lt;b&gt;&amp;" in kmz["description"]["T01-R"]
    assert len(read_points(out / "targets.kmz", "Outlines")) == 3


def test_moved_project_opens_and_new_samples_join_the_lab_file(run, package_parameters, tmp_path):
    run("fieldpackage", **package_parameters)
    moved = shutil.move(tmp_path / "out", tmp_path / "tablet")
    project = core.QgsProject.instance()
    assert project.read(str(moved / "field.qgz"))
    assert all(layer.isValid() and "tablet" in layer.source() for layer in project.mapLayers().values())
    layout = project.layoutManager().layoutByName("Field sheets")
    assert layout.atlas().beginRender()
    assert layout.atlas().count() == 4
    assert layout.atlas().seekTo(1)
    labels = [item.currentText() for item in layout.items() if isinstance(item, core.QgsLayoutItemLabel)]
    assert any(f"repeat {ODD}" in text for text in labels)
    table = layout.multiFrames()[1]
    table.refreshAttributes()
    assert table.contents()[0][0] == "Background"
    assert table.contents()[1][0].startswith(ODD)
    layout.atlas().endRender()

    (new,), (sites,) = map(project.mapLayersByName, ("New samples", "Sites to sample"))
    site = sites.getFeature(5)
    where = core.QgsGeometry.fromPointXY(site.geometry().asPoint() + core.QgsVector(9, 0))
    with core.edit(new):
        new.addFeature(core.QgsVectorLayerUtils.createFeature(new, where, {}, new.createExpressionContext()))
    project.clear()
    (tmp_path / "lab.csv").write_text(f"Sample,Cu_ppm\n{site['site_id']},250\n")
    joined = run(
        "importassays", INPUT="./lab.csv", LOCATIONS=f"{moved}/field.gpkg|layername=new_samples", OUTPUT="./j.gpkg"
    )
    assert read_rows(joined["OUTPUT"])["shape"][0].GetX() == pytest.approx(where.asPoint().x())
    run("fieldpackage", **package_parameters | {"OUTPUT": str(moved)})
    assert read_points(moved / "field.gpkg", "new_samples")["sample_id"].tolist() == [site["site_id"]]


def test_unrelated_files_are_kept_and_cancellation_writes_nothing(run, package_parameters, tmp_path):
    before = set(tmp_path.iterdir())
    feedback = core.QgsProcessingFeedback()
    feedback.progressChanged.connect(lambda percent: percent > 70 and feedback.cancel())
    with pytest.raises(core.QgsProcessingException):
        run("fieldpackage", feedback, **package_parameters)
    assert {path for path in tmp_path.iterdir() if not path.name.endswith(("-wal", "-shm"))} <= before
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "sheets.pdf").write_text("mine")
    with pytest.raises(core.QgsProcessingException, match=r"its own sheets\.pdf"):
        run("fieldpackage", **package_parameters)
    (tmp_path / "out" / "sheets.pdf").rename(tmp_path / "out" / "notes.txt")
    for count in (2, 1):
        run("fieldpackage", **package_parameters | {"COUNT": count})
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == sorted([*FILES, "notes.txt"])
    assert len(read_points(tmp_path / "out" / "field.gpkg", "targets")) == 1


def test_infill_crosses_the_strike_with_an_unused_id_prefix(run, tmp_path):
    grid = pd.read_csv(CASES_DIRECTORY / "soil-grid.csv").replace({"SampleID": {"S24-0000": "T01-01"}})
    samples = write_points(
        tmp_path / "s.gpkg", create_table(grid, grid[["Easting", "Northing"]].to_numpy(), "EPSG:28351")
    )
    parameters = {"PRESET": "orogenic-au", "MASK": str(CASES_DIRECTORY / "soil-tenement.geojson"), "OUTPUT": "./m.tif"}
    targets = run("mapanomalies", INPUT=samples, **parameters, TARGETS="./t.gpkg")["TARGETS"]
    run("fieldpackage", TARGETS=targets, SAMPLES=samples, COUNT=6, OUTPUT="./out")
    sites = read_points(tmp_path / "out" / "field.gpkg", "sites").query("kind == 'infill'")
    assert sites["site_id"].str.startswith("U0").all()
    assert not sites[["x", "y"]].round().duplicated().any()
    steps = np.diff(sites.query("target == 'U01'")[["x", "y"]], axis=0)
    assert np.median(np.hypot(*steps.T)) == pytest.approx(25)
    assert np.median(np.degrees(np.arctan2(*steps.T)) % 180) == pytest.approx(135, abs=8)


def test_each_branch_gets_a_site_above_its_confluence():
    """A stream runs south down column 10. It rises in the west along row 10, and a tributary joins in row 20."""
    rows, columns = np.indices((30, 21))
    directions = np.where(
        columns == 10, 4, np.where(columns < 10, np.where(rows < 10, 4, 2), np.where(rows < 20, 4, 6))
    )
    grid = Grid(500_000, 3_900_000, 50, 50, 21, 30, CRS)
    streams = Streams(Drainage.from_directions(directions, np.ones((30, 21), bool), grid), 0.06)
    cells, left_out = streams.select_sites([np.arange(26 * 21)], 20)
    assert {divmod(cell, 21) for cell in cells.tolist()} == {(18, 10), (20, 12)}
    assert not left_out
    # The 110 cells in the north-west have no confluence, and half of them drain through the fifth on row 10.
    cells = streams.select_sites([np.flatnonzero((rows <= 10) & (columns < 10))], 20)[0]
    assert [divmod(cell, 21) for cell in cells.tolist()] == [(10, 4)]


def measure_distances_to_flow_path(directory, drainage):
    """Return, for each stream site, the least distance from its flow path to its target's samples."""
    sites = read_points(directory / "field.gpkg", "sites").query("kind == 'stream'")
    samples = read_points(directory / "field.gpkg", "samples").query("anomalous == 1")
    distances = []
    for site in sites.itertuples():
        path = [
            np.ravel_multi_index(
                drainage.grid.get_cell_indices(np.array([[site.x, site.y]])), drainage.valid_cells.shape
            )[0]
        ]
        while drainage.downstream_cells[path[-1]] < drainage.valid_cells.size:
            path.append(drainage.downstream_cells[path[-1]])
        xy = drainage.grid.get_cell_centres(*np.divmod(path, drainage.grid.column_count))
        target_xy = samples[samples["target"] == site.target][["x", "y"]].to_numpy()
        distances.append(np.linalg.norm(xy[:, None] - target_xy, axis=2).min())
    return np.array(distances)


@pytest.fixture
def routed(monkeypatch):
    drainages, route = [], flow.compute_drainage
    monkeypatch.setattr(
        flow, "compute_drainage", lambda *arguments: drainages.append(route(*arguments)) or drainages[0]
    )
    return drainages


def test_stream_sites_drain_to_their_targets_samples(run, package_parameters, tmp_path, routed):
    rows, columns = np.indices((240, 240))
    heights = 900 - 2 * rows + 60 * np.abs(np.sin(columns / 4 + np.sin(rows / 7)))
    dem = write_raster(tmp_path / "dem.tif", heights, (638_000, 100, 0, 3_902_000, 0, -100), CRS)
    run("fieldpackage", **package_parameters, DEM=dem)
    distances = measure_distances_to_flow_path(tmp_path / "out", routed[0])
    assert len(distances) >= 3
    assert distances.max() <= 300
    assert core.QgsRasterLayer(str(tmp_path / "out" / "field.gpkg")).isValid()


def test_real_stream_sites_drain_to_their_targets_samples(run, shared, tmp_path, routed):
    directory = shared / "surveys" / "alpine-lakes"
    samples = str(directory / "samples.gpkg")
    targets = run("mapanomalies", INPUT=samples, PRESET="porphyry-cu", OUTPUT="./m.tif", TARGETS="./t.gpkg")["TARGETS"]
    run("fieldpackage", TARGETS=targets, SAMPLES=samples, DEM=str(directory / "dem.tif"), OUTPUT="./out")
    distances = measure_distances_to_flow_path(tmp_path / "out", routed[0])
    assert len(distances) > 30
    assert distances.max() <= 3 * routed[0].grid.cell_width


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(0, 1)), min_size=1, max_size=9), st.floats(10, 1e5))
def test_page_extent_contains_the_points_at_the_stated_scale(points, size):
    xy = np.array(points) * size + (640_000, 3_880_000)
    frame, page = compute_map_frame(xy, 50)
    assert frame.contains_points(xy).all()
    assert np.ptp(frame.rings[0], axis=0) == pytest.approx(MAP_SIZE_MM * page["scale"] / 1000)


@pytest.mark.parametrize(("extension", "name"), [("gpx", "waypoints"), ("kml", "t")])
def test_gpx_and_kml_outputs_have_names(run, package_parameters, extension, name):
    result = run("ranktargets", RASTER="./m.tif", SAMPLES=package_parameters["SAMPLES"], OUTPUT=f"./t.{extension}")
    names = read_points(result["OUTPUT"], name)["name"]
    assert names[0] == "T01"
    assert all(int(b[1:]) - int(a[1:]) == 1 for a, b in pairwise(names))
    dots = run("mapelement", INPUT=package_parameters["SAMPLES"], ELEMENT="Cu", OUTPUT=f"./t.{extension}")["OUTPUT"]
    first = read_points(dots, name, CRS).iloc[0]
    assert first["name"] == f"{ODD}0"
    assert [first["x"], first["y"]] == pytest.approx(create_deposit_survey().xy[0], abs=0.05)


def test_wrong_input_layers_are_rejected(run, package_parameters):
    with pytest.raises(core.QgsProcessingException, match="not targets"):
        run("fieldpackage", **package_parameters | {"TARGETS": str(CASES_DIRECTORY / "soil-tenement.geojson")})
    with pytest.raises(core.QgsProcessingException, match="choose the samples that were mapped"):
        run("fieldpackage", **package_parameters | {"SAMPLES": str(CASES_DIRECTORY / "soil-lines.gpkg")})


def test_targets_without_pathfinders_show_default_metals(run, package_parameters, tmp_path):
    targets = run("ranktargets", RASTER="./m.tif", OUTPUT="./r.gpkg")["OUTPUT"]
    run("fieldpackage", **package_parameters | {"TARGETS": targets, "COUNT": 1})
    waypoints = read_points(tmp_path / "out" / "targets.gpx", "waypoints").set_index("name")
    assert re.search(r": Cu [\d,]+ ppm; Ni ", waypoints["desc"]["T01-R"])
