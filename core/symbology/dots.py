"""Classes for a dot map of one element."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..assays.grades import parse_grades, parse_last_unit
from ..assays.reader import Column
from ..assays.units import PPM_PER_UNIT
from ..errors import GeoHawkError
from ..formatting import append_unit, format_number
from ..statistics import round_to_figures
from .colours import DOT_PERCENTILES, RAMP_COLOURS

# The sentinel for a non-detect. All concentrations are positive.
NOT_DETECTED = -1.0
MAX_BREAKS = 11
# In millimetres, one for each of `RAMP_COLOURS`. Above `MAX_FULL_SIZE_DOTS` samples, dots shrink to limit overlap.
DOT_SIZES = (1.2, 1.7, 2.3, 3.0, 3.8, 4.8)
MAX_FULL_SIZE_DOTS = 1500


class DotClass(NamedTuple):
    """A range of values, with its symbol and legend label."""

    lower: float
    upper: float  # Inclusive.
    colour: str
    size: float  # Millimetres.
    label: str


def create_dot_classes(column: Column, breaks: str = "") -> tuple[np.ndarray, list[DotClass]]:
    """Return the values to draw and their classes, which are bounded by `breaks` or, if it is empty, by percentiles."""
    if not np.isfinite(column.values).any():
        raise GeoHawkError(f"{column.name} has no values: choose another element.")
    # Rounding errors from conversion to ppm and back could move a grade that equals a break into the next class.
    values = round_to_figures(column.values, 12) if column.assay else column.values
    finite_values = values[np.isfinite(values)]
    if limits := validate_breaks(parse_grades(breaks, column.unit, "BREAKS"), column.assay is not None):
        unit = parse_last_unit(breaks) or column.unit
        classes = create_classes_from_breaks(
            limits, finite_values, unit, PPM_PER_UNIT[column.unit] / PPM_PER_UNIT[unit] if unit else 1
        )
    else:
        classes = _create_percentile_classes(
            finite_values, values[column.assay.is_detected] if column.assay else finite_values, column.unit
        )
    return np.where(column.assay.is_below_limit, NOT_DETECTED, values) if column.assay else values, classes


def validate_breaks(breaks: Sequence[float], is_positive: bool) -> list[float]:
    """Return `breaks` sorted and unique. Raise if there are too many, or if `is_positive` and one is 0 or less."""
    unique_breaks = sorted(set(breaks))
    if len(unique_breaks) > MAX_BREAKS:
        raise GeoHawkError(
            f"BREAKS has {len(unique_breaks)} breaks, too many for one map: specify {MAX_BREAKS} or fewer."
        )
    if is_positive and min(unique_breaks, default=1) <= 0:
        raise GeoHawkError(
            f"BREAKS includes {unique_breaks[0]:g}, but concentrations are positive: use numbers above 0."
        )
    return unique_breaks


def create_classes_from_breaks(
    breaks: Sequence[float], finite_values: np.ndarray, unit: str, label_scale: float = 1
) -> list[DotClass]:
    """Return the classes that `breaks` delimit. `label_scale` converts values to `unit` for the labels.

    Empty classes are kept, so that maps with the same breaks have the same legend.

    >>> [dot.label for dot in create_classes_from_breaks([10, 20], np.array([3.0, 45.0]), "ppb")]
    ['up to 10 ppb', '10 to 20 ppb', 'over 20 ppb']
    """
    texts = [format_number(limit * label_scale, 6) for limit in breaks]
    labels = [f"up to {texts[0]}", *(f"{low} to {high}" for low, high in pairwise(texts)), f"over {texts[-1]}"]
    limits = [float(finite_values.min(initial=breaks[0])), *breaks, float(finite_values.max(initial=breaks[-1]))]
    ramp_positions = np.linspace(0, len(RAMP_COLOURS) - 1, len(labels)).tolist()
    return [
        DotClass(low, high, *_interpolate_symbol(ramp_position, len(finite_values)), append_unit(label, unit))
        for (low, high), ramp_position, label in zip(pairwise(limits), ramp_positions, labels, strict=True)
    ]


def _create_percentile_classes(finite_values: np.ndarray, detected_values: np.ndarray, unit: str) -> list[DotClass]:
    """Return the classes between `DOT_PERCENTILES` of `finite_values` that contain any of `detected_values`."""
    limits = [-np.inf, *np.percentile(finite_values, [*DOT_PERCENTILES, 100]).tolist()]
    names = [f"to P{DOT_PERCENTILES[0]}", *(f"over P{percentile}" for percentile in DOT_PERCENTILES)]
    classes = []
    for ramp_position, ((low, high), name) in enumerate(zip(pairwise(limits), names, strict=True)):
        if ((detected_values > low) & (detected_values <= high)).any():
            start = max(low, float(detected_values.min()))
            label = f"{format_number(start, 4)} to {format_number(high, 4)} {unit} ({name})"
            classes.append(DotClass(start, high, *_interpolate_symbol(ramp_position, len(finite_values)), label))
    return classes


def _interpolate_symbol(ramp_position: float, sample_count: int) -> tuple[str, float]:
    """Return the colour and size at `ramp_position`, a fractional index into `RAMP_COLOURS` and `DOT_SIZES`."""
    channels = np.array(
        [[*bytes.fromhex(colour[1:]), size] for colour, size in zip(RAMP_COLOURS, DOT_SIZES, strict=True)]
    )
    *rgb, size = (float(np.interp(ramp_position, range(len(RAMP_COLOURS)), channel)) for channel in channels.T)
    size_factor = float(np.clip((MAX_FULL_SIZE_DOTS / sample_count) ** 0.3, 0.5, 1))
    return f"#{bytes(map(round, rgb)).hex()}", round(size * size_factor, 2)
