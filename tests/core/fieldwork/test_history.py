"""Running Field package again into a directory that is in use."""

import errno
import os
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from files import ROOT, create_valley_dem, write_mask_polygon, write_points
from hypothesis import given
from hypothesis import strategies as st
from osgeo import ogr
from qgis import core
from synthetic import CRS, ORIGIN, create_deposit_survey, create_zoned_survey

from geohawk.core.fieldwork.identifiers import POSITION_TOLERANCE, IdRegistry
from geohawk.core.files.vectors import read_layer
from geohawk.layers.field import sheets

pytestmark = pytest.mark.slow


def read_sites(directory):
    table = read_layer(directory / "field.gpkg", "sites")
    return table.frame.assign(x=table.xy[:, 0], y=table.xy[:, 1]).set_index("site_id")


def read_waypoints(directory):
    table = read_layer(directory / "targets.gpx", "waypoints")
    return pd.DataFrame(table.xy, table.get_strings("name"))


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def execute_sql(directory, *statements):
    with ogr.Open(str(directory / "field.gpkg"), 1) as dataset:
        for statement in statements:
            dataset.ExecuteSQL(statement)


@pytest.fixture
def create_package(run, tmp_path):
    samples = write_points(tmp_path / "soils.gpkg", create_zoned_survey())

    def run_algorithms(count, pathfinders="Cu;Mo;As", name="package", **parameters):
        targets = run("mapanomalies", INPUT=samples, PATHFINDERS=pathfinders, OUTPUT="./m.tif", TARGETS="./t.gpkg")
        run("fieldpackage", TARGETS=targets["TARGETS"], SAMPLES=samples, COUNT=count, OUTPUT=f"./{name}", **parameters)
        return tmp_path / name

    return run_algorithms


def test_site_positions_do_not_depend_on_count(create_package):
    six, two = read_sites(create_package(6, name="six")), read_sites(create_package(2, name="two"))
    assert len(two) > 20
    pd.testing.assert_frame_equal(two, six.loc[two.index])


def test_issued_ids_keep_their_positions_when_targets_change(create_package):
    directory = create_package(6)
    first_sites, first_waypoints = read_sites(directory), read_waypoints(directory)
    create_package(6, "Zn;Pb")
    sites, waypoints = read_sites(directory), read_waypoints(directory)
    assert sites.index.is_unique
    assert len(sites) > len(first_sites)
    pd.testing.assert_frame_equal(sites.loc[first_sites.index, ["x", "y"]], first_sites[["x", "y"]])
    assert (waypoints - first_waypoints).dropna().abs().to_numpy().max(initial=0) < 1e-6
    assert set(waypoints.index) & set(sites.index) == set(sites.query("plan_status == 'planned'").index)
    create_package(6)
    pd.testing.assert_frame_equal(read_sites(directory).query("plan_status == 'planned'"), first_sites)


@given(st.lists(st.lists(st.integers(0, 8), min_size=1, max_size=5, unique=True), min_size=1, max_size=6))
def test_registry_never_returns_an_id_for_a_second_position(runs):
    positions_by_id, issued_ids = {}, None
    for target_numbers in runs:
        registry = IdRegistry(issued_ids, [])
        run_ids = []
        for rank, number in enumerate(target_numbers, 1):
            xy = np.array([1000.0 * number, 0])
            target_id = registry.assign_target_id(str(rank), xy, xy)
            site_positions = [xy + (0, 50 * (rank + step)) for step in range(3)]
            assigned = [(registry.assign_site_id(target_id, "infill", each), each) for each in site_positions]
            for issued_id, position in [(target_id, xy), *assigned]:
                run_ids.append(issued_id)
                assert np.hypot(*(positions_by_id.setdefault(issued_id, position) - position)) <= POSITION_TOLERANCE
        assert len(set(run_ids)) == len(run_ids)
        issued_ids = registry.to_table(CRS)


