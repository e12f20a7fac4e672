"""A synthetic regression task for the tests of the grouping regressors."""

import numpy as np

from geohawk.core.grouping.regressors import RegressionTask


def create_regression_task(predictor_count):
    """Return a task with 120 samples, two runs, and two candidates that differ in their last predictor."""
    rng = np.random.default_rng(0)
    values = rng.random((120, 9))
    values[:, 0] = values[:, 1] ** 2 + values[:, 2]
    rows = np.array([rng.permutation(120) for _ in range(2)])
    predictor_indices = np.array([[*range(1, predictor_count), last_index] for last_index in (7, 8)])
    return RegressionTask(values, 0, predictor_indices, rows[:, :90], rows[:, 90:], (1,))
