"""Contours as DXF polylines, for CAD and mine-planning software."""

import re
from collections.abc import Iterable

from osgeo import ogr

from .gdal_errors import translate_gdal_errors

_INVALID_LAYER_CHARACTERS = re.compile(r"""[<>/\\":;?*|=,'`\x00-\x1f]""")


def write_dxf_contours(path: str, contours: Iterable[tuple[str, float, bytes]]) -> None:
    """Write each (DXF layer name, level, line WKB) as a polyline whose elevation is the level."""
    with (
        translate_gdal_errors("write the DXF file", path),
        ogr.GetDriverByName("DXF").CreateDataSource(path) as dataset,
    ):
        layer = dataset.CreateLayer("entities")
        for layer_name, level, wkb in contours:
            line = ogr.Geometry(ogr.wkbLineString25D)
            for x, y in ogr.CreateGeometryFromWkb(wkb).GetPoints():
                line.AddPoint(x, y, level)
            feature = ogr.Feature(layer.GetLayerDefn())
            feature.SetField("Layer", _INVALID_LAYER_CHARACTERS.sub("_", layer_name))
            feature.SetGeometry(line)
            layer.CreateFeature(feature)
