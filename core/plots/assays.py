"""One element's distribution, on a log scale, with non-detects in grey."""

import numpy as np
from matplotlib.axes import Axes
from scipy import special

from ..assays.censoring import Assay
from ..symbology.colours import GREY
from .drawing import SERIES_COLOURS, set_log_ticks


def plot_histogram(assay: Assay, axes: Axes) -> None:
    """Draw a 24-bin histogram of `assay`, with the detected values stacked on the non-detects."""
    log_ppm = np.log10(assay.ppm)
    bin_edges = np.histogram_bin_edges(log_ppm[np.isfinite(log_ppm)], 24)
    censored_counts = np.histogram(log_ppm[assay.is_below_limit], bin_edges)[0]
    detected_counts = np.histogram(log_ppm[assay.is_detected], bin_edges)[0]
    axes.stairs(censored_counts + detected_counts, bin_edges, fill=True, color=SERIES_COLOURS[0])
    axes.stairs(censored_counts, bin_edges, fill=True, color=GREY)
    axes.set(title=assay.symbol, yticks=[0, (censored_counts + detected_counts).max()])
    set_log_ticks(axes.xaxis)


def plot_probability(assay: Assay, axes: Axes) -> None:
    """Draw a normal probability plot of `assay`, with at most 150 points."""
    order = np.argsort(assay.ppm)[: np.isfinite(assay.ppm).sum()]
    normal_scores = special.ndtri((np.arange(len(order)) + 0.5) / len(order))
    # Subsample at even intervals of the normal score, which keeps every point in the tails.
    even_scores = np.linspace(normal_scores[0], normal_scores[-1], 150)
    plotted_ranks = np.unique(np.searchsorted(normal_scores, even_scores).clip(max=len(order) - 1))
    for is_in_series, colour in ((assay.is_below_limit, GREY), (assay.is_detected, SERIES_COLOURS[0])):
        series_ranks = plotted_ranks[is_in_series[order[plotted_ranks]]]
        axes.plot(np.log10(assay.ppm[order[series_ranks]]), normal_scores[series_ranks], ".", ms=2.5, color=colour)
    axes.set_yticks(special.ndtri([0.02, 0.5, 0.98]), ["2%", "50%", "98%"])
    axes.set_title(f"{assay.symbol}, cumulative")
    set_log_ticks(axes.xaxis)