def test_edits_to_sites_and_added_layers_survive(create_package):
    directory = create_package(2)
    execute_sql(
        directory,
        "ALTER TABLE sites ADD COLUMN bag TEXT",
        "UPDATE sites SET bag = '4411', note = 'cliff'",
        "DELETE FROM sites WHERE site_id = 'T01-02'",
        "UPDATE sites SET geom = (SELECT geom FROM sites WHERE site_id = 'T02-R') WHERE site_id = 'T01-03'",
    )
    with ogr.Open(str(directory / "field.gpkg"), 1) as dataset:
        dataset.CopyLayer(dataset.GetLayerByName("targets"), "visited")
    edited = read_sites(directory)
    create_package(4)
    sites, waypoints = read_sites(directory), read_waypoints(directory)
    pd.testing.assert_frame_equal(sites.loc[edited.index], edited, check_dtype=False)
    assert "T04-R" in sites.index
    assert "T01-02" not in {*sites.index, *waypoints.index}
    assert waypoints.loc["T01-03"].tolist() == waypoints.loc["T02-R"].tolist()
    assert read_layer(directory / "field.gpkg", "visited").get_strings("target").tolist() == ["T01", "T02"]


def test_cancelled_and_deleted_sites_leave_the_waypoints_and_the_sheets(create_package):
    directory = create_package(1)
    site_count = len(read_sites(directory)) - 1
    execute_sql(
        directory,
        "UPDATE sites SET plan_status = 'cancelled' WHERE site_id = 'T01-01'",
        "DELETE FROM sites WHERE site_id = 'T01-02'",
    )
    create_package(1)
    assert read_sites(directory).loc["T01-01", "plan_status"] == "cancelled"
    assert "T01-01" not in read_waypoints(directory).index
    assert f"sample {site_count - 2} sites" in read_layer(directory / "field.gpkg", "pages").get_strings("notes")[1]


def test_id_of_a_site_that_the_user_added_is_not_issued(create_package):
    directory = create_package(1, MEDIUM="stream")
    execute_sql(directory, "INSERT INTO sites (site_id, geom) SELECT 'T01-01', geom FROM sites")
    create_package(1, MEDIUM="soil")
    assert read_sites(directory).index[:4].tolist() == ["T01-R", "T01-01", "T01-02", "T01-03"]


def test_update_without_mask_keeps_the_tenement(create_package, tmp_path):
    boundary_x = ORIGIN[0] + 1500
    create_package(1, MASK=write_mask_polygon(tmp_path / "tenement.geojson", boundary_x))
    for count in (2, 3):
        assert read_sites(create_package(count))["x"].max() <= boundary_x


def test_update_without_the_dem_is_refused(run, tmp_path):
    samples = write_points(tmp_path / "s.gpkg", create_deposit_survey())
    run("mapanomalies", INPUT=samples, PATHFINDERS="Cu;Mo;As", OUTPUT="./m.tif", TARGETS="./t.gpkg")
    parameters = {"TARGETS": "./t.gpkg", "SAMPLES": samples, "COUNT": 1, "OUTPUT": "./package"}
    for _ in range(2):
        run("fieldpackage", **parameters, DEM=create_valley_dem(tmp_path))
    with pytest.raises(core.QgsProcessingException, match="give DEM again"):
        run("fieldpackage", **parameters)


def test_modified_project_is_kept_and_its_layout_is_printed(create_package, monkeypatch):
    directory = create_package(2)
    project = core.QgsProject()
    project.read(str(directory / "field.qgz"))
    layout = project.layoutManager().layoutByName("Field sheets")
    label = core.QgsLayoutItemLabel(layout)
    label.setText("Emergency contact")
    layout.addLayoutItem(label)
    project.write()
    project.clear()
    saved_project = (directory / "field.qgz").read_bytes()
    printed = {}

    def record_export(layout, *arguments):
        printed["labels"] = [item.text() for item in layout.items() if isinstance(item, core.QgsLayoutItemLabel)]
        printed["headings"] = [column.heading() for column in layout.multiFrames()[1].columns()]
        sheets.export_pdf(layout, *arguments)

    monkeypatch.setattr("geohawk.layers.field.package.export_pdf", record_export)
    for _ in range(2):
        create_package(4, "Zn;Pb")
    assert (directory / "field.qgz").read_bytes() == saved_project
    assert "Emergency contact" in printed["labels"]
    assert printed["headings"] == ["Sample", "Zn", "Pb"]
    assert (directory / "sheets.pdf").read_bytes().count(b"/Type /Page\n") == 5


