"""Detection of layers that are identical to a GeoPackage table, which can be read directly from the file."""

from dataclasses import dataclass
from typing import Any

from qgis.core import Qgis, QgsProcessingFeatureSourceDefinition, QgsProviderRegistry, QgsVectorLayer


@dataclass(frozen=True)
class StoredTable:
    """A table in the GeoPackage at `path`."""

    path: str
    name: str  # Empty for the file's only table.


def get_file_path(layer: Any) -> str:
    """Return the path of a layer that GDAL reads, or an empty string for any other."""
    if not isinstance(layer, QgsVectorLayer) or layer.providerType() != "ogr":
        return ""
    return QgsProviderRegistry.instance().decodeUri("ogr", layer.source()).get("path") or ""


def find_stored_table(layer: Any, parameter_value: object = None) -> StoredTable | None:
    """Return the GeoPackage table of `layer`, or None if its features in QGIS may differ from those in the file.

    `parameter_value` is the value of a Processing parameter, which may add a selection, a limit or a filter.
    """
    if layer is None or layer.providerType() != "ogr" or layer.dataProvider().storageType() != "GPKG":
        return None
    if isinstance(parameter_value, QgsProcessingFeatureSourceDefinition) and (
        parameter_value.selectedFeaturesOnly or parameter_value.featureLimit >= 0 or parameter_value.filterExpression
    ):
        return None
    fields = layer.fields()
    has_only_provider_fields = all(
        fields.fieldOrigin(index) == Qgis.FieldOrigin.Provider for index in range(fields.count())
    )
    # Edits in an open transaction are in neither the edit buffer nor the file.
    if layer.isEditable() or layer.subsetString() or not has_only_provider_fields:
        return None
    uri_parts = {
        key: value for key, value in QgsProviderRegistry.instance().decodeUri("ogr", layer.source()).items() if value
    }
    # Any other URI component filters the features or sets open options.
    if set(uri_parts) - {"path", "layerName"}:
        return None
    return StoredTable(uri_parts["path"], uri_parts.get("layerName", ""))
