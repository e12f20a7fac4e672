"""Detection of undeclared nodata values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from geohawk.core.raster.cell_values import find_nodata_sentinels


@pytest.mark.parametrize("values", [[0, 255], [0, 128, 255], [1, 2, 9], [10, 50, 90, 99], [-128, -127, -126, -125, 0]])
def test_ordinary_codes_are_kept(values):
    assert find_nodata_sentinels(np.array(values, float)) == []


@given(st.integers(-300, 300), st.integers(10, 600))
def test_consecutive_integers_contain_no_sentinel(start, count):
    assert find_nodata_sentinels(np.arange(start, start + count, dtype=float)) == []


@given(st.sets(st.integers(0, 90), min_size=1), st.sampled_from([-9, -99, -128, -999, -9999]))
def test_negative_sentinel_is_found_among_any_codes(codes, sentinel):
    assert find_nodata_sentinels(np.array([*codes, sentinel], float)) == [sentinel]
