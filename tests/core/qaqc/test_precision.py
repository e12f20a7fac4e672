"""Pairing of duplicates, and precision against its limits."""

import numpy as np
import pytest
from scipy import stats
from synthetic import ORIGIN, create_table

from geohawk.core.jobs.quality import check_quality
from geohawk.core.progress import Progress
from geohawk.core.qaqc.settings import QualitySettings
from geohawk.core.report.quality import create_quality_report

# Two results in the ratio r have a coefficient of variation of √2 (r - 1) / (r + 1): 6.7%, 18.4% and 47.1%.
RATIOS = {"Cu": 1.1, "Zn": 1.3, "Pb": 2.0}


def check_duplicate_pairs(kind, **settings):
    """Return the quality assessment of 12 duplicate pairs of `kind`, whose results differ by RATIOS."""
    originals = 20 + 7.3 * np.arange(12)
    columns = {
        "sample_id": [f"S{i}" for i in range(24)],
        "site": [f"P{i}" for i in range(12)] * 2,
        "duplicate_kind": ["routine"] * 12 + [f"{kind} duplicate"] * 12,
    }
    columns |= {f"{symbol}_ppm": np.r_[originals, ratio * originals] for symbol, ratio in RATIOS.items()}
    settings = QualitySettings(pair_field="site", lab_field="duplicate_kind", **settings)
    return check_quality(create_table(columns), settings, None, None, Progress())


def create_duplicate_table(site_count=400):
    """Return originals, lab duplicates with a CV of 5%, and field duplicates with a CV of 20% from the originals."""
    rng = np.random.default_rng(0)
    true_ppm, sites = rng.lognormal(4, 1, site_count), [f"S{i}" for i in range(site_count)]
    errors = np.repeat([0.05, 0.05, np.sqrt(2 * 0.2**2 - 0.05**2)], site_count)
    columns = {
        "sample_id": sites + [f"{site} REP" for site in sites] + [f"F{site}" for site in sites],
        "site": sites * 3,
        "original": [""] * site_count + sites * 2,
        "duplicate_kind": np.repeat(["routine", "pulp duplicate", "field duplicate"], site_count),
        "Cu_ppm": np.tile(true_ppm, 3) * np.exp(errors * rng.normal(size=3 * site_count)),
        "Mo_ppm": np.tile(np.r_[np.full(site_count - 9, -1.0), np.arange(2, 11)], 3),
    }
    return create_table(columns, ORIGIN + np.tile(rng.uniform(0, 9000, (site_count, 2)), (3, 1)))


@pytest.mark.parametrize(
    "settings", [{}, {"pair_field": "site"}, {"pair_field": "original", "lab_field": "duplicate_kind"}]
)
def test_precision_recovers_simulated_errors(settings):
    assessment = check_quality(create_duplicate_table(), QualitySettings(**settings), None, None, Progress())
    table = assessment.precision.table.set_index(["element", "kind"])
    assert table.loc["Cu", "cv_percent"].tolist() == pytest.approx([5, 20], rel=0.12)
    assert table.loc["Cu", "pairs"].tolist() == [400, 400]
    assert set(table.loc["Cu", "verdict"]) == {"pass"}
    assert table.loc["Mo", "pairs"].tolist() == [9, 9]
    assert set(table.loc["Mo", "verdict"]) == {"not assessable"}


@pytest.mark.parametrize(
    ("kind", "limits", "expected_verdicts"),
    [
        ("lab", {}, "pass fail fail"),
        ("field", {}, "pass pass fail"),
        ("lab", {"lab_limit": 6.7}, "fail fail fail"),
        ("lab", {"lab_limit": 18.5}, "pass pass fail"),
        ("field", {"field_limit": 18.4}, "pass fail fail"),
    ],
)
def test_element_fails_when_cv_exceeds_limit_for_duplicate_kind(kind, limits, expected_verdicts):
    table = check_duplicate_pairs(kind, **limits).precision.table
    rows = table[table["kind"] == kind].set_index("element").loc[list(RATIOS)]
    assert rows["cv_percent"].tolist() == pytest.approx(
        [100 * stats.variation([1, ratio], ddof=1) for ratio in RATIOS.values()]
    )
    assert rows["verdict"].tolist() == expected_verdicts.split()


def test_report_lists_failed_elements():
    html = create_quality_report(check_duplicate_pairs("field"), Progress()).finish()
    assert "12 field pairs: 2 elements are within 30%, 0 are not assessable, and 1 fail (Pb)." in html


def test_repeats_of_a_standard_are_not_duplicate_pairs():
    table = create_table(
        {"sample_id": ["STD-1"] * 6 + ["A1", "A1", "A2"], "Cu_ppm": [98, 99, 100, 101, 102, 97, 7, 8, 9]}
    )
    pairs = check_quality(table, QualitySettings(control_ids=("STD-1",)), None, None, Progress()).precision.pairs
    assert np.vstack([*pairs.values()]).tolist() == [[6, 7]]
