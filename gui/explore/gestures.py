"""Mouse handling for a plot. Each handler receives the pointer's `position` in data coordinates."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from qgis.core import Qgis
from qgis.PyQt.QtCore import QEvent, QObject, Qt, pyqtSignal

from ...core.exploring import picking
from ...core.plots.base import Plot
from .canvas import PlotCanvas

# A shorter drag is treated as a click.
MIN_DRAG_PIXELS = 4
ZOOM_PER_NOTCH = 1.25
_BEHAVIOUR_BY_MODIFIER = {
    Qt.KeyboardModifier.ShiftModifier: Qgis.SelectBehavior.AddToSelection,
    Qt.KeyboardModifier.ControlModifier: Qgis.SelectBehavior.RemoveFromSelection,
}


class GestureHandler(QObject):
    """An event filter that converts a canvas's mouse events to selections, breaks and zoom.

    A left drag selects samples or moves a break, and a right click adds or removes a break. The wheel zooms, and a
    middle click resets the zoom.
    """

    samples_picked = pyqtSignal(object, object)  # A Boolean mask of the samples, and a Qgis.SelectBehavior.
    samples_hovered = pyqtSignal(object, object)  # The row indices under the pointer, and its widget position.
    breaks_changed = pyqtSignal(list)

    def __init__(self, canvas: PlotCanvas) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self._drag_path: list[np.ndarray] = []
        self._dragged_break_index: int | None = None
        self._breaks_before_drag: Sequence[float] = ()
        self._handlers = {
            QEvent.Type.MouseButtonPress: self._on_mouse_press,
            QEvent.Type.MouseButtonDblClick: self._on_mouse_press,
            QEvent.Type.MouseMove: self._on_mouse_move,
            QEvent.Type.MouseButtonRelease: self._on_mouse_release,
            QEvent.Type.Wheel: self._on_wheel,
        }
        canvas.setContextMenuPolicy(Qt.ContextMenuPolicy.PreventContextMenu)
        canvas.installEventFilter(self)

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() not in self._handlers or self._canvas.plot is None:
            return False
        widget_position = event.position().toPoint() if hasattr(event, "position") else event.pos()
        position = self._canvas.axes.transData.inverted().transform(self._canvas.mouseEventCoords(widget_position))
        self._handlers[event.type()](event, position)
        return True

    @property
    def _plot(self) -> Plot:
        return cast(Plot, self._canvas.plot)

    @property
    def _pixel_size(self) -> np.ndarray:
        """The width and height of one logical pixel, in data coordinates."""
        axes = self._canvas.axes
        return axes.viewLim.size / axes.bbox.size * self._canvas.device_pixel_ratio

    def _find_break_at(self, position: np.ndarray) -> int | None:
        """Return the index of the break at `position`, or None."""
        return picking.find_nearest_break(self._plot, self._canvas.overlay.breaks, position, self._pixel_size)

    def _on_mouse_press(self, event: Any, position: np.ndarray) -> None:
        break_index = self._find_break_at(position)
        if event.button() == Qt.MouseButton.LeftButton:
            self._dragged_break_index = break_index
            self._breaks_before_drag = self._canvas.overlay.breaks
            self._drag_path = [position]
        elif event.button() == Qt.MouseButton.MiddleButton:
            self._canvas.set_limits(self._canvas.full_limits)
        elif event.button() == Qt.MouseButton.RightButton and self._plot.has_breaks and not self._drag_path:
            other_breaks = [value for index, value in enumerate(self._canvas.overlay.breaks) if index != break_index]
            self.breaks_changed.emit(other_breaks + [self._plot.convert_from_x(position[0])] * (break_index is None))

    def _on_mouse_move(self, event: Any, position: np.ndarray) -> None:
        if not self._drag_path:
            is_on_break = self._find_break_at(position) is not None
            self._canvas.setCursor(Qt.CursorShape.SizeHorCursor if is_on_break else Qt.CursorShape.CrossCursor)
            self.samples_hovered.emit(self._plot.find_rows_at(position, self._pixel_size), event.pos())
        elif self._dragged_break_index is not None:
            breaks = list(self._canvas.overlay.breaks)
            x = np.clip(position[0], *self._canvas.limits[0])
            breaks[self._dragged_break_index] = self._plot.convert_from_x(x)
            self._canvas.update_overlay(breaks=breaks)
        else:
            self._drag_path.append(position)
            outline = self._plot.create_drag_outline(np.array(self._drag_path), self._canvas.limits[1])
            self._canvas.show_outline(outline)

    def _on_mouse_release(self, event: Any, position: np.ndarray) -> None:
        if event.button() != Qt.MouseButton.LeftButton or not self._drag_path:
            return
        self._drag_path.append(position)
        if self._dragged_break_index is None:
            self._canvas.show_outline(None)
            behaviours = (
                behaviour for modifier, behaviour in _BEHAVIOUR_BY_MODIFIER.items() if event.modifiers() & modifier
            )
            self.samples_picked.emit(self._compute_selection_mask(), next(behaviours, Qgis.SelectBehavior.SetSelection))
        elif self._canvas.overlay.breaks != self._breaks_before_drag:
            self.breaks_changed.emit(list(self._canvas.overlay.breaks))
        self._drag_path = []

    def _compute_selection_mask(self) -> np.ndarray:
        """Return a Boolean mask of the samples that the completed click or drag selects."""
        if (np.ptp(self._drag_path, axis=0) < MIN_DRAG_PIXELS * self._pixel_size).all():
            is_picked = np.zeros(len(self._plot.xy), bool)
            is_picked[self._plot.find_rows_at(self._drag_path[0], self._pixel_size)] = True
            return is_picked
        return self._plot.select_dragged_samples(np.array(self._drag_path))

    def _on_wheel(self, event: Any, position: np.ndarray) -> None:
        factor = ZOOM_PER_NOTCH ** (event.angleDelta().y() / 120)
        x_limits, y_limits = picking.compute_zoomed_limits(
            self._canvas.limits, self._canvas.full_limits, position, factor
        )
        self._canvas.set_limits((x_limits, y_limits if self._plot.can_zoom_y else self._canvas.full_limits[1]))
