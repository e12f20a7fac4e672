"""Box plots of an element, group by group, on a log scale."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from ..assays.units import PPM_PER_UNIT
from ..summary.distribution import Distribution
from ..symbology.colours import GREY
from .drawing import SERIES_COLOURS, set_log_ticks

MAX_OUTLIER_MARKERS = 150


def plot_boxes(distributions: Sequence[Distribution], symbol: str, unit: str, axes: Axes) -> None:
    """Draw a horizontal box for each of `distributions` (ppm) in `unit`, with the first at the top.

    The range of the non-detects is a grey band, and is excluded from the box.
    """
    log_unit = np.log10(PPM_PER_UNIT.get(unit, 1))
    segments: list[tuple[float, float, int, float, str]] = []  # Start, end, row, line width and colour.
    markers = []
    outlier_points = [np.empty((0, 2))]
    for row, distribution in enumerate(distributions):
        if len(distribution.lower_limits):
            detection_limit = float(np.median(distribution.lower_limits))
            segments.append((min(distribution.values[0], detection_limit / 2), detection_limit, row, 7, "#d9d9d9"))
        if not len(distribution.detected_values):
            continue
        detected = np.sort(distribution.detected_values)
        q1, median, q3 = map(distribution.compute_percentile, (25, 50, 75))
        fence = distribution.tukey_fence
        is_outlier = (detected > fence) | (detected < q1 * q3 / fence) | np.isnan(fence)
        if not is_outlier.all():
            segments.append((detected[~is_outlier][0], detected[~is_outlier][-1], row, 0.8, SERIES_COLOURS[0]))
        if np.isfinite(q3):
            segments.append((detected[0] if np.isnan(q1) else q1, q3, row, 7, SERIES_COLOURS[5]))
        markers.append((median, distribution.mad_threshold, row))
        outliers = np.unique(detected[is_outlier])
        outliers = outliers[:: -(len(outliers) // MAX_OUTLIER_MARKERS + 1)]
        outlier_points.append(np.column_stack([outliers, np.full(len(outliers), row)]))
    if segments:
        starts, ends, rows, widths, colours = zip(*segments, strict=True)
        axes.hlines(rows, np.log10(starts) - log_unit, np.log10(ends) - log_unit, colors=colours, linewidths=widths)
    values, outlier_rows = np.vstack(outlier_points).T
    axes.plot(np.log10(values) - log_unit, outlier_rows, ".", ms=2, color=GREY)
    medians, thresholds, marker_rows = np.reshape(markers, (-1, 3)).T
    axes.plot(np.log10(medians) - log_unit, marker_rows, "|", ms=7, color="black")
    axes.plot(np.log10(thresholds) - log_unit, marker_rows, "|", ms=7, mew=1.4, color=SERIES_COLOURS[1])
    axes.set(title=f"{symbol} ({unit})" if unit else symbol, ylim=(len(distributions) - 0.4, -0.6), yticks=[])
    set_log_ticks(axes.xaxis)
