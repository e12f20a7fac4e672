"""Contour levels and tracing."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from synthetic import CRS

from geohawk.core.progress import Progress
from geohawk.core.raster.grid import Grid
from geohawk.core.raster.surface import ArraySurface
from geohawk.core.symbology import contours


@given(st.floats(-6, 6), st.floats(0.01, 6), st.booleans())
def test_default_levels_are_round_numbers_within_value_range(start_exponent, decades, is_logarithmic):
    offset = 0 if is_logarithmic else 10 ** (start_exponent + decades / 2)
    values = np.logspace(start_exponent, start_exponent + decades, 200) - offset
    levels = contours.choose_contour_levels(values, is_logarithmic)
    assert 3 <= len(levels) <= 9
    assert values.min() < min(levels)
    assert max(levels) < values.max()
    assert levels == [float(f"{level:.5g}") for level in levels]


def test_contours_are_limited_in_count_and_do_not_cross_nodata(monkeypatch):
    monkeypatch.setattr(contours, "MAX_CELLS", 10_000)
    monkeypatch.setattr(contours, "MAX_LINES", 50)
    values = np.full((30, 1000), np.nan)
    values[:, :30] = values[:, 900:930] = np.random.default_rng(0).normal(size=(30, 30))
    cells = contours.read_occupied_cells(ArraySurface(Grid(0, 30, 1, 1, 1000, 30, CRS), values), Progress())
    assert np.isfinite(cells.values).sum() == 1800
    progress = Progress()
    lines = contours.trace_contours(cells, "v", [0, 2.5], "", progress)
    assert len(lines) == 50
    assert "shortest are left out" in progress.remarks[0].text
    assert max(np.ptp(contour.line[:, 0]) for contour in lines) < 30
    assert [contour.level for contour in lines].count(2.5) == 2 * np.sum(values[:, :30] > 2.5)
