"""The shared figure style and helpers. pyplot is not used, so that any thread can draw a figure."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
import numpy as np
from cycler import cycler
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..statistics import subsample_evenly

# Okabe and Ito's colours, which colour-blind readers can distinguish.
SERIES_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MAX_POINTS = 4000
_STYLE: Any = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": cycler(color=SERIES_COLOURS),
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "savefig.dpi": 120,
    # A dollar sign in a field name must not be parsed as mathtext.
    "text.parse_math": False,
}
_BACKGROUND_RC_KEYS = ("figure.facecolor", "axes.facecolor")
_FOREGROUND_RC_KEYS = ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color")
# matplotlib's settings and font cache are global, and QGIS may run two algorithms at once.
_MATPLOTLIB_LOCK = threading.RLock()


@contextmanager
def use_plot_style(background_colour: str = "white", foreground_colour: str = "black") -> Iterator[None]:
    """Hold the matplotlib lock and apply the plot style. Create and render every figure within this context."""
    colours = dict.fromkeys(_BACKGROUND_RC_KEYS, background_colour)
    colours |= dict.fromkeys(_FOREGROUND_RC_KEYS, foreground_colour)
    with _MATPLOTLIB_LOCK, matplotlib.rc_context(_STYLE | colours):
        yield


@contextmanager
def create_figure(width: float, height: float, layout: Any = "constrained") -> Iterator[Figure]:
    """Yield a figure of `width` by `height` inches, within `use_plot_style`."""
    with use_plot_style():
        yield Figure(figsize=(width, height), layout=layout)


def create_axes_grid(figure: Figure, axes_count: int, column_count: int) -> list[Axes]:
    """Add `axes_count` axes to `figure` in `column_count` columns, and return them in row-major order.

    The margins are fixed, because automatic layout of dozens of axes would take most of the drawing time.
    """
    width, height = figure.get_size_inches()
    row_count = -(-axes_count // column_count)
    cell_width = width / column_count
    cell_height = height / row_count
    cells = (divmod(index, column_count) for index in range(axes_count))
    corners = [(column * cell_width + 0.55, height - (row + 1) * cell_height + 0.35) for row, column in cells]
    axes_size = (cell_width - 0.7) / width, (cell_height - 0.62) / height
    return [figure.add_axes((x / width, y / height, *axes_size)) for x, y in corners]


def set_log_ticks(axis: Any) -> None:
    """Set ticks at round values on an `axis` whose coordinates are base-10 logs, labelled with the antilogs."""
    log_min, log_max = axis.get_view_interval()
    length_inches = (axis.axes.bbox.width if axis.axis_name == "x" else axis.axes.bbox.height) / axis.figure.dpi
    inches_per_decade = length_inches / (log_max - log_min)
    mantissas = (1,) if inches_per_decade < 0.6 else (1, 3) if inches_per_decade < 1.2 else (1, 2, 5)
    locator = ticker.LogLocator(subs=mantissas, numticks=max(int(2.5 * length_inches), 6))
    ticks = locator.tick_values(10**log_min, 10**log_max)
    ticks = [tick for tick in ticks if 10**log_min <= tick <= 10**log_max]
    if len(ticks) < 2:
        ticks = [float(f"{10 ** (log_min + fraction * (log_max - log_min)):.3g}") for fraction in (0.15, 0.85)]
    is_narrow = axis.axis_name == "x" and length_inches < 2
    ticks = ticks[:: 1 + (is_narrow and len(ticks) > 4)]
    axis.set_ticks([math.log10(tick) for tick in ticks], [format_tick_label(tick) for tick in ticks])


def format_tick_label(number: float) -> str:
    """Return `number` as a short label, with the suffix "k" for thousands."""
    return f"{number / 1e3:g}k" if number >= 1e3 else f"{number:g}"


def subsample_rows(rows: np.ndarray) -> np.ndarray:
    """Return at most `MAX_POINTS` of `rows`, evenly spaced along the first dimension."""
    return rows[subsample_evenly(len(rows), MAX_POINTS)]
