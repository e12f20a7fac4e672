"""Control charts of standards and blanks."""

import numpy as np
import pytest
from synthetic import create_table

from geohawk.core.jobs.quality import check_quality
from geohawk.core.progress import Progress
from geohawk.core.qaqc.controls import ControlChart, create_control_table
from geohawk.core.qaqc.settings import QualitySettings


def test_control_is_charted_in_run_order_and_outlier_fails():
    values = np.r_[100 + np.tile([-2, -1, 0, 1, 2], 4), 160]
    table = create_table({"Sample": ["std-1"] * 21, "run": np.arange(21, 0, -1), "Cu_ppm": values})
    certified = create_table({"CRM": ["STD-1"], "Cu_pct": [0.008]})
    charts = check_quality(
        table, QualitySettings(control_ids=("STD-1",), order_field="run"), None, certified, Progress()
    ).charts
    assert charts[0].ppm.tolist() == values[::-1].tolist()
    row = create_control_table(charts).loc[0]
    assert row["mean_ppm"] == pytest.approx(100)
    assert row["beyond_3sd"] == 1
    assert row["bias_percent"] == pytest.approx(25)


def test_control_limits_are_two_sided_and_use_sample_sd_of_inliers():
    inliers = np.tile([98.0, 99, 100, 101, 102], 2)
    chart = ControlChart("STD-1", "Cu", np.r_[inliers, 50, 150], 0, np.nan, 0)
    assert chart.mean_and_sd == pytest.approx((100, np.sqrt(20 / 9)))
    assert np.flatnonzero(chart.flag_exceedances(3)).tolist() == [10, 11]


def test_placeholder_keys_form_no_pairs_and_contaminated_blank_fails():
    ids = [f"{i}.0" for i in range(1, 41)] + ["BLANK"] * 7 + ["blank"]
    columns = {
        "Sample": ids,
        "original": np.r_[[0] * 28, 1:13, [0] * 8],
        "Cu_ppm": np.r_[10:38, 10:22, [-1] * 7, 250.0],
    }
    quality = check_quality(create_table(columns), QualitySettings(pair_field="original"), None, None, Progress())
    assert quality.precision.table.loc[0, "pairs"] == 12
    assert quality.precision.table.loc[0, "cv_percent"] == 0
    assert [chart.flag_exceedances(3).tolist() for chart in quality.charts] == [[False] * 7 + [True]]
