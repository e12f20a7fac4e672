"""Graduated dot rendering of a sample layer at user-defined breaks.

A custom property of the layer stores the mapped variable and the previous renderer.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from qgis.core import QgsExpression, QgsFeatureRenderer, QgsReadWriteContext, QgsVectorLayer
from qgis.PyQt.QtXml import QDomDocument

from ..core.assays.units import PPM_PER_UNIT
from ..core.exploring.dot_rules import create_cell_rules
from ..core.exploring.variables import Variable
from ..core.symbology.dots import NOT_DETECTED, create_classes_from_breaks
from . import styles
from .reading import Source

_STATE_PROPERTY = "geohawk/breaks"
# The magnitude of the outer class bounds, so that samples added later are also drawn.
_OUTER_CLASS_LIMIT = 1e15
_MISSING_SENTINEL = 1e30


@dataclass(frozen=True)
class DotMap:
    """A variable, and the QGIS expression that computes its value for each feature."""

    variable: Variable
    expression: str

    @classmethod
    def from_source(cls, source: Source, variable: Variable) -> "DotMap":
        """Return the dot map of `variable` in `source`. It does not access the layer, so it is thread-safe."""
        rules, value_by_row = create_cell_rules(source.table, variable)
        expression = _build_default_expression(source, variable)
        if value_by_row:
            value_by_feature_id = {
                source.feature_ids[row]: _MISSING_SENTINEL if math.isnan(value) else value
                for row, value in value_by_row.items()
            }
            expression = (
                f"coalesce(map_get(from_json('{json.dumps(value_by_feature_id)}'), to_string($id)), {expression})"
            )
        cases = [
            f"WHEN {QgsExpression.quotedColumnRef(rule.field)} "
            f"IN ({', '.join(map(QgsExpression.quotedValue, rule.cells))}) "
            f"THEN {'NULL' if math.isnan(rule.value) else rule.value}"
            for rule in rules
        ]
        return cls(variable, f"CASE {' '.join(cases)} ELSE {expression} END" if cases else expression)

    def apply_breaks(self, layer: QgsVectorLayer, breaks: Sequence[float]) -> None:
        """Render `layer` with classes at `breaks`, in the variable's unit, and store its previous renderer."""
        variable = self.variable
        previous_renderer_xml = _read_state(layer).get("earlier") or _serialise_renderer(layer.renderer())
        classes = create_classes_from_breaks(breaks, variable.finite_values, variable.unit)
        classes = [dot_class._replace(label=f"{variable.name} {dot_class.label}") for dot_class in classes]
        classes[0] = classes[0]._replace(lower=0 if variable.is_geochemical else -_OUTER_CLASS_LIMIT)
        classes[-1] = classes[-1]._replace(upper=_OUTER_CLASS_LIMIT)
        self._save_state(layer, previous_renderer_xml)
        styles.create_dot_style(self.expression, classes, NOT_DETECTED if variable.is_geochemical else None)(layer)
        _notify_style_changed(layer)

    def refresh_renderer(self, layer: QgsVectorLayer) -> None:
        """Update the expression after an edit or a filter change, preserving the user's changes to class symbols."""
        state = _read_state(layer)
        if state.get("variable") != self.variable.name or state["expression"] == self.expression:
            return
        if state["unit"] != self.variable.unit:
            self.apply_breaks(layer, get_mapped_breaks(layer, self.variable))
            return
        renderer: Any = layer.renderer().clone()
        renderer.setClassAttribute(self.expression)
        self._save_state(layer, state["earlier"])
        layer.setRenderer(renderer)
        _notify_style_changed(layer)

    def _save_state(self, layer: QgsVectorLayer, previous_renderer_xml: str) -> None:
        state = {"variable": self.variable.name, "unit": self.variable.unit, "expression": self.expression}
        layer.setCustomProperty(_STATE_PROPERTY, json.dumps(state | {"earlier": previous_renderer_xml}))


def get_mapped_variable_name(layer: QgsVectorLayer) -> str:
    """Return the name of the variable that `layer` is rendered by, or an empty string if it has no dot map."""
    return _read_state(layer).get("variable", "")


def get_mapped_breaks(layer: QgsVectorLayer, variable: Variable) -> list[float]:
    """Return the breaks of `layer` in the unit of `variable`, or an empty list if it is not rendered by `variable`."""
    state = _read_state(layer)
    if state.get("variable") != variable.name:
        return []
    renderer: Any = layer.renderer()
    limits = np.unique([class_range.upperValue() for class_range in renderer.ranges()])[:-1]
    limits = limits[limits > 0] if variable.is_geochemical else limits
    return [
        float(f"{limit * PPM_PER_UNIT.get(state['unit'], 1) / PPM_PER_UNIT.get(variable.unit, 1):.12g}")
        for limit in limits
    ]


def restore_symbols(layer: QgsVectorLayer) -> None:
    """Restore the renderer that `layer` had before its first `DotMap.apply_breaks`, if it still has a dot map."""
    if previous_renderer_xml := _read_state(layer).get("earlier"):
        document = QDomDocument()
        document.setContent(previous_renderer_xml)
        layer.removeCustomProperty(_STATE_PROPERTY)
        layer.setRenderer(QgsFeatureRenderer.load(document.documentElement(), QgsReadWriteContext()))
        _notify_style_changed(layer)


def _build_default_expression(source: Source, variable: Variable) -> str:
    """Return the expression for the cells that `create_cell_rules` has no rule for."""
    column_references = {
        name: QgsExpression.quotedColumnRef(name) for name in (*variable.flag_fields, *variable.fields)
    }
    text_fields = [name for name in column_references if source.table.frame[name].dtype.kind != "f"]
    number_expressions = [
        f"try(to_real({column_references[name]}))" if name in text_fields else column_references[name]
        for name in variable.fields
    ]
    if not variable.is_geochemical:
        return " / ".join(number_expressions)
    non_detect_conditions = [
        *(f"{column_references[name]} LIKE '<%'" for name in text_fields),
        *(f"{number} <= 0" for number in number_expressions),
    ]
    # Round, so that floating-point error does not put 0.007 ppm above a break at 7 ppb.
    value = f"round({' / '.join(number_expressions)} * {variable.factor:.15g}, 9)"
    return f"if({' OR '.join(non_detect_conditions)}, {NOT_DETECTED}, {value})"


def _read_state(layer: Any) -> dict[str, str]:
    """Return the stored state of the dot map, or an empty dict if the user has replaced its renderer or expression."""
    state = json.loads(layer.customProperty(_STATE_PROPERTY, "{}"))
    is_graduated = layer.renderer() is not None and layer.renderer().type() == "graduatedSymbol"
    return state if is_graduated and layer.renderer().classAttribute() == state.get("expression") else {}


def _serialise_renderer(renderer: Any) -> str:
    document = QDomDocument()
    document.appendChild(renderer.save(document, QgsReadWriteContext()))
    return document.toString()


def _notify_style_changed(layer: QgsVectorLayer) -> None:
    layer.triggerRepaint()
    if layer.project():
        layer.project().setDirty(True)
