"""Quality control charts: duplicates, control samples and levelling."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..assays.censoring import Assay
from ..qaqc.controls import ControlChart
from ..qaqc.precision import FIELD_DUPLICATE, LAB_DUPLICATE, Precision, get_uncensored_pairs
from ..symbology.colours import GREY
from .drawing import SERIES_COLOURS, set_log_ticks, subsample_rows

# The 90th percentile of the absolute difference of two results, in standard deviations of one result.
_DIFFERENCE_P90_FACTOR = 1.645 * np.sqrt(2)


def plot_duplicates(precision: Precision, assay: Assay, axes: Axes) -> None:
    """Draw each duplicate on y against its original on x, on log axes, with the 1:1 line."""
    for _, pairs, colour in _iterate_duplicate_pairs(precision, assay):
        log_limits = _compute_log_limits(pairs)
        axes.plot(log_limits, log_limits, color=GREY, lw=0.7)
        axes.plot(*np.log10(pairs).T, ".", ms=3, color=colour)
    _format_log_axes(axes, assay.symbol)


def plot_thompson_howarth(precision: Precision, assay: Assay, axes: Axes) -> None:
    """Draw each pair's absolute difference against its mean, on log axes.

    The line is the 90th percentile of the difference when the coefficient of variation equals its limit.
    """
    for kind, pairs, colour in _iterate_duplicate_pairs(precision, assay):
        log_limits = _compute_log_limits(pairs)
        log_ratio = np.log10(_DIFFERENCE_P90_FACTOR * precision.cv_limits[kind] / 100)
        axes.plot(log_limits, log_limits + log_ratio, color=colour, lw=0.8)
        unequal_pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        differences = np.ptp(unequal_pairs, axis=1)
        axes.plot(np.log10(unequal_pairs.mean(axis=1)), np.log10(differences), ".", ms=3, color=colour)
    _format_log_axes(axes, f"{assay.symbol}, difference")


def plot_control_chart(chart: ControlChart, axes: Axes) -> None:
    """Draw the results of `chart` in run order, with the mean, 2 and 3 standard deviations, and certified value."""
    run_numbers = np.arange(1, len(chart.ppm) + 1)
    mean, standard_deviation = chart.mean_and_sd
    levels = np.append(mean + standard_deviation * np.array([0, -2, 2, -3, 3]), chart.certified_ppm)
    colours = [GREY, GREY, GREY, SERIES_COLOURS[1], SERIES_COLOURS[1], SERIES_COLOURS[2]]
    styles = ["-", "--", "--", "-", "-", "-"]
    axes.hlines(levels, 0.5, len(run_numbers) + 0.5, colors=colours, linestyles=styles, lw=0.8)  # type: ignore[arg-type]
    axes.plot(run_numbers, chart.ppm, ".-", ms=3.5, lw=0.6, color=SERIES_COLOURS[0])
    exceeds_3_sd = chart.flag_exceedances(3)
    axes.plot(run_numbers[exceeds_3_sd], chart.ppm[exceeds_3_sd], "o", ms=4, color=SERIES_COLOURS[1])
    axes.set(title=f"{chart.symbol} in {chart.control_id[:14]}", xticks=[1, len(run_numbers)])
    axes.locator_params(axis="y", nbins=3)


def plot_group_levels(before: Assay, after: Assay, rows_by_group: Sequence[np.ndarray], axes: Axes) -> None:
    """Draw the median and quartiles of each group in `rows_by_group`, `before` and `after` levelling."""
    for assay, colour, x_offset in ((before, GREY, -0.15), (after, SERIES_COLOURS[0], 0.15)):
        log_ppm = pd.Series(np.log10(assay.ppm))
        q1, median, q3 = np.transpose([log_ppm[rows].quantile([0.25, 0.5, 0.75]) for rows in rows_by_group])
        x = np.arange(len(rows_by_group)) + 1 + x_offset
        axes.errorbar(x, median, (median - q1, q3 - median), fmt=".", color=colour, lw=1)
    axes.set_title(before.symbol)
    set_log_ticks(axes.yaxis)


def plot_border_pairs(before: Assay, after: Assay, pairs: np.ndarray, axes: Axes) -> None:
    """Draw the two values of each of `pairs` (row indices, shape (n, 2)), `before` and `after` levelling."""
    for assay, colour in ((before, GREY), (after, SERIES_COLOURS[0])):
        axes.plot(*np.log10(assay.ppm[subsample_rows(pairs)]).T, ".", ms=2.5, color=colour)
    axes.axline((axes.get_xlim()[0],) * 2, slope=1, color="black", lw=0.7)
    _format_log_axes(axes, before.symbol)


def _iterate_duplicate_pairs(precision: Precision, assay: Assay) -> Iterator[tuple[str, np.ndarray, str]]:
    """Yield the kind, the uncensored pairs in ppm and the colour, for each kind of duplicate that has pairs."""
    for kind, colour in ((FIELD_DUPLICATE, SERIES_COLOURS[1]), (LAB_DUPLICATE, SERIES_COLOURS[0])):
        pairs = get_uncensored_pairs(assay, subsample_rows(precision.pairs[kind]))
        if len(pairs):
            yield kind, pairs, colour


def _compute_log_limits(pairs: np.ndarray) -> np.ndarray:
    """Return the range of the base-10 logs of the pair means, with a small margin."""
    log_means = np.log10(pairs.mean(axis=1))
    return np.array([log_means.min() - 0.05, log_means.max() + 0.05])


def _format_log_axes(axes: Axes, title: str) -> None:
    axes.set_title(title)
    set_log_ticks(axes.xaxis)
    set_log_ticks(axes.yaxis)
