"""Catchment delineation, flags and dilution correction."""

import numpy as np
import pytest
from files import read_raster, read_rows, write_points, write_raster
from hypothesis import given
from hypothesis import strategies as st
from mapping_cases import RASTER_GRID, RASTER_TRANSFORM
from osgeo import gdal
from scipy import ndimage
from synthetic import CRS, create_table

import geohawk.core as gh
from geohawk.algorithms.support import flow
from geohawk.core.errors import GeoHawkError
from geohawk.core.hydrology.catchments import correct_dilution
from geohawk.core.hydrology.drainage import Drainage
from geohawk.core.raster.grid import Grid


def test_catchments_are_exact_on_synthetic_valley(run, tmp_path):
    """The slopes drain to a stream that flows south in column 20, inside a ridge three cells from the edge."""
    rows, columns = np.indices((60, 41))
    heights = 1000 + 30 * np.abs(columns - 20) - rows
    heights = np.where((rows < 3) | (np.abs(columns - 20) > 17), 0, heights)
    heights[3, 3:38] += 600
    dem = write_raster(tmp_path / "dem.tif", heights, RASTER_TRANSFORM, CRS, kind=gdal.GDT_Int16)
    cells = np.array([[20, 20], [40, 21], [50, 20], [50, 20], [200, 20]])
    table = create_table(
        {"sample_id": [*"abcde"], "Cu_ppm": [20.0, 20, 80, 60, 20]}, RASTER_GRID.get_cell_centres(*cells.T)
    )
    result = run(
        "catchments",
        INPUT=write_points(tmp_path / "s.gpkg", table),
        DEM=dem,
        FIELD="Cu",
        OUTPUT="./c.gpkg",
        RASTER="./r.tif",
    )
    catchments, raster = read_rows(result["OUTPUT"]), read_raster(result["RASTER"])
    # The ridge cells drain outwards, so the catchments cover 33 columns from row 4.
    assert [shape.GetArea() / 1e4 for shape in catchments["shape"][:4]] == [33 * 17, 33 * 20, 33 * 10, 33 * 10]
    assert catchments["upstream_km2"][:3].tolist() == pytest.approx([5.61, 12.21, 15.51], rel=0.002)
    assert catchments["downstream_id"].fillna("").tolist() == ["b", "c", "", "", ""]
    assert catchments["snap_m"][:2].tolist() == [0, 100]
    assert catchments["flag"].tolist() == ["", "", "", "", "off the DEM"]
    site_ppm = np.sqrt(80 * 60)
    assert catchments["corrected"][2] == pytest.approx(
        20 + (site_ppm - 20) * 15.51 / np.median([5.61, 12.21, 15.51, 15.51]), rel=0.001
    )
    assert (raster[4:41, 4:37] == 20).all()
    np.testing.assert_allclose(raster[41:51, 4:37], site_ppm, rtol=1e-6)
    assert np.isfinite(raster).sum() == 33 * 47


def test_failed_snaps_and_truncated_catchments_are_flagged(run, tmp_path):
    rows, columns = np.indices((60, 41))
    dem = write_raster(tmp_path / "dem.tif", 1000 + 30.0 * np.abs(columns - 20) - rows, RASTER_TRANSFORM, CRS)
    table = create_table({"sample_id": [*"ab"]}, RASTER_GRID.get_cell_centres(np.array([30, 45]), np.array([20, 8])))
    flags = read_rows(
        run("catchments", INPUT=write_points(tmp_path / "s.gpkg", table), DEM=dem, OUTPUT="./c.gpkg")["OUTPUT"]
    )["flag"]
    assert flags[0] == "drains from off the DEM"
    assert flags[1].startswith("no stream nearby")


def test_drainage_cycle_raises_error():
    drainage = Drainage.from_directions(np.array([[2, 6]]), np.ones((1, 2), bool), Grid(0, 0, 1, 1, 2, 1, CRS))
    with pytest.raises(GeoHawkError, match="drain in circles"):
        _ = drainage.flow_accumulation


def test_every_cell_of_real_dem_drains_to_edge(run, shared, monkeypatch):
    survey_directory = shared / "surveys" / "alpine-lakes"
    drainages = []
    compute_drainage = flow.compute_drainage

    def record_drainage(*arguments):
        drainages.append(compute_drainage(*arguments))
        return drainages[0]

    monkeypatch.setattr(flow, "compute_drainage", record_drainage)
    catchments = read_rows(
        run(
            "catchments",
            INPUT=str(survey_directory / "samples.gpkg"),
            DEM=str(survey_directory / "dem.tif"),
            OUTPUT="./c.gpkg",
        )["OUTPUT"]
    )
    drainage = drainages[0]
    is_outlet = (drainage.downstream_cells[:-1] == drainage.valid_cells.size).reshape(
        drainage.valid_cells.shape
    ) & drainage.valid_cells
    assert drainage.flow_accumulation[is_outlet].sum() == drainage.valid_cells.sum()
    assert not (is_outlet & ndimage.minimum_filter(drainage.valid_cells, size=3, mode="constant")).any()
    assert catchments["shape"].count() == 2877
    assert (catchments["flag"] == "").mean() > 0.8


@given(st.integers(0, 999))
def test_dilution_correction_preserves_background_and_never_lowers_values(seed):
    rng = np.random.default_rng(seed)
    values = np.append(rng.lognormal(np.log(20), 0.5, 200), [700, 700, 700])
    areas = np.append(rng.lognormal(0, 2, 200), [0.01, 1e4, np.nan])
    corrected = correct_dilution(values, areas, True)
    assert (corrected >= values).all()
    assert (corrected == values)[values <= 30].all()
    assert corrected[-3] == corrected[-1] == 700
    assert 6000 < corrected[-2] < 7000


def test_real_catchments_do_not_amplify_background_or_map_trunk_rivers(run, shared):
    survey_directory = shared / "surveys" / "alpine-lakes"
    inputs = {"INPUT": str(survey_directory / "samples.gpkg"), "DEM": str(survey_directory / "dem.tif"), "FIELD": "Cu"}
    result = run("catchments", **inputs, OUTPUT="./c.gpkg", RASTER="./c.tif")
    rows = read_rows(result["OUTPUT"]).dropna(subset="value")
    assert rows["corrected"][rows["value"] <= 30].max() <= 150
    assert (rows["corrected"] >= rows["value"]).all()
    is_flagged = rows["flag"].fillna("") != ""
    assert (rows["corrected"] == rows["value"])[is_flagged].all()
    mapped_area = (
        np.isfinite(read_raster(result["RASTER"])).sum() * gh.read_raster(result["RASTER"]).grid.cell_width ** 2
    )
    assert mapped_area / 1e6 < rows["area_km2"][~is_flagged].sum() + rows["area_km2"][is_flagged].sum() / 10
