"""The style, order and visibility of a run's layers when QGIS adds them to the project."""

from collections import deque
from typing import Any

from qgis.core import QgsProcessingContext, QgsProcessingLayerPostProcessorInterface

from .appearance import apply_style, is_restyled, record_title
from .styles import Style


class LayerPostProcessor(QgsProcessingLayerPostProcessorInterface):
    """A callback that styles and orders one output layer after QGIS loads it.

    `loaded_sort_keys` is shared by the layers of one run, and maps each loaded layer's id to its `sort_key`. A layer
    with a higher key is drawn on top.
    """

    # QGIS does not call a post-processor whose Python object has been garbage-collected.
    retained_instances: deque["LayerPostProcessor"] = deque(maxlen=500)

    def __init__(
        self, title: str, style: Style | None, sort_key: int, is_visible: bool, loaded_sort_keys: dict[str, int]
    ) -> None:
        super().__init__()
        self._title = title
        self._style = style
        self._sort_key = sort_key
        self._is_visible = is_visible
        self._loaded_sort_keys = loaded_sort_keys
        self.retained_instances.append(self)

    def postProcessLayer(self, layer: Any, context: QgsProcessingContext, feedback: Any) -> None:
        # QGIS reuses a project layer that already reads the output's file.
        record_title(layer, self._title)
        if self._style and not is_restyled(layer):
            apply_style(layer, self._style)
        node = layer.project().layerTreeRoot().findLayer(layer) if layer.project() else None
        if node is not None:
            node.setItemVisibilityChecked(self._is_visible)
            self._loaded_sort_keys[layer.id()] = self._sort_key
            _sort_layer_nodes(node.parent(), self._loaded_sort_keys)


def _sort_layer_nodes(group: Any, sort_keys: dict[str, int]) -> None:
    """Sort the layers of `group` that are in `sort_keys` by descending key.

    If a layer is selected, QGIS 3.40 inserts a run's layers in reverse order, so that the raster hides the targets.
    """
    nodes = [node for node in group.findLayers() if node.layerId() in sort_keys and node.parent() is group]
    sorted_nodes = sorted(nodes, key=lambda node: -sort_keys[node.layerId()])
    if sorted_nodes == nodes:
        return
    # Removing a layer's last node removes it from the project, so insert the clones first.
    for node, replacement in zip(nodes, sorted_nodes, strict=True):
        group.insertChildNode(group.children().index(node), replacement.clone())
    for node in nodes:
        group.removeChildNode(node)
