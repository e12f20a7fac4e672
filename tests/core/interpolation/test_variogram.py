"""Variogram fitting."""

import numpy as np
import pytest
from synthetic_kriging import simulate_log_values

from geohawk.core.interpolation.variogram import SitePairs, fit_variogram


def simulate_anisotropic_pairs(seed):
    """Return the site pairs of a field with a range of 1,500 m along a strike of 000°, and a ratio of 4."""
    return SitePairs.from_sites(*simulate_log_values(900, seed, variogram_range=1500, ratio=4))


@pytest.mark.slow
def test_fit_recovers_simulated_variogram_and_ratio():
    fits = [fit_variogram(simulate_anisotropic_pairs(seed), strike=0) for seed in range(5)]
    median_parameters = np.median([(fit.nugget, fit.sill, fit.range, fit.anisotropy.ratio) for fit in fits], axis=0)
    assert median_parameters == pytest.approx([0.02, 0.1, 1500, 4], rel=0.3)
    assert fit_variogram(simulate_anisotropic_pairs(seed=0), strike=90).anisotropy.ratio == 1
