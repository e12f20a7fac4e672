"""The project's datum transforms apply to points, rasters and runs."""

import numpy as np
import pytest
from files import write_points, write_raster
from osgeo import gdal
from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCoordinateTransformContext,
    QgsPointXY,
    QgsProject,
)
from synthetic import CRS, create_table

from geohawk.core.files.rasters import RasterFile
from geohawk.core.raster.grid import Grid
from geohawk.core.spatial.datums import use_datum_transforms
from geohawk.core.spatial.projection import reproject_points

ED50 = "EPSG:4230"
# This transform differs by several hundred metres from every one that PROJ would select.
DATUM_SHIFT_PIPELINE = (
    "+proj=pipeline +step +proj=unitconvert +xy_in=deg +xy_out=rad +step +proj=push +v_3 +step +proj=cart +ellps=intl "
    "+step +proj=helmert +x=300 +y=-500 +z=200 +step +inv +proj=cart +ellps=WGS84 +step +proj=pop +v_3 "
    "+step +proj=unitconvert +xy_in=rad +xy_out=deg"
)


def test_datum_transform_matches_qgis_for_points_and_rasters(plugin, tmp_path):
    context = QgsCoordinateTransformContext()
    context.addCoordinateOperation(*map(QgsCoordinateReferenceSystem, (ED50, "EPSG:4326")), DATUM_SHIFT_PIPELINE)

    def transform_with_qgis(point, *crs_chain):
        for pair in zip(crs_chain, crs_chain[1:], strict=False):
            point = QgsCoordinateTransform(*map(QgsCoordinateReferenceSystem, pair), context).transform(point)
        return point

    expected_xy = np.array([tuple(transform_with_qgis(QgsPointXY(58.7, 35.2), ED50, "EPSG:4326", CRS))])
    source_xy = np.array([[58.7, 35.2]])
    impulse = np.zeros((41, 41))
    impulse[20, 20] = 1
    path = write_raster(tmp_path / "r.tif", impulse, (58.7 - 0.0205, 0.001, 0, 35.2 + 0.0205, 0, -0.001), ED50)
    target_grid = Grid(expected_xy[0, 0] - 15, expected_xy[0, 1] + 15, 10, 10, 3, 3, CRS)
    assert np.hypot(*(reproject_points(source_xy, ED50, CRS) - expected_xy)[0]) > 200
    with use_datum_transforms(context.coordinateOperations()):
        assert reproject_points(source_xy, ED50, CRS) == pytest.approx(expected_xy, abs=0.01)
        assert reproject_points(expected_xy, CRS, ED50) == pytest.approx(source_xy, abs=1e-6)
        assert RasterFile(path).resample_to(target_grid).read_rows(range(3)).all()


def test_run_uses_project_datum_transform(run, tmp_path):
    ed50_path = write_points(
        tmp_path / "old.gpkg",
        create_table({"Cu": [5.0, 9, 7]}, np.array([[58.7, 35.2], [58.71, 35.2], [58.7, 35.21]]), ED50),
    )
    context = QgsCoordinateTransformContext()
    context.addCoordinateOperation(*map(QgsCoordinateReferenceSystem, (ED50, "EPSG:4326")), DATUM_SHIFT_PIPELINE)
    west_edges = []
    for transform_context in (context, QgsCoordinateTransformContext()):
        QgsProject.instance().setTransformContext(transform_context)
        west_edges.append(
            gdal.Open(
                run("idw", INPUT=ed50_path, FIELDS="Cu", CELL_SIZE=20, OUTPUT="./m.tif")["OUTPUT"]
            ).GetGeoTransform()[0]
        )
    assert abs(west_edges[0] - west_edges[1]) > 200
