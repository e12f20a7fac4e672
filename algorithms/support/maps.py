"""Raster and target outputs that several algorithms write."""

from collections.abc import Sequence
from functools import partial

from ...core.files.rasters import write_geotiff
from ...core.raster.surface import Mask, SurfaceStore
from ...core.symbology.legend import LegendClass
from ...core.table import Table
from ...core.targets.ranking import Targets
from ...layers import styles
from ...layers.tenement import save_tenement
from ...layers.writing import convert_to_features
from .run import Run


def create_geotiff_store(run: Run, output_name: str) -> SurfaceStore:
    """Return a store that writes a surface to the raster output `output_name`."""
    return lambda surface, progress: write_geotiff(surface, run.outputs.get_staging_path(output_name), progress)


def style_map(run: Run, output_name: str, title: str, legend: Sequence[LegendClass]) -> None:
    """Style the raster output `output_name` with the classes of `legend`, and name its layer `title`."""
    run.outputs.style_raster(output_name, title, styles.create_raster_style(legend))


def write_targets(run: Run, output_name: str, run_name: str, targets: Targets, mask: Mask | None) -> None:
    """Write `targets` to `output_name`, with the outline of `mask` in its metadata, and set the STRONG result."""
    table = Table(targets.table, crs=targets.surface.grid.crs)
    features = convert_to_features(table, run.progress.zero_width_range, targets.geometries.outlines)
    save_metadata = partial(save_tenement, mask.outline if mask else None, table.crs)
    run.outputs.write_layer(output_name, f"Targets: {run_name}", features, styles.apply_target_style, save_metadata)
    run.outputs.results["STRONG"] = targets.strong_count
