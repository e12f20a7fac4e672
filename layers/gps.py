"""Named features for GPS devices (GPX) and Google Earth (KML)."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
from qgis.core import NULL, QgsFeature, QgsField, QgsFields
from qgis.PyQt.QtCore import QMetaType

from ..core.assays import field_patterns
from ..core.errors import GeoHawkError
from ..core.fieldwork.identifiers import format_target_id
from ..core.fieldwork.waypoint_files import Waypoint, write_gpx
from ..core.files.driver_workarounds import insert_kml_placeholders
from ..core.records import format_cell
from ..core.spatial.projection import WGS84_CRS, reproject_points
from .reading import format_crs
from .writing import Features

_TARGET_FIELDS = ("strength", "status", "elements", "cautions")


def add_name_field(features: Features) -> Features:
    """Return `features` with a Name field, which KML viewers use as the label. An existing one is kept."""
    if features.fields.lookupField("Name") >= 0:
        return features

    def generate_batches() -> Iterator[list[QgsFeature]]:
        namer = _FeatureNamer(features.fields)
        for batch in features.batches:
            for feature in batch:
                feature.setAttributes([*feature.attributes(), namer.generate_name(feature)])
            yield batch

    fields = QgsFields([*features.fields.toList(), QgsField("Name", QMetaType.Type.QString)])
    return replace(features, fields=fields, batches=generate_batches())


def escape_kml_text(features: Features) -> Features:
    """Put placeholders in field names and text values. The written file must then pass through `finalize_kml`."""
    fields = features.fields.toList()
    text_indices = [index for index, field in enumerate(fields) if not field.isNumeric()]
    for field in fields:
        field.setName(insert_kml_placeholders(field.name()))

    def escape_batches() -> Iterator[list[QgsFeature]]:
        for batch in features.batches:
            for feature in batch:
                for index in text_indices:
                    if isinstance(value := feature.attribute(index), str):
                        feature.setAttribute(index, insert_kml_placeholders(value))
            yield batch

    return replace(features, fields=QgsFields(fields), batches=escape_batches())


def save_as_gpx(path: str, features: Features) -> None:
    """Write `features` to `path` as waypoints: a target at its easting and northing, anything else at its centroid."""
    if not features.crs.isValid():
        raise GeoHawkError(
            f"GPX stores longitude and latitude, but the layer for {Path(path).name} has no CRS: set it on the input "
            "layer."
        )
    namer = _FeatureNamer(features.fields)
    field_names = features.fields.names()
    description_fields = [name for name in field_names if not namer.is_target_layer or name in _TARGET_FIELDS]
    rows = []
    positions = []
    for feature in (feature for batch in features.batches for feature in batch):
        attributes = zip(field_names, feature.attributes(), strict=True)
        cells = {name: value for name, value in attributes if value not in (None, NULL, "")}
        name = namer.generate_name(feature)
        if feature.hasGeometry():
            entries = (f"{field} {format_cell(cells[field])}" for field in description_fields if field in cells)
            rows.append((name, "; ".join(entries)))
            point = feature.geometry().centroid().asPoint()
            positions.append(
                (feature["easting"], feature["northing"]) if namer.is_target_layer else (point.x(), point.y())
            )
    wgs84_positions = reproject_points(np.reshape(positions, (-1, 2)), format_crs(features.crs), WGS84_CRS)
    waypoint_type = "target" if namer.is_target_layer else "sample"
    write_gpx(
        path, [Waypoint(*row, waypoint_type, *position) for row, position in zip(rows, wgs84_positions, strict=True)]
    )


class _FeatureNamer:
    """A generator of feature names: the rank of a target, or the id of a sample, or else the row number."""

    def __init__(self, fields: QgsFields) -> None:
        self.is_target_layer = {"rank", "strength", "easting", "northing"} <= set(fields.names())
        id_fields = ["rank"] if self.is_target_layer else field_patterns.match_fields(fields.names(), field_patterns.ID)
        self._id_field_index = fields.indexOf(id_fields[0]) if id_fields else None
        self._row_counter = count(1)

    def generate_name(self, feature: QgsFeature) -> str:
        """Return the name of `feature`. Call it once per feature, in order, because it counts rows."""
        row_number = next(self._row_counter)
        name = format_cell((self._id_field_index is not None and feature.attribute(self._id_field_index)) or row_number)
        return format_target_id(name) if self.is_target_layer else name
