"""Batched least squares, compared with NumPy."""

import numpy as np
import pytest
from regression_tasks import create_regression_task

from geohawk.core.grouping.regressors import fit_least_squares


def test_least_squares_matches_numpy():
    task = create_regression_task(3)
    design = np.column_stack([np.ones(120), task.values[:, task.predictor_indices[1]]])
    coefficients = np.linalg.lstsq(design[task.train_rows[0]], task.values[task.train_rows[0], 0], rcond=None)[0]
    assert fit_least_squares(task).predictions[0, 1] == pytest.approx(design @ coefficients)
