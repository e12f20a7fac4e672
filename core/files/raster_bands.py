"""Raster bands, resampled to the grid of the prospectivity model."""

import html
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from osgeo import gdal
from scipy import ndimage

from ..progress import Progress
from ..raster.cell_values import find_fill_value, find_nodata_sentinels, is_categorical
from ..raster.grid import Grid
from ..records import format_cell, has_position
from ..spatial.projection import reproject_points
from ..threads import map_in_thread_pool
from .gdal_errors import translate_gdal_errors
from .rasters import RasterFile

MAX_BANDS = 12
# A palette with more colours than this may be a colour ramp of a continuous variable.
MAX_PALETTE_SIZE = 64
# Bounds the memory and time of the leakage check.
_MAX_SOURCE_CELLS = 4_000_000
# The maximum number of source cells per read, which bounds memory use and cancellation latency.
_MAX_CELLS_PER_READ = 1 << 24


@dataclass(frozen=True)
class RasterBand:
    """One band of a raster file."""

    name: str
    raster: RasterFile
    nodata: float | None
    scale: float
    offset: float
    is_paletted: bool
    class_names: Sequence[str]

    def resample_to_grid(self, grid: Grid, progress: Progress) -> tuple[np.ndarray, tuple[str, ...]]:
        """Return the band's values on `grid`, and its class names.

        A continuous band has no class names, and is averaged if it is finer than `grid` and otherwise interpolated
        bilinearly. A categorical band is never interpolated, and its values are indices into the names.
        """
        stage = progress.split_into_stages(inspect=1, read=3)
        cell_area_ratio = _compute_cell_area_ratio(self.raster.grid, grid)
        values = self._read_resampled(grid, "near", cell_area_ratio, stage.inspect)
        sentinels = find_nodata_sentinels((values - self.offset) / self.scale)
        named_codes = {code for code, name in enumerate(self.class_names) if name}
        band = self
        for sentinel in sentinels:
            if sentinel not in named_codes:
                progress.warn(f"In {self.name}, {sentinel:.10g} is taken as no data.")
                band = band._mask_value(sentinel)
        if band is not self:
            values = band._read_resampled(grid, "near", cell_area_ratio, stage.read.zero_width_range)
        has_class_palette = self.is_paletted and len(np.unique(values)) <= MAX_PALETTE_SIZE
        if not has_class_palette and not is_categorical(values):
            resampled = band._read_resampled(
                grid, "average" if cell_area_ratio > 1 else "bilinear", cell_area_ratio, stage.read
            )
            if (fill_value := find_fill_value(values)) is not None:
                progress.warn(f"In {self.name}, the flat ground at {fill_value:g} is taken as not surveyed.")
                # Also mask the adjacent cells whose resampled values include the fill value.
                resampled[
                    ndimage.binary_dilation(values == fill_value, iterations=math.ceil(cell_area_ratio**-0.5))
                ] = np.nan
            return resampled, ()
        if cell_area_ratio > 1:
            values = band._read_resampled(grid, "mode", cell_area_ratio, stage.read)
        is_valid = np.isfinite(values)
        codes, values[is_valid] = np.unique(values[is_valid], return_inverse=True)
        names_by_code = dict(enumerate(self.class_names))
        return values, tuple(names_by_code.get(code) or f"class {format_cell(code)}" for code in codes.tolist())

    def read_source_cells(self, grid: Grid, progress: Progress) -> tuple[np.ndarray, Grid] | None:
        """Return the raster's native cells within `grid`'s extent, and their grid, or None if there are none.

        They are averaged in square blocks if there are more than `_MAX_SOURCE_CELLS`.
        """
        source_grid = self.raster.grid
        lattice = grid.get_cell_centres(
            np.linspace(0, grid.row_count - 1, 21)[:, None], np.linspace(0, grid.column_count - 1, 21)
        )
        xy = reproject_points(lattice.reshape(-1, 2), grid.crs, source_grid.crs)
        xy = xy[has_position(xy)]
        if not len(xy):
            return None
        rows, columns = (
            range(max(math.floor(indices.min()), 0), min(math.ceil(indices.max()), count))
            for indices, count in (
                ((source_grid.north - xy[:, 1]) / source_grid.cell_height, source_grid.row_count),
                ((xy[:, 0] - source_grid.west) / source_grid.cell_width, source_grid.column_count),
            )
        )
        if not rows or not columns:
            return None
        step = math.ceil(math.sqrt(len(rows) * len(columns) / _MAX_SOURCE_CELLS))
        window = source_grid.get_window(rows, columns).downsample_by(step)
        return self._read_resampled(window, "average" if step > 1 else "near", step**2, progress), window

    def _mask_value(self, value: float) -> "RasterBand":
        """Return this band with cells that store `value` as nodata, in addition to any that already are."""
        nodata = value if self.nodata is None else self.nodata
        with translate_gdal_errors(f"read {self.name}"):
            vrt = gdal.Translate("", gdal.Open(self.raster.path), format="VRT", noData=nodata)
            if self.nodata is not None:
                # A band has one nodata value. The cells that a source skips are filled with it.
                source = (
                    f"<ComplexSource><SourceFilename>{html.escape(self.raster.path)}</SourceFilename>"
                    f"<SourceBand>1</SourceBand><NODATA>{value!r}</NODATA></ComplexSource>"
                )
                vrt.GetRasterBand(1).SetMetadata({"source_0": source}, "vrt_sources")
            path = vrt.GetMetadata("xml:VRT")[0]
        return replace(self, raster=RasterFile(path, self.name, self.raster.crs), nodata=nodata)

    def _read_resampled(self, grid: Grid, resampling: str, cell_area_ratio: float, progress: Progress) -> np.ndarray:
        def read_strip(rows: range) -> np.ndarray:
            return self.raster.resample_to(grid.get_window(rows), resampling).read_rows(range(len(rows)))[0]

        return np.vstack(
            list(
                map_in_thread_pool(
                    read_strip, grid.split_into_strips(int(_MAX_CELLS_PER_READ / max(cell_area_ratio, 1))), progress
                )
            )
        )


