"""The widget of one plot in the Explore panel."""

from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
from qgis.core import QgsProject
from qgis.PyQt.QtCore import pyqtSignal
from qgis.PyQt.QtWidgets import QCheckBox, QComboBox, QHBoxLayout, QLineEdit, QToolTip, QVBoxLayout, QWidget

from ...core.assays.grades import format_grades, parse_grades
from ...core.errors import GeoHawkError
from ...core.exploring.panel_state import PlotSettings
from ...core.plots.base import Plot
from ...core.plots.explore import PlotOverlay, export_plot
from ...core.plots.types import get_plot_types
from ...core.symbology.dots import validate_breaks
from .canvas import PlotCanvas
from .controls import ElidedLabel, FieldComboBox, create_tool_button, format_tooltip
from .dialogs import prompt_for_image_path
from .gestures import GestureHandler
from .link import LayerLink
from .worker import Worker


class PlotWidget(QWidget):
    """A canvas with the controls that edit its `settings`. The plot is computed on the worker thread."""

    close_requested = pyqtSignal(object)

    def __init__(self, settings: PlotSettings, link: LayerLink, worker: Worker) -> None:
        super().__init__()
        self.settings = settings
        self._link = link
        self._worker = worker
        self._is_current = False  # Whether the canvas's plot has the same rows as the link's data.
        self._layer_id = ""
        self.canvas = PlotCanvas()
        self.plot_type_combo = QComboBox()
        for key, plot_type in get_plot_types().items():
            self.plot_type_combo.addItem(plot_type.title, key)
        self.variable_combos = [
            FieldComboBox("An element, an oxide or a field; or type a ratio such as Cu/Zn") for _ in range(3)
        ]
        self.log_checkboxes = [QCheckBox("log"), QCheckBox("log")]
        self.group_combo = FieldComboBox("The field that sorts the samples into boxes", empty_label="by colour")
        self.breaks_edit = QLineEdit()
        self.breaks_edit.setPlaceholderText("Breaks for the map: right-click the plot, or type 10;20;50")
        self.message_label = ElidedLabel()
        self.save_button = create_tool_button(
            "/mActionFileSave.svg", "Save the plot as PNG, SVG or PDF", self._save_plot
        )
        self.close_button = create_tool_button(
            "/mIconClose.svg", "Remove the plot", lambda: self.close_requested.emit(self)
        )
        self._create_layout()
        self._connect_signals()
        self.refresh_plot()

    def refresh_plot(self, keep_zoom: bool = True) -> None:
        """Recompute the plot from `settings` and the link's data, and show it when the task finishes."""
        data = self._link.layer_data
        if data is None:
            self._update_controls([], [])
            self._show_error(self._link.error_message or ("Reading the layer…" if self._link.layer else ""))
            return
        explorer = data.explorer
        if self._layer_id != self._link.layer.id():
            self._layer_id = self._link.layer.id()
            self.settings = explorer.drop_missing_variables(self.settings)
        settings = self.settings = explorer.fill_default_variables(self.settings)
        colour_groups = self._link.colour_groups
        self._update_controls(explorer.variable_names, explorer.variables.other_fields)
        # The previous plot stays visible until the task finishes, but its rows may no longer match the layer's.
        self._is_current = False
        self._worker.submit_task(
            self,
            lambda _: get_plot_types()[settings.kind].from_settings(explorer, settings, colour_groups),
            lambda plot: self._show_plot(plot, keep_zoom),
            self._show_error,
        )

    def show_selection(self) -> None:
        """Highlight the layer's selected samples, unless the plot is out of date."""
        if self._is_current:
            self.canvas.update_overlay(is_selected=self._link.is_selected)

    def show_breaks(self) -> None:
        """Show the breaks of the layer's renderer, without overwriting uncommitted text in `breaks_edit`."""
        plot = self.canvas.plot
        if plot and plot.has_breaks:
            breaks = self._link.get_breaks(plot.variables[0])
            self.canvas.update_overlay(breaks=breaks)
            if not self.breaks_edit.isModified():
                self.breaks_edit.setText(format_grades(breaks, plot.variables[0].unit))

    def _create_layout(self) -> None:
        header = QHBoxLayout()
        header.addWidget(self.plot_type_combo)
        first, second, third = self.variable_combos
        for widget in (first, self.log_checkboxes[0], second, self.log_checkboxes[1], third, self.group_combo):
            header.addWidget(widget, 10 * isinstance(widget, FieldComboBox))
        header.addStretch(1)
        header.addWidget(self.save_button)
        header.addWidget(self.close_button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addLayout(header)
        layout.addWidget(self.canvas, 1)
        layout.addWidget(self.breaks_edit)
        layout.addWidget(self.message_label)

    def _connect_signals(self) -> None:
        self.plot_type_combo.activated.connect(lambda: self._update_settings(kind=self.plot_type_combo.currentData()))
        for combo in self.variable_combos:
            combo.name_changed.connect(self._on_variable_changed)
        for checkbox in self.log_checkboxes:
            checkbox.clicked.connect(self._on_log_toggled)
        self.group_combo.name_changed.connect(lambda: self._update_settings(group=self.group_combo.name))
        self.breaks_edit.editingFinished.connect(self._on_breaks_edited)
        gesture_handler = GestureHandler(self.canvas)
        gesture_handler.samples_picked.connect(self._select_samples)
        gesture_handler.samples_hovered.connect(self._show_sample_tooltip)
        gesture_handler.breaks_changed.connect(self._apply_breaks)

    def _update_controls(self, variable_names: list[str], group_fields: list[str]) -> None:
        """Set the controls' options and values, and hide the controls that the plot type does not use."""
        plot_type = get_plot_types()[self.settings.kind]
        self.plot_type_combo.setCurrentIndex(self.plot_type_combo.findData(plot_type.key))
        for index, combo in enumerate(self.variable_combos):
            combo.set_options(variable_names, self.settings.variables[index])
            combo.setVisible(index < plot_type.variable_count)
        for index, checkbox in enumerate(self.log_checkboxes):
            checkbox.setVisible(index < plot_type.log_switch_count)
        self.group_combo.set_options(group_fields, self.settings.group)
        self.group_combo.setVisible(plot_type.has_group_field)
        self.breaks_edit.setVisible(plot_type.has_breaks and self._link.can_apply_breaks)

    def _update_settings(self, **changes: Any) -> None:
        self.settings = replace(self.settings, **changes)
        self.refresh_plot(keep_zoom=False)

    def _on_variable_changed(self) -> None:
        """Store the variable names, and reset the log switch of each changed variable to its default."""
        names = tuple(combo.name for combo in self.variable_combos)
        axis_states = zip(names, self.settings.variables, self.settings.logs, strict=False)
        self._update_settings(
            variables=names,
            logs=tuple(is_log if new_name == old_name else None for new_name, old_name, is_log in axis_states),
        )

    def _on_log_toggled(self) -> None:
        axis_states = zip(self.log_checkboxes, self.settings.logs, strict=True)
        self._update_settings(
            logs=tuple(
                checkbox.isChecked() if checkbox is self.sender() else is_log for checkbox, is_log in axis_states
            )
        )

    def _show_plot(self, plot: Plot, keep_zoom: bool) -> None:
        self._is_current = True
        selection_colour = QgsProject.instance().selectionColor().name()
        self.canvas.show_plot(plot, PlotOverlay(self._link.is_selected, selection_colour), keep_zoom)
        for checkbox, is_log in zip(self.log_checkboxes, plot.is_log, strict=True):
            checkbox.setChecked(is_log)
        self.show_breaks()
        self._show_messages(*plot.messages)

    def _show_error(self, text: str) -> None:
        self._worker.cancel_task(self)
        self._is_current = False
        self.canvas.show_message(text)
        self._show_messages()

    def _show_messages(self, *messages: str) -> None:
        self.message_label.set_messages(*messages)
        self.message_label.setVisible(bool(messages))

    def _select_samples(self, is_picked: np.ndarray, behaviour: Any) -> None:
        if self._is_current:
            self._link.select_samples(is_picked, behaviour)

    def _show_sample_tooltip(self, rows: np.ndarray, position: Any) -> None:
        plot = cast(Plot, self.canvas.plot)
        lines = self._link.layer_data.explorer.describe_samples(plot, rows) if self._is_current and len(rows) else []
        QToolTip.showText(self.canvas.mapToGlobal(position), format_tooltip(lines), self.canvas)

    def _on_breaks_edited(self) -> None:
        if self.canvas.plot and self.breaks_edit.isModified():
            self.breaks_edit.setModified(False)
            try:
                unit = self.canvas.plot.variables[0].unit
                self._apply_breaks(parse_grades(self.breaks_edit.text(), unit, "the list"))
            except GeoHawkError as error:
                self._show_messages(str(error))

    def _apply_breaks(self, breaks: list[float]) -> None:
        """Style the layer with `breaks`, or show the validation error and revert to the layer's breaks."""
        plot = cast(Plot, self.canvas.plot)
        if not self._link.can_apply_breaks:
            return
        variable = plot.variables[0]
        try:
            breaks = validate_breaks(breaks, variable.is_geochemical)
        except GeoHawkError as error:
            self._show_messages(str(error))
            self.show_breaks()
        else:
            self._show_messages(*plot.messages)
            self.canvas.update_overlay(breaks=breaks)
            self._link.apply_breaks(self.settings.variables[0], breaks)

    def _save_plot(self) -> None:
        """Prompt for a path, export the plot to it, and show the outcome."""
        plot = self.canvas.plot
        if plot and (path := prompt_for_image_path(self, [plot.key, *(variable.name for variable in plot.variables)])):
            try:
                export_plot(plot, self.canvas.overlay, self.canvas.limits, path)
            except (OSError, GeoHawkError) as error:
                self._show_messages(f"{Path(path).name} was not saved: {error}")
            else:
                self._show_messages(f"Saved as {path}.")
