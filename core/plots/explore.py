"""The drawing of the Explore panel's plots, for the screen and for export."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..symbology.colours import GREY
from .base import SELECTION_ZORDER, Plot, create_text_halo
from .drawing import create_figure, set_log_ticks

BREAK_COLOUR = "#e0407b"


@dataclass(frozen=True)
class PlotOverlay:
    """The items drawn over a plot: the selected samples, in the map's selection colour, and the class breaks."""

    is_selected: np.ndarray
    selection_colour: str = "#ffff00"
    breaks: Sequence[float] = ()


def draw_plot(plot: Plot, axes: Axes) -> None:
    """Draw the samples, annotations and non-detect count of `plot`, and fix the limits of `axes`."""
    plot.draw_samples(axes)
    plot.draw_annotations(axes)
    if plot.is_censored.any():
        _draw_non_detect_count(plot, axes)
    axes.autoscale_view()
    axes.set_autoscale_on(False)


def draw_message(text: str, axes: Axes) -> None:
    """Draw `text` in the centre of `axes`, instead of a plot."""
    axes.text(0.5, 0.5, textwrap.fill(text, 44), ha="center", va="center")
    axes.set_axis_off()


def set_margins(plot: Plot, axes: Axes) -> None:
    """Position `axes` with the fixed margins of `plot`, in inches. Automatic layout would draw everything twice."""
    left = plot.left_margin
    bottom = plot.bottom_margin
    width, height = np.maximum(np.divide(axes.figure.bbox.size, axes.figure.dpi), 1)
    axes.set_position((left / width, bottom / height, 1 - (left + 0.15) / width, 1 - (bottom + 0.2) / height))


def update_axis_ticks(plot: Plot, axes: Axes) -> None:
    """Set the log ticks and any custom ticks of `plot`. Call this once the size and limits of `axes` are final."""
    for axis, is_log in zip((axes.xaxis, axes.yaxis), plot.is_log, strict=True):
        if is_log:
            set_log_ticks(axis)
    plot.update_ticks(axes)


def draw_overlay(plot: Plot, overlay: PlotOverlay, axes: Axes) -> list[Artist]:
    """Add `overlay` to `axes`, and return the new artists so that a canvas can blit them over the cached plot."""
    is_highlighted = overlay.is_selected & plot.is_plotted
    colour = overlay.selection_colour
    artists = plot.create_selection_artists(is_highlighted, colour, axes) if is_highlighted.any() else []
    artists = [axes.add_artist(artist) for artist in artists]
    for value, x in zip(overlay.breaks, plot.convert_to_x(overlay.breaks), strict=True):
        transform = axes.get_xaxis_transform()
        line = Line2D([x, x], [0, 1], color=BREAK_COLOUR, lw=1.2, transform=transform)
        artists.append(axes.add_artist(line))
        label_style: Any = {"color": BREAK_COLOUR, "rotation": 90, "ha": "right", "clip_on": True}
        label = axes.text(x, 0.12, f"{value:g}", transform=transform, path_effects=create_text_halo(), **label_style)
        artists.append(label)
    return artists


def get_foreground_artists(axes: Axes) -> list[Artist]:
    """Return the lines and texts, such as boxes and labels, that must be drawn above the selection."""
    return [artist for artist in (*axes.lines, *axes.texts) if artist.zorder > SELECTION_ZORDER]


def export_plot(plot: Plot, overlay: PlotOverlay, limits: tuple[Any, Any], path: str | Path) -> None:
    """Save `plot` with `overlay` and a legend on a white background, zoomed to the x and y `limits`.

    The suffix of `path` selects the format: PNG, SVG or PDF.
    """
    with create_figure(7.2, 5) as figure:
        axes = figure.subplots()
        draw_plot(plot, axes)
        axes.set(xlim=limits[0], ylim=limits[1])
        update_axis_ticks(plot, axes)
        draw_overlay(plot, overlay, axes)
        groups = plot.colour_groups
        legend_entries = [*zip(groups.colours, groups.labels, strict=True)] * (len(groups.labels) > 1)
        legend_entries += [(overlay.selection_colour, "selected")] * bool(overlay.is_selected.any())
        if legend_entries:
            handles = [Line2D([], [], ls="", marker="o", mfc=colour, mec=GREY, mew=0.4) for colour, _ in legend_entries]
            labels = [f" {label[:40]}" for _, label in legend_entries]
            axes.legend(handles, labels, loc="upper left", bbox_to_anchor=(1.01, 1), fontsize=8)
        figure.savefig(path, dpi=300)


def _draw_non_detect_count(plot: Plot, axes: Axes) -> None:
    count = np.sum(plot.is_censored & plot.is_plotted)
    side = plot.non_detect_label_side
    text = f"{plot.non_detect_symbol} {count:,} not detected"
    axes.text(side == "right", 1, text, transform=axes.transAxes, ha=side, va="bottom", size=7.5, zorder=2)
