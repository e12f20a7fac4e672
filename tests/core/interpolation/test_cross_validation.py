"""Cross-validation of kriging and IDW."""

import numpy as np
import pytest
from reference_kriging import iterate_survey_validations, run_pykrige
from synthetic_kriging import krige_values, simulate_log_values

from geohawk.core.interpolation.variogram import Variogram


def test_cross_validation_equals_explicit_leave_one_out():
    xy, logs = simulate_log_values(40)
    # Each site has two samples. Both must be held out, or one would leak the value of the other.
    values = 10 ** np.append(logs + 0.1, logs - 0.1)
    result = krige_values(np.tile(xy, (2, 1)), values, nugget=0.02, sill=0.1, range=2000)
    validation = result.fields[0].variography.validation
    assert len(validation.observed) == 40
    variogram = Variogram("exponential", 0.02, 0.1, 2000)
    for index, site in enumerate(np.argsort(xy[:, 0])):
        is_training = np.arange(40) != site
        expected_estimate, expected_error = run_pykrige(xy[is_training], logs[is_training], variogram, xy[[site]])[:, 0]
        distances = np.hypot(*(xy[is_training] - xy[site]).T)
        neighbours = np.argsort(distances)[:12]
        expected_idw = np.average(logs[is_training][neighbours], weights=distances[neighbours] ** -2)
        assert validation.observed[index] == pytest.approx(logs[site])
        assert validation.kriged[index] == pytest.approx(expected_estimate)
        assert validation.standard_errors[index] == pytest.approx(expected_error)
        assert validation.idw[index] == pytest.approx(expected_idw)


def test_held_out_value_does_not_leak_through_variogram():
    xy, logs = simulate_log_values(120)
    perturbed_logs = np.where(xy[:, 0] == xy[:, 0].min(), logs + 2, logs)
    original = krige_values(xy, 10**logs, strike=10).fields[0].variography
    perturbed = krige_values(xy, 10**perturbed_logs, strike=10).fields[0].variography
    assert original.kriging.variograms != perturbed.kriging.variograms
    assert original.validation.kriged[0] == perturbed.validation.kriged[0]
    assert original.validation.standard_errors[0] == perturbed.validation.standard_errors[0]


def test_kriging_has_lower_rmse_than_idw_and_calibrated_errors_on_real_surveys(shared):
    validations = [validation for _, (validation,) in iterate_survey_validations(max_pathfinders=1)]
    assert len(validations) == 14
    assert np.mean([validation.rmse_reduction for validation in validations]) >= 0.025
    for validation in validations:
        assert 0.92 < validation.coverage < 0.98
