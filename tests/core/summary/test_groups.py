"""Grouping of samples by field and by medium."""

import numpy as np
import pytest
from files import CASES_DIRECTORY, read_rows
from synthetic import create_table
from synthetic_summary import generate_lognormal_values

from geohawk.core.errors import GeoHawkError
from geohawk.core.jobs.summary import summarise
from geohawk.core.report.summary import create_summary_report


def test_groups_are_split_by_medium(run):
    layer = str(CASES_DIRECTORY / "mixed-media.gpkg")
    table = read_rows(run("summarise", INPUT=layer, ELEMENTS="Cu", OUTPUT="./o.gpkg")["OUTPUT"])
    assert table["count"][1:].tolist() == read_rows(layer)["Medium"].value_counts().tolist()
    assert "mixes media" in table["remarks"][0]
    columns = {
        "Cu_ppm": generate_lognormal_values(80),
        "Medium": ["soil", "rock"] * 40,
        "domain": ["K"] * 40 + ["Ca"] * 40,
    }
    groups = summarise(create_table(columns), group_fields=["domain"]).table["group"]
    assert set(groups) == {"all", "K, soil", "K, rock", "Ca, soil", "Ca, rock"}


def test_group_without_results_has_row_with_zero_count():
    columns = {
        "Cu_ppm": generate_lognormal_values(40),
        "Zn_ppm": [*generate_lognormal_values(20), *[np.nan] * 20],
        "layer": [1] * 20 + [2] * 20,
    }
    summary = summarise(create_table(columns), group_fields=["layer"])
    row = summary.table.iloc[-1]
    assert row["group"] == "2"
    assert row["count"] == 0
    assert row["remarks"] == "not analysed"
    assert "2 elements in 40 samples and 2 groups" in create_summary_report(summary).finish()


def test_field_with_too_many_groups_is_rejected():
    with pytest.raises(GeoHawkError, match="5,000 groups, which exceeds the maximum of 200"):
        summarise(create_table({"Cu_ppm": generate_lognormal_values(5000), "id": np.arange(5000)}), group_fields=["id"])
