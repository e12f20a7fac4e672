"""Helpers for tests that import lab files."""

import json

import pandas as pd
import pytest
from files import ROOT
from synthetic import CRS

from geohawk.core.importing.clean import import_assays
from geohawk.core.importing.readers import read_lab_file
from geohawk.core.importing.settings import ImportSettings
from geohawk.core.progress import Progress

DELIVERIES = ROOT / "tests" / "deliveries"
SMALL = DELIVERIES / "small"
# Expected results, keyed by the path of the lab file relative to DELIVERIES.
EXPECTED = {
    f"{directory}/{name}": expected
    for directory in ("small", "habits")
    for name, expected in json.loads((DELIVERIES / directory / "expected.json").read_text(encoding="utf-8")).items()
}


def import_lab_file(path, crs=CRS, encoding=""):
    """Read the lab file at `path` and return the result of `import_assays` with default settings."""
    progress = Progress()
    lab_file = read_lab_file(path, progress, encoding=encoding)
    return import_assays(lab_file, ImportSettings(crs), None, progress)


def check_cells(rows, expected):
    """Assert that the imported `rows` match `expected`, one value of EXPECTED."""
    assert len(rows) == expected.get("rows", expected.get("points", len(rows)))
    assert rows["shape"].count() == expected.get("points", rows["shape"].count())
    rows = rows.drop_duplicates("sample_id").set_index("sample_id")
    for sample_id, cells in expected.get("ppm", {}).items():
        for symbol, expected_ppm in cells.items():
            value, flag = rows.loc[sample_id, [f"{symbol}_ppm", f"{symbol}_flag"]]
            if isinstance(expected_ppm, dict):
                assert 0 < value < expected_ppm["below"]
                assert flag.startswith("<")
            elif expected_ppm == "not measured":
                assert pd.isna(value) or flag.startswith("<")
            elif expected_ppm is None:
                assert pd.isna(value)
            else:
                assert value == pytest.approx(expected_ppm, rel=1e-4)
    for sample_id, cells in expected.get("text", {}).items():
        assert {field: rows.loc[sample_id, field] for field in cells} == cells
    assert not {f"{symbol}_ppm" for symbol in expected.get("absent", [])} & set(rows)
