"""The coordinates of the residual plot."""

import numpy as np
from plot_lines import get_plotted_coordinates

from geohawk.core.plots.grouping import plot_residuals


def test_residual_is_observed_minus_predicted():
    xy = get_plotted_coordinates(plot_residuals, np.array([1.0, 0]), np.array([0.75, 0.5]))[-1]
    assert xy.tolist() == [[0.75, 0.25], [0.5, -0.5]]