def list_raster_bands(raster: RasterFile, name: str, progress: Progress) -> list[RasterBand]:
    """Return the first `MAX_BANDS` bands of `raster`, excluding alpha bands, each named after `name`."""
    with translate_gdal_errors(f"read {name}"):
        dataset = gdal.Open(raster.path)
        bands = [dataset.GetRasterBand(i + 1) for i in range(dataset.RasterCount)]
        bands = [band for band in bands if band.GetColorInterpretation() != gdal.GCI_AlphaBand]
        if len(bands) > MAX_BANDS:
            progress.warn(f"Only the first {MAX_BANDS} of the {len(bands)} bands of {name} are used.")
        raster_bands = []
        for band in bands[:MAX_BANDS]:
            path = raster.path
            title = name
            if len(bands) > 1:
                mask = "mask" if band.GetMaskFlags() & gdal.GMF_PER_DATASET else None
                path = _create_vrt(dataset, bandList=[band.GetBand()], maskBand=mask)
                title = f"{name}, band {band.GetBand()} {band.GetDescription()}".strip()
            class_names = band.GetCategoryNames() or ()
            is_paletted = bool(class_names) or band.GetColorTable() is not None
            encoding = (band.GetNoDataValue(), band.GetScale() or 1, band.GetOffset() or 0)
            raster_bands.append(
                RasterBand(title, RasterFile(path, title, raster.crs), *encoding, is_paletted, class_names)
            )
        return raster_bands


def _create_vrt(dataset: gdal.Dataset, **translate_options: object) -> str:
    """Return the XML of a VRT of `dataset`, which GDAL accepts as a path."""
    return gdal.Translate("", dataset, format="VRT", **translate_options).GetMetadata("xml:VRT")[0]


def _compute_cell_area_ratio(source_grid: Grid, grid: Grid) -> float:
    """Return the number of cells of `source_grid` per cell of `grid`, measured at the centre of `grid`."""
    cell_centres = grid.get_cell_centres(
        grid.row_count // 2 + np.array([0, 1, 0]), grid.column_count // 2 + np.array([0, 0, 1])
    )
    origin, *neighbours = reproject_points(cell_centres, grid.crs, source_grid.crs)
    (a, b), (c, d) = neighbours - origin
    return float(np.nan_to_num(abs(a * d - b * c) / (source_grid.cell_width * source_grid.cell_height), nan=1))
