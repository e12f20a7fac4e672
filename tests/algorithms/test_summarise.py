"""The Summarise algorithm, compared with NumPy, SciPy and Matplotlib."""

from pathlib import Path

import numpy as np
import pytest
from files import read_rows, write_points
from matplotlib.cbook import boxplot_stats
from scipy import stats
from synthetic import create_table
from synthetic_summary import THRESHOLD_FIELDS, generate_lognormal_values

from geohawk.core.jobs.summary import PERCENTILES


def test_group_statistics_match_numpy_scipy_and_matplotlib(run, tmp_path):
    groups = np.array(["Basalt"] * 150 + ["basalt "] * 10 + ["<b>granite"] * 100 + ["all"] * 20 + [None] * 20)
    copper = generate_lognormal_values(300) * np.where(np.arange(300) < 160, 5, 1)
    copper[:3] *= 30
    columns = {
        "rock": groups,
        "Cu_ppm": copper,
        "Au_ppm": copper / 1e4,
        "Fe_ppm": generate_lognormal_values(300, 30_000),
    }
    layer = write_points(tmp_path / "in.gpkg", create_table(columns))
    result = run("summarise", INPUT=layer, GROUP_FIELD="ROCK", OUTPUT="./o.gpkg", REPORT="./r.html")
    table = read_rows(result["OUTPUT"]).set_index(["element", "group"])
    expected_sizes = {"all": 300, "Basalt": 160, "<b>granite": 100, "all (a group)": 20, "(no group)": 20}
    assert table.loc["Cu", "count"].to_dict() == expected_sizes
    row, logs = table.loc["Cu", "Basalt"], np.log(copper[:160])
    assert row[[*PERCENTILES]].tolist() == pytest.approx(np.percentile(copper[:160], [*PERCENTILES.values()]))
    threshold = np.exp(np.median(logs) + 2 * stats.median_abs_deviation(logs, scale="normal"))
    (box,) = boxplot_stats(logs)
    assert row[THRESHOLD_FIELDS].tolist() == pytest.approx([threshold, np.exp(box["q3"] + 1.5 * box["iqr"])], rel=1e-3)
    assert row["above_2mad"] == np.sum(copper[:160] > threshold)
    assert row["above_fence"] == np.sum(box["fliers"] > box["q3"])
    assert row["above_fence"] >= 3
    overall = table.xs("all", level="group")
    assert overall["unit"].to_dict() == {"Cu": "ppm", "Au": "ppb", "Fe": "%"}
    assert overall["median"].tolist() == pytest.approx([np.median(copper), np.median(copper) / 10, 3], rel=0.05)
    html = Path(result["REPORT"]).read_text(encoding="utf-8")
    assert "&lt;b&gt;granite (100 samples)" in html
    assert "on logarithms" in html
    assert "<img" in html
