"""The coordinates of the duplicate plots."""

import numpy as np
import pytest
from plot_lines import get_plotted_coordinates
from scipy import stats
from synthetic import create_table

from geohawk.core.assays.reader import AssayReader
from geohawk.core.plots.qaqc import plot_duplicates, plot_thompson_howarth
from geohawk.core.progress import Progress
from geohawk.core.qaqc.precision import Precision


def create_lab_duplicates():
    """Return the precision and assay for originals of 10 and 100 ppm, duplicates of 12 and 140, and a 10% limit."""
    assays = AssayReader(create_table({"Cu_ppm": [10, 12, 100, 140]}), Progress()).read_assays()
    pairs = {"lab": np.array([[0, 1], [2, 3]]), "field": np.empty((0, 2), int)}
    return Precision(assays, pairs, {"lab": 10, "field": 30}, None), assays[0]


def test_duplicate_plot_has_originals_on_x_axis():
    log_xy = get_plotted_coordinates(plot_duplicates, *create_lab_duplicates())[-1]
    assert 10**log_xy == pytest.approx(np.array([[10, 12], [100, 140]]))


def test_thompson_howarth_line_is_90th_percentile():
    line, points = (10**xy for xy in get_plotted_coordinates(plot_thompson_howarth, *create_lab_duplicates()))
    assert points == pytest.approx(np.array([[11, 2], [120, 40]]))
    means, differences = line.T
    assert stats.halfnorm.sf(differences, scale=np.hypot(0.1, 0.1) * means) == pytest.approx(0.1, abs=1e-3)
