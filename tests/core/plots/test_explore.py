"""Export of the Explore panel's plots."""

import numpy as np
import pytest
from explore_plots import compute_plot
from synthetic import create_deposit_survey

from geohawk.core.plots.explore import PlotOverlay, export_plot
from geohawk.core.plots.types import get_plot_types


@pytest.mark.slow
@pytest.mark.parametrize("kind", get_plot_types())
def test_exported_plot_escapes_user_text(kind, tmp_path):
    table = create_deposit_survey()
    table.frame["unit"] = ["_$x^$ <b>"] * 200 + ["b"] * 200
    plot = compute_plot(table, kind, "Cu", "Mo", "Fe", colour="unit")
    export_plot(plot, PlotOverlay(np.arange(400) < 9), ((0, 3), (-2, 2)), tmp_path / "plot.svg")
    assert "_$x^$ &lt;b&gt;" in (tmp_path / "plot.svg").read_text(encoding="utf-8")
