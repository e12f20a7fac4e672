"""The order and visibility of loaded output layers."""

from qgis import core

from geohawk.layers.loading import LayerPostProcessor


def test_layers_loaded_in_reverse_order_are_sorted(plugin, qgis_new_project, planted_file):
    """QGIS 3.40 adds a run's layers in reverse order if a layer is selected."""
    project = core.QgsProject.instance()
    layers = [
        project.addMapLayer(core.QgsVectorLayer(planted_file, name)) for name in ("existing", "top", "middle", "bottom")
    ]
    loaded_sort_keys = {}
    for layer, sort_key in zip(layers[1:], (2, 1, 0), strict=True):
        LayerPostProcessor(layer.name(), None, sort_key, sort_key > 0, loaded_sort_keys).postProcessLayer(
            layer, None, None
        )
    nodes = project.layerTreeRoot().findLayers()
    assert [(node.name(), node.isVisible()) for node in nodes] == [
        ("top", True),
        ("middle", True),
        ("bottom", False),
        ("existing", True),
    ]
