"""Convergence and bounds of Harris hawks optimisation."""

import numpy as np
import pytest
from reference_implementations import TEST_FUNCTIONS

from geohawk.core.classification.hawks import minimise_with_harris_hawks
from geohawk.core.progress import Progress


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("function", TEST_FUNCTIONS)
def test_converges_on_benchmark_functions(function, seed):
    bounds = np.full(30, TEST_FUNCTIONS[function])
    result = minimise_with_harris_hawks(function, -bounds, bounds, 30, 500, np.random.default_rng(seed), Progress())
    assert result.cost < 1e-8
    assert (np.diff(result.cost_history) <= 0).all()


def test_stays_within_bounds_and_finds_optimum_away_from_origin():
    optimum = [0.7, 0.2, 0.9]

    def compute_cost(positions):
        assert (positions >= 0).all()
        assert (positions <= 1).all()
        return ((positions - optimum) ** 2).sum(axis=1)

    rng = np.random.default_rng(0)
    result = minimise_with_harris_hawks(compute_cost, np.zeros(3), np.ones(3), 30, 100, rng, Progress())
    assert result.best_position == pytest.approx(optimum, abs=0.02)
