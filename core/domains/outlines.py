"""Domain polygons: each cell within the maximum distance of a sample takes the nearest sample's domain."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from ..progress import Progress
from ..raster.grid import Grid, compute_buffered_extent, compute_min_cell_size, plan_grid
from ..spatial.geometry import Geometry
from ..spatial.sampling import Sampling
from .result import Domains

MAX_CELLS = 1_500_000


def trace_domain_outlines(domains: Domains, progress: Progress) -> list[Geometry]:
    """Return the polygons of each domain, in `domains.crs`. This requires GDAL."""
    from ..files.geometries import trace_outlines

    polygons: list[list] = [[] for _ in domains.names]
    if domains.sampling:
        for cells, grid in rasterise_domains(domains.labels, domains.sampling, domains.crs, progress):
            for domain_number, outline in trace_outlines(cells, grid, progress.zero_width_range).items():
                polygons[domain_number - 1] += outline.polygons
    return [Geometry(polygons=parts) for parts in polygons]


def rasterise_domains(
    labels: np.ndarray, sampling: Sampling, crs: str, progress: Progress
) -> Iterator[tuple[np.ndarray, Grid]]:
    """Yield a raster of domain numbers and its grid for each site cluster.

    Cells hold `labels` + 1, or 0 for no domain. `labels` counts from 0, and is -1 for an unassigned sample.
    """
    grid_specification = plan_grid(sampling, crs)
    for cluster_index, cluster_progress in progress.split_by_item(range(sampling.cluster_count)):
        rows = np.flatnonzero((sampling.site_cluster == cluster_index) & (labels >= 0))
        if not len(rows):
            continue
        max_distances = grid_specification.max_distances[rows]
        extent = compute_buffered_extent(sampling.xy[rows], max_distances)
        preferred_cell_size = min(grid_specification.grid.cell_width, sampling.spacing[rows].min() / 5)
        grid = Grid.from_extent(extent, max(preferred_cell_size, compute_min_cell_size(extent, MAX_CELLS)), crs)
        tree = KDTree(sampling.xy[rows])
        cells = np.zeros((grid.row_count, grid.column_count), np.int32)
        for strip in cluster_progress.track_items(grid.split_into_strips(1 << 17)):
            centres = grid.get_cell_centres(np.array(strip)[:, None], np.arange(grid.column_count))
            distances, nearest = tree.query(centres, distance_upper_bound=max_distances.max(), workers=-1)
            nearest = np.minimum(nearest, len(rows) - 1)
            cells[strip] = np.where(distances <= max_distances[nearest], labels[rows][nearest] + 1, 0)
        yield cells, grid
