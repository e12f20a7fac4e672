"""The Explore dock widget."""

import math
from html import escape
from typing import Any

from qgis import utils
from qgis.core import Qgis, QgsProject
from qgis.gui import QgsDockWidget, QgsMapLayerComboBox
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtWidgets import QFrame, QGridLayout, QHBoxLayout, QLabel, QScrollArea, QVBoxLayout, QWidget

from ...core.assays.headers import parse_grade_headers
from ...core.exploring.panel_state import MAX_PLOTS, PanelState, PlotSettings
from ...core.formatting import format_count
from ...core.plots.types import create_default_settings, get_plot_types
from ...layers.groups import GROUP_FIELD, list_text_fields
from .controls import ElidedLabel, FieldComboBox, create_swatch_html, create_tool_button
from .dialogs import GroupDialog
from .link import LayerLink
from .plot_widget import PlotWidget
from .worker import Worker

MIN_PLOT_WIDTH = 420
_FILTERS: Any = Qgis.LayerFilter.PointLayer | Qgis.LayerFilter.NoGeometry
SAMPLE_LAYER_FILTERS = Qgis.LayerFilters(_FILTERS)
iface: Any = utils.iface
SELECTION_HINT = "Drag in a plot to select; Shift adds, Ctrl removes."


class ExplorePanel(QgsDockWidget):
    """A dock with a layer selector, a colour selector and legend, and a grid of up to `MAX_PLOTS` plots."""

    def __init__(self) -> None:
        super().__init__("GeoHawk Explore")
        self.setObjectName("GeoHawkExplore")
        self.plot_widgets: list[PlotWidget] = []
        self.worker = Worker(self)
        self.link = LayerLink(self.worker, self)
        self._group_field = GROUP_FIELD
        self._column_count = 1
        self.layer_combo = QgsMapLayerComboBox()
        self.layer_combo.setFilters(SAMPLE_LAYER_FILTERS)
        self.layer_combo.setAllowEmptyLayer(True, "Choose a sample layer")
        self.layer_combo.setSizeAdjustPolicy(self.layer_combo.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.colour_combo = FieldComboBox(
            "Colour by a field, an element or a ratio, or as on the map", empty_label="as on the map"
        )
        self.add_button = create_tool_button("/symbologyAdd.svg", "Add a plot", self._add_plot)
        self.group_button = create_tool_button(
            "/mActionNewAttribute.svg", "Save the selection as a group", self._save_group
        )
        self.legend_label = QLabel()
        self.legend_label.setTextFormat(Qt.TextFormat.RichText)
        self.legend_label.setWordWrap(True)
        self.status_label = ElidedLabel()
        self._create_layout()
        self.layer_combo.layerChanged.connect(self._on_layer_changed)
        self.colour_combo.name_changed.connect(lambda: self.link.set_colour_variable(self.colour_combo.name))
        self.link.changed.connect(self._show_layer)
        self.link.selection_changed.connect(self._show_selection)
        self.link.failed.connect(self.status_label.set_messages)
        self.link.symbols_changed.connect(self._show_breaks)
        QgsProject.instance().layersAdded.connect(self._select_default_layer)

    @property
    def state(self) -> PanelState:
        """The current settings, in the form that is stored in a project."""
        layer = self.layer_combo.currentLayer()
        plot_settings = tuple(widget.settings for widget in self.plot_widgets)
        return PanelState(layer.id() if layer else "", self.colour_combo.name, plot_settings)

    @property
    def is_idle(self) -> bool:
        """Whether no task or reload is pending."""
        return self.worker.is_idle and not self.link.is_reload_pending

    def restore_state(self, state_json: str) -> None:
        """Apply the `PanelState` in `state_json`. If it is empty, show the default plots of the default layer."""
        state = PanelState.from_json(state_json, list(get_plot_types()))
        self.link.set_layer(None, "")
        for widget in list(self.plot_widgets):
            self._remove_plot_widget(widget)
        for settings in state.views or create_default_settings():
            self._add_plot_widget(settings)
        self.layer_combo.blockSignals(True)
        self.layer_combo.setLayer(QgsProject.instance().mapLayer(state.layer) or self._find_default_layer())
        self.layer_combo.blockSignals(False)
        self.colour_combo.set_options([], state.colour)
        self._link_current_layer()

    def release_resources(self) -> None:
        """Disconnect from the project and the layer, and stop the worker thread. Call this before deletion."""
        QgsProject.instance().layersAdded.disconnect(self._select_default_layer)
        self.blockSignals(True)
        self.layer_combo.blockSignals(True)
        self.link.set_layer(None, "")
        self.worker.stop_thread()

    def showEvent(self, event: Any) -> None:
        super().showEvent(event)
        self._link_current_layer()

    def hideEvent(self, event: Any) -> None:
        super().hideEvent(event)
        # Unlink a closed panel so that edits cause no reloads. A spontaneous event means a minimised window.
        if not event.spontaneous():
            self.link.set_layer(None, self.colour_combo.name)

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        if self._column_count != self._compute_column_count():
            self._update_grid_layout()

    def _create_layout(self) -> None:
        header = QHBoxLayout()
        header.addWidget(self.layer_combo, 3)
        header.addWidget(QLabel("Colour"))
        header.addWidget(self.colour_combo, 2)
        header.addWidget(self.add_button)
        header.addWidget(self.group_button)
        plot_container = QWidget()
        self._grid = QGridLayout(plot_container)
        self._grid.setContentsMargins(0, 0, 0, 0)
        scroll_area = QScrollArea()
        scroll_area.setWidgetResizable(True)
        scroll_area.setFrameShape(QFrame.Shape.NoFrame)
        scroll_area.setMinimumWidth(MIN_PLOT_WIDTH)
        scroll_area.setWidget(plot_container)
        content = QWidget()
        layout = QVBoxLayout(content)
        layout.setContentsMargins(4, 4, 4, 4)
        layout.addLayout(header)
        layout.addWidget(self.legend_label)
        layout.addWidget(scroll_area, 1)
        layout.addWidget(self.status_label)
        self.setWidget(content)

    def _find_default_layer(self) -> Any:
        """Return the active layer if it has assays, or else the first listed layer that has, or None."""
        listed_layers = [self.layer_combo.layer(index) for index in range(self.layer_combo.count())]
        candidates = (layer for layer in [iface.activeLayer(), *listed_layers] if layer is not None)
        return next((layer for layer in candidates if layer in listed_layers and _has_assays(layer)), None)

    def _select_default_layer(self) -> None:
        if self.layer_combo.currentLayer() is None:
            self.layer_combo.setLayer(self._find_default_layer())

    def _on_layer_changed(self) -> None:
        if self.layer_combo.currentLayer() is not self.link.layer:
            self.colour_combo.set_options([], "")
            self._link_current_layer()

    def _link_current_layer(self) -> None:
        """Link the combo box's layer if the panel is visible, and otherwise unlink."""
        layer = self.layer_combo.currentLayer() if self.isVisible() else None
        if layer is None or layer is not self.link.layer:
            self.link.set_layer(layer, self.colour_combo.name)  # type: ignore[arg-type]

    def _show_layer(self) -> None:
        """Update the colour options, legend, plots and status from the link's data."""
        if data := self.link.layer_data:
            variables = data.explorer.variables
            self.colour_combo.set_options(variables.other_fields + variables.element_names, self.link.colour_variable)
        groups = self.link.colour_groups
        entries = zip(groups.colours, groups.labels, strict=True)
        entries_html = (f"{create_swatch_html(colour)}&nbsp;{_format_legend_label(label)}" for colour, label in entries)
        self.legend_label.setText(" &nbsp; ".join(entries_html))
        self.legend_label.setVisible(len(groups.labels) > 1)
        for widget in self.plot_widgets:
            widget.refresh_plot()
        self._show_selection()
        if data and self.link.error_message:
            self.status_label.set_messages(self.link.error_message)

    def _show_breaks(self) -> None:
        for widget in self.plot_widgets:
            widget.show_breaks()

    def _show_selection(self) -> None:
        for widget in self.plot_widgets:
            widget.show_selection()
        selected_count = int(self.link.is_selected.sum())
        total_text = format_count(len(self.link.is_selected), "sample")
        summary = f"{selected_count:,} of {total_text} selected." if selected_count else f"{total_text}."
        self.status_label.set_messages(*[summary, SELECTION_HINT] * bool(self.link.layer_data))
        self.group_button.setEnabled(selected_count > 0)

    def _add_plot(self) -> None:
        """Add a plot of the first unused type, with the last plot's variables."""
        used_keys = [widget.settings.kind for widget in self.plot_widgets]
        last_settings = self.plot_widgets[-1].settings if self.plot_widgets else create_default_settings()[0]
        unused_keys = (key for key in get_plot_types() if key not in used_keys)
        self._add_plot_widget(PlotSettings(next(unused_keys, last_settings.kind), last_settings.variables))

    def _add_plot_widget(self, settings: PlotSettings) -> None:
        widget = PlotWidget(settings, self.link, self.worker)
        widget.close_requested.connect(self._remove_plot_widget)
        self.plot_widgets.append(widget)
        self._update_grid_layout()

    def _remove_plot_widget(self, widget: PlotWidget) -> None:
        self.worker.cancel_task(widget)
        self.plot_widgets.remove(widget)
        self._grid.removeWidget(widget)
        widget.hide()
        widget.deleteLater()
        self._update_grid_layout()

    def _compute_column_count(self) -> int:
        """Return the column count that allows the largest plots with an aspect ratio of 1.2."""
        plot_count = max(len(self.plot_widgets), 1)
        candidates = range(1, min(plot_count, max(self.width() // MIN_PLOT_WIDTH, 1)) + 1)
        return max(
            candidates,
            key=lambda columns: min(self.width() / columns, 1.2 * self.height() / math.ceil(plot_count / columns)),
        )

    def _update_grid_layout(self) -> None:
        self._column_count = self._compute_column_count()
        for widget in self.plot_widgets:
            self._grid.removeWidget(widget)
        for index in range(MAX_PLOTS):
            self._grid.setColumnStretch(index, int(index < self._column_count))
            self._grid.setRowStretch(index, int(index * self._column_count < len(self.plot_widgets)))
        for index, widget in enumerate(self.plot_widgets):
            self._grid.addWidget(widget, *divmod(index, self._column_count))
        self.add_button.setEnabled(len(self.plot_widgets) < MAX_PLOTS)

    def _save_group(self) -> None:
        """Open the group dialog, and colour the plots by the field in which the group is saved."""
        other_fields = self.link.layer_data.explorer.variables.other_fields
        field_names = [self._group_field, *(name for name in list_text_fields(self.link.layer) if name in other_fields)]
        dialog = GroupDialog(self, self.link.layer, [*dict.fromkeys(field_names)])
        if dialog.exec():
            self._group_field = dialog.saved_field_name
            self.colour_combo.set_options([], dialog.saved_field_name)
            self.link.set_colour_variable(dialog.saved_field_name)
        dialog.deleteLater()


def _has_assays(layer: Any) -> bool:
    return bool(parse_grade_headers(layer.fields().names()))


def _format_legend_label(label: str) -> str:
    """Return `label` as HTML without line breaks, truncated to 40 characters."""
    return escape(label[:40]).replace(" ", "&nbsp;")
