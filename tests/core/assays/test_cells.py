"""Parsing of cells into numbers and censoring states."""

import numpy as np
import pytest
from assay_reading import read_assays

from geohawk.core.assays.cells import CellState, parse_cell
from geohawk.core.assays.planning.overrides import ColumnOverrides
from geohawk.core.errors import GeoHawkError


@pytest.mark.parametrize(
    ("text", "number", "state"),
    [
        ("<0.5", 0.5, CellState.BELOW), ("< 0,5", 0.5, CellState.BELOW), ("≤.5", 0.5, CellState.BELOW),
        ("10L", 10, CellState.BELOW), (">10,000", 10000, CellState.ABOVE),
        ("1 234,5", 1234.5, CellState.MEASURED), ("1,234.5", 1234.5, CellState.MEASURED),
        ("1.234.567", 1234567, CellState.MEASURED), ("1,5E-3", 0.0015, CellState.MEASURED),
        ("−2", -2, CellState.MEASURED),
        ("n.d.", np.nan, CellState.BELOW), ("<LOD", np.nan, CellState.BELOW), ("I.S.", np.nan, CellState.MISSING),
        ("#N/A", np.nan, CellState.MISSING), ("-", np.nan, CellState.MISSING),
        ("1O2", np.nan, CellState.UNREADABLE),
        ("1.2.3", np.nan, CellState.UNREADABLE), ("5-10", np.nan, CellState.UNREADABLE),
    ],
)  # fmt: skip
def test_parse_cell_returns_number_and_state(text, number, state):
    assert parse_cell(text) == (pytest.approx(number, nan_ok=True), state)


def test_unit_in_cell_is_converted():
    assert read_assays({"Cu_ppm": ["12 ppm", "1.5%", "30"]})[0]["Cu"].ppm.tolist() == [12, 15000, 30]


def test_ambiguous_separator_is_inferred_from_other_cells_or_rejected():
    assert read_assays({"Cu_ppm": ["1,234", "56"], "Zn_ppm": ["7.5", "8"]})[0]["Cu"].ppm[0] == 1234
    assert read_assays({"Cu_ppm": ["1,234", "56"], "Zn_ppm": ["7,5", "8"]})[0]["Cu"].ppm[0] == 1.234
    assert read_assays({"Cu_ppm": ["1,234", "56"]}, ColumnOverrides(decimal=","))[0]["Cu"].ppm[0] == 1.234
    with pytest.raises(GeoHawkError, match="'1,234' in column Cu_ppm, row 1"):
        read_assays({"Cu_ppm": ["1,234", "56"]})


def test_unreadable_cell_warning_names_row_and_column():
    assays, log_text = read_assays({"Cu_ppm": ["12", "1O2", "30"]})
    assert np.isnan(assays["Cu"].ppm[1])
    assert "'1O2' in Cu_ppm, row 2" in log_text
