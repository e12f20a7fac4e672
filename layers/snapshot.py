"""Snapshots of a layer, including its edits and filter, for reading on a worker thread."""

from collections.abc import Sequence
from typing import Any

from qgis.core import (
    QgsExpressionContextUtils,
    QgsFeatureIterator,
    QgsFeatureRequest,
    QgsRenderContext,
    QgsVectorLayer,
    QgsVectorLayerFeatureSource,
)

from ..core.exploring.groups import NOT_DETECTED_COLOUR
from ..core.progress import Progress
from .stored_tables import find_stored_table, get_file_path


class LayerSnapshot:
    """A layer's features with the interface of a Processing source, valid after the layer is deleted.

    Create it on the main thread.
    """

    def __init__(self, layer: QgsVectorLayer) -> None:
        self._feature_source = QgsVectorLayerFeatureSource(layer)
        self._feature_count = layer.featureCount()
        self._wkb_type = layer.wkbType()
        self._crs = layer.crs()
        self._name = layer.name()
        self.path = get_file_path(layer)
        self.stored_table = find_stored_table(layer)

    def getFeatures(self, request: QgsFeatureRequest, flags: object = None) -> QgsFeatureIterator:
        return self._feature_source.getFeatures(request)

    def fields(self) -> Any:
        return self._feature_source.fields()

    def featureCount(self) -> int:
        return self._feature_count

    def wkbType(self) -> Any:
        return self._wkb_type

    def sourceCrs(self) -> Any:
        return self._crs

    def sourceName(self) -> str:
        return self._name


class LegendSnapshot:
    """The labels and colours of a layer's legend, and a copy of its renderer. Create it on the main thread."""

    def __init__(self, layer: QgsVectorLayer) -> None:
        self._snapshot = LayerSnapshot(layer)
        self._renderer: Any = layer.renderer().clone()
        self._context = QgsRenderContext()
        self._context.expressionContext().appendScopes(QgsExpressionContextUtils.globalProjectLayerScopes(layer))
        items = [item for item in self._renderer.legendSymbolItems() if item.symbol()]
        self._index_by_rule_key = {item.ruleKey(): index for index, item in enumerate(items)}
        self.labels = [item.label() for item in items]
        self.colours = [
            item.symbol().color().name() if item.symbol().color().alpha() else NOT_DETECTED_COLOUR for item in items
        ]
        self.is_categorised = self._renderer.type() == "categorizedSymbol"

    @staticmethod
    def has_multiple_entries(layer: QgsVectorLayer) -> bool:
        """Return whether the legend of `layer` has more than one entry."""
        return layer.renderer() is not None and len(layer.renderer().legendSymbolItems()) > 1

    def find_entry_indices(self, feature_ids: Sequence[int], progress: Progress) -> list[int]:
        """Return the legend index of each of `feature_ids`: the last if it matches several, and -1 if none."""
        fields = self._snapshot.fields()
        expression_context = self._context.expressionContext()
        self._renderer.startRender(self._context, fields)
        request = QgsFeatureRequest().setSubsetOfAttributes(self._renderer.usedAttributes(self._context), fields)
        index_by_feature_id = {}
        try:
            for feature in self._snapshot.getFeatures(request):
                expression_context.setFeature(feature)
                keys = self._renderer.legendKeysForFeature(feature, self._context)
                index_by_feature_id[feature.id()] = max(
                    (self._index_by_rule_key.get(key, -1) for key in keys), default=-1
                )
                if len(index_by_feature_id) % 2000 == 0:
                    progress.set_fraction(0)
        finally:
            self._renderer.stopRender(self._context)
        return [index_by_feature_id.get(feature_id, -1) for feature_id in feature_ids]
