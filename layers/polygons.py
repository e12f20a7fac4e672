"""Point-in-polygon lookup of a polygon attribute for each sample."""

from itertools import chain

import numpy as np
from qgis.core import (
    QgsFeatureRequest,
    QgsGeometry,
    QgsPoint,
    QgsProcessingContext,
    QgsProcessingFeatureSource,
    QgsSpatialIndex,
)

from ..core.errors import GeoHawkError
from ..core.progress import Progress
from ..core.records import has_position
from .reading import Source, convert_to_column, read_batches


def find_polygon_values(
    samples: Source,
    polygons: QgsProcessingFeatureSource,
    field_name: str,
    context: QgsProcessingContext,
    progress: Progress,
) -> np.ndarray:
    """Return, for each sample, `field_name` of the first polygon that contains it, as a string. Empty if none does."""
    if polygons.fields().lookupField(field_name) < 0:
        raise GeoHawkError(
            f"POLYGON_FIELD is '{field_name}', but POLYGONS has no field of that name: choose the field with the "
            "rock type or group."
        )
    xy = samples.table.xy
    crs = samples.features.sourceCrs()
    if xy is None or not crs.isValid() or not polygons.sourceCrs().isValid():
        raise GeoHawkError(
            f"To level by polygons, INPUT ({samples.table.name}) and POLYGONS ({polygons.sourceName()}) both need "
            "positions and a CRS: set them in the layers' properties."
        )
    spatial_index = QgsSpatialIndex()
    polygon_by_id = {}
    request = QgsFeatureRequest().setDestinationCrs(crs, context.transformContext())
    for feature in chain.from_iterable(read_batches(polygons, "POLYGONS", request)):
        progress.set_fraction(0)
        if feature.hasGeometry():
            spatial_index.addFeature(feature)
            geometry = feature.geometry()
            engine = QgsGeometry.createGeometryEngine(geometry.constGet())
            engine.prepareGeometry()
            value = convert_to_column([feature[field_name]], is_numeric=False)[0] or ""
            # The engine holds a raw pointer to the geometry, so a reference to it is kept too.
            polygon_by_id[feature.id()] = (engine, value, geometry)
    values = np.full(len(xy), "", dtype=object)
    for row in progress.track_items(np.flatnonzero(has_position(xy)).tolist()):
        point = QgsPoint(*xy[row].tolist())
        candidates = (polygon_by_id[feature_id] for feature_id in sorted(spatial_index.intersects(point.boundingBox())))
        matching_values = (value for engine, value, _ in candidates if engine.intersects(point))
        values[row] = next(matching_values, "").strip()
    return values
