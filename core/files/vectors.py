"""Vector files read as tables, through GDAL."""

from pathlib import Path

import numpy as np
import pandas as pd
from osgeo import gdal, ogr

from ..errors import GeoHawkError
from ..formatting import format_list
from ..spatial.geometry import Geometry
from ..table import Table
from .columns import copy_arrow_column
from .driver_workarounds import validate_shapefile
from .gdal_errors import translate_gdal_errors
from .geometries import convert_from_ogr

_RAW_CELL_OPTIONS = {
    f"OGR_{driver}_{option}": value
    for driver in ("XLS", "XLSX", "ODS")
    for option, value in (("HEADERS", "DISABLE"), ("FIELD_TYPES", "STRING"))
}


def read_layer(path: str | Path, layer_name: str = "") -> Table:
    """Read a layer of any vector file, without cleaning it. This needs GDAL.

    Parameters
    ----------
    path : str or Path
        A GeoPackage, shapefile, GeoJSON or other vector file.
    layer_name : str
        By default, the first layer.

    Returns
    -------
    table : Table
        Samples, occurrences or a mask.

    Examples
    --------
    >>> _ = Path("mine.geojson").write_text('{"type": "Point", "coordinates": [58.7, 35.2]}')
    >>> read_layer("mine.geojson").xy.tolist()
    [[58.7, 35.2]]
    """
    validate_shapefile(Path(path), Path(path).name)
    with translate_gdal_errors(f"read {Path(path).name}"):
        dataset = gdal.OpenEx(str(path), gdal.OF_VECTOR)
        layers = {layer.GetName(): layer for layer in _list_layers(dataset) if layer.GetName() != "layer_styles"}
        layer = layers[_select_layer_names(list(layers), layer_name)[0]]
        frame, wkb_geometries = _read_features(layer)
        frame.index = pd.RangeIndex(1, len(frame) + 1)
        if layer.GetGeomType() == ogr.wkbNone:
            return Table(frame, name=layer.GetName())
        spatial_reference = layer.GetSpatialRef()
        positions_and_shapes = [_get_position_and_shape(wkb) for wkb in wkb_geometries]
        xy = np.array([position for position, _ in positions_and_shapes]).reshape(-1, 2)
        geometries = np.array([geometry for _, geometry in positions_and_shapes], object)
        crs = spatial_reference.ExportToWkt(["FORMAT=WKT2"]) if spatial_reference else ""
        return Table(frame, xy, crs, layer.GetName(), geometries if any(geometries) else None)


def read_sheets(path: Path, sheet_name: str) -> dict[str, pd.DataFrame]:
    """Return the sheet `sheet_name` of a workbook, or all sheets if it is empty, as text with no header row."""
    with translate_gdal_errors(f"read {path.name}"), gdal.config_options(_RAW_CELL_OPTIONS):
        dataset = gdal.OpenEx(str(path), gdal.OF_VECTOR)
        layers = {layer.GetName(): layer for layer in _list_layers(dataset)}
        return {
            name: _read_features(layers[name])[0].fillna("") for name in _select_layer_names(list(layers), sheet_name)
        }


def _list_layers(dataset: gdal.Dataset) -> list[ogr.Layer]:
    return [dataset.GetLayer(i) for i in range(dataset.GetLayerCount())]


def _select_layer_names(names: list[str], requested_name: str) -> list[str]:
    """Return the `names` that match `requested_name`, or all if it is empty. Raise if none is selected."""
    selected_names = [
        name for name in names if not requested_name or name.strip().lower() == requested_name.strip().lower()
    ]
    if not selected_names:
        raise GeoHawkError(
            f"The file has no sheet or layer '{requested_name}': choose one of {format_list(names) or 'another file'}."
        )
    return selected_names


def _read_features(layer: ogr.Layer) -> tuple[pd.DataFrame, list[bytes | None]]:
    """Return the attributes, indexed by feature id, and each feature's geometry as WKB."""
    names = [field.GetName() for field in layer.schema]
    id_column = layer.GetFIDColumn() or "OGC_FID"
    geometry_column = layer.GetGeometryColumn() or "wkb_geometry"
    frames = []
    wkb_geometries = []
    for batch in layer.GetArrowStreamAsNumPy(["DATETIME_AS_STRING=YES"]):
        frames.append(
            pd.DataFrame({name: _convert_column(batch[name]) for name in names}, index=batch[id_column].copy())
        )
        wkb_geometries += np.ma.array(batch.get(geometry_column, [])).tolist()
    return pd.concat(frames) if frames else pd.DataFrame(columns=names), wkb_geometries


def _convert_column(column: np.ndarray) -> np.ndarray:
    """Return a copy of an Arrow `column`. Integers are not converted to floats, because they may be long ids."""
    if column.dtype.kind in "iu":
        return np.array(column.tolist(), object) if np.ma.is_masked(column) else np.array(column)
    return copy_arrow_column(column)


def _get_position_and_shape(wkb: bytes | None) -> tuple[tuple[float, float], Geometry | None]:
    """Return a point's position and None, or any other geometry's centroid and its `Geometry`."""
    shape = ogr.CreateGeometryFromWkb(wkb) if wkb else None
    if shape is None or shape.IsEmpty():
        return (np.nan, np.nan), None
    if shape.GetGeometryName() == "POINT":
        return shape.GetPoint_2D(), None
    return shape.Centroid().GetPoint_2D(), convert_from_ogr(shape)
