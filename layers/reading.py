"""Conversion of QGIS layers to core tables and raster files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsFeature,
    QgsFeatureRequest,
    QgsMapLayer,
    QgsPoint,
    QgsProcessingContext,
    QgsProcessingFeatureSource,
    QgsProcessingUtils,
    QgsRasterFileWriter,
    QgsRasterLayer,
    QgsRasterPipe,
    QgsVectorLayer,
    QgsWkbTypes,
)
from qgis.PyQt.QtCore import QDate, QDateTime, QMetaType, Qt, QTime, QVariant

from ..core.errors import GeoHawkError
from ..core.files.columns import Columns, read_columns
from ..core.files.driver_workarounds import validate_shapefile
from ..core.files.gdal_errors import collect_gdal_failures, create_incomplete_read_error
from ..core.files.geometries import parse_wkb
from ..core.files.rasters import RasterFile
from ..core.progress import Progress
from ..core.records import format_cell
from ..core.spatial.geometry import Geometry
from ..core.table import Table
from .snapshot import LayerSnapshot
from .stored_tables import StoredTable, get_file_path

MAX_FEATURES = 5_000_000
FEATURE_BATCH_SIZE = 2000


@dataclass(frozen=True)
class Source:
    """A feature source and its contents. `feature_ids` holds the feature id of each row of `table`."""

    features: QgsProcessingFeatureSource
    table: Table
    feature_ids: list[int]
    parameter_name: str
    stored_table: StoredTable | None = None  # Set if the table was read directly from a GeoPackage.


def format_crs(crs: QgsCoordinateReferenceSystem) -> str:
    """Return the EPSG code of `crs`, or its WKT if it has none, or an empty string if it is invalid."""
    if not crs.isValid():
        return ""
    return crs.authid() if crs.authid().startswith("EPSG:") else crs.toWkt(Qgis.CrsWktVariant.Preferred)


def open_raster_layer(layer: QgsMapLayer | None, parameter_name: str) -> RasterFile:
    """Return the file of `layer`, with the layer's CRS and no-data settings. Errors name `parameter_name`."""
    if layer is None or layer.providerType() != "gdal":
        description = "The raster" if layer is None else f"The raster '{layer.name()}'"
        raise GeoHawkError(
            f"{description} for {parameter_name} could not be opened as a file: check its path, or save it as a "
            "GeoTIFF first."
        )
    provider: Any = layer.dataProvider()
    is_file_nodata_disabled = provider.sourceHasNoDataValue(1) and not provider.useSourceNoDataValue(1)
    has_user_nodata = provider.userNoDataValues(1) or is_file_nodata_disabled
    path = _copy_with_user_nodata(provider, parameter_name) if has_user_nodata else layer.source()
    return RasterFile(path, layer.name(), format_crs(layer.crs()))


def _copy_with_user_nodata(provider: Any, parameter_name: str) -> str:
    """Return the path of a temporary copy with the layer's no-data settings applied, which GDAL cannot read."""
    path = QgsProcessingUtils.generateTempFilename("input.tif")
    pipe = QgsRasterPipe()
    pipe.set(provider.clone())
    size = provider.xSize(), provider.ySize()
    result = QgsRasterFileWriter(path).writeRaster(
        pipe, *size, provider.extent(), provider.crs(), QgsCoordinateTransformContext()
    )
    if result != Qgis.RasterFileWriterResult.Success:
        raise GeoHawkError(
            f"The no-data values set on the layer for {parameter_name} ({provider.dataSourceUri()}) could not be "
            "applied: save it as a GeoTIFF first."
        )
    return path


