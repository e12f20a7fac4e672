"""Assignment of a group name to the selected samples, as an undoable edit."""

from typing import Any

from qgis.core import Qgis, QgsField, QgsVectorLayer
from qgis.PyQt.QtCore import QMetaType

from ..core.errors import GeoHawkError

GROUP_FIELD = "group"


def list_text_fields(layer: QgsVectorLayer) -> list[str]:
    """Return the names of the string fields of `layer`."""
    return [field.name() for field in layer.fields().toList() if field.type() == QMetaType.Type.QString]


def save_group(layer: QgsVectorLayer, field_name: str, group_name: str) -> str:
    """Set `field_name` to `group_name` for the selected features of `layer`, adding the field if necessary.

    Return the field's name in the layer's letter case. The layer stays in edit mode, so the user can save or undo.
    """
    if not field_name.strip() or not group_name.strip():
        raise GeoHawkError(
            f"A group needs a name and a field, but the name is '{group_name}' and the field is '{field_name}': "
            "fill in both."
        )
    if not layer.selectedFeatureCount():
        raise GeoHawkError(f"No sample is selected in {layer.name()}: select samples in a plot or on the map.")
    field_name = field_name.strip()
    group_name = group_name.strip()
    field_index = layer.fields().lookupField(field_name)
    if field_index >= 0:
        _validate_group_field(layer, field_index, group_name)
    elif layer.storageType() == "ESRI Shapefile" and len(field_name.encode()) > 10:
        raise GeoHawkError(
            f"The field name '{field_name}' exceeds a shapefile's maximum of 10 bytes: choose a shorter one."
        )
    was_editing = layer.isEditable()
    if not was_editing and not layer.startEditing():
        raise GeoHawkError(f"{layer.name()} cannot be edited: save it as a GeoPackage, or run Import assays.")
    layer.beginEditCommand(f"Save group {group_name}")
    if field_index < 0 and layer.addAttribute(QgsField(field_name, QMetaType.Type.QString)):
        field_index = layer.fields().lookupField(field_name)
    if field_index < 0 or not all(
        layer.changeAttributeValue(feature_id, field_index, group_name) for feature_id in layer.selectedFeatureIds()
    ):
        layer.destroyEditCommand()
        if not was_editing:
            layer.rollBack()
        raise GeoHawkError(f"{layer.name()} rejected the edit to the field {field_name}: save it as a GeoPackage.")
    layer.endEditCommand()
    return layer.fields().at(field_index).name()


def _validate_group_field(layer: QgsVectorLayer, field_index: int, group_name: str) -> None:
    """Raise unless the field at `field_index` is a stored string field that is long enough for `group_name`."""
    field: Any = layer.fields().at(field_index)
    is_stored = layer.fields().fieldOrigin(field_index) in (Qgis.FieldOrigin.Provider, Qgis.FieldOrigin.Edit)
    if field.type() != QMetaType.Type.QString or not is_stored:
        raise GeoHawkError(f"{field.name()} is not a stored text field: type the name of a new field.")
    if 0 < field.length() < len(group_name):
        raise GeoHawkError(
            f"The group name '{group_name}' exceeds the {field.length()} characters of the field {field.name()}: "
            "choose a shorter name, or a new field."
        )
