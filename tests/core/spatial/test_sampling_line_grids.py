"""Sample spacing on rectangular and rotated grids."""

import numpy as np
import pytest
from synthetic import ORIGIN

from geohawk.core.spatial.sampling import measure_sampling


@pytest.mark.parametrize(("station_spacing", "line_spacing"), [(25, 400), (50, 200), (10, 500), (100, 100)])
@pytest.mark.parametrize("bearing", [0, 35])
def test_spacing_is_square_root_of_area_per_sample(station_spacing, line_spacing, bearing):
    lattice = (
        np.indices((8, 3000 // station_spacing)).reshape(2, -1).T * [line_spacing, station_spacing] @ np.array([1, 1j])
    )
    rotated = lattice * np.exp(1j * np.radians(bearing)) + np.random.default_rng(0).normal(0, 1, len(lattice))
    sampling = measure_sampling(ORIGIN + np.column_stack([rotated.real, rotated.imag]))
    assert sampling.spacing_classes == [
        pytest.approx(
            (np.sqrt(station_spacing * line_spacing), line_spacing * (station_spacing < line_spacing)), rel=0.1
        )
    ]
