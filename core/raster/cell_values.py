"""Inference of what a raster's values mean: nodata sentinels, fill values and class codes."""

import numpy as np
from scipy import ndimage

# Integer rasters with at most this many unique values may hold class codes.
MAX_CLASS_CODES = 250
# Thresholds for a fill value: unique value count, frequency relative to the next value, and fraction of cells.
MIN_DISTINCT_VALUES = 30
MIN_FILL_FREQUENCY_RATIO = 5
MIN_FILLED_FRACTION = 0.02
_NINES = [10**digit_count - 1 for digit_count in range(2, 10)]
_INTEGER_LIMITS = [-128, -127, 127, 255, -32768, -32767, 32767, 65535, -(2**31), 1 - 2**31, 2**31 - 1, 2**32 - 1]
_CONVENTIONAL_VALUES = np.array([-9, *_NINES, *np.negative(_NINES), -99.9, -999.9, -999.25, -9999.9, *_INTEGER_LIMITS])
# A sentinel is this many times farther from the data than the `_TAIL_SIZE` nearest distinct values are from each other.
_MIN_GAP_RATIO = 3
_TAIL_SIZE = 10


def find_nodata_sentinels(values: np.ndarray) -> list[float]:
    """Return the conventional nodata values in `values` that lie outside the range of the data.

    One inside the range, such as -99 in a magnetic anomaly, is a measurement.
    """
    unique_values = np.unique(values[np.isfinite(values)]).astype(float)
    # The tolerance covers Float32 storage and a band's scale and offset.
    is_candidate = np.abs(unique_values) >= 1e30
    for value in _CONVENTIONAL_VALUES:
        is_candidate |= np.abs(unique_values - value) <= 2e-7 * abs(value)
    data = unique_values[~is_candidate]
    sentinels = []
    for value in unique_values[is_candidate].tolist():
        if _is_outside_range(value, data):
            is_rounded = abs(value - round(value)) < 0.01
            sentinels.append(float(round(value)) if is_rounded else value)
    return sentinels


def find_fill_value(values: np.ndarray) -> float | None:
    """Return the value, often 0, that replaces missing measurements in `values`, or None.

    It is detected as a large constant area, which real measurements do not have.
    """
    unique_values, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(unique_values) < MIN_DISTINCT_VALUES:
        return None
    second_highest_count, highest_count = np.sort(counts)[-2:]
    value = float(unique_values[counts.argmax()])
    flat_cell_count = ndimage.binary_erosion(values == value, np.ones((3, 3))).sum()
    return (
        value
        if flat_cell_count >= MIN_FILLED_FRACTION * counts.sum()
        and highest_count >= MIN_FILL_FREQUENCY_RATIO * second_highest_count
        else None
    )


def is_categorical(values: np.ndarray) -> bool:
    """Return whether `values` holds class codes: integers that form patches and have no spatial order.

    Intervals of a binned measurement are adjacent to the next interval, whereas rock types are adjacent to any other.
    """
    is_finite = np.isfinite(values)
    codes, ranks, counts = np.unique(values[is_finite], return_inverse=True, return_counts=True)
    if not 2 < len(codes) <= MAX_CLASS_CODES or (codes % 1).any():
        return False
    cell_ranks = np.full(values.shape, np.nan)
    cell_ranks[is_finite] = ranks
    rank_differences = np.abs(np.concatenate([np.diff(cell_ranks, axis=axis).ravel() for axis in (0, 1)]))
    boundary_differences = rank_differences[rank_differences > 0]
    if not len(boundary_differences):
        return True
    random_boundary_count = (1 - np.sum((counts / counts.sum()) ** 2)) * np.isfinite(rank_differences).sum()
    unordered_mean_difference = (len(codes) + 1) / 3
    return bool(
        len(boundary_differences) < 0.8 * random_boundary_count
        and boundary_differences.mean() > 0.7 * unordered_mean_difference
    )


def _is_outside_range(value: float, data: np.ndarray) -> bool:
    """Return whether `value` is far outside the range of `data`, which is sorted and unique."""
    if not len(data):
        return value < 0
    if value < data[0]:
        if value <= -9999 or value < 0 <= data[0]:
            return True
        distance, tail = data[0] - value, data[:_TAIL_SIZE]
    else:
        distance, tail = value - data[-1], data[-_TAIL_SIZE:]
    # With one other value the raster is a mask, such as 0 and 255.
    return len(tail) > 1 and bool(distance > _MIN_GAP_RATIO * np.diff(tail).max())
