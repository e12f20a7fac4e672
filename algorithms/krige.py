from typing import TYPE_CHECKING

from qgis.core import Qgis, QgsProcessingParameterNumber

from ..core.interpolation.settings import MAX_KRIGING_NEIGHBOURS, VARIOGRAM_MODELS, KrigingSettings
from .support import parameters as p
from .support import shared
from .support.algorithm import Algorithm, Definitions, ToolboxGroup

if TYPE_CHECKING:
    from .support.run import Run

_LINES = Qgis.ProcessingSourceType.VectorLine


class Krige(Algorithm):
    """Maps elements by ordinary kriging, with their error and contours, a band to a field.

    The variogram is fitted for you. Where you know which way the zones run, give the strike.

    A concentration is kriged in logs, and its estimate is the median in its field's own unit. Other fields are
    kriged as they are. Non-detects, gaps and repeated sites are handled, and ground beyond the reach is left blank.

    The report shows the variogram by direction, and how well kriging and IDW predict sites that they have not seen.
    """

    title = "Krige"
    toolbox_group = ToolboxGroup.MAP

    def create_definitions(self) -> Definitions:
        return [
            shared.create_samples_parameter(),
            shared.create_fields_parameter(),
            *shared.create_strike_parameters(),
            shared.create_mask_parameter(),
            p.create_string(
                "LEVELS", "Contour levels", "Such as 10;20;50 ppb, or in the field's unit. If not set, round grades."
            ),
            *p.mark_advanced(*shared.create_grid_parameters(), *_create_variogram_parameters()),
            p.create_raster_output(
                "OUTPUT", "Estimate", "A GeoTIFF in each field's own unit. For a concentration, the median."
            ),
            p.create_raster_output(
                "ERROR",
                "Error",
                "The standard error: in base-10 logs for a concentration, where 0.3 is a factor of 2, and else in the "
                "field's own unit.",
            ),
            p.create_layer_output("CONTOURS", "Contours", "Labelled lines, with their field, level and unit.", _LINES),
            p.create_report_output("the map, the variogram by direction, and cross-validation beside IDW."),
        ]

    def execute(self, run: "Run") -> None:
        from ..core.files.rasters import write_geotiffs
        from ..core.jobs.kriging import krige
        from ..core.symbology.contours import read_occupied_cells
        from ..core.symbology.legend import create_legend_classes
        from ..layers import styles
        from ..layers.contours import create_contour_features, create_contour_style
        from .support.maps import style_map

        settings = _read_settings(run)
        is_requested = run.outputs.is_requested
        stage = run.progress.split_into_stages(
            read=2, krige=12, contours=is_requested("CONTOURS"), report=3 * run.is_report_requested
        )
        paths = [run.outputs.get_staging_path(name) for name in ("OUTPUT", "ERROR") if is_requested(name)]
        result = krige(
            run.read_source("INPUT", stage.read).table,
            settings,
            stage.krige,
            lambda surface, progress: write_geotiffs(surface, paths, progress),
            mask=run.read_optional_table("MASK"),
            with_error=is_requested("ERROR"),
            with_contours=is_requested("CONTOURS"),
        )
        first_field = result.fields[0]
        style_map(run, "OUTPUT", f"Kriged {first_field.estimate.names[0]}: {result.name}", first_field.legend)
        if first_field.error:
            legend = create_legend_classes(
                read_occupied_cells(first_field.error, stage.contours.zero_width_range).values
            )
            title = f"Kriged {first_field.error.names[0]}: {result.name}"
            run.outputs.style_raster("ERROR", title, styles.create_raster_style(legend, styles.GREYS), is_visible=False)
        contour_features = create_contour_features(result.contours, result.grid_specification.grid.crs, stage.contours)
        run.outputs.write_layer(
            "CONTOURS", f"Contours: {result.name}", contour_features, create_contour_style(result.contours)
        )
        if run.is_report_requested:
            from ..core.report.kriging import create_kriging_report

            run.save_report(create_kriging_report(result, stage.report))


def _create_variogram_parameters() -> list[p.Definition]:
    """Return NEIGHBOURS, and the parameters of a user-defined variogram."""
    neighbours = QgsProcessingParameterNumber(
        "NEIGHBOURS", "Neighbours", optional=True, minValue=1, maxValue=MAX_KRIGING_NEIGHBOURS
    )
    scale_help = "For a concentration it is of base-10 logs."
    nugget = p.create_float(
        "NUGGET", "Your own nugget", f"With SILL and RANGE. If not set, 0. {scale_help}", None, 0, 1e18
    )
    sill = p.create_float(
        "SILL", "Your own sill", f"With the nugget in it. If not set, it is fitted. {scale_help}", None, 0, 1e18
    )
    for definition in (nugget, sill):
        definition.setMetadata({"widget_wrapper": {"decimals": 6}})
    return [
        p.with_help(neighbours, "How many of the nearest sites make a cell's value. If not set, 16, or 32 on lines."),
        p.create_choice("MODEL", "Variogram model", "Its shape, whether it is fitted or your own.", VARIOGRAM_MODELS),
        nugget,
        sill,
        p.create_float(
            "RANGE",
            "Your own range in metres",
            "Along the strike. The spherical model reaches its sill there, and the exponential 95% of the way.",
            None,
            0,
            1e9,
        ),
    ]


def _read_settings(run: "Run") -> KrigingSettings:
    return KrigingSettings(
        run.get_names("FIELDS"),
        strike=run.get_optional_float("STRIKE"),
        ratio=run.get_optional_float("RATIO"),
        cell_size=run.get_optional_float("CELL_SIZE"),
        reach=run.get_optional_float("REACH"),
        levels=run.get_string("LEVELS"),
        neighbours=run.get_integer("NEIGHBOURS") or None,
        model=run.get_choice("MODEL"),
        nugget=run.get_optional_float("NUGGET"),
        sill=run.get_optional_float("SILL"),
        range=run.get_optional_float("RANGE"),
    )
