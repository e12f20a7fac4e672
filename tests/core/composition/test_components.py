"""Loadings and scores of robust principal components."""

import numpy as np
import pandas as pd
import pytest
from compositions import create_composition, generate_base_metal_logs, read_composition
from synthetic import create_correlated_survey

from geohawk.core.composition.components import compute_robust_components
from geohawk.core.progress import Progress

pytestmark = pytest.mark.slow


def test_first_component_recovers_correlated_group_despite_outliers():
    table = create_correlated_survey(0, correlation=0.9, width=14, groups=[("Ag", "Cd", "As", "Sb")])
    table.frame.loc[1:80, "Pb_ppm"] *= 1000
    components = compute_robust_components(read_composition(table), 3, 1, Progress())
    assert set(pd.Series(components.loadings[:, 0], components.symbols).nlargest(4).index) == {"Ag", "Cd", "As", "Sb"}
    assert components.loadings.T @ components.loadings == pytest.approx(np.eye(3))


@pytest.mark.parametrize("seed", range(2))
def test_scores_are_projections_of_clr_onto_loadings(seed):
    logs = generate_base_metal_logs(seed)
    components = compute_robust_components(create_composition(logs), 4, 1, Progress())
    projected = (logs - logs.mean(axis=1, keepdims=True)) @ components.loadings
    assert components.scores - components.scores[0] == pytest.approx(projected - projected[0], abs=1e-6)
