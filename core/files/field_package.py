"""The GeoPackage of a field package. A re-run replaces its generated tables, and only adds to `sites`."""

import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
from osgeo import gdal, ogr, osr

from ..raster.surface import ArraySurface
from ..spatial.geometry import Geometry
from ..table import Table
from .gdal_errors import translate_gdal_errors
from .geopackages import count_rows_by_table
from .rasters import create_dataset

GPX_FILE, KMZ_FILE, PROJECT_FILE, GEOPACKAGE_FILE, SHEETS_FILE = PACKAGE_FILES = (
    "targets.gpx",
    "targets.kmz",
    "field.qgz",
    "field.gpkg",
    "sheets.pdf",
)
NEW_SAMPLES = "new_samples"
SITES = "sites"
ISSUED_IDS = "issued_ids"
HILLSHADE = "hillshade"
# A field of `sites`. A run switches a site between PLANNED and SUPERSEDED, and never changes any other value.
PLAN_STATUS = "plan_status"
PLANNED, CANCELLED, SUPERSEDED = STATUSES = ("planned", "cancelled", "superseded")
GENERATED_TABLES = ("targets", "outlines", "pages", "assays", "samples", "ground", "streams", "occurrences", "tenement")
_FORM_FIELD_TYPES = {"sample_id": ogr.OFTString, "medium": ogr.OFTString, "collected": ogr.OFTDateTime}
_FORM_FIELD_TYPES |= dict.fromkeys(("sampler", "notes", "photo"), ogr.OFTString)


def copy_database(source: Path, destination: Path) -> None:
    """Copy an SQLite file, including the transactions that are still in its write-ahead log."""
    try:
        with (
            closing(sqlite3.connect(source)) as source_database,
            closing(sqlite3.connect(destination)) as destination_database,
        ):
            source_database.backup(destination_database)
            destination_database.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.Error as error:
        raise OSError(f"{source.name}: {error}") from error


def write_layers(
    path: Path, layers: Mapping[str, Table], hillshade: ArraySurface | None, previous_ids: set[str]
) -> None:
    """Create the GeoPackage at `path`, or update it. Sites with an id in `previous_ids` are not written again."""
    with translate_gdal_errors(f"write {path.name}", path):
        spatial_reference = osr.SpatialReference()
        spatial_reference.SetFromUserInput(layers["targets"].crs)
        driver = ogr.GetDriverByName("GPKG")
        flags = gdal.OF_VECTOR | gdal.OF_RASTER | gdal.OF_UPDATE
        with gdal.OpenEx(str(path), flags) if path.exists() else driver.CreateDataSource(str(path)) as dataset:
            if hillshade is not None and HILLSHADE in count_rows_by_table(path):
                dataset.ExecuteSQL(f"DROP TABLE {HILLSHADE}")
            dataset.StartTransaction()
            for name in (*GENERATED_TABLES, ISSUED_IDS):
                _replace_layer(dataset, name, layers.get(name), spatial_reference)
            _update_sites(dataset, layers[SITES], previous_ids, spatial_reference)
            if dataset.GetLayerByName(NEW_SAMPLES) is None:
                form_layer = dataset.CreateLayer(NEW_SAMPLES, spatial_reference, ogr.wkbPoint)
                for name, field_type in _FORM_FIELD_TYPES.items():
                    form_layer.CreateField(ogr.FieldDefn(name, field_type))
            dataset.CommitTransaction()
        if hillshade is not None:
            image = create_dataset("MEM", "", hillshade.grid, 1, gdal.GDT_Byte)
            image.WriteArray(hillshade.values)
            options = [f"RASTER_TABLE={HILLSHADE}", "TILE_FORMAT=PNG", "ZLEVEL=1", "APPEND_SUBDATASET=YES"]
            gdal.Translate(str(path), image, format="GPKG", creationOptions=options).Close()


def write_table(path: Path, name: str, table: Table) -> None:
    """Add `table`, which has no geometry, to the GeoPackage at `path`, replacing any of that name."""
    with (
        translate_gdal_errors(f"write {path.name}", path),
        gdal.OpenEx(str(path), gdal.OF_VECTOR | gdal.OF_UPDATE) as dataset,
    ):
        _replace_layer(dataset, name, table, None)


