"""The file formats of layer outputs, and what each can store. QGIS loads this at start-up."""

from dataclasses import dataclass
from enum import Enum
from functools import cache
from pathlib import Path

from qgis.core import Qgis, QgsVectorFileWriter, QgsWkbTypes

from ..core.errors import GeoHawkError


class Content(Enum):
    """The type of data in a vector output. Each value is its description in error messages."""

    POINTS = "points"
    LINES = "lines"
    POLYGONS = "polygons"
    CONTOURS = "contours"
    TABLE = "a table without geometry"


_ALL_CONTENTS = frozenset(Content)
_SPATIAL_CONTENTS = _ALL_CONTENTS - {Content.TABLE}


@dataclass(frozen=True)
class VectorFormat:
    """The contents that a file format can store, and the adaptations that writing it requires."""

    contents: frozenset[Content] = _ALL_CONTENTS
    limitation: str = ""  # The reason that other contents are rejected, for error messages.
    writer_extension: str = ""  # The extension by which QGIS selects the driver, if it can differ.
    layer_options: tuple[str, ...] = ()
    has_geometry_as_fields: bool = False
    max_wkt_length: int | None = None  # Longer WKT continues in further fields.
    is_delimited_text: bool = False
    has_short_field_names: bool = False
    is_kml: bool = False
    is_sqlite: bool = False


_SPREADSHEET = VectorFormat(has_geometry_as_fields=True, max_wkt_length=32_767)
_KML = VectorFormat(is_kml=True)
_SQLITE = VectorFormat(writer_extension="sqlite", is_sqlite=True)

# By extension, in the order of the dialog.
FORMATS = {
    "gpkg": VectorFormat(),
    "shp": VectorFormat(
        _SPATIAL_CONTENTS, "a shapefile without geometry is only a .dbf file", has_short_field_names=True
    ),
    "csv": VectorFormat(has_geometry_as_fields=True, is_delimited_text=True),
    "tsv": VectorFormat(
        writer_extension="csv", layer_options=("SEPARATOR=TAB",), has_geometry_as_fields=True, is_delimited_text=True
    ),
    "xlsx": _SPREADSHEET,
    "ods": _SPREADSHEET,
    "dbf": VectorFormat(
        frozenset({Content.POINTS, Content.TABLE}),
        "a DBF field is limited to 254 characters, which is too few for their geometry",
        writer_extension="shp",
        has_geometry_as_fields=True,
        max_wkt_length=254,
        has_short_field_names=True,
    ),
    "dxf": VectorFormat(frozenset({Content.CONTOURS}), "DXF has no attribute table, so it is only for contours"),
    "gpx": VectorFormat(frozenset({Content.POINTS, Content.POLYGONS}), "each GPX waypoint is a single position"),
    "kml": _KML,
    "kmz": _KML,
    "geojson": VectorFormat(),
    "json": VectorFormat(writer_extension="geojson"),
    "sqlite": _SQLITE,
    "db": _SQLITE,
    # The spatial index reorders features, and rejects null geometries.
    "fgb": VectorFormat(layer_options=("SPATIAL_INDEX=NO",)),
    **dict.fromkeys(("tab", "gdb", "gml", "geojsonl", "geojsons", "xml", "parquet"), VectorFormat()),
    **dict.fromkeys(("arrow", "feather", "ipc"), VectorFormat(writer_extension="arrow")),
    "arrows": VectorFormat(writer_extension="arrow", layer_options=("FORMAT=STREAM",)),
}

_CONTENT_BY_SINK_TYPE = {
    Qgis.ProcessingSourceType.VectorLine: Content.CONTOURS,
    Qgis.ProcessingSourceType.VectorPolygon: Content.POLYGONS,
    Qgis.ProcessingSourceType.Vector: Content.TABLE,
}
_CONTENT_BY_GEOMETRY_TYPE = {
    Qgis.GeometryType.Point: Content.POINTS,
    Qgis.GeometryType.Line: Content.LINES,
    Qgis.GeometryType.Polygon: Content.POLYGONS,
    Qgis.GeometryType.Null: Content.TABLE,
}


def get_declared_content(sink_type: Qgis.ProcessingSourceType) -> Content:
    """Return the content of a sink of `sink_type`. A sink for any geometry holds samples, normally points."""
    return _CONTENT_BY_SINK_TYPE.get(sink_type, Content.POINTS)


def get_content(wkb_type: Qgis.WkbType) -> Content:
    """Return the content of a layer of `wkb_type`.

    Unknown or mixed geometry is classed as lines, which only formats that store any geometry accept.
    """
    return _CONTENT_BY_GEOMETRY_TYPE.get(QgsWkbTypes.geometryType(wkb_type), Content.LINES)


def get_extension(path: str) -> str:
    """Return the suffix of `path` in lower case, without the dot."""
    return Path(path).suffix[1:].lower()


def list_extensions(content: Content | None = None) -> list[str]:
    """Return the extensions that can store `content` (any, if None) and have a driver in this GDAL build."""
    return [
        extension
        for extension, vector_format in FORMATS.items()
        if (content is None or content in vector_format.contents)
        and _has_driver(vector_format.writer_extension or extension)
    ]


@cache
def _has_driver(extension: str) -> bool:
    """Return whether QGIS can write `extension`. The result is cached, because the lookup scans every GDAL driver."""
    return bool(QgsVectorFileWriter.driverForExtension(extension))


def validate_format(parameter_name: str, path: str, content: Content) -> None:
    """Raise unless the format of `path` can store `content`."""
    extension = get_extension(path)
    supported_extensions = list_extensions(content)
    if extension in supported_extensions:
        return
    if extension not in FORMATS:
        cause = f"GeoHawk does not write .{extension} files"
    elif content not in FORMATS[extension].contents:
        cause = f".{extension} cannot store {content.value}, because {FORMATS[extension].limitation}"
    else:
        cause = f"this installation of GDAL has no driver for .{extension} files"
    alternatives = ", ".join(f".{alternative}" for alternative in supported_extensions[:6])
    raise GeoHawkError(f"{parameter_name} cannot be '{path}': {cause}. Use another format, such as {alternatives}.")
