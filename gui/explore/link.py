"""The synchronisation of the panel with one layer's values, colours and selection."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from qgis.core import Qgis, QgsVectorLayer
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QObject, QTimer, pyqtSignal

from ...core.errors import GeoHawkError
from ...core.exploring.explorer import Explorer
from ...core.exploring.groups import Groups, group_by_legend
from ...core.exploring.variables import Variable
from ...core.progress import Progress
from ...layers.breaks import DotMap, get_mapped_breaks, get_mapped_variable_name, restore_symbols
from ...layers.reading import Source, read_source
from ...layers.snapshot import LayerSnapshot, LegendSnapshot
from .worker import Worker

# Edits arrive in bursts, so the layer is reloaded only after this interval without a change.
RELOAD_DEBOUNCE_MS = 250


@dataclass(frozen=True)
class LayerData:
    """One snapshot of a layer. `feature_ids` has the QGIS feature ID of each row."""

    source: Source
    explorer: Explorer
    feature_ids: pd.Index


class LayerLink(QObject):
    """The panel's model of one layer, which is reloaded on the worker thread when the layer changes.

    `layer_data`, `colour_groups` and `is_selected` always describe the same rows.
    """

    changed = pyqtSignal()
    selection_changed = pyqtSignal()
    symbols_changed = pyqtSignal()
    failed = pyqtSignal(str)

    def __init__(self, worker: Worker, parent: QObject) -> None:
        super().__init__(parent)
        self.layer: Any = None
        self.layer_data: LayerData | None = None
        self.colour_groups = Groups.from_sample_count(0)
        self.is_selected = np.zeros(0, bool)
        self.error_message = ""
        self._latest_data: LayerData | None = None  # Becomes `layer_data` once its colour groups are computed.
        self.colour_variable = ""
        self._worker = worker
        self._reload_timer = QTimer(self)
        self._reload_timer.setSingleShot(True)
        self._reload_timer.timeout.connect(self._load_layer)
        self._connections: list[tuple[Any, Any]] = []

    @property
    def is_reload_pending(self) -> bool:
        return self._reload_timer.isActive()

    def set_layer(self, layer: QgsVectorLayer | None, colour_variable: str) -> None:
        """Cancel all tasks, disconnect from the previous layer, and start loading `layer` unless it is None."""
        for signal, slot in [] if self.layer is None or sip.isdeleted(self.layer) else self._connections:
            signal.disconnect(slot)
        self._worker.cancel_all_tasks()
        self._reload_timer.stop()
        self.layer = layer
        self.colour_variable = colour_variable
        self._connections = [] if layer is None else self._list_connections(layer)
        for signal, slot in self._connections:
            signal.connect(slot)
        self._clear_data("")
        self._load_layer()

    def set_colour_variable(self, name: str) -> None:
        """Colour the samples by the field or variable `name`, or by the layer's symbology if `name` is empty."""
        self.colour_variable = name
        # A newly added field is unavailable until the pending reload, which also updates the colours.
        if not self.is_reload_pending:
            self._update_colour_groups()

    def select_samples(self, is_picked: np.ndarray, behaviour: Qgis.SelectBehavior) -> None:
        """Update the layer's selection with the rows in the Boolean mask `is_picked`, according to `behaviour`."""
        if self.layer_data is not None:
            self.layer.selectByIds(self.layer_data.feature_ids[is_picked].tolist(), behaviour)

    @property
    def can_apply_breaks(self) -> bool:
        """Whether the layer is loaded and has point geometry."""
        return self.layer_data is not None and self.layer.geometryType() == Qgis.GeometryType.Point

    def get_breaks(self, variable: Variable) -> list[float]:
        """Return the breaks of the layer's renderer in the unit of `variable`, or [] if it is not styled by it."""
        return get_mapped_breaks(self.layer, variable) if self.can_apply_breaks else []

    def apply_breaks(self, name: str, breaks: Sequence[float]) -> None:
        """Style the layer by the variable `name` with `breaks`, or restore its symbology if `breaks` is empty."""
        if breaks:
            self._submit_dot_map_task("apply_breaks", name, lambda dot_map: dot_map.apply_breaks(self.layer, breaks))
        else:
            self._worker.cancel_task("apply_breaks")
            restore_symbols(self.layer)

    def _list_connections(self, layer: Any) -> list[tuple[Any, Any]]:
        """Return the (signal, slot) pairs that synchronise the link with `layer`."""
        signal_names = "layerModified dataChanged subsetStringChanged updatedFields afterRollBack afterCommitChanges"
        signal_names += " dataSourceChanged"
        return [
            *((getattr(layer, name), self._schedule_reload) for name in signal_names.split()),
            (layer.selectionChanged, self._on_selection_changed),
            (layer.rendererChanged, self._on_symbols_changed),
            (layer.styleChanged, self._on_symbols_changed),
            (layer.willBeDeleted, partial(self.set_layer, None, "")),
        ]

    def _schedule_reload(self) -> None:
        self._reload_timer.start(RELOAD_DEBOUNCE_MS)

    def _load_layer(self) -> None:
        """Take a snapshot of the layer, and submit a task that reads it."""
        if self.layer is None:
            return
        if not self.layer.isValid():
            self._clear_data("The layer's file could not be opened: repair its data source.")
            return
        snapshot: Any = LayerSnapshot(self.layer)

        def read_layer_data(progress: Progress) -> LayerData:
            if not snapshot.featureCount():
                raise GeoHawkError("The layer has no samples: check its filter.")
            source = read_source(snapshot, "Explore", progress, snapshot.stored_table)
            return LayerData(source, Explorer(source.table), pd.Index(source.feature_ids))

        self._worker.submit_task("read_layer", read_layer_data, self._on_layer_loaded, self._clear_data)

    def _clear_data(self, error_message: str) -> None:
        self._latest_data = None
        self._worker.cancel_task("compute_groups")
        self._set_data(None, Groups.from_sample_count(0), error_message)

    def _on_layer_loaded(self, data: LayerData) -> None:
        """Compute the colour groups of `data`, and update or remove any styling by breaks."""
        self._latest_data = data
        variables = data.explorer.variables
        if not variables.has_variable(self.colour_variable):
            self.colour_variable = ""
        self._update_colour_groups()
        name = get_mapped_variable_name(self.layer)
        if name and variables.has_variable(name):
            self._submit_dot_map_task("refresh_renderer", name, lambda dot_map: dot_map.refresh_renderer(self.layer))
        elif name:
            restore_symbols(self.layer)

    def _submit_dot_map_task(self, task_key: str, name: str, on_success: Callable[[DotMap], None]) -> None:
        """Submit a task that builds the `DotMap` of the variable `name`, and passes it to `on_success`."""
        if data := self._latest_data:
            variables = data.explorer.variables
            self._worker.submit_task(
                task_key, lambda _: DotMap.from_source(data.source, variables[name]), on_success, self.failed.emit
            )

    def _update_colour_groups(self) -> None:
        """Submit a task that groups the latest data by colour. If it fails, the samples form a single group."""
        if (data := self._latest_data) is None:
            return
        name = self.colour_variable
        legend = LegendSnapshot(self.layer) if not name and LegendSnapshot.has_multiple_entries(self.layer) else None

        def compute_groups(progress: Progress) -> Groups:
            if legend is None:
                return data.explorer.create_groups(name)
            entry_indices = legend.find_entry_indices(data.source.feature_ids, progress)
            return group_by_legend(entry_indices, legend.labels, legend.colours, legend.is_categorised)

        on_error = partial(self._set_data, data, Groups.from_sample_count(len(data.feature_ids)))
        self._worker.submit_task("compute_groups", compute_groups, partial(self._set_data, data), on_error)

    def _set_data(self, data: LayerData | None, colour_groups: Groups, error_message: str = "") -> None:
        self.layer_data = data
        self.colour_groups = colour_groups
        self.error_message = error_message
        self._read_selection()
        self.changed.emit()

    def _on_symbols_changed(self) -> None:
        self.symbols_changed.emit()
        if not self.colour_variable:
            self._update_colour_groups()

    def _read_selection(self) -> None:
        feature_ids = pd.Index([]) if self.layer_data is None else self.layer_data.feature_ids
        selected_ids = self.layer.selectedFeatureIds() if len(feature_ids) else []
        self.is_selected = feature_ids.isin(np.array(selected_ids, np.int64))

    def _on_selection_changed(self) -> None:
        self._read_selection()
        self.selection_changed.emit()
