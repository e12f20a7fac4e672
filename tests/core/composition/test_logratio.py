"""Log-ratio transforms, with missing and censored values."""

import numpy as np
import pytest
from compositions import create_composition, generate_base_metal_logs
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from synthetic import SYMBOLS, create_table

from geohawk.core.assays.reader import AssayReader
from geohawk.core.composition.logratio import Composition, transform_composition
from geohawk.core.progress import Progress


def transform_logs(logs, method, **options):
    """Return the output fields of `transform_composition` for `logs`, as samples x fields."""
    composition = create_composition(logs, SYMBOLS[: logs.shape[1]])
    return np.column_stack(list(transform_composition(composition, method, Progress(), **options).values()))


@pytest.mark.slow
@given(st.integers(0, 999), st.integers(2, 12))
def test_log_ratios_match_definitions_regardless_of_dilution(seed, part_count):
    rng = np.random.default_rng(seed)
    logs = rng.normal(2, 1, (12, part_count))
    diluted = logs + rng.normal(size=(12, 1))
    clr = logs - logs.mean(axis=1, keepdims=True)
    assert transform_logs(diluted, "clr") == pytest.approx(clr)
    assert pdist(transform_logs(diluted, "ilr")) == pytest.approx(pdist(clr))
    assert transform_logs(diluted, "alr", divisor="Pb") == pytest.approx(logs[:, 1:] - logs[:, :1])
    assert transform_logs(diluted, "clr", scale=True) == pytest.approx((clr - clr.min(axis=0)) / np.ptp(clr, axis=0))
    assert transform_logs(logs, "log") == pytest.approx(logs)


def test_missing_major_element_does_not_shift_other_ratios():
    logs = np.log([10.0, 70, 0.1, 30_000]) + np.random.default_rng(0).normal(0, 0.01, (20, 4))
    logs[0, 3] = np.nan
    clr = transform_logs(logs, "clr")
    assert clr[0, :3] == pytest.approx(clr[1, :3], abs=0.05)
    assert np.isnan(clr[0, 3])
    assert np.isfinite(transform_logs(logs, "ilr")).all()


def test_mostly_censored_element_is_excluded_from_denominator():
    table = create_table({"Cu_ppm": [10.0, 20, 40], "Zn_ppm": [40.0, 20, 10], "W_ppm": [-1.0, -1, 9]})
    progress = Progress()
    composition = Composition.from_assays(AssayReader(table, progress).read_assays(), progress)
    fields = transform_composition(composition, "clr", progress)
    assert fields["clr_Cu"] == pytest.approx(np.log([0.5, 1, 2]))
    assert fields["clr_W"][2] == pytest.approx(np.log(9 / 20))
    assert "reference: W" in progress.remarks[0].text


def test_divisor_defaults_to_element_with_lowest_variance():
    logs = generate_base_metal_logs(0)
    default_fields = transform_composition(create_composition(logs), "alr", Progress())
    assert "alr_Pb" not in default_fields
    assert default_fields["alr_Cu"] == pytest.approx(logs[:, 0] - logs[:, 2])
    zinc_fields = transform_composition(create_composition(logs), "alr", Progress(), divisor="Zn")
    assert zinc_fields["alr_Cu"] == pytest.approx(logs[:, 0] - logs[:, 1])


def test_imputation_accounts_for_sample_dilution():
    logs = np.log([40, 80, 20, 30, 10]) + np.linspace(-1, 1, 41)[:, None]
    incomplete_logs = logs.copy()
    incomplete_logs[[0, -1], 1] = np.nan
    assert create_composition(incomplete_logs).impute_reliable_logs() == pytest.approx(logs)
