"""The probability plot's normal scores."""

import numpy as np
import pytest
from explore_plots import compute_plot
from scipy import stats
from synthetic import create_stream_survey


def test_probability_plot_has_one_curve_per_population():
    table = create_stream_survey(600)[0]
    plot = compute_plot(table, "probability", "Cu", colour="rock")
    for rock in set(table.frame["rock"]):
        x, y = plot.xy[(table.frame["rock"] == rock).to_numpy() & plot.is_plotted].T
        assert np.sort(y) == pytest.approx(stats.norm.ppf((np.arange(len(y)) + 0.5) / len(y)))
        assert (np.diff(x[np.argsort(y)]) >= 0).all()
