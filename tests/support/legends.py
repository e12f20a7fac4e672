"""Inspection of a layer's renderer."""

from qgis.core import QgsRenderContext


def get_feature_legend_labels(layer):
    """Return the legend label of each feature of `layer`, or None for a feature that is not drawn."""
    renderer = layer.renderer().clone()
    context = QgsRenderContext()
    renderer.startRender(context, layer.fields())
    label_by_key = {item.ruleKey(): item.label() for item in renderer.legendSymbolItems()}
    feature_labels = []
    for feature in layer.getFeatures():
        context.expressionContext().setFeature(feature)
        feature_labels.append(
            next((label_by_key[key] for key in renderer.legendKeysForFeature(feature, context)), None)
        )
    renderer.stopRender(context)
    return feature_labels
