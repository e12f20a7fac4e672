"""Success-rate curves and the prediction-area plot."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from ..evaluation.success_curves import MapComparison, SuccessCurve
from ..symbology.colours import GREY
from .drawing import SERIES_COLOURS, create_figure

CHART_SIZE = (7.6, 3.7)


def save_comparison_chart(comparison: MapComparison, path: str | Path) -> None:
    """Save the figure of `plot_comparison` to `path`, whose suffix selects the format."""
    with create_figure(*CHART_SIZE) as figure:
        plot_comparison(comparison, figure)
        figure.savefig(path, dpi=200)


def plot_comparison(comparison: MapComparison, figure: Figure) -> None:
    """Draw the success-rate curves of all maps, and the prediction-area plot of the first, side by side."""
    left_axes, right_axes = figure.subplots(1, 2)
    plot_success_rate(comparison, left_axes)
    plot_prediction_area(comparison.curves[0], right_axes)


def plot_success_rate(comparison: MapComparison, axes: Axes) -> None:
    """Draw the fraction of occurrences captured against the fraction of area, for each map in `comparison`."""
    for index, curve in enumerate(comparison.curves):
        # matplotlib omits a label that begins with an underscore, so prefix a space.
        label = f" {curve.name[:28]} ({curve.auc:.3f})"
        axes.plot(*curve.compute_vertices(), lw=1.1 if index else 2, zorder=2 if index else 3, label=label)
    axes.plot([0, 1], [0, 1], "--", color=GREY, lw=1, label=" chance")
    axes.legend(loc="lower right", fontsize=8)
    axes.set(title="Success-rate curve (AUC)", xlabel="Share of the area, best first", ylabel="Occurrences caught")
    axes.set(xlim=(0, 1), ylim=(0, 1.01))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def plot_prediction_area(curve: SuccessCurve, axes: Axes) -> None:
    """Draw the fractions of occurrences above and of area below each map value, and mark their intersection."""
    values, areas = curve.profile[:, np.argsort(curve.profile[0])]
    cumulative_fractions = np.cumsum(areas) / areas.sum()
    levels = np.interp(np.linspace(0, 0.995, 400), cumulative_fractions, values)
    axes.plot(
        levels, (curve.values >= levels[:, None]) @ curve.weights, color=SERIES_COLOURS[0], label="occurrences above"
    )
    area_below = np.append(0, cumulative_fractions)[np.searchsorted(values, levels)]
    axes.plot(levels, area_below, color=GREY, label="area below")
    crossing_fraction = curve.compute_crossing_fraction()
    label = f"{1 - crossing_fraction:.0%} in {crossing_fraction:.0%} of the area"
    crossing_value = np.interp(1 - crossing_fraction, cumulative_fractions, values)
    axes.plot(crossing_value, 1 - crossing_fraction, "o", color=SERIES_COLOURS[1], label=label)
    axes.set(title=f"Prediction-area plot: {curve.name[:28]}", xlabel="Map value", ylim=(0, 1.01))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower center", fontsize=7.5, frameon=True, edgecolor="none")
