from typing import TYPE_CHECKING

from ..core.hydrology.settings import CatchmentSettings
from .support import parameters as p
from .support import shared
from .support.algorithm import Algorithm, Definitions, ToolboxGroup

if TYPE_CHECKING:
    from .support.run import Run


class Catchments(Algorithm):
    """Gives each stream-sediment sample the ground that drains to it, from a DEM.

    A sample moves to the nearest stream. Its polygon is the ground above it that no other sample covers.
    Samples with no stream nearby, or whose catchment runs off the DEM, are flagged: they are not corrected, and
    the raster shows them only nearby.

    A large catchment dilutes an anomaly. The corrected value scales the anomalous part of a value by its upstream
    area, to what it would show in a catchment of the median size. This needs QGIS 3.44.
    """

    title = "Catchments"
    toolbox_group = ToolboxGroup.MAP

    def create_definitions(self) -> Definitions:
        return [
            shared.create_samples_parameter(),
            p.create_raster("DEM", "Elevation model", "In any CRS. It should reach beyond the headwaters."),
            p.create_field(
                "FIELD", "Field to map", "An element, by field or symbol, or a score such as map_score.", optional=True
            ),
            *p.mark_advanced(
                p.create_float(
                    "SNAP",
                    "Snap distance in metres",
                    "How far a sample may move to a stream. If not set, 250 m, or 3 cells if more.",
                    None,
                ),
                p.create_float(
                    "STREAM_AREA",
                    "Area that makes a stream, km²",
                    "Ground that drains this much is a stream.",
                    CatchmentSettings().stream_km2,
                    0.0001,
                    10_000,
                ),
                p.create_boolean(
                    "CORRECTED",
                    "Map the corrected value",
                    "Puts the dilution-corrected value in the raster, rather than the measured one.",
                ),
            ),
            p.create_layer_output(
                "OUTPUT",
                "Catchments",
                "A polygon for each sample, with its areas, the sample downstream, value, corrected and flag.",
                p.POLYGONS,
            ),
            p.create_raster_output(
                "RASTER", "Field by catchment", "A GeoTIFF, for Success rate and Rank targets. It needs a field."
            ),
        ]

    def execute(self, run: "Run") -> None:
        from ..core.files.geometries import trace_outlines
        from ..core.jobs.catchment_map import map_catchments
        from ..core.symbology.legend import create_legend_classes
        from ..core.table import Table
        from ..layers import styles
        from ..layers.writing import convert_to_features
        from .support.flow import compute_drainage, validate_sink_filling_available
        from .support.maps import create_geotiff_store, style_map

        validate_sink_filling_available("Catchments")
        stage = run.progress.split_into_stages(read=2, delineate=14, outline=1, write=2, raster=1)
        samples = run.read_source("INPUT", stage.read).table
        dem = run.open_raster("DEM")
        field_name = run.get_string("FIELD")
        result = map_catchments(
            samples,
            dem.grid,
            lambda grid, progress: compute_drainage(run, dem.resample_to(grid, "bilinear"), progress),
            CatchmentSettings(
                field_name, run.get_optional_float("SNAP"), run.get_float("STREAM_AREA"), run.get_boolean("CORRECTED")
            ),
            stage.delineate,
        )
        grid = result.catchments.grid
        outline_by_basin = trace_outlines(result.catchments.basins, grid, stage.outline)
        polygons = [outline_by_basin.get(basin) for basin in result.catchments.basin_of_sample.tolist()]
        run.outputs.write_layer(
            "OUTPUT",
            "Catchments",
            convert_to_features(Table(result.table, crs=grid.crs), stage.write, polygons),
            styles.apply_catchment_style,
        )
        if run.outputs.is_requested("RASTER") and result.surface is None:
            run.progress.warn("No raster was written, because no field is chosen.")
        elif run.outputs.is_requested("RASTER") and result.surface is not None:
            create_geotiff_store(run, "RASTER")(result.surface, stage.raster)
            style_map(run, "RASTER", f"{field_name} by catchment", create_legend_classes(result.surface.values))
