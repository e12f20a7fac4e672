"""Percentiles and thresholds of censored data, compared with those of the uncensored values."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from synthetic import create_table
from synthetic_summary import THRESHOLD_FIELDS, generate_lognormal_values

from geohawk.core.jobs.summary import PERCENTILES, summarise
from geohawk.core.report.summary import create_summary_report


def summarise_column(values):
    """Return the summary table's row for a single column of Cu `values` in ppm."""
    return summarise(create_table({"Cu_ppm": values})).table.iloc[0]


@given(st.integers(0, 1000), st.integers(1, 80), st.integers(1, 60), st.integers(61, 200))
def test_percentile_equals_uncensored_value_or_is_nan(seed, count, lower_limit, upper_limit):
    true_ppm = generate_lognormal_values(count, seed=seed).round(3) + 0.0005
    cells = [
        f"<{lower_limit}" if value < lower_limit else f">{upper_limit}" if value > upper_limit else str(value)
        for value in true_ppm
    ]
    row = summarise_column(cells)
    assert row["censored_percent"] == pytest.approx(100 * np.mean((true_ppm < lower_limit) | (true_ppm > upper_limit)))
    for name, percent in PERCENTILES.items():
        adjacent_values = [np.percentile(true_ppm, percent, method=method) for method in ("lower", "higher")]
        expected = (
            np.percentile(true_ppm, percent)
            if lower_limit < adjacent_values[0] and adjacent_values[1] < upper_limit
            else np.nan
        )
        assert row[name] == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("censored_fraction", [0.1, 0.3, 0.45])
def test_thresholds_are_robust_to_censoring_below_median(censored_fraction):
    true_ppm = generate_lognormal_values(5000)
    limit = round(np.quantile(true_ppm, censored_fraction))
    censored = summarise_column(np.where(true_ppm < limit, -limit, true_ppm))
    assert censored[THRESHOLD_FIELDS].tolist() == pytest.approx(
        summarise_column(true_ppm)[THRESHOLD_FIELDS].tolist(), rel=0.06
    )


@pytest.mark.parametrize(
    ("values", "expected_remarks"),
    [
        (["<5"] * 60 + ["8"] * 40, "min to median <5; too censored for a threshold"),
        (["<5"] * 20, "min to max <5; too censored for a threshold"),
        (["10"] * 90 + ["20"] * 10, "too many equal values for a threshold"),
        (["10", "11", "12", ">100", ">100"], "p75 to max >100; too few for a threshold"),
    ],
)
def test_indeterminate_thresholds_are_nan_with_reason(values, expected_remarks):
    row = summarise_column(values)
    assert row[[*THRESHOLD_FIELDS, "above_2mad", "above_fence"]].isna().all()
    assert row["remarks"] == expected_remarks
    assert "Summary statistics" in create_summary_report(summarise(create_table({"Cu_ppm": values}))).finish()


def test_high_detection_limit_censors_only_affected_percentiles():
    detected_ppm = generate_lognormal_values(200, 3).round(3)
    assert summarise_column([*detected_ppm, -50, -50])["median"] == pytest.approx(np.median(detected_ppm), rel=0.01)
    row = summarise_column([*detected_ppm, *[-50] * 200])
    assert np.isnan(row["median"])
    assert row["max"] == detected_ppm.max()
    assert "<50" in row["remarks"]
