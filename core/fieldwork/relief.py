"""Hillshade, pale enough to print under a map."""

import numpy as np

from ..raster.grid import Grid
from ..raster.surface import ArraySurface
from ..spatial.projection import reproject_points
from ..table import Table

MAX_CELLS = 16_000_000
MIN_GREY_LEVEL = 150


def compute_hillshade(heights: ArraySurface) -> ArraySurface:
    """Return grey levels for `heights`, illuminated from the north-west. Cells with no height are white."""
    from matplotlib.colors import LightSource

    grid = heights.grid
    row_slope, column_slope = np.gradient(heights.values, grid.cell_height, grid.cell_width)
    east, north, zenith = LightSource(315, 45).direction
    illumination = np.clip(
        (zenith - east * column_slope + north * row_slope) / np.sqrt(1 + row_slope**2 + column_slope**2), 0, 1
    )
    return ArraySurface(
        grid, np.nan_to_num(MIN_GREY_LEVEL + (255 - MIN_GREY_LEVEL) * illumination, nan=255).astype(np.uint8)
    )


def create_hillshade_grid(dem: Grid, pages: Table) -> Grid:
    """Return a metric grid over the overview page, at the resolution of `dem` but with at most about MAX_CELLS."""
    dem = dem.to_metric()
    xy = reproject_points(np.asarray(pages.shapes)[0].rings[0], pages.crs, dem.crs)
    cell_size = max(dem.cell_width, np.sqrt(np.prod(np.ptp(xy, axis=0)) / MAX_CELLS))
    return Grid.from_extent((*(xy.min(axis=0) - cell_size), *(xy.max(axis=0) + cell_size)), cell_size, dem.crs)
