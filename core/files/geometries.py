"""Geometry operations that need GDAL: WKB, rasterising, tracing outlines and masks."""

from collections.abc import Sequence

import numpy as np
from osgeo import gdal, ogr

from ..errors import CancelledError, GeoHawkError
from ..progress import Progress
from ..raster.grid import Extent, Grid
from ..spatial.geometry import Geometry
from ..spatial.projection import reproject_geometries
from ..table import Table
from .gdal_errors import translate_gdal_errors
from .rasters import create_dataset, create_memory_layer

_BOUNDARY_TOLERANCE = 0.1  # Metres.


def parse_wkb(wkb: bytes) -> Geometry:
    """Return `wkb` as a `Geometry`, linearised and without Z coordinates."""
    return convert_from_ogr(ogr.CreateGeometryFromWkb(wkb))


def convert_from_ogr(shape: ogr.Geometry) -> Geometry:
    """Return `shape` as a `Geometry`. Curves are approximated by line segments, and Z coordinates are dropped."""
    parts_by_dimension: tuple[list, list, list] = [], [], []

    def add_part(part: ogr.Geometry) -> None:
        members = [member for member in part if not member.IsEmpty()]
        if part.GetGeometryName() == "POLYGON":
            parts_by_dimension[2].append([np.array(ring.GetPoints(2)) for ring in members])
        elif members:
            for member in members:
                add_part(member)
        else:
            parts_by_dimension[part.GetDimension()].append(np.array(part.GetPoints(2)))

    if not shape.IsEmpty():
        add_part(shape.GetLinearGeometry())
    return Geometry(*parts_by_dimension)


def rasterise_polygons(labelled_shapes: Sequence[tuple[Geometry, int]], grid: Grid) -> np.ndarray:
    """Return, for each cell of `grid`, the label of the last shape that contains its centre, or -1 if none does."""
    with translate_gdal_errors("draw polygons"):
        raster = create_dataset("MEM", "", grid, 1, gdal.GDT_Int32)
        raster.GetRasterBand(1).Fill(-1)
        with create_memory_layer(raster.GetSpatialRef()) as layer:
            layer.CreateField(ogr.FieldDefn("number", ogr.OFTInteger))
            for shape, label in labelled_shapes:
                feature = ogr.Feature(layer.GetLayerDefn())
                feature.SetGeometry(ogr.CreateGeometryFromWkb(shape.to_wkb()))
                feature.SetField(0, label)
                layer.CreateFeature(feature)
            gdal.RasterizeLayer(raster, [1], layer, options=["ATTRIBUTE=number"])
        return raster.ReadAsArray()


class PolygonMask:
    """The union of the polygons of a layer, reprojected to `crs`."""

    def __init__(self, polygons: Table, crs: str) -> None:
        shapes: Sequence[Geometry | None] = reproject_geometries(polygons, crs, "mask's polygons")
        outline = Geometry(polygons=[polygon for shape in shapes if shape for polygon in shape.polygons])
        if not outline.polygons:
            raise GeoHawkError(
                f"The mask has no polygon among its {len(polygons):,} features: "
                "set MASK to a polygon layer, such as a tenement."
            )
        with translate_gdal_errors("read the mask"):
            # Tenements may overlap, and hand-digitised polygons may self-intersect.
            parts = ogr.Geometry(ogr.wkbGeometryCollection)
            for polygon in outline.polygons:
                parts.AddGeometry(ogr.CreateGeometryFromWkb(Geometry(polygons=[polygon]).to_wkb()).MakeValid())
            self.outline = Geometry(polygons=convert_from_ogr(parts.Buffer(0)).polygons)
        if not self.outline.polygons:
            raise GeoHawkError(f"The {len(outline.polygons):,} polygons of MASK have zero area: check their geometry.")
        self._wkb = self.outline.to_wkb()

    @property
    def extent(self) -> Extent:
        """The bounding box, as (west, south, east, north)."""
        vertices = np.vstack(self.outline.rings)
        return (*vertices.min(axis=0).tolist(), *vertices.max(axis=0).tolist())

    def rasterise_on(self, grid: Grid) -> np.ndarray:
        """Return a Boolean array of the cells of `grid` whose centres are inside the mask."""
        return rasterise_polygons([(self.outline, 0)], grid) >= 0

    def contains_points(self, xy: np.ndarray) -> np.ndarray:
        """Return whether each row of `xy` is inside the mask, with a tolerance of `_BOUNDARY_TOLERANCE`.

        Sample lines often follow a boundary, and such samples belong to the tenements on both sides.
        """
        is_inside = np.zeros(len(xy), bool)
        min_xy, max_xy = np.reshape(self.extent, (2, 2))
        candidate_indices = np.flatnonzero(
            ((xy >= min_xy - _BOUNDARY_TOLERANCE) & (xy <= max_xy + _BOUNDARY_TOLERANCE)).all(axis=1)
        )
        for offset in _BOUNDARY_TOLERANCE * np.array([[0.8, 0.6], [-0.6, 0.8], [-0.8, -0.6], [0.6, -0.8]]):
            is_inside[candidate_indices] = self.outline.contains_points(xy[candidate_indices] + offset)
            candidate_indices = candidate_indices[~is_inside[candidate_indices]]
        return is_inside

    def clip_shapes(self, shapes: Sequence[Geometry]) -> list[Geometry]:
        """Return the polygonal intersection of each of `shapes` with the mask."""
        with translate_gdal_errors("clip to the mask"):
            mask = ogr.CreateGeometryFromWkb(self._wkb)
            intersections = (mask.Intersection(ogr.CreateGeometryFromWkb(shape.to_wkb())) for shape in shapes)
            return [Geometry(polygons=convert_from_ogr(part).polygons) for part in intersections]


def trace_outlines(labels: np.ndarray, grid: Grid, progress: Progress) -> dict[int, Geometry]:
    """Return the polygons of each positive value in `labels`, an integer array on `grid`, keyed by label."""
    stage = progress.split_into_stages(trace=1, collect=1)

    def report_progress(fraction: float, *_: object) -> bool:
        try:
            stage.trace.set_fraction(fraction)
        except CancelledError:
            return False
        return True

    with translate_gdal_errors("trace the outlines"), create_memory_layer() as layer:
        raster = create_dataset("MEM", "", grid, 1, gdal.GDT_Int32)
        band = raster.GetRasterBand(1)
        band.WriteArray(labels)
        layer.CreateField(ogr.FieldDefn("label", ogr.OFTInteger))
        try:
            gdal.Polygonize(band, band, layer, 0, callback=report_progress)
        finally:
            # After cancellation, this raises CancelledError instead of GDAL's error.
            stage.trace.set_fraction(1)
        polygons: dict[int, list[list[np.ndarray]]] = {}
        for _ in stage.collect.track_items(range(layer.GetFeatureCount())):
            feature = layer.GetNextFeature()
            rings = [np.array(ring.GetPoints(2)) for ring in feature.GetGeometryRef()]
            polygons.setdefault(feature.GetField(0), []).append(rings)
    return {label: Geometry(polygons=parts) for label, parts in polygons.items()}
