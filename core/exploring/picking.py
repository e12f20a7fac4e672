"""Hit testing and zooming for mouse gestures. Positions and pixel sizes are in the plot's data coordinates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..spatial.geometry import is_inside_ring
from .plot_data import PlotData

MAX_LASSO_VERTICES = 100
PICK_TOLERANCE_PIXELS = 7
MAX_ZOOM = 1000


def select_in_lasso(plot: PlotData, vertices: np.ndarray) -> np.ndarray:
    """Return a Boolean mask of the samples inside the polygon `vertices`, which has shape (n, 2)."""
    is_selected = np.zeros(len(plot.xy), bool)
    x, y = plot.xy.T
    x_min, y_min = vertices.min(axis=0)
    x_max, y_max = vertices.max(axis=0)
    candidate_rows = np.flatnonzero((x >= x_min) & (x <= x_max) & (y >= y_min) & (y <= y_max))
    # A slow drag has a vertex at every pixel, and each vertex costs one pass over the samples.
    is_selected[candidate_rows] = is_inside_ring(_simplify_ring(vertices), plot.xy[candidate_rows])
    return is_selected


def select_in_x_range(plot: PlotData, start_x: float, end_x: float) -> np.ndarray:
    """Return a Boolean mask of the samples with x between `start_x` and `end_x` inclusive, in either order."""
    x = plot.xy[:, 0]
    return (x >= min(start_x, end_x)) & (x <= max(start_x, end_x))


def find_nearest_rows(plot: PlotData, position: np.ndarray, pixel_size: np.ndarray) -> np.ndarray:
    """Return the row indices of the samples nearest to `position`, within `PICK_TOLERANCE_PIXELS`.

    Coincident samples are all returned. `pixel_size` is the width and height of one pixel.
    """
    candidate_rows = np.flatnonzero(np.abs(plot.xy[:, 0] - position[0]) <= PICK_TOLERANCE_PIXELS * pixel_size[0])
    distances = np.hypot(*((plot.xy[candidate_rows] - position) / pixel_size).T)
    return candidate_rows[distances <= min(distances.min(initial=np.inf), PICK_TOLERANCE_PIXELS)]


def find_nearest_break(
    plot: PlotData, breaks: Sequence[float], position: np.ndarray, pixel_size: np.ndarray
) -> int | None:
    """Return the index of the break nearest to `position`, or None if none is within `PICK_TOLERANCE_PIXELS`."""
    distances = np.nan_to_num(np.abs(plot.convert_to_x(breaks) - position[0]) / pixel_size[0], nan=np.inf)
    return int(distances.argmin()) if distances.min(initial=np.inf) <= PICK_TOLERANCE_PIXELS else None


def compute_zoomed_limits(
    limits: ArrayLike, full_limits: ArrayLike, position: np.ndarray, factor: float
) -> tuple[Any, Any]:
    """Return the x and y limits after zooming in by `factor` about `position`, clipped to `full_limits`.

    >>> compute_zoomed_limits([(0, 8), (0, 4)], [(0, 8), (0, 4)], np.array([2, 2]), 2)
    ((1.0, 5.0), (1.0, 3.0))
    """
    lower, upper = np.transpose(limits)
    full_lower, full_upper = np.transpose(full_limits)
    span = np.clip((upper - lower) / factor, (full_upper - full_lower) / MAX_ZOOM, full_upper - full_lower)
    start = np.clip(position - (position - lower) * span / (upper - lower), full_lower, full_upper - span)
    x_limits, y_limits = np.column_stack([start, start + span]).tolist()
    return tuple(x_limits), tuple(y_limits)


def _simplify_ring(vertices: np.ndarray) -> np.ndarray:
    """Return at most `MAX_LASSO_VERTICES` of `vertices`.

    The vertices that form the smallest triangles with their neighbours are dropped (Visvalingam and Whyatt).
    """
    while len(vertices) > MAX_LASSO_VERTICES:
        to_previous = np.roll(vertices, 1, axis=0) - vertices
        to_next = np.roll(vertices, -1, axis=0) - vertices
        areas = np.abs(to_previous[:, 0] * to_next[:, 1] - to_previous[:, 1] * to_next[:, 0])
        # Only even indices are candidates, so that both neighbours of a dropped vertex remain.
        dropped_indices = 2 * np.argsort(areas[:-1:2])[: len(vertices) // 8]
        vertices = np.delete(vertices, dropped_indices, axis=0)
    return vertices
