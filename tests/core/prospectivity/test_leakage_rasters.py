"""Evidence rasters that were computed from the occurrences are excluded, and real predictors are kept."""

import numpy as np
import pytest
from evidence_layers import GRID_SPECIFICATION, IS_SURVEYED
from hypothesis import given, settings
from hypothesis import strategies as st
from osgeo import gdal
from scipy import ndimage
from scipy.spatial.distance import cdist
from synthetic import CRS, ORIGIN
from synthetic_evidence import (
    SIDE_LENGTH,
    create_evidence_raster,
    create_point_table,
    create_rectangle_table,
    generate_smooth_noise,
    write_evidence_raster,
)

from geohawk.core.files.raster_bands import list_raster_bands
from geohawk.core.files.rasters import read_raster
from geohawk.core.files.vectors import read_layer
from geohawk.core.progress import Progress
from geohawk.core.prospectivity.evidence import EvidenceInputs
from geohawk.core.prospectivity.leakage import is_derived_from_occurrences
from geohawk.core.raster.grid import Grid
from geohawk.core.survey.occurrences import Occurrences

pytestmark = pytest.mark.slow

SIZE = 200
CELL_SIZE = SIDE_LENGTH / SIZE
SOURCE_GRID = Grid(ORIGIN[0], ORIGIN[1] + SIDE_LENGTH, CELL_SIZE, CELL_SIZE, SIZE, SIZE, CRS)
CENTRES = SOURCE_GRID.get_cell_centres(*np.indices((SIZE, SIZE))).reshape(-1, 2) - ORIGIN
EXPECTED_EXCLUSIONS = ["layer repeats the known occurrences, and would give the answers away."]


def compute_distances(xy):
    return cdist(xy, CENTRES).reshape(-1, SIZE, SIZE)


def compute_nearest_distance(xy):
    return compute_distances(xy).min(axis=0)


def rasterise_points(xy):
    values = np.zeros((SIZE, SIZE))
    values[SOURCE_GRID.get_cell_indices(ORIGIN + xy)] = 1
    return values


def compute_density(xy, bandwidth):
    return np.exp(-0.5 * (compute_distances(xy) / bandwidth) ** 2).sum(axis=0)


def draw_occurrences(rng, is_clustered):
    if not is_clustered:
        return rng.uniform(500, SIDE_LENGTH - 500, (40, 2))
    return np.repeat(rng.uniform(3000, SIDE_LENGTH - 3000, (5, 2)), 8, axis=0) + rng.normal(0, 600, (40, 2))


DERIVED_RASTERS = {
    "points": rasterise_points,
    "buffer": lambda xy: compute_nearest_distance(xy) < 300,
    "merged buffers": lambda xy: compute_nearest_distance(xy) < 2000,
    "nodata outside": lambda xy: np.where(compute_nearest_distance(xy) < 600, 1, np.nan),
    "rings": lambda xy: np.array([3, 1, 4, 0])[np.digitize(compute_nearest_distance(xy), [500, 1000, 2000])],
    "truncated distance": lambda xy: np.minimum(compute_nearest_distance(xy), 800),
    "inverse distance": lambda xy: 1 / (1 + compute_nearest_distance(xy)),
    "dilated points": lambda xy: ndimage.distance_transform_edt(1 - rasterise_points(xy)) <= 10,
    "narrow density": lambda xy: compute_density(xy, 300),
    "wide density": lambda xy: compute_density(xy, 2000),
    "log density": lambda xy: np.log1p(compute_density(xy, 1000)),
    "quartic density": lambda xy: (np.maximum(1 - (compute_distances(xy) / 3000) ** 2, 0) ** 2).sum(axis=0),
    "subset": lambda xy: compute_nearest_distance(xy[::2]) < 200,
    "superset": lambda xy: compute_nearest_distance(np.vstack([xy, SIDE_LENGTH - xy])) < 150,
    "varying radii": lambda xy: (compute_distances(xy) < np.linspace(80, 250, len(xy))[:, None, None]).any(axis=0),
}


def get_exclusions(evidence, occurrences):
    arguments = (GRID_SPECIFICATION, IS_SURVEYED, Occurrences.from_table(occurrences, CRS), Progress())
    return EvidenceInputs([evidence], None, "").create_layers(*arguments)[1]


def is_flagged(values, xy):
    occurrences = Occurrences.from_table(create_point_table(xy), CRS)
    return is_derived_from_occurrences(values.astype(float), SOURCE_GRID, occurrences, CRS)


