"""Flow directions, computed by QGIS's sink-filling algorithm."""

import tempfile
from pathlib import Path

import numpy as np
from qgis.core import QgsApplication, QgsRasterLayer

from ...core.errors import GeoHawkError
from ...core.files.rasters import RasterFile, write_geotiff
from ...core.hydrology.drainage import Drainage
from ...core.progress import Progress
from ...core.raster.surface import read_into_memory
from .run import Run

FILL_SINKS_ALGORITHM_ID = "native:fillsinkswangliu"


def validate_sink_filling_available(operation_name: str) -> None:
    """Raise if this QGIS has no sink-filling algorithm. `operation_name` starts the error message."""
    if QgsApplication.processingRegistry().algorithmById(FILL_SINKS_ALGORITHM_ID) is None:
        raise GeoHawkError(
            f"{operation_name} needs the sink filling of QGIS 3.44 or later ({FILL_SINKS_ALGORITHM_ID}) to process "
            "DEM: update QGIS."
        )


def compute_drainage(run: Run, dem: RasterFile, progress: Progress) -> Drainage:
    """Return the drainage of `dem`, which must be on a metric grid.

    The DEM is passed to QGIS as Float32, because integer elevations produce flow cycles in filled sinks.
    """
    stage = progress.split_into_stages(write=4, fill=14, elevations=1, directions=1)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary_directory:
        elevations = write_geotiff(dem, Path(temporary_directory) / "dem.tif", stage.write, nodata=-99999)
        layer = QgsRasterLayer(elevations.path)
        directions_path = str(Path(temporary_directory) / "directions.tif")
        run.run_child_algorithm(
            FILL_SINKS_ALGORITHM_ID, {"INPUT": layer, "OUTPUT_FLOW_DIRECTIONS": directions_path}, stage.fill
        )
        del layer
        has_elevation = np.isfinite(read_into_memory(elevations, stage.elevations).values)
        directions = read_into_memory(RasterFile(directions_path, crs=dem.grid.crs), stage.directions).values
        return Drainage.from_directions(directions, has_elevation, dem.grid)
