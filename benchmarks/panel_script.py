"""Run inside desktop QGIS by `panel`: seconds from a gesture until every plot shows its result."""

import time

import numpy as np
from desktop import (
    OUTPUT_DIRECTORY,
    convert_data_to_pixel,
    drag_mouse,
    get_explore_action,
    get_explore_panel,
    select_plot_type,
    send_mouse_event,
    type_text,
    wait_for_plots,
    wait_until,
)
from qgis.PyQt.QtCore import Qt, QTimer
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication
from qgis.utils import iface


def measure_action(action):
    start = time.perf_counter()
    action()
    wait_for_plots(poll_interval=0.001)
    return time.perf_counter() - start


def wait_for_map():
    wait_until(0.3)
    wait_until(60, lambda: not iface.mapCanvas().isDrawing())


def measure_lasso(canvas, deviations):
    """Return the seconds from the release of a 300-vertex lasso until every plot is redrawn."""
    turn = np.linspace(0, 2 * np.pi, 300)[:, None]
    xy = canvas.plot.xy[canvas.plot.is_plotted]
    ring = xy.mean(axis=0) + deviations * xy.std(axis=0) * np.hstack([np.cos(turn), np.sin(turn)])
    path = [convert_data_to_pixel(canvas, *point) for point in ring]
    drag_mouse(canvas, path, release=False)
    wait_for_map()
    return measure_action(lambda: send_mouse_event(QTest.mouseRelease, canvas, path[-1]))


def measure_layer_loading(layer):
    """Return the seconds until `layer` is plotted, and the longest interval between events."""
    tick_times = [time.perf_counter()]
    timer = QTimer(timeout=lambda: tick_times.append(time.perf_counter()))
    timer.start(5)
    seconds = measure_action(lambda: get_explore_panel().layer_combo.setLayer(layer))
    timer.stop()
    return seconds, float(np.diff([*tick_times, time.perf_counter()]).max())


def main():
    iface.mainWindow().resize(1590, 990)
    get_explore_action().trigger()
    iface.mainWindow().resizeDocks([get_explore_panel()], [900], Qt.Orientation.Horizontal)
    for kind in ("histogram", "biplot"):
        get_explore_panel().add_button.click()
        select_plot_type(get_explore_panel().plot_widgets[-1], kind)
    scatter = get_explore_panel().plot_widgets[1]
    rows = []
    for path in sorted(OUTPUT_DIRECTORY.glob("*.gpkg"), key=lambda path: path.stat().st_size):
        layer = iface.addVectorLayer(str(path), path.stem, "ogr")
        wait_for_map()
        opening = measure_layer_loading(layer)
        lassos = [measure_lasso(scatter.canvas, size) for size in (0.5, 1, 1.5, 2, 3)]
        selected = layer.selectedFeatureCount()
        wait_for_map()
        changes = [
            measure_action(lambda name=name: type_text(scatter.variable_combos[1], name))
            for name in "Ag Ni Sr Ba Zn".split()
        ]
        rows.append([layer.featureCount(), *opening, max(lassos), selected, max(changes)])
        get_explore_panel().layer_combo.setLayer(None)
        QApplication.processEvents()
        layer.project().removeMapLayer(layer)
    return rows