@pytest.mark.parametrize("is_clustered", [False, True])
@pytest.mark.parametrize("kind", DERIVED_RASTERS)
def test_derived_raster_is_excluded(tmp_path, kind, is_clustered):
    xy = draw_occurrences(np.random.default_rng(0), is_clustered)
    evidence = create_evidence_raster(tmp_path / "layer.tif", DERIVED_RASTERS[kind](xy).astype(float))
    assert get_exclusions(evidence, create_point_table(xy)) == EXPECTED_EXCLUSIONS


@pytest.mark.parametrize("radius", [300, 1500])
def test_reprojected_buffers_are_excluded(tmp_path, radius):
    xy = draw_occurrences(np.random.default_rng(0), False)
    source_path = write_evidence_raster(tmp_path / "source.tif", 1.0 * (compute_nearest_distance(xy) < radius))
    gdal.Warp(str(tmp_path / "layer.tif"), source_path, dstSRS="EPSG:4326")
    assert get_exclusions(read_raster(tmp_path / "layer.tif"), create_point_table(xy)) == EXPECTED_EXCLUSIONS


def test_points_on_a_very_fine_raster_are_excluded(tmp_path):
    xy = draw_occurrences(np.random.default_rng(0), False)
    values = np.zeros((2500, 2500))
    values[((SIDE_LENGTH - xy[:, 1]) // 8).astype(int), (xy[:, 0] // 8).astype(int)] = 1
    assert (
        get_exclusions(create_evidence_raster(tmp_path / "layer.tif", values), create_point_table(xy))
        == EXPECTED_EXCLUSIONS
    )


def test_buffers_around_polygon_occurrences_are_excluded(tmp_path):
    xy = draw_occurrences(np.random.default_rng(0), False)
    distances = np.linalg.norm(np.maximum(np.abs(CENTRES[:, None] - xy) - (400, 100), 0), axis=2).min(axis=1)
    evidence = create_evidence_raster(tmp_path / "layer.tif", 1.0 * (distances < 300).reshape(SIZE, SIZE))
    assert (
        get_exclusions(evidence, create_rectangle_table(np.hstack([xy - (400, 100), xy + (400, 100)])))
        == EXPECTED_EXCLUSIONS
    )


@settings(max_examples=10)
@given(st.integers(0, 1000), st.floats(100, 2500), st.booleans())
def test_buffers_of_any_radius_are_flagged(seed, radius, is_clustered):
    xy = draw_occurrences(np.random.default_rng(seed), is_clustered)
    assert is_flagged(compute_nearest_distance(xy) < radius, xy)


def create_predictor(kind, rng):
    """Return a raster that predicts the occurrences almost perfectly, and their positions."""
    if kind == "alteration zones":
        noise = generate_smooth_noise(rng, SIZE, 5)
        values = noise > np.quantile(noise, 0.97)
        return values, rng.choice(CENTRES[values.ravel()], 40) + rng.uniform(-50, 50, (40, 2))
    if kind == "one halo each":
        xy = draw_occurrences(rng, False)
        return compute_nearest_distance(xy + rng.normal(0, 200, xy.shape)) < 600, xy
    centres = rng.uniform(2000, SIDE_LENGTH - 2000, (rng.integers(3, 12), 2))
    xy = np.repeat(centres, rng.integers(3, 15), axis=0)
    xy = xy + rng.normal(0, 400, xy.shape)
    distance = compute_nearest_distance(centres)
    return {"intrusions": distance < 1000, "distance": distance, "anomalies": compute_density(centres, 800)}[kind], xy


PREDICTORS = ["alteration zones", "one halo each", "intrusions", "distance", "anomalies"]


@settings(max_examples=25)
@given(st.integers(0, 1000), st.sampled_from(PREDICTORS))
def test_good_predictor_is_not_flagged(seed, kind):
    assert not is_flagged(*create_predictor(kind, np.random.default_rng(seed)))


@pytest.mark.parametrize("survey", ["finland-till", "bc-iskut"])
def test_real_rasters_are_not_flagged(shared, survey):
    directory = shared / "surveys" / survey
    table = read_layer(directory / "occurrences.gpkg")
    flagged_names = []
    for path in directory.glob("*.tif"):
        evidence = read_raster(path)
        source = list_raster_bands(evidence, path.stem, Progress())[0].read_source_cells(evidence.grid, Progress())
        if is_derived_from_occurrences(*source, Occurrences.from_table(table, evidence.grid.crs), evidence.grid.crs):
            flagged_names.append(path.name)
    assert flagged_names == []
