"""Inverse distance weighting, compared with brute force and with GDAL."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference_implementations import compute_brute_force_idw, compute_gdal_idw, create_gdal_points
from reference_kriging import compute_cell_centres
from scipy.spatial.distance import cdist
from synthetic import CRS, ORIGIN

from geohawk.core.interpolation.idw import InverseDistance
from geohawk.core.progress import Progress
from geohawk.core.raster.grid import plan_grid
from geohawk.core.raster.surface import read_bands
from geohawk.core.spatial.anisotropy import Anisotropy
from geohawk.core.spatial.sampling import measure_sampling


def interpolate_fields(xy, fields, specification, interpolator=None):
    """Return the interpolated band of each of `fields`, keyed by name."""
    return read_bands((interpolator or InverseDistance()).create_surface(xy, fields, specification), Progress())


@pytest.mark.slow
@given(
    st.integers(0, 999),
    st.integers(5, 400),
    st.sampled_from([0, 1, 4, 12, 32]),
    st.sampled_from([0.5, 1, 2, 3]),
    st.sampled_from([0, 0.03, 0.4]),
    st.sampled_from([60, 250, 5000]),
    st.booleans(),
)
def test_idw_equals_brute_force(
    seed, sample_count, neighbour_count, power, missing_fraction, max_distance, is_clustered
):
    rng = np.random.default_rng(seed)
    xy = rng.uniform(0, 1000, (sample_count, 2))
    if is_clustered:
        xy = xy[rng.integers(4, size=sample_count)] + rng.normal(0, 15, (sample_count, 2))
    xy[-1] = xy[0]
    xy = ORIGIN + xy
    fields = {}
    for name in "abcd":
        is_missing = (rng.random(sample_count) < missing_fraction) & (np.arange(sample_count) > 0)
        fields[name] = np.where(is_missing, np.nan, rng.normal(size=sample_count))
    specification = plan_grid(measure_sampling(xy), CRS, 23, max_distance, (*ORIGIN, *(ORIGIN + 1000)))
    smoothing = 10 * (seed % 2)
    interpolator = InverseDistance(power, neighbour_count, smoothing)
    for name, values in interpolate_fields(xy, fields, specification, interpolator).items():
        expected = compute_brute_force_idw(
            xy, fields[name], specification.grid, max_distance, power, neighbour_count, smoothing
        )
        np.testing.assert_allclose(values, expected, atol=1e-5)


@pytest.mark.slow
@settings(max_examples=12)
@given(st.integers(0, 999), st.sampled_from([0.5, 2, 4, 10]), st.sampled_from([1, 3, 20]))
def test_idw_over_all_sites_equals_brute_force(seed, power, ratio):
    """The grid is large enough that distant sites use multipole summation."""
    rng = np.random.default_rng(seed)
    xy = ORIGIN + rng.uniform(0, (3000, 1500), (1200, 2)) + rng.choice([0, 9000], (1200, 1), p=[0.9, 0.1])
    values = rng.lognormal(0, 2, len(xy))
    specification = plan_grid(measure_sampling(xy), CRS, 17, 9000, (*ORIGIN, *(ORIGIN + (3000, 1500))))
    anisotropy = Anisotropy(rng.uniform(0, 180), ratio)
    band = interpolate_fields(xy, {"v": values}, specification, InverseDistance(power, 0, anisotropy=anisotropy))["v"]
    row, column = (rng.integers(count, size=300) for count in band.shape)
    offsets = specification.grid.get_cell_centres(row, column)[:, None] - xy
    weights = np.linalg.norm(anisotropy.transform_coordinates(offsets), axis=2) ** -power
    np.testing.assert_allclose(band[row, column], weights @ values / weights.sum(axis=1), rtol=2e-6)


@pytest.mark.slow
@given(st.integers(0, 999), st.integers(5, 120), st.floats(-360, 360), st.sampled_from([1.5, 6, 100]), st.booleans())
def test_anisotropic_idw_equals_brute_force_with_isotropic_max_distance(
    seed, sample_count, strike, ratio, has_missing_values
):
    rng = np.random.default_rng(seed)
    xy = ORIGIN + rng.uniform(0, 1000, (sample_count, 2))
    is_missing = (rng.random((4, sample_count)) < 0.04 * has_missing_values) & (np.arange(sample_count) > 0)
    fields = dict(zip("abcd", np.where(is_missing, np.nan, rng.normal(size=(4, sample_count))), strict=True))
    specification = plan_grid(measure_sampling(xy), CRS, 61, 120)
    interpolator = InverseDistance(anisotropy=Anisotropy(strike, ratio))
    query_xy = compute_cell_centres(specification.grid).reshape(-1, 2)
    for name, band in interpolate_fields(xy, fields, specification, interpolator).items():
        is_finite = np.isfinite(fields[name])
        x_offsets, y_offsets = (xy[is_finite] - query_xy[:, None]).transpose(2, 0, 1)
        angles = np.arctan2(x_offsets, y_offsets) - np.radians(strike)
        distances = np.hypot(x_offsets, y_offsets) * np.hypot(np.cos(angles), ratio * np.sin(angles))
        weights = np.where(distances.argsort(axis=1).argsort(axis=1) < 12, distances**-2, 0)
        expected = weights @ fields[name][is_finite] / weights.sum(axis=1)
        np.testing.assert_allclose(interpolator.predict(xy, fields[name], query_xy), expected, atol=1e-6)
        expected[cdist(query_xy, xy[is_finite]).min(axis=1) > 120] = np.nan
        np.testing.assert_allclose(band.ravel(), expected, atol=1e-5)


def test_cell_centred_on_sample_equals_sample_value():
    xy = np.indices((20, 20)).reshape(2, -1).T * 100.0 + 50
    values = np.random.default_rng(0).normal(size=400)
    specification = plan_grid(measure_sampling(xy), CRS, 100, 500, (0, 0, 2000, 2000))
    band = interpolate_fields(xy, {"v": values}, specification)["v"]
    assert band[::-1].T.ravel() == pytest.approx(values, abs=1e-6)


def test_smoothing_is_a_distance_in_metres():
    # With 40 m of smoothing, sites at 0 m and 30 m have weights 1/40² and 1/50².
    xy = np.array([[0.0, 0], [30, 0]])
    values = np.array([41.0, 0])
    assert InverseDistance(smoothing=40).predict(xy, values, xy[:1]) == pytest.approx([25])


def test_idw_equals_gdal():
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, 5000, (300, 2))
    values = rng.lognormal(size=300)
    specification = plan_grid(measure_sampling(xy), CRS, 50, 9000, (0, 0, 5000, 5000))
    expected = compute_gdal_idw(create_gdal_points(xy, values), specification.grid, 9000)
    np.testing.assert_allclose(interpolate_fields(xy, {"v": values}, specification)["v"], expected, rtol=1e-5)
