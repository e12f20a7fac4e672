from typing import TYPE_CHECKING

from qgis.core import QgsProcessingParameterExtent

from ..core.interpolation.settings import IdwSettings
from .support import parameters as p
from .support import shared
from .support.algorithm import Algorithm, Definitions, ToolboxGroup

if TYPE_CHECKING:
    from .support.run import Run


class Idw(Algorithm):
    """Interpolates fields by inverse distance weighting, a band to a field.

    An element keeps its field's unit, and its non-detects are handled as everywhere in GeoHawk. Empty
    values are skipped, and samples at one site count once. Ground beyond the reach is left blank.

    With a strike, samples count farther along it than across it.
    """

    title = "Interpolate (IDW)"
    toolbox_group = ToolboxGroup.MAP

    def create_definitions(self) -> Definitions:
        return [
            shared.create_samples_parameter(),
            shared.create_fields_parameter(),
            *shared.create_strike_parameters(),
            *shared.create_grid_parameters(),
            shared.create_mask_parameter(),
            *p.mark_advanced(
                p.create_float("POWER", "Power", "The higher, the more the nearest samples count.", 2, 0.1, 10),
                p.create_integer(
                    "NEIGHBOURS",
                    "Neighbours",
                    "How many of the nearest sites make a cell's value; 0 for all.",
                    12,
                    0,
                    100_000,
                ),
                p.with_help(
                    QgsProcessingParameterExtent("EXTENT", "Extent", optional=True),
                    "If not set, all ground within reach.",
                ),
            ),
            p.create_raster_output(
                "OUTPUT",
                "Interpolated",
                "A GeoTIFF in the layer's CRS, or in a metric one if that is not in true metres.",
            ),
        ]

    def execute(self, run: "Run") -> None:
        from ..core.jobs.idw import interpolate_fields
        from .support.maps import create_geotiff_store, style_map

        settings = IdwSettings(
            run.get_float("POWER"),
            run.get_integer("NEIGHBOURS"),
            run.get_optional_float("STRIKE"),
            run.get_optional_float("RATIO"),
        )
        stage = run.progress.split_into_stages(read=5, interpolate=16)
        samples = run.read_source("INPUT", stage.read).table
        result = interpolate_fields(
            samples,
            run.get_names("FIELDS"),
            settings,
            stage.interpolate,
            create_geotiff_store(run, "OUTPUT"),
            mask=run.read_optional_table("MASK"),
            cell_size=run.get_optional_float("CELL_SIZE"),
            max_distance=run.get_optional_float("REACH"),
            get_extent=lambda crs: run.get_extent("EXTENT", samples.crs, crs),
        )
        style_map(run, "OUTPUT", f"IDW of {result.field_names[0]}: {samples.name}", result.legend)