def read_batches(
    source: QgsProcessingFeatureSource, parameter_name: str, request: QgsFeatureRequest | None = None
) -> Iterator[list[QgsFeature]]:
    """Yield the features of `source` in lists of FEATURE_BATCH_SIZE, or raise if it cannot be read completely.

    After a read failure, QGIS ends the iteration or omits geometries without an error, so GDAL's errors are collected.
    featureCount() cannot reveal the loss: it may be an estimate, include deleted records, or stop at the same failure.
    """
    description = f"the layer '{source.sourceName()}' for {parameter_name}"
    validate_shapefile(Path(_get_source_path(source)), description)
    # The core reports invalid points, so QGIS must not abort the run on them.
    flags = Qgis.ProcessingFeatureSourceFlag.SkipGeometryValidityChecks
    open_failures: list[str] = []
    with collect_gdal_failures(open_failures):
        features = source.getFeatures(request or QgsFeatureRequest(), flags)
    failures: list[str] = []
    is_first_batch = True
    while True:
        with collect_gdal_failures(failures):
            batch = list(islice(features, FEATURE_BATCH_SIZE))
        # Failures on opening matter only if nothing is read: QGIS evaluates a filter that GDAL fails to compile.
        if is_first_batch and not batch and source.featureCount() > 0:
            failures += open_failures
        if failures:
            raise create_incomplete_read_error(description, failures[0])
        if not batch:
            return
        is_first_batch = False
        yield batch


def _get_source_path(source: QgsProcessingFeatureSource | LayerSnapshot) -> str:
    if isinstance(source, LayerSnapshot):
        return source.path
    # A Processing source exposes its layer only through its expression scope.
    scope = source.createExpressionContextScope()
    return get_file_path(scope.variable("layer")) if scope else ""


def read_source(
    source: QgsProcessingFeatureSource, parameter_name: str, progress: Progress, stored_table: StoredTable | None = None
) -> Source:
    """Return the attributes and positions of `source`.

    Parameters
    ----------
    source : QgsProcessingFeatureSource or LayerSnapshot
        The features, of which there must be from 1 to MAX_FEATURES.
    parameter_name : str
        The name of the source in error messages.
    progress : Progress
        Receives the fraction that has been read.
    stored_table : StoredTable or None
        A GeoPackage table with the same contents as `source`. It is read directly if possible, which is faster.
    """
    feature_count = source.featureCount()
    if feature_count > MAX_FEATURES:
        raise GeoHawkError(
            f"The layer for {parameter_name} has {feature_count:,} features, which exceeds the maximum of "
            f"{MAX_FEATURES:,}: process one region at a time."
        )
    column_result = stored_table and _read_by_column(source, parameter_name, stored_table, progress)
    columns, shapes = column_result or _read_by_feature(source, parameter_name, progress)
    if not len(columns.ids):
        raise GeoHawkError(f"The layer for {parameter_name} has no features: check its filter and selection.")
    frame = pd.DataFrame(columns.values, index=pd.RangeIndex(1, len(columns.ids) + 1), copy=False)
    xy = None if source.wkbType() == Qgis.WkbType.NoGeometry else columns.xy
    table = Table(frame, xy, format_crs(source.sourceCrs()), source.sourceName(), shapes)
    resolved_table = replace(stored_table, name=columns.table_name) if stored_table and columns.table_name else None
    return Source(source, table, columns.ids.tolist(), parameter_name, resolved_table)


def read_evidence(layer: QgsMapLayer, context: QgsProcessingContext, progress: Progress) -> RasterFile | Table:
    """Return a raster `layer` as a file, or a vector `layer` as a table that reflects its filter and unsaved edits."""
    if isinstance(layer, QgsRasterLayer):
        return open_raster_layer(layer, "EVIDENCE")
    if not isinstance(layer, QgsVectorLayer):
        raise GeoHawkError(
            f"The layer {layer.name()} for EVIDENCE is neither a raster nor a vector layer: save it as one first."
        )
    features: Any = QgsProcessingFeatureSource(layer, context)
    return replace(read_source(features, f"EVIDENCE ({layer.name()})", progress).table, name=layer.name())


def _read_by_column(
    source: QgsProcessingFeatureSource, parameter_name: str, stored_table: StoredTable, progress: Progress
) -> tuple[Columns, None] | None:
    """Return the columns of `stored_table` and no shapes, or None if it cannot be read directly.

    Fields that the direct read omits, or that lose precision as floats, are read through QGIS.
    """
    if QgsWkbTypes.flatType(source.wkbType()) not in (Qgis.WkbType.Point, Qgis.WkbType.NoGeometry):
        return None
    columns = read_columns(stored_table.path, stored_table.name, progress)
    if columns is None:
        return None
    int64_fields = [field.name() for field in source.fields().toList() if field.type() == QMetaType.Type.LongLong]
    values = {
        name: column
        for name, column in columns.values.items()
        if name not in int64_fields or not _exceeds_float_precision(column)
    }
    names = source.fields().names()
    if remaining_names := [name for name in names if name not in values]:
        remaining_columns = _read_by_feature(source, parameter_name, progress.zero_width_range, remaining_names)[0]
        if not np.array_equal(remaining_columns.ids, columns.ids):
            return None
        values |= remaining_columns.values
    return replace(columns, values={name: values[name] for name in names}), None


