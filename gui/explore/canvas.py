"""The matplotlib canvas of one plot."""

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from qgis.PyQt.QtCore import QEvent, QSize
from qgis.PyQt.QtGui import QPalette

from ...core.plots.base import Plot
from ...core.plots.drawing import use_plot_style
from ...core.plots.explore import (
    PlotOverlay,
    draw_message,
    draw_overlay,
    draw_plot,
    get_foreground_artists,
    set_margins,
    update_axis_ticks,
)

EMPTY_OVERLAY = PlotOverlay(np.zeros(0, bool))


class PlotCanvas(FigureCanvasQTAgg):
    """A canvas that blits the overlay onto a cached image of the plot, which is much faster than a redraw."""

    def __init__(self) -> None:
        super().__init__(Figure(dpi=96))
        self.plot: Plot | None = None
        self.overlay = EMPTY_OVERLAY
        self.axes: Any = None
        self.full_limits: Any = None
        self._message = ""
        self._theme_colours = self._get_theme_colours()
        self._plot_buffer: Any = None
        self._overlay_buffer: Any = None
        self.setMinimumSize(220, 150)

    def sizeHint(self) -> QSize:
        return QSize(460, 320)

    @property
    def limits(self) -> tuple[Any, Any]:
        """The current x and y limits, in data coordinates."""
        return self.axes.get_xlim(), self.axes.get_ylim()

    @property
    def is_drawn(self) -> bool:
        """Whether the cached image is up to date."""
        return self._plot_buffer is not None

    def show_message(self, text: str) -> None:
        """Replace the plot with `text`."""
        self.plot = None
        self._message = text
        self._rebuild_axes()

    def show_plot(self, plot: Plot, overlay: PlotOverlay, keep_zoom: bool = False) -> None:
        """Show `plot` with `overlay`. If `keep_zoom` is true and the previous plot was zoomed, keep its limits."""
        should_restore_zoom = keep_zoom and self.plot and not np.allclose(self.limits, self.full_limits)
        zoomed_limits = self.limits if should_restore_zoom else None
        self.plot = plot
        self.overlay = overlay
        self._rebuild_axes()
        if zoomed_limits:
            self.set_limits(zoomed_limits)

    def update_overlay(self, **changes: Any) -> None:
        """Replace the `PlotOverlay` fields in `changes`, and redraw only the overlay."""
        self.overlay = replace(self.overlay, **changes)
        if self.is_drawn:
            with use_plot_style(*self._theme_colours):
                self.restore_region(self._plot_buffer)
                self._draw_overlay()
            self.update()

    def show_outline(self, vertices: np.ndarray | None) -> None:
        """Draw the closed outline of a drag through `vertices` (data coordinates), or erase it if they are None."""
        if self.is_drawn:
            self.restore_region(self._overlay_buffer)
            if vertices is not None:
                outline = Line2D(*np.vstack([vertices, vertices[:1]]).T, color=self._theme_colours[1], lw=1, ls="--")
                self._draw_temporary_artists([self.axes.add_artist(outline)])
            self.update()

    def set_limits(self, limits: tuple[Any, Any]) -> None:
        """Set the x and y `limits`, and schedule a redraw."""
        self.axes.set(xlim=limits[0], ylim=limits[1])
        self._schedule_draw()

    def draw(self) -> None:
        """Render the plot, cache its image, and draw the overlay."""
        with use_plot_style(*self._theme_colours):
            if self.plot:
                set_margins(self.plot, self.axes)
                update_axis_ticks(self.plot, self.axes)
            super().draw()
            self._plot_buffer = self.copy_from_bbox(self.figure.bbox)
            self._draw_overlay()

    def resizeEvent(self, event: Any) -> None:
        self._plot_buffer = None
        super().resizeEvent(event)

    def changeEvent(self, event: Any) -> None:
        super().changeEvent(event)
        # The attribute does not exist yet while the base class is being initialised.
        previous_colours = getattr(self, "_theme_colours", None)
        if event.type() == QEvent.Type.PaletteChange and previous_colours not in (None, self._get_theme_colours()):
            self._rebuild_axes()

    def _get_theme_colours(self) -> tuple[str, str]:
        """Return the background and foreground colours for the widget's palette."""
        is_dark = self.palette().color(QPalette.ColorRole.Window).lightness() < 128
        return ("#2b2b2b", "#e6e6e6") if is_dark else ("white", "#222222")

    def _rebuild_axes(self) -> None:
        """Replace the axes with new ones that contain the plot or the message, in the current theme."""
        self._theme_colours = self._get_theme_colours()
        with use_plot_style(*self._theme_colours):
            # Clearing the figure would first clear the axes, which is as slow as creating them.
            for axes in self.figure.axes:
                self.figure.delaxes(axes)
            self.figure.set_facecolor(self._theme_colours[0])
            self.axes = self.figure.add_axes((0, 0, 1, 1))
            if self.plot:
                set_margins(self.plot, self.axes)
                draw_plot(self.plot, self.axes)
            else:
                draw_message(self._message, self.axes)
        self.full_limits = self.limits
        self._schedule_draw()

    def _schedule_draw(self) -> None:
        self._plot_buffer = None
        self.draw_idle()

    def _draw_overlay(self) -> None:
        """Draw the overlay, and cache the resulting image for `show_outline`."""
        if self.plot:
            self._draw_temporary_artists(draw_overlay(self.plot, self.overlay, self.axes))
            for artist in get_foreground_artists(self.axes) if self.overlay.is_selected.any() else ():
                self.axes.draw_artist(artist)
        self._overlay_buffer = self.copy_from_bbox(self.figure.bbox)

    def _draw_temporary_artists(self, artists: list[Any]) -> None:
        """Render `artists`, and remove them from the axes so that the next full draw excludes them."""
        for artist in artists:
            self.axes.draw_artist(artist)
            artist.remove()
