"""Ordinary kriging, compared with PyKrige."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference_kriging import compute_cell_centres, run_pykrige
from scipy.spatial.distance import cdist
from synthetic import CRS, ORIGIN
from synthetic_kriging import krige_values, simulate_log_values

from geohawk.core.interpolation.kriging import Kriging
from geohawk.core.interpolation.variogram import Variogram
from geohawk.core.progress import Progress
from geohawk.core.raster.grid import plan_grid
from geohawk.core.raster.surface import read_bands
from geohawk.core.spatial.anisotropy import Anisotropy
from geohawk.core.spatial.sampling import measure_sampling

pytestmark = pytest.mark.slow


@given(
    st.integers(0, 999),
    st.integers(3, 150),
    st.sampled_from(["exponential", "spherical"]),
    st.sampled_from([0, 0.3, 1]),
    st.sampled_from([2, 16, 32]),
    st.floats(-360, 360),
    st.sampled_from([1, 2.5, 20]),
)
def test_kriging_equals_pykrige(seed, sample_count, model, nugget, neighbour_count, strike, ratio):
    rng = np.random.default_rng(seed)
    xy = ORIGIN + rng.uniform(0, 1000, (sample_count, 2))
    values = rng.normal(size=sample_count)
    variogram = Variogram(model, nugget, 1, 700, Anisotropy(strike, ratio))
    specification = plan_grid(measure_sampling(xy), CRS, 41, 150)
    interpolator = Kriging([variogram], neighbour_count)
    query_xy = compute_cell_centres(specification.grid)
    expected = run_pykrige(xy, values, variogram, query_xy, neighbour_count)
    np.testing.assert_allclose(interpolator.predict(xy, values, query_xy[3]), expected[0, 3], atol=1e-9)
    expected[:, cdist(query_xy.reshape(-1, 2), xy).min(axis=1).reshape(query_xy.shape[:2]) > 150] = np.nan
    bands = read_bands(interpolator.create_surface(xy, {"v": values}, specification, with_error=True), Progress())
    np.testing.assert_allclose(list(bands.values()), expected, atol=1e-6)


def test_estimate_is_independent_of_row_order_thread_count_and_batch_size(monkeypatch):
    xy, logs = simulate_log_values()
    expected = krige_values(xy, 10**logs, cell_size=15).fields[0].estimate.values
    monkeypatch.setenv("GEOHAWK_THREADS", "1")
    monkeypatch.setattr("geohawk.core.interpolation.kriging._MAX_FACTORS", 50_000)
    actual = krige_values(xy[::-1], 10 ** logs[::-1], cell_size=15).fields[0].estimate.values
    np.testing.assert_allclose(actual, expected, rtol=1e-6)
