"""Imputation of the element suite."""

import numpy as np

from geohawk.core.domains.suite import impute_missing_logs
from geohawk.core.progress import Progress


def test_missing_logs_are_predicted_from_correlated_elements():
    rng = np.random.default_rng(0)
    logs = rng.normal(size=(500, 1)) * [1, 1, -1, 0.5] + rng.normal(0, 0.1, (500, 4))
    incomplete = logs.copy()
    incomplete[:25, 0] = np.nan
    imputed = impute_missing_logs(incomplete, ["Al", "K", "Ca", "Fe"], Progress())
    assert np.sqrt(np.mean((imputed - logs)[:25, 0] ** 2)) < 0.3
