"""Parsing and inference of concentration units."""

import numpy as np
import pytest
from assay_reading import import_csv_text, list_results, read_assays


@pytest.mark.parametrize(
    ("name", "values", "expected_ppm"),
    [
        ("Fe", [3.1, 2], 31000),
        ("Fe", [31000, 9000], 31000),
        ("Hg", [40, 60], 0.04),
        ("Au", [4, 9], 0.004),
        ("Mn", [0.07, 0.1], 700),
        ("Cd", [150, -20, -20], 150),
    ],
)
def test_unit_is_inferred_from_values(name, values, expected_ppm):
    assert read_assays({name: values})[0][name].ppm[0] == pytest.approx(expected_ppm)


def test_mixed_units_cause_warning_but_long_tail_does_not():
    values = np.random.default_rng(0).lognormal(np.log(30), 0.6, 300).round(1)
    assert "two units" not in read_assays({"Cu_ppm": np.r_[values, 900, 4000, 20000, 85000]})[1]
    values[:40] /= 1e4
    assert "Cu_ppm: may hold two units" in read_assays({"Cu_ppm": values})[1]


def test_ounces_per_ton_use_short_ton(tmp_path):
    result = import_csv_text(tmp_path, "Sample,Au (oz/t)\nS1,1\nS2,0.1\n")
    assert list_results(result, "Au") == pytest.approx([34.2857, 3.42857])


def test_unit_row_distinguishes_water_from_sediment(tmp_path):
    result = import_csv_text(tmp_path, "Sample,Cu,U\n,ppm,ug/L\nS1,45,0.2\nS2,60,0.5\n")
    assert [assay.symbol for assay in result.assays] == ["Cu"]
