"""The writer of one vector output, to a file or any other feature sink."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qgis.core import (
    Qgis,
    QgsFeatureSink,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingOutputLayerDefinition,
    QgsVectorLayer,
)

from ...core.errors import GeoHawkError
from ...core.files.disk import get_write_error_hint
from ...core.files.driver_workarounds import finalize_kml, remove_sequence_table
from ...core.files.dxf import write_dxf_contours
from ...core.files.gdal_errors import collect_gdal_failures
from ...layers import format_conversion
from ...layers.format_table import FORMATS, get_extension
from .destinations import is_file_path

if TYPE_CHECKING:
    from ...layers.writing import Features


@dataclass(frozen=True)
class LayerWriter:
    """A writer for the sink parameter `parameter_name`, which adapts features to the output's format."""

    algorithm: QgsProcessingAlgorithm
    context: QgsProcessingContext
    parameter_name: str
    create_options: dict[str, Any]

    def write_file(self, path: str, features: "Features") -> QgsVectorLayer | None:
        """Write `features` to `path` and return the layer, or None for GPX and DXF, to which no style applies."""
        extension = get_extension(path)
        if extension == "gpx":
            from ...layers.gps import save_as_gpx

            save_as_gpx(path, features)
            return None
        if extension == "dxf":
            rows = (feature for batch in features.batches for feature in batch)
            write_dxf_contours(
                path, ((f"{row['field']} {row['label']}", row["level"], row.geometry().asWkb().data()) for row in rows)
            )
            return None
        if extension == "gpkg":
            features = format_conversion.rename_reserved_fields(features)
            if features.fill_geopackage:
                self.write_sink(path, replace(features, batches=iter(())), layer_options=["SPATIAL_INDEX=NO"])
                if features.fill_geopackage(path):
                    return self._open_layer(path)
                Path(path).unlink()
        feature_count = self._write_with_driver(path, features)
        layer = self._open_layer(path)
        if feature_count and (not layer.isValid() or layer.featureCount() < feature_count):
            hint = get_write_error_hint(path, "write a GeoPackage")
            raise GeoHawkError(f"{self.parameter_name} ({Path(path).name}) could not be written in full: {hint}.")
        return layer

    def write_sink(
        self, uri: str, features: "Features", dataset_options: Sequence[str] = (), layer_options: Sequence[str] = ()
    ) -> tuple[str, int]:
        """Write `features` to `uri`, and return the identifier of the layer and its feature count."""
        output_definition = QgsProcessingOutputLayerDefinition(uri)
        output_definition.createOptions = self.create_options
        sink, layer_id = self.algorithm.parameterAsSink(
            {self.parameter_name: output_definition},
            self.parameter_name,
            self.context,
            features.fields,
            features.wkb_type,
            features.crs,
            QgsFeatureSink.SinkFlag.RegeneratePrimaryKey,
            {},
            list(dataset_options),
            list(layer_options),
        )
        feature_count = 0
        failures: list[str] = []
        try:
            for batch in features.batches:
                with collect_gdal_failures(failures):
                    if not sink.addFeatures(batch, QgsFeatureSink.Flag.FastInsert):
                        failures.append(sink.lastError())
                if failures:
                    break
                feature_count += len(batch)
        finally:
            with collect_gdal_failures(failures):
                del sink  # Closes the file.
        if failures:
            hint = get_write_error_hint(uri, "write a GeoPackage") if is_file_path(uri) else "write a GeoPackage"
            raise GeoHawkError(f"{self.parameter_name} could not be written ({failures[0]}): {hint}.")
        return layer_id, feature_count

    def _write_with_driver(self, path: str, features: "Features") -> int:
        """Adapt `features` to the format of `path`, write them, and return their count."""
        extension = get_extension(path)
        vector_format = FORMATS[extension]
        layer_options = list(vector_format.layer_options)
        if vector_format.has_short_field_names:
            format_conversion.validate_truncated_field_names(
                features.fields.names(), f"{self.parameter_name} ({Path(path).name})"
            )
        if vector_format.is_kml:
            from ...layers.gps import add_name_field, escape_kml_text

            features = escape_kml_text(add_name_field(features))
        if vector_format.is_delimited_text:
            features = format_conversion.escape_formula_cells(features)
        if vector_format.is_delimited_text and format_conversion.can_write_xy_fields(features):
            layer_options.append("GEOMETRY=AS_XY")
        elif vector_format.has_geometry_as_fields:
            features = format_conversion.convert_geometry_to_fields(features, vector_format.max_wkt_length)
        is_sqlite_table = vector_format.is_sqlite and features.wkb_type == Qgis.WkbType.NoGeometry
        dataset_options = []
        if is_sqlite_table:
            # GDAL does not list tables without geometry in a database that has its metadata tables.
            dataset_options.append("METADATA=NO")
            layer_options.append("LAUNDER=NO")
        writer_path = Path(path).with_suffix(f".{vector_format.writer_extension or extension}")
        feature_count = self.write_sink(str(writer_path), features, dataset_options, layer_options)[1]
        if is_sqlite_table:
            remove_sequence_table(writer_path)
        if vector_format.is_kml:
            finalize_kml(writer_path)
        # Without geometry, the shapefile driver creates the .dbf and no .shp.
        (writer_path if writer_path.exists() else writer_path.with_suffix(f".{extension}")).replace(path)
        return feature_count

    def _open_layer(self, path: str) -> QgsVectorLayer:
        return QgsVectorLayer(path, self.parameter_name, "ogr", QgsVectorLayer.LayerOptions(False))
