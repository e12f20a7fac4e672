"""Adaptation of features to the limitations of each file format."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from qgis.core import Qgis, QgsFeature, QgsField, QgsFields, QgsWkbTypes
from qgis.PyQt.QtCore import QMetaType

from ..core.errors import GeoHawkError
from ..core.formatting import format_list

if TYPE_CHECKING:
    from .writing import Features

_FORMULA_PATTERN = re.compile(r"\s*(?:[=@]|[-+](?![\d.,]*(?:[eE][-+]?\d+)?\s*$))")
_WKT_DECIMALS = 9


def escape_formula_cells(features: "Features") -> "Features":
    """Return `features` with an apostrophe before each field name or cell that a spreadsheet would evaluate."""
    fields = features.fields.toList()
    text_indices = [index for index, field in enumerate(fields) if not field.isNumeric()]
    for field in fields:
        field.setName("'" * bool(_FORMULA_PATTERN.match(field.name())) + field.name())

    def generate_batches() -> Iterator[list[QgsFeature]]:
        for batch in features.batches:
            for feature in batch:
                for index in text_indices:
                    if isinstance(value := feature.attribute(index), str) and _FORMULA_PATTERN.match(value):
                        feature.setAttribute(index, f"'{value}")
            yield batch

    return replace(features, fields=QgsFields(fields), batches=generate_batches())


def rename_reserved_fields(features: "Features") -> "Features":
    """Return `features` with the suffix _input on fields named fid or geom, which a GeoPackage reserves.

    A numeric fid in the first position is treated as the source's primary key, and is regenerated instead.
    """
    from ..core.records import deduplicate_names

    fields = features.fields.toList()
    names = features.fields.names()
    for index, field in enumerate(fields):
        is_primary_key = index == 0 and field.isNumeric()
        if field.name().lower() == "geom" or (field.name().lower() == "fid" and not is_primary_key):
            field.setName(deduplicate_names([*names, f"{field.name()}_input"])[-1])
    if [field.name() for field in fields] == names:
        return features
    return replace(features, fields=QgsFields(fields), fill_geopackage=None)


def can_write_xy_fields(features: "Features") -> bool:
    """Return whether `features` are single points with no field named X or Y."""
    has_xy_names = bool({"x", "y"} & {name.lower() for name in features.fields.names()})
    return QgsWkbTypes.flatType(features.wkb_type) == Qgis.WkbType.Point and not has_xy_names


def convert_geometry_to_fields(features: "Features", max_wkt_length: int | None) -> "Features":
    """Return a table without geometry, whose last fields hold the coordinates of points or the WKT of other types."""
    if QgsWkbTypes.flatType(features.wkb_type) == Qgis.WkbType.Point:
        features = _append_coordinate_fields(features)
    elif features.wkb_type != Qgis.WkbType.NoGeometry:
        features = _append_wkt_fields(features, max_wkt_length)

    def clear_geometries() -> Iterator[list[QgsFeature]]:
        for batch in features.batches:
            for feature in batch:
                feature.clearGeometry()
            yield batch

    return replace(features, wkb_type=Qgis.WkbType.NoGeometry, batches=clear_geometries())


def _append_wkt_fields(features: "Features", max_length: int | None) -> "Features":
    """Append the field WKT. Text beyond `max_length` characters continues in WKT_2, WKT_3 and so on."""
    from ..core.records import deduplicate_names

    # The field count depends on the longest geometry, so all batches are read first.
    batches = list(features.batches)
    rows = [(feature, feature.geometry().asWkt(_WKT_DECIMALS).upper()) for batch in batches for feature in batch]
    max_wkt_length = max([1, *(len(wkt) for _, wkt in rows)])
    part_length = max_length or max_wkt_length
    offsets = range(0, max_wkt_length, part_length)
    for feature, wkt in rows:
        parts = [wkt[offset : offset + part_length] or None for offset in offsets]
        feature.setAttributes([*feature.attributes(), *parts])
    existing_names = features.fields.names()
    prefix = "geom_wkt" if "wkt" in map(str.lower, existing_names) else "WKT"
    names = [prefix, *(f"{prefix}_{number}" for number in range(2, len(offsets) + 1))]
    added_fields = [
        QgsField(name, QMetaType.Type.QString) for name in deduplicate_names(existing_names + names)[-len(names) :]
    ]
    return replace(features, fields=QgsFields([*features.fields.toList(), *added_fields]), batches=iter(batches))


def _append_coordinate_fields(features: "Features") -> "Features":
    """Append X and Y, or point_x and point_y if either name is in use."""
    names = ("X", "Y") if can_write_xy_fields(features) else ("point_x", "point_y")
    if set(names) & {name.lower() for name in features.fields.names()}:
        return features

    def generate_batches() -> Iterator[list[QgsFeature]]:
        for batch in features.batches:
            for feature in batch:
                point = feature.geometry().asPoint() if not feature.geometry().isEmpty() else None
                feature.setAttributes(
                    [*feature.attributes(), *([None, None] if point is None else [point.x(), point.y()])]
                )
            yield batch

    added_fields = [QgsField(name, QMetaType.Type.Double) for name in names]
    return replace(features, fields=QgsFields([*features.fields.toList(), *added_fields]), batches=generate_batches())


def validate_truncated_field_names(names: list[str], output_description: str) -> None:
    """Raise if truncating `names` to a shapefile's ten characters would drop a unit or create a duplicate."""
    from ..core.assays.headers import parse_grade_headers

    truncated_names = [name[:10] for name in names]
    headers = [(header.formula, header.unit) for header in parse_grade_headers(names)]
    truncated_headers = [(header.formula, header.unit) for header in parse_grade_headers(truncated_names)]
    if headers != truncated_headers or len(set(truncated_names)) < len(truncated_names):
        raise GeoHawkError(
            f"{output_description} is limited to ten-letter field names, which would drop a unit or duplicate a name "
            f"among {format_list(name for name in names if len(name) > 10)}: write a GeoPackage instead."
        )
