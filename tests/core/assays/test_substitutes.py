"""Detection of non-detects that have already been replaced by a number."""

import numpy as np
import pytest
from assay_reading import read_assays
from hypothesis import given
from hypothesis import strategies as st

from geohawk.core.assays.censoring import create_clean_fields
from geohawk.core.assays.planning.overrides import ColumnOverrides


@pytest.mark.parametrize("substitute", [20 / 3, 6.667, 0.025])
def test_repeated_value_between_steps_is_non_detect_unless_declared_real(substitute):
    column = {"Sb_ppm": np.r_[[substitute] * 60, np.random.default_rng(0).lognormal(-0.5, 0.7, 400).round(1) + 0.1]}
    assert read_assays(column)[0]["Sb"].is_below_limit.sum() == 60
    declared_real = read_assays(column, ColumnOverrides(real_values={"Sb_ppm": [round(substitute, 3)]}))[0]["Sb"]
    assert not declared_real.is_below_limit.any()
    assert not read_assays(create_clean_fields([declared_real]))[0]["Sb"].is_below_limit.any()


@given(
    st.integers(0, 999),
    st.sampled_from([0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 5]),
    st.floats(1, 300),
    st.integers(30, 3000),
)
def test_values_on_reporting_steps_are_not_censored(seed, step, median, row_count):
    values = np.ceil(np.random.default_rng(seed).lognormal(np.log(median), 0.8, row_count)) * step
    assert not read_assays({"Cu_ppm": values.astype(np.float32)})[0]["Cu"].is_below_limit.any()


def test_six_step_and_over_range_values_are_not_non_detects():
    values = np.repeat([1, 1.5, 2, 3, 5, 7, 10, 15, 70, 5000, 5000.11, 12000], 30)
    assert not read_assays({"Cu_ppm": values})[0]["Cu"].is_below_limit.any()