def get_statuses(sites: Table) -> np.ndarray:
    """Return the status of each row of the layer `sites`. A row without one, as added by the user, is planned."""
    statuses = sites.get_strings(PLAN_STATUS) if sites.find_field(PLAN_STATUS) else np.full(len(sites), "", object)
    return np.where(statuses == "", PLANNED, statuses)


def _replace_layer(
    dataset: gdal.Dataset, name: str, table: Table | None, spatial_reference: osr.SpatialReference
) -> None:
    """Write `table` as the layer `name`. Without a table, an existing layer is emptied, since a project may show it."""
    if table is not None:
        _append_features(_create_layer(dataset, name, table, spatial_reference), table)
    elif dataset.GetLayerByName(name) is not None:
        dataset.ExecuteSQL(f"DELETE FROM {name}")  # nosec B608


def _update_sites(
    dataset: gdal.Dataset, sites: Table, previous_ids: set[str], spatial_reference: osr.SpatialReference
) -> None:
    """Append the new sites, and update the status of the issued ones. Nothing else in a row changes."""
    layer = dataset.GetLayerByName(SITES)
    if layer is None:
        layer = _create_layer(dataset, SITES, sites, spatial_reference)
        previous_ids = set()
    if layer.FindFieldIndex(PLAN_STATUS, True) < 0:
        layer.CreateField(ogr.FieldDefn(PLAN_STATUS, ogr.OFTString))
    is_new = ~sites.frame["site_id"].isin(previous_ids).to_numpy()
    _append_features(layer, sites.take_rows(is_new.nonzero()[0]))
    planned_ids = set(sites.get_strings("site_id"))
    for feature in list(layer):
        is_issued = feature["site_id"] in planned_ids or feature["site_id"] in previous_ids
        if is_issued and feature[PLAN_STATUS] in (None, "", PLANNED, SUPERSEDED):
            feature[PLAN_STATUS] = PLANNED if feature["site_id"] in planned_ids else SUPERSEDED
            layer.UpdateFeature(feature, [feature.GetFieldIndex(PLAN_STATUS)], [], False)


def _create_layer(dataset: gdal.Dataset, name: str, table: Table, spatial_reference: osr.SpatialReference) -> ogr.Layer:
    """Create or overwrite the empty layer `name`, with the fields and geometry type of `table`, and return it."""
    if table.shapes is not None:
        geometry_type = ogr.wkbLineString if any(shape.lines for shape in table.shapes) else ogr.wkbMultiPolygon
    else:
        geometry_type = ogr.wkbNone if table.xy is None else ogr.wkbPoint
    layer = dataset.CreateLayer(
        name, None if geometry_type == ogr.wkbNone else spatial_reference, geometry_type, ["OVERWRITE=YES"]
    )
    for field, dtype in table.frame.dtypes.items():
        numeric_type = ogr.OFTInteger if dtype.kind == "i" else ogr.OFTReal
        layer.CreateField(ogr.FieldDefn(field, numeric_type if pd.api.types.is_numeric_dtype(dtype) else ogr.OFTString))
    return layer


def _append_features(layer: ogr.Layer, table: Table) -> None:
    if table.shapes is not None:
        geometries = [*map(_convert_to_ogr, table.shapes)]
    elif table.xy is not None:
        geometries = [ogr.CreateGeometryFromWkt(f"POINT ({x} {y})") for x, y in table.xy.tolist()]
    else:
        geometries = [None] * len(table)
    field_indices = [layer.FindFieldIndex(field, True) for field in table.fields]
    for values, geometry in zip(table.frame.itertuples(index=False, name=None), geometries, strict=True):
        feature = ogr.Feature(layer.GetLayerDefn())
        for index, value in zip(field_indices, values, strict=True):
            # The user may have deleted a column of `sites`.
            if index >= 0:
                feature.SetField(index, value)
        if geometry is not None:
            feature.SetGeometry(geometry)
        layer.CreateFeature(feature)


def _convert_to_ogr(shape: Geometry) -> ogr.Geometry:
    if shape.polygons:
        return ogr.CreateGeometryFromWkb(shape.to_wkb())
    return ogr.CreateGeometryFromWkt(f"LINESTRING ({', '.join(f'{x} {y}' for x, y in shape.lines[0].tolist())})")
