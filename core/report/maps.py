"""Map figures for reports."""

import numpy as np

from ..plots.maps import MAX_SIDE_PIXELS, MapContent, plot_map
from ..progress import Progress
from ..raster.grid import GridSpecification, compute_buffered_extent
from ..raster.surface import ArraySurface, CroppedSurface, Surface, read_into_memory
from ..spatial.projection import get_crs_name
from ..spatial.sampling import Sampling
from .page import Page

MAX_PANELS = 4


def add_map(page: Page, content: MapContent, reference_area: str = "the mapped area") -> None:
    """Add a figure with a panel for each surface of `content`. `reference_area` is used in the caption."""
    grid = content.surfaces[0].grid
    column_count = min(len(content.surfaces), 2)
    row_count = 1 + (len(content.surfaces) > 2)
    height = float(np.clip(5.4 * grid.row_count / grid.column_count * row_count / column_count + 0.7, 3.2, 5.6))
    caption = f"Coloured by share of {reference_area}. Axes in km, {get_crs_name(grid.crs)}."
    with page.add_figure(caption, height=height) as figure:
        plot_map(content, figure)


def create_cluster_overviews(
    surface: Surface, overview_raster: ArraySurface, sampling: Sampling, grid_specification: GridSpecification
) -> list[ArraySurface]:
    """Return a crop of `surface` for each site cluster if there are 2 to `MAX_PANELS`, else `[overview_raster]`.

    On a single map, distant clusters would be too small to read.
    """
    if not 1 < sampling.cluster_count <= MAX_PANELS:
        return [overview_raster]
    cluster_masks = (sampling.site_cluster == cluster for cluster in range(sampling.cluster_count))
    cropped_surfaces = (
        CroppedSurface(
            surface, compute_buffered_extent(sampling.xy[is_member], grid_specification.max_distances[is_member])
        )
        for is_member in cluster_masks
    )
    overviews = [read_into_memory(cropped, Progress(), MAX_SIDE_PIXELS**2) for cropped in cropped_surfaces]
    return [overview for overview in overviews if np.isfinite(overview.values).any()] or [overview_raster]
