"""Colour classes for a raster, bounded by percentiles of its area."""

from typing import NamedTuple

import numpy as np

from ..formatting import format_number
from ..statistics import subsample_evenly
from .colours import DOT_PERCENTILES

MAX_CELLS = 500_000


class LegendClass(NamedTuple):
    """The upper limit, colour and label of one class of a raster legend."""

    upper: float
    colour_index: int  # An index into `RAMP_COLOURS`.
    label: str


def create_legend_classes(values: np.ndarray) -> list[LegendClass]:
    """Return the classes in ascending order, labelled with their lower limits. Classes with equal limits are merged.

    >>> create_legend_classes(np.arange(101.0))[-1]
    LegendClass(upper=inf, colour_index=5, label='top 2% (over 98)')
    """
    finite_values = values[np.isfinite(values)]
    if not len(finite_values):
        return []
    limits = np.percentile(finite_values[subsample_evenly(len(finite_values), MAX_CELLS)], DOT_PERCENTILES).tolist()
    classes = [LegendClass(limits[0], 0, f"lowest {DOT_PERCENTILES[0]}% (from {format_number(finite_values.min())})")]
    for index, (percentile, lower, upper) in enumerate(
        zip(DOT_PERCENTILES, limits, [*limits[1:], np.inf], strict=True)
    ):
        if upper > lower:
            classes.append(LegendClass(upper, index + 1, f"top {100 - percentile}% (over {format_number(lower)})"))
    return classes
