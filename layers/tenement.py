"""The MASK of a map, kept in the metadata of its targets for Field package."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from qgis.core import QgsGeometry, QgsLayerMetadata, QgsProviderRegistry, QgsVectorLayer

from ..core.files.geometries import parse_wkb
from ..core.spatial.geometry import Geometry
from ..core.table import Table

_CONSTRAINT_TYPE = "GeoHawk tenement"
_WKT_DECIMALS = 3


def save_tenement(outline: Geometry | None, crs: str, layer: Any, destination: str) -> None:
    """Store `outline` in the metadata of `layer`, whose file will be moved to `destination`. None removes it.

    The outline is WKT followed by its own CRS, so that it survives reprojection of the layer.
    """
    sidecar_path = Path(destination).with_suffix(".qmd")
    is_file = layer.providerType() == "ogr"
    has_sidecar = is_file and layer.dataProvider().storageType() != "GPKG" and sidecar_path.exists()
    if outline is None and not has_sidecar:
        return
    layer = _reopen_layer(layer) if is_file else layer
    if has_sidecar:
        # Preserve the user's metadata entries.
        layer.loadNamedMetadata(str(sidecar_path))
    metadata = layer.metadata()
    constraints = [constraint for constraint in metadata.constraints() if constraint.type != _CONSTRAINT_TYPE]
    if outline is not None:
        geometry = QgsGeometry()
        geometry.fromWkb(outline.to_wkb())
        constraints.append(QgsLayerMetadata.Constraint(f"{geometry.asWkt(_WKT_DECIMALS)};{crs}", _CONSTRAINT_TYPE))
    metadata.setConstraints(constraints)
    layer.setMetadata(metadata)
    if is_file:
        layer.saveDefaultMetadata()


def read_tenement(layer: Any) -> Table | None:
    """Return the tenement in the metadata of `layer`, or None."""
    if layer is None:
        return None
    if layer.providerType() == "ogr":
        # Processing opens a file without its metadata, and a project layer's metadata may be from a previous run.
        layer = _reopen_layer(layer)
        layer.loadDefaultMetadata()
    for constraint in layer.metadata().constraints():
        if constraint.type == _CONSTRAINT_TYPE:
            wkt, _, crs = constraint.constraint.partition(";")
            outline = parse_wkb(QgsGeometry.fromWkt(wkt).asWkb().data())
            return Table(pd.DataFrame(index=[1]), outline.rings[0][:1], crs, shapes=np.array([outline]))
    return None


def _reopen_layer(layer: Any) -> QgsVectorLayer:
    """Return a new layer on the same file. QGIS finds a GeoPackage's metadata only if the URI names the table."""
    uri = QgsProviderRegistry.instance().providerMetadata("ogr").querySublayers(layer.source())[0].uri()
    return QgsVectorLayer(uri, "", "ogr", QgsVectorLayer.LayerOptions(False))
