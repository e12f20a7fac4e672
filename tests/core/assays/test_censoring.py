"""Substitution of non-detects, and missing-value codes."""

import numpy as np
import pytest
from assay_reading import import_csv_text, list_results
from hypothesis import given
from hypothesis import strategies as st

from geohawk.core.assays.cells import CellState
from geohawk.core.assays.censoring import replace_non_detects


@given(
    st.lists(st.tuples(st.sampled_from([0.002, 0.01, 0.05, 0.3, 2.0, 10.0]), st.booleans()), min_size=1, max_size=30)
)
def test_non_detect_is_fraction_of_limit_capped_at_median_of_lower_values(cells):
    reported, is_below_limit = map(np.array, zip(*cells, strict=True))
    values = replace_non_detects(reported, np.where(is_below_limit, CellState.BELOW, CellState.MEASURED))
    for limit, value in zip(reported[is_below_limit], values[is_below_limit], strict=True):
        lower_values = values[reported < limit]
        assert value == pytest.approx(min(0.65 * limit, np.median(lower_values) if len(lower_values) else np.inf))


def test_well_log_null_code_is_missing(tmp_path):
    result = import_csv_text(tmp_path, "Sample,Cu_ppm\nS1,45\nS2,-999.25\n")
    assert list_results(result, "Cu") == [45, None]
