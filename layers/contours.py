"""Contours as line features, and their style."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from qgis import core

from ..core.progress import Progress
from ..core.symbology.contours import Contour
from ..core.table import Table
from .styles import Style
from .writing import Features, convert_to_features

# One colour per field. They are dark, for contrast with the raster below.
_COLOURS = ("#3b2a1a", "#004c7a", "#00593f", "#7a1f5c", "#8a3b00")
_LINE_WIDTH_RANGE = (0.15, 0.55)


def create_contour_features(contours: Sequence[Contour], crs: str, progress: Progress) -> Features:
    """Return a line feature for each of `contours`, with the attributes field, level, unit and label."""
    dtypes = {"field": object, "level": float, "unit": object, "label": object}
    columns = {
        name: np.array([getattr(contour, name) for contour in contours], dtype) for name, dtype in dtypes.items()
    }
    features = convert_to_features(Table(pd.DataFrame(columns), crs=crs), progress)

    def generate_batches() -> Iterator[list[core.QgsFeature]]:
        lines = (contour.line for contour in contours)
        for batch in features.batches:
            for feature, line in zip(batch, lines, strict=False):
                feature.setGeometry(core.QgsGeometry(core.QgsLineString(*line.T.tolist())))
            yield batch

    return replace(features, wkb_type=core.Qgis.WkbType.LineString, batches=generate_batches())


def create_contour_style(contours: Sequence[Contour]) -> Style:
    """Return a labelled style with one legend category per level. Line width increases with the level."""
    labels_by_field: dict[str, dict[str, None]] = {}
    for contour in contours:
        labels_by_field.setdefault(contour.field, {})[contour.label] = None

    def apply_style(layer: Any) -> None:
        categories = []
        for field_index, (field, labels) in enumerate(labels_by_field.items()):
            for label, width in zip(labels, np.linspace(*_LINE_WIDTH_RANGE, len(labels)), strict=True):
                properties = {"line_color": _COLOURS[field_index % len(_COLOURS)], "line_width": f"{width:.2f}"}
                name = f"{field}: {label}"
                categories.append(core.QgsRendererCategory(name, core.QgsLineSymbol.createSimple(properties), name))
        layer.setRenderer(core.QgsCategorizedSymbolRenderer(""""field" || ': ' || "label\"""", categories))
        layer.setLabeling(core.QgsVectorLayerSimpleLabeling(_create_label_settings()))
        layer.setLabelsEnabled(True)

    return apply_style


def _create_label_settings() -> core.QgsPalLayerSettings:
    text_buffer = core.QgsTextBufferSettings()
    text_buffer.setEnabled(True)
    text_buffer.setSize(0.7)
    text_format = core.QgsTextFormat()
    text_format.setSize(8)
    text_format.setBuffer(text_buffer)
    label_settings = core.QgsPalLayerSettings()
    label_settings.setFormat(text_format)
    label_settings.fieldName = "label"
    label_settings.placement = core.Qgis.LabelPlacement.Line
    label_settings.lineSettings().setPlacementFlags(core.Qgis.LabelLinePlacementFlag.OnLine)
    return label_settings