@pytest.mark.parametrize("name", ["sheets.pdf", "targets.gpx", "targets.kmz"])
def test_modified_export_is_not_replaced(create_package, name):
    directory = create_package(1)
    with (directory / name).open("ab") as file:
        file.write(b"\n")
    expected = read_files(directory)
    with pytest.raises(core.QgsProcessingException, match=f"{name} changed after"):
        create_package(2)
    assert read_files(directory) == expected
    (directory / name).unlink()
    assert "T02-R" in read_sites(create_package(2)).index


@pytest.mark.parametrize(
    "statement", ["ALTER TABLE targets ADD visited TEXT", "UPDATE pages SET notes = 'Locked gate'"]
)
def test_modified_generated_layer_is_not_replaced(create_package, statement):
    directory = create_package(1)
    execute_sql(directory, statement)
    expected = read_files(directory)
    with pytest.raises(core.QgsProcessingException, match="layer (targets|pages) of field.gpkg has your edits"):
        create_package(2)
    assert read_files(directory) == expected


def test_unsaved_new_sample_is_not_lost(create_package):
    directory = create_package(2)
    layer = core.QgsVectorLayer(f"{directory}/field.gpkg|layername=new_samples")
    layer.startEditing()
    layer.addFeature(core.QgsVectorLayerUtils.createFeature(layer, attributes={1: "T01-01"}))
    with pytest.raises(core.QgsProcessingException, match="field.gpkg, which is open for editing"):
        create_package(1)
    assert layer.commitChanges()
    del layer
    assert read_layer(create_package(1) / "field.gpkg", "new_samples").get_strings("sample_id").tolist() == ["T01-01"]


def test_format_2_package_is_migrated(run, tmp_path):
    directory = tmp_path / "package"
    with zipfile.ZipFile(ROOT / "tests" / "released" / "0.2.0" / "field-package.zip") as archive:
        archive.extractall(directory)
    old_files, old_sites = read_files(directory), read_sites(directory)
    samples = write_points(tmp_path / "s.gpkg", create_deposit_survey())
    run("mapanomalies", INPUT=samples, PATHFINDERS="Cu;Mo;As", OUTPUT="./m.tif", TARGETS="./t.gpkg")
    for _ in range(2):
        run("fieldpackage", TARGETS="./t.gpkg", SAMPLES=samples, COUNT=3, OUTPUT="./package")
    sites = read_sites(directory)
    pd.testing.assert_frame_equal(sites.loc[old_sites.index, old_sites.columns], old_sites)
    assert sites.index.is_unique
    assert sites.loc["T01-R", "plan_status"] == "planned"
    assert (directory / "field.qgz").read_bytes() == old_files["field.qgz"]
    with zipfile.ZipFile(directory / "package-0.2.0.zip") as backup:
        assert backup.read("sheets.pdf") == old_files["sheets.pdf"]


@pytest.mark.parametrize("lost_bytes", [slice(20_000, None), slice(20_000, 24_096)], ids=["end", "middle"])
def test_truncated_pdf_does_not_replace_a_complete_one(create_package, monkeypatch, lost_bytes):
    """Qt reports success on a full disk, and carries on writing if space is freed."""
    directory = create_package(2)
    expected = read_files(directory)
    export = core.QgsLayoutExporter.exportToPdf

    def export_to_full_disk(atlas, path, *arguments):
        result = export(atlas, path, *arguments)
        content = bytearray(Path(path).read_bytes())
        del content[lost_bytes]
        Path(path).write_bytes(content)
        monkeypatch.setattr(Path, "write_bytes", raise_disk_full)
        return result

    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(core.QgsLayoutExporter, "exportToPdf", export_to_full_disk)
    with pytest.raises(core.QgsProcessingException, match="sheets.pdf could not be written.*disk is full"):
        create_package(2)
    assert read_files(directory) == expected
