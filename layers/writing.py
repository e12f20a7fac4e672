"""Conversion of core tables and arrays to QGIS features."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from qgis.core import Qgis, QgsCoordinateReferenceSystem, QgsFeature, QgsField, QgsFields, QgsGeometry, QgsPoint
from qgis.PyQt.QtCore import QMetaType

from ..core.errors import GeoHawkError
from ..core.files.joined_tables import fill_table
from ..core.progress import Progress
from ..core.records import deduplicate_names, has_position
from ..core.spatial.geometry import Geometry
from ..core.table import Table
from .reading import FEATURE_BATCH_SIZE, Source, read_batches

_INPUT_CHANGED_MESSAGE = "The input layer changed during the run ({parameter_name}): run it again."
# Integer fields that the core stores as floats, so that they can be NaN.
_INTEGER_FIELD_NAMES = {"label", "class", "outlier", "target", "above_2mad", "above_fence"}


@dataclass(frozen=True)
class Features:
    """The schema of a vector output, and a single-use iterator over its features."""

    fields: QgsFields
    wkb_type: Qgis.WkbType
    crs: QgsCoordinateReferenceSystem
    batches: Iterator[list[QgsFeature]]
    # A faster alternative to `batches`. It fills the empty, unindexed GeoPackage at a path, or returns False.
    fill_geopackage: Callable[[str], bool] | None = None


def convert_to_features(
    table: Table, progress: Progress, outlines: Sequence[Geometry | None] | None = None
) -> Features:
    """Return the rows of `table` as features, which are generated lazily.

    They are polygons if `outlines` is given, with one entry per row; otherwise points if `table` has positions;
    otherwise they have no geometry.
    """
    columns = {name: table.frame[name].to_numpy() for name in table.fields}
    fields = QgsFields([_create_field(name, values) for name, values in columns.items()])

    def create_geometry(row: int) -> QgsGeometry:
        if outlines is None:
            return QgsGeometry(QgsPoint(*positions[row])) if is_located[row] else QgsGeometry()
        geometry = QgsGeometry()
        if outline := outlines[row]:
            geometry.fromWkb(outline.to_wkb())
        return geometry

    def generate_batches() -> Iterator[list[QgsFeature]]:
        for start in progress.track_items(range(0, len(table), FEATURE_BATCH_SIZE)):
            rows = np.arange(start, min(start + FEATURE_BATCH_SIZE, len(table)))
            batch = [QgsFeature(fields) for _ in rows]
            attribute_rows = _iterate_attribute_rows(fields.toList(), list(columns.values()), rows)
            for row, feature, values in zip(rows.tolist(), batch, attribute_rows, strict=True):
                feature.setAttributes(list(values))
                feature.setGeometry(create_geometry(row))
            yield batch

    xy = np.full((len(table), 2), np.nan) if table.xy is None else table.xy
    positions = xy.tolist()
    is_located = has_position(xy)
    if outlines is not None:
        wkb_type = Qgis.WkbType.MultiPolygon
    else:
        wkb_type = Qgis.WkbType.NoGeometry if table.xy is None else Qgis.WkbType.Point
    return Features(fields, wkb_type, QgsCoordinateReferenceSystem(table.crs), generate_batches())


def append_fields(
    source: Source, columns: Mapping[str, np.ndarray], progress: Progress, replaced_names: Collection[str] = ()
) -> Features:
    """Return the features of `source` with `columns` appended. Each column has one value per row of its table.

    A source field with a conflicting name gets the suffix _input, or is overwritten if it is in `replaced_names`.
    """
    output_fields = source.features.fields().toList()
    new_columns = dict(zip(deduplicate_names(list(columns)), columns.values(), strict=True))
    reserved_names = {name.lower() for name in new_columns}
    new_fields = [_create_field(name, values) for name, values in new_columns.items()]
    new_field_indices = []
    for field in output_fields:
        if field.name().lower() in reserved_names and field.name() not in replaced_names:
            unique_name = deduplicate_names(
                [*new_columns, *(other.name() for other in output_fields), f"{field.name()}_input"]
            )[-1]
            progress.log_info(f"The input's own field {field.name()} is kept as {unique_name}.")
            field.setName(unique_name)
    index_by_name = {field.name(): index for index, field in enumerate(output_fields)}
    copied_names = {
        name: source_name
        for name, source_name in zip(index_by_name, source.table.fields, strict=True)
        if name not in new_columns
    }
    for field in new_fields:
        new_field_indices.append(index_by_name.get(field.name(), len(output_fields)))
        output_fields[new_field_indices[-1] : new_field_indices[-1] + 1] = [field]

    def generate_batches() -> Iterator[list[QgsFeature]]:
        source_batches = read_batches(source.features, source.parameter_name)
        feature_id_index = pd.Index(source.feature_ids)
        for start in progress.track_items(range(0, len(feature_id_index), FEATURE_BATCH_SIZE)):
            batch = next(source_batches, [])
            feature_ids = [feature.id() for feature in batch]
            # A database may return the rows in a different order on the second read.
            is_same_order = feature_ids == source.feature_ids[start : start + FEATURE_BATCH_SIZE]
            rows = (
                np.arange(start, start + len(feature_ids))
                if is_same_order
                else feature_id_index.get_indexer(feature_ids)
            )
            if len(batch) != min(FEATURE_BATCH_SIZE, len(feature_id_index) - start) or (rows < 0).any():
                raise GeoHawkError(_INPUT_CHANGED_MESSAGE.format(parameter_name=source.parameter_name))
            for feature, values in zip(
                batch, _iterate_attribute_rows(new_fields, list(new_columns.values()), rows), strict=True
            ):
                feature.resizeAttributes(len(output_fields))
                for field_index, value in zip(new_field_indices, values, strict=True):
                    feature.setAttribute(field_index, value)
            yield batch

    def fill_geopackage(path: str) -> bool:
        feature_ids = np.array(source.feature_ids)
        fields = [*new_fields, _create_field("id", feature_ids)]
        row_batches = np.array_split(np.arange(len(feature_ids)), len(feature_ids) // FEATURE_BATCH_SIZE + 1)
        rows = (
            _iterate_attribute_rows(fields, [*new_columns.values(), feature_ids], row_batch)
            for row_batch in progress.track_items(row_batches)
        )
        row_count = fill_table(
            path, source.stored_table.path, source.stored_table.name, copied_names, list(new_columns), rows
        )
        if row_count not in (None, len(feature_ids)):
            raise GeoHawkError(_INPUT_CHANGED_MESSAGE.format(parameter_name=source.parameter_name))
        return row_count is not None

    return Features(
        QgsFields(output_fields),
        source.features.wkbType(),
        source.features.sourceCrs(),
        generate_batches(),
        fill_geopackage if source.stored_table else None,
    )


def _create_field(name: str, values: np.ndarray) -> QgsField:
    """Return a field whose type matches the dtype of `values`."""
    field_types = {
        "f": QMetaType.Type.Double,
        "i": QMetaType.Type.LongLong,
        "u": QMetaType.Type.LongLong,
        "b": QMetaType.Type.Bool,
    }
    is_integer = name in _INTEGER_FIELD_NAMES and values.dtype.kind == "f" and not np.any(np.nan_to_num(values) % 1)
    return QgsField(name, field_types.get("i" if is_integer else values.dtype.kind, QMetaType.Type.QString))


def _iterate_attribute_rows(
    fields: Sequence[QgsField], columns: Sequence[np.ndarray], rows: np.ndarray
) -> Iterator[tuple[Any, ...]]:
    """Return an iterator over the attribute tuples of `columns` at `rows`, with None for missing values."""
    cells = []
    for field, column in zip(fields, columns, strict=True):
        values = column[rows]
        is_missing = pd.isna(values)
        if field.type() == QMetaType.Type.LongLong:
            values = np.where(is_missing, 0, values).astype(np.int64)
        cells.append((np.where(is_missing, np.array(None), values) if is_missing.any() else values).tolist())
    return zip(*cells, strict=True)
