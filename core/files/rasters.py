"""Reading and writing of rasters in strips of rows, through GDAL."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import gdal, ogr, osr

from ..errors import GeoHawkError
from ..progress import Progress
from ..raster.grid import Grid
from ..raster.surface import Surface, read_strips
from ..spatial.datums import get_datum_pipeline
from .gdal_errors import translate_gdal_errors

_TIFF_OPTIONS = ["COMPRESS=DEFLATE", "ZLEVEL=1", "PREDICTOR=3", "BLOCKYSIZE=16", "INTERLEAVE=BAND", "BIGTIFF=IF_SAFER"]


class RasterFile:
    """One band of a raster file, on its native grid or resampled to `target_grid`.

    The file is opened for each read, so that threads share no dataset and no lock is held between reads. `crs`
    overrides the file's CRS, `resampling` is the name of a GDAL algorithm, and `band` starts at 1.
    """

    def __init__(
        self,
        path: str | Path,
        name: str = "",
        crs: str = "",
        target_grid: Grid | None = None,
        resampling: str = "near",
        band: int = 1,
    ) -> None:
        self.path = str(path)
        self.band = band
        self.resampling = resampling
        self.names: tuple[str, ...] = (name or Path(path).stem,)
        with translate_gdal_errors(f"read {self.names[0]}"):
            dataset = gdal.Open(self.path)
            self.crs = crs or dataset.GetProjection()
            if not self.crs:
                raise GeoHawkError(f"The raster {self.names[0]} has no CRS: set it with Assign projection.")
            _, width, skew_x, _, skew_y, height = dataset.GetGeoTransform()
            self._scale = dataset.GetRasterBand(band).GetScale() or 1
            self._offset = dataset.GetRasterBand(band).GetOffset() or 0
            is_north_up = skew_x == skew_y == 0 and height < 0 < width
            native_grid = _get_dataset_grid(dataset if is_north_up else gdal.Warp("", dataset, format="VRT"), self.crs)
        self.grid = target_grid or native_grid
        self._is_native_grid = is_north_up and self.grid == native_grid
        self._pipeline = get_datum_pipeline(self.crs, self.grid.crs, official_axes=True)

    def resample_to(self, grid: Grid, resampling: str = "near") -> "RasterFile":
        """Return this band on `grid`. Resampling is deferred until rows are read."""
        return RasterFile(self.path, self.names[0], self.crs, grid, resampling, self.band)

    def to_metric_grid(self) -> "RasterFile":
        """Return this band on a grid in metres."""
        return self.resample_to(self.grid.to_metric())

    def read_rows(self, rows: range) -> np.ndarray:
        """Return `rows` as shape (1, rows, columns), with scale and offset applied and NaN for nodata."""
        with translate_gdal_errors(f"read {self.names[0]}"):
            dataset = gdal.Open(self.path) if self._is_native_grid else self._open_warped()
            band = dataset.GetRasterBand(self.band)
            window = (0, rows.start, self.grid.column_count, len(rows))
            values = band.ReadAsArray(*window)
            values = values.astype(np.result_type(values, np.float32), copy=False)
            values[(band.GetMaskBand().ReadAsArray(*window) == 0) | np.isinf(values)] = np.nan
        return (values if (self._scale, self._offset) == (1, 0) else values * self._scale + self._offset)[None]

    def _open_warped(self) -> gdal.Dataset:
        return gdal.Warp(
            "",
            self.path,
            format="VRT",
            srcSRS=self.crs,
            dstSRS=self.grid.crs,
            outputBounds=self.grid.extent,
            width=self.grid.column_count,
            height=self.grid.row_count,
            outputType=gdal.GDT_Float64,
            dstNodata=np.nan,
            resampleAlg=self.resampling,
            errorThreshold=0.01,
            coordinateOperation=self._pipeline or None,
        )


def _get_dataset_grid(dataset: gdal.Dataset, crs: str) -> Grid:
    west, width, _, north, _, height = dataset.GetGeoTransform()
    return Grid(
        west=west,
        north=north,
        cell_width=width,
        cell_height=-height,
        column_count=dataset.RasterXSize,
        row_count=dataset.RasterYSize,
        crs=crs,
    )


def create_dataset(
    driver: str, path: str, grid: Grid, band_count: int, data_type: int, options: Sequence[str] = ()
) -> Any:
    """Create and return a GDAL raster dataset with the size, geotransform and CRS of `grid`."""
    dataset = gdal.GetDriverByName(driver).Create(
        path, grid.column_count, grid.row_count, band_count, data_type, list(options)
    )
    dataset.SetGeoTransform((grid.west, grid.cell_width, 0, grid.north, 0, -grid.cell_height))
    spatial_reference = osr.SpatialReference()
    spatial_reference.SetFromUserInput(grid.crs)
    dataset.SetSpatialRef(spatial_reference)
    return dataset


@contextmanager
def create_memory_layer(spatial_reference: osr.SpatialReference | None = None) -> Iterator[ogr.Layer]:
    """Yield an empty in-memory OGR layer, which is valid only inside the block."""
    with ogr.GetDriverByName("Memory" if int(gdal.VersionInfo()) < 3110000 else "MEM").CreateDataSource("") as dataset:
        yield dataset.CreateLayer("shapes", spatial_reference)


def read_raster(path: str | Path) -> RasterFile:
    """Open the first band of a raster, on a grid in metres. This needs GDAL.

    Parameters
    ----------
    path : str or Path
        Any raster with a CRS.

    Returns
    -------
    surface : Surface
        For `rank_targets`. It is read a strip at a time, so it may be of any size.

    Examples
    --------
    >>> import geohawk.core as gh
    >>> result = gh.map_anomalies(gh.demo_survey(seed=1).samples, gh.MapSettings(preset="iocg"))
    >>> _ = gh.write_geotiff(result.surface, "map.tif")
    >>> gh.read_raster("map.tif").grid.cell_width
    250.0
    """
    return RasterFile(path).to_metric_grid()


def write_geotiff(
    surface: Surface, path: str | Path, progress: Progress | None = None, nodata: float = np.nan
) -> RasterFile:
    """Write a map as a Float32 GeoTIFF. This needs GDAL.

    Parameters
    ----------
    surface : Surface
        A result's `surface`.
    path : str or Path
        The output file. An existing file is replaced.
    progress : Progress or None
        Receives progress updates.
    nodata : float
        The value written for NaN cells.

    Returns
    -------
    surface : Surface
        The written file, as a surface that can be read.

    Examples
    --------
    >>> import geohawk.core as gh
    >>> result = gh.map_anomalies(gh.demo_survey(seed=1).samples, gh.MapSettings(preset="iocg"))
    >>> gh.write_geotiff(result.surface, "map.tif").names
    ('anomaly score',)
    """
    return write_geotiffs(surface, [path], progress or Progress(), nodata)[0]


def write_geotiffs(
    surface: Surface, paths: Sequence[str | Path], progress: Progress, nodata: float = np.nan
) -> list[RasterFile]:
    """Write the bands of `surface` to `paths` in one pass, and return a `RasterFile` for each band.

    Band `i` is written to `paths[i % len(paths)]`.
    """
    file_count = len(paths)
    options = [*_TIFF_OPTIONS, "NUM_THREADS=ALL_CPUS"]
    file_names = " or ".join(Path(path).name for path in paths)
    with translate_gdal_errors(f"write {file_names}", paths[0]), ExitStack() as open_files:
        datasets = []
        for file_index, path in enumerate(paths):
            names = surface.names[file_index::file_count]
            dataset = create_dataset("GTiff", str(path), surface.grid, len(names), gdal.GDT_Float32, options)
            open_files.callback(dataset.Close)
            datasets.append(dataset)
            for band_number, name in enumerate(names, 1):
                dataset.GetRasterBand(band_number).SetDescription(name)
                dataset.GetRasterBand(band_number).SetNoDataValue(nodata)
        for rows, bands in read_strips(surface, progress):
            filled = bands if np.isnan(nodata) else np.nan_to_num(bands, nan=nodata)
            for file_index, dataset in enumerate(datasets):
                dataset.WriteArray(np.ascontiguousarray(filled[file_index::file_count]), 0, rows.start)
                # GDAL would otherwise keep the strips in its cache, which may be gigabytes.
                dataset.FlushCache()
    crs = surface.grid.crs
    return [
        RasterFile(paths[i % file_count], name, crs, band=i // file_count + 1) for i, name in enumerate(surface.names)
    ]