def _read_by_feature(
    source: QgsProcessingFeatureSource, parameter_name: str, progress: Progress, field_names: Sequence[str] = ()
) -> tuple[Columns, np.ndarray | None]:
    """Return the columns of `source`, and its shapes if any is not a point.

    If `field_names` is not empty, only those fields are read, and no geometry.
    """
    feature_count = max(source.featureCount(), 1)
    fields = {
        index: field
        for index, field in enumerate(source.fields().toList())
        if not field_names or field.name() in field_names
    }
    request = QgsFeatureRequest()
    if field_names:
        request.setFlags(Qgis.FeatureRequestFlag.NoGeometry).setSubsetOfAttributes(list(fields))
    feature_ids: list[int] = []
    position_batches = [np.empty((0, 2))]
    shapes: list[Geometry | None] = []
    column_batches: dict[int, list[np.ndarray]] = {index: [] for index in fields}
    for batch in read_batches(source, parameter_name, request):
        feature_ids += [feature.id() for feature in batch]
        if field_names:
            cells: list[Any] = [[feature.attribute(index) for feature in batch] for index in fields]
        else:
            cells = list(zip(*(feature.attributes() for feature in batch), strict=True))
            positions, geometries = zip(*map(_get_position_and_shape, batch), strict=True)
            position_batches.append(np.array(positions))
            shapes += geometries
        for (index, field), values in zip(fields.items(), cells, strict=True):
            column_batches[index].append(convert_to_column(values, field.isNumeric()))
        progress.set_fraction(min(len(feature_ids) / feature_count, 1))
    columns = {
        field.name(): np.concatenate(column_batches.pop(index) or [np.empty(0)]) for index, field in fields.items()
    }
    return Columns(np.array(feature_ids), np.concatenate(position_batches), columns), np.array(shapes, object) if any(
        shapes
    ) else None


def _exceeds_float_precision(numbers: np.ndarray) -> bool:
    """Return whether any of `numbers` is too large for an exact float. Such integers are ids, and are read as text."""
    return bool((np.abs(numbers) >= 2**53).any())


def _get_position_and_shape(feature: QgsFeature) -> tuple[tuple[float, float], Geometry | None]:
    """Return the position and None for a point, or the centroid and the shape for any other geometry."""
    geometry = feature.geometry()
    point: Any = geometry.constGet()
    if isinstance(point, QgsPoint):
        return (point.x(), point.y()), None
    if geometry.isEmpty():
        return (np.nan, np.nan), None
    centroid = geometry.centroid()
    point = centroid.constGet()
    position = (np.nan, np.nan) if point is None else (point.x(), point.y())
    is_single_point = geometry.type() == Qgis.GeometryType.Point and geometry.constGet().nCoordinates() == 1
    return position, None if is_single_point else parse_wkb(geometry.asWkb().data())


def convert_to_column(values: Sequence[Any], is_numeric: bool) -> np.ndarray:
    """Return attribute `values` as a float array if `is_numeric` and that is lossless, otherwise as strings.

    NULL, which is a QVariant on Qt 5 and None on Qt 6, becomes NaN or None.
    """
    value_types = set(map(type, values))
    if QVariant in value_types:
        values = [None if type(value) is QVariant else value for value in values]
    if is_numeric and str not in value_types:
        column = np.array(values, float)
        if int not in value_types or not _exceeds_float_precision(column):
            return column
    if value_types - {str, QVariant, type(None)}:
        values = [None if value is None else _format_attribute(value) for value in values]
    return np.array(values, object)


def _format_attribute(value: object) -> str:
    return value.toString(Qt.DateFormat.ISODate) if isinstance(value, (QDate, QDateTime, QTime)) else format_cell(value)
