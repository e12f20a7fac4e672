"""The ternary plot's scaling and coordinates."""

import numpy as np
import pytest
from explore_plots import compute_plot
from synthetic import create_table


def test_ternary_plot_scales_only_much_smaller_parts():
    table = create_table({"Ti_ppm": [5000.0, 9000], "Zr_ppm": [100.0, 20], "Mn_pct": [0.5, 0.1]})
    plot = compute_plot(table, "ternary", "Ti", "Zr", "Mn")
    assert plot.corner_labels == ["Ti", "Zr × 100", "Mn"]
    # A quarter Ti at the top, a half Zr on the left, a quarter Mn on the right.
    assert plot.xy[0] == pytest.approx([0.25 * 0.5 + 0.25, 0.25 * np.sqrt(3) / 2])
