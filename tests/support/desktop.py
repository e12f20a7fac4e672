"""Helpers for scripts that run inside desktop QGIS: waiting, screenshots, and window-system mouse events."""

import os
import sys
import time
import traceback
from pathlib import Path

from qgis.PyQt.QtCore import QPoint, Qt
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QAction, QApplication, QDockWidget
from qgis.utils import iface

OUTPUT_DIRECTORY = Path(os.environ["GEOHAWK_DESKTOP"])
LEFT_BUTTON, RIGHT_BUTTON = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
NO_MODIFIER = Qt.KeyboardModifier.NoModifier


def run_steps(steps):
    """Call each function in the dict `steps`, and return its `result` and `errors` by name.

    `errors` has the tracebacks of the step's exception and of any uncaught exceptions in Qt slots.
    """
    tracebacks = []
    sys.excepthook = lambda *exc_info: tracebacks.append("".join(traceback.format_exception(*exc_info)))
    outcomes = {}
    for name, step in steps.items():
        result = None
        try:
            result = step()
        except Exception:
            tracebacks.append(traceback.format_exc())
        outcomes[name] = {"result": result, "errors": "".join(tracebacks)}
        os.write(2, outcomes[name]["errors"].encode())
        tracebacks.clear()
    return outcomes


def wait_until(timeout=0.3, condition=lambda: False, poll_interval=0.01):
    """Process Qt events until `condition()` is true or `timeout` seconds have elapsed."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline and not condition():
        QApplication.processEvents()
        time.sleep(poll_interval)


def create_empty_project():
    """Replace the current project, without saving it, by an empty one that will take the CRS of its first layer."""
    iface.newProject(False)
    # The map canvas detects that there are no layers only in a queued event.
    wait_until(0.05)


def save_screenshot(widget, name):
    """Save an image of `widget` as `name`.png in `OUTPUT_DIRECTORY`."""
    wait_until()
    widget.grab().save(str(OUTPUT_DIRECTORY / f"{name}.png"))


def get_explore_action():
    return iface.mainWindow().findChild(QAction, "GeoHawkExploreAction")


def get_explore_panel():
    return iface.mainWindow().findChild(QDockWidget, "GeoHawkExplore")


def wait_for_plots(poll_interval=0.01):
    """Process Qt events until the layer is loaded and every plot is drawn, for at most 60 seconds."""
    QApplication.processEvents()
    wait_until(
        60,
        lambda: (
            get_explore_panel().is_idle
            and all(plot_widget.canvas.is_drawn for plot_widget in get_explore_panel().plot_widgets)
        ),
        poll_interval,
    )
    QApplication.processEvents()


def convert_data_to_pixel(canvas, x, y):
    """Return the widget position on `canvas` of the data coordinates `x`, `y`."""
    pixel_x, pixel_y = canvas.axes.transData.transform((x, y)) / canvas.device_pixel_ratio
    return QPoint(round(pixel_x), round(canvas.height() - pixel_y))


def send_mouse_event(action, widget, point, button=LEFT_BUTTON, modifier=NO_MODIFIER):
    """Send the `QTest` mouse function `action` to the window of `widget`, at `point` in widget coordinates."""
    window = widget.window()
    window_point = widget.mapTo(window, point)
    if action == QTest.mouseMove:
        action(window.windowHandle(), window_point)
    else:
        action(window.windowHandle(), button, modifier, window_point)


def click_widget(widget, point=None, button=LEFT_BUTTON, modifier=NO_MODIFIER):
    send_mouse_event(QTest.mouseClick, widget, point or widget.rect().center(), button, modifier)


def drag_mouse(widget, points, modifier=NO_MODIFIER, release=True):
    """Drag with the left button through `points`. If `release` is false, leave the button pressed."""
    send_mouse_event(QTest.mouseMove, widget, points[0])
    send_mouse_event(QTest.mousePress, widget, points[0], modifier=modifier)
    for point in points[1:]:
        send_mouse_event(QTest.mouseMove, widget, point)
    if release:
        send_mouse_event(QTest.mouseRelease, widget, points[-1], modifier=modifier)


def type_text(widget, text):
    """Replace the text of a line edit or an editable combo box with `text`, and press Return."""
    line_edit = widget.lineEdit() if hasattr(widget, "lineEdit") else widget
    line_edit.selectAll()
    QTest.keyClick(line_edit, Qt.Key.Key_Delete)
    QTest.keyClicks(line_edit, text)
    QTest.keyClick(line_edit, Qt.Key.Key_Return)


def select_plot_type(plot_widget, key):
    """Activate the plot type `key` in the combo box of `plot_widget`."""
    plot_widget.plot_type_combo.setCurrentIndex(plot_widget.plot_type_combo.findData(key))
    plot_widget.plot_type_combo.activated.emit(plot_widget.plot_type_combo.currentIndex())
