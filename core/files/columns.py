"""Columnar reading of GeoPackage points, which is many times faster than reading by feature."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from osgeo import gdal, ogr

from ..progress import Progress
from .gdal_errors import translate_gdal_errors
from .geopackages import is_table, use_busy_timeout

# Other types, such as dates, are read by the caller, which formats them as QGIS does.
_PRIMITIVE_FIELD_TYPES = (ogr.OFTInteger, ogr.OFTInteger64, ogr.OFTReal, ogr.OFTString)
_POINT_TYPES = (1, 1001, 2001, 3001, 0x80000001)
_POINT_WKB = np.dtype([("is_little_endian", "u1"), ("type", "<u4"), ("xy", "<f8", 2)])
_EMPTY_POINT_WKB = np.array((1, 1, (np.nan, np.nan)), _POINT_WKB).tobytes()


@dataclass(frozen=True)
class Columns:
    """The feature ids, positions and fields of a table. Nulls are NaN in numeric fields and None in text fields."""

    ids: np.ndarray
    xy: np.ndarray
    values: dict[str, np.ndarray]
    table_name: str = ""  # The table's name in the GeoPackage.


def read_columns(path: str, table_name: str, progress: Progress) -> Columns | None:
    """Return the numeric and text fields of a table in the GeoPackage at `path`, or of its first table if unnamed.

    Return None for a view, an empty table, or a table with non-point geometry or without feature ids.
    """
    with (
        translate_gdal_errors(f"read {table_name or path}"),
        use_busy_timeout(),
        gdal.OpenEx(path, gdal.OF_VECTOR, ["GPKG"]) as dataset,
    ):
        layer = dataset.GetLayerByName(table_name) if table_name else dataset.GetLayer(0)
        if layer is None or not is_table(Path(path), layer.GetName()):
            return None
        if not layer.GetFIDColumn() or not (feature_count := layer.GetFeatureCount()):
            return None
        table_name = layer.GetName()
        id_column = layer.GetFIDColumn()
        geometry_column = layer.GetGeometryColumn()
        names = [id_column, *(field.name for field in layer.schema if _is_primitive_field(field))]
        layer.SetIgnoredFields([field.name for field in layer.schema if not _is_primitive_field(field)])
        batches_by_field: dict[str, list[np.ndarray]] = {name: [] for name in names}
        id_batches = []
        xy_batches = []
        for batch in layer.GetArrowStreamAsNumPy():
            id_batches.append(np.array(batch[id_column]))
            xy = parse_point_positions(
                batch[geometry_column] if geometry_column else np.full(len(id_batches[-1]), None)
            )
            if xy is None:
                return None
            xy_batches.append(xy)
            for name, field_batches in batches_by_field.items():
                field_batches.append(copy_arrow_column(batch[name]))
            progress.set_fraction(min(sum(map(len, id_batches)) / feature_count, 1))
    columns = {name: np.concatenate(batches_by_field.pop(name)) for name in names}
    return Columns(np.concatenate(id_batches), np.concatenate(xy_batches), columns, table_name)


def copy_arrow_column(column: np.ndarray) -> np.ndarray:
    """Return a copy of an Arrow `column`, whose GDAL-owned buffer is valid only until the next batch."""
    if column.dtype.kind in "fiu":
        return np.ma.filled(column.astype(float), np.nan)
    cells = np.ma.getdata(column).astype(object)
    cells[np.ma.getmaskarray(column)] = None
    non_null_indices = np.flatnonzero(pd.notna(cells))
    texts = (
        cell.decode(errors="replace") if type(cell) is bytes else cell for cell in cells[non_null_indices].tolist()
    )
    cells[non_null_indices] = np.fromiter(texts, object, len(non_null_indices))
    return cells


def parse_point_positions(wkb_geometries: np.ndarray) -> np.ndarray | None:
    """Return the (x, y) of each WKB geometry, with NaN for a null, or None if any geometry is not a point."""
    point_bytes = _POINT_WKB.itemsize
    wkb_prefixes = b"".join(
        bytes(wkb)[:point_bytes].ljust(point_bytes) if wkb is not None else _EMPTY_POINT_WKB
        for wkb in wkb_geometries.tolist()
    )
    points = np.frombuffer(wkb_prefixes, _POINT_WKB)
    is_point = (points["is_little_endian"] == 1) & np.isin(points["type"], _POINT_TYPES)
    return points["xy"] if is_point.all() else None


def _is_primitive_field(field: ogr.FieldDefn) -> bool:
    return field.GetType() in _PRIMITIVE_FIELD_TYPES and field.GetSubType() == ogr.OFSTNone
