from typing import TYPE_CHECKING

from qgis.core import Qgis, QgsProcessingParameterFolderDestination, QgsProcessingUtils

from .support import parameters as p
from .support import shared
from .support.algorithm import Algorithm, Definitions, ToolboxGroup

if TYPE_CHECKING:
    from ..core.fieldwork.history import PreviousPackage
    from ..core.progress import Progress
    from ..core.raster.surface import ArraySurface
    from ..core.table import Table
    from .support.run import Run


class FieldPackage(Algorithm):
    """Writes one folder that a crew can take out: waypoints, a Google Earth file, a QField project and printed sheets.

    Each target gets a repeat of its best sample. Strong and moderate ones also get sites that suit the medium: infill
    lines across the strike for soils, and the branches above each confluence for stream sediments with a DEM.

    Run it again into the same folder to update the package. An id never moves, and your changes are kept.
    """

    title = "Field package"
    toolbox_group = ToolboxGroup.DAILY

    def flags(self) -> Qgis.ProcessingAlgorithmFlags:
        # QgsProject and QgsLayout must be used on the main thread.
        return super().flags() | Qgis.ProcessingAlgorithmFlag.NoThreading

    def create_definitions(self) -> Definitions:
        return [
            p.create_source("TARGETS", "Targets", "From Map anomalies or Rank targets.", p.POLYGONS),
            p.create_source("SAMPLES", "Samples", "The samples that were mapped, classified or not."),
            p.create_source("OCCURRENCES", "Known occurrences", "Shown on the maps.", p.ANY_GEOMETRY, optional=True),
            p.create_raster("DEM", "Elevation model", "For stream sediments. This needs QGIS 3.44.", optional=True),
            shared.create_mask_parameter(
                "No site is planned outside these polygons. If not set, the tenement of the targets' map."
            ),
            p.create_choice(
                "MEDIUM",
                "Sample medium (empty to read it from the samples)",
                "It selects the follow-up. Till and laterite count as soil, and all drainage samples as stream.",
                ("soil", "stream", "rock"),
                optional=True,
            ),
            p.create_integer("COUNT", "How many targets", "The best are taken.", 20, 1, 500),
            p.with_help(
                QgsProcessingParameterFolderDestination("OUTPUT", "Field package"),
                "A folder, with targets.gpx, targets.kmz, field.qgz, field.gpkg and sheets.pdf.",
            ),
        ]

    def execute(self, run: "Run") -> None:
        from ..core.fieldwork import history
        from ..core.fieldwork.waypoints import write_waypoints
        from ..core.files import field_package
        from ..layers.field.package import export_modified_project, write_project

        stage = run.progress.split_into_stages(plan=5, write=1, sheets=8)
        staging_directory = run.outputs.reserve_directory("OUTPUT", field_package.PACKAGE_FILES)
        output_directory = run.outputs.get_destination_path("OUTPUT")
        previous_package = history.read_previous_package(output_directory)
        layers, hillshade = _plan_layers(run, previous_package, stage.plan)
        if previous_package:
            history.stage_previous_package(previous_package, output_directory, staging_directory, stage.write)
        previous_ids = set(previous_package.issued_ids.get_strings("id")) if previous_package else set()
        field_package.write_layers(staging_directory / field_package.GEOPACKAGE_FILE, layers, hillshade, previous_ids)
        write_waypoints(staging_directory, layers, stage.write)
        with run.create_child_feedback(stage.sheets) as feedback:
            if previous_package and previous_package.is_project_modified:
                project_path = output_directory / field_package.PROJECT_FILE
                export_modified_project(project_path, staging_directory, feedback, stage.sheets)
            else:
                write_project(staging_directory, run.context.transformContext(), feedback)
        history.record_checksums(staging_directory)
        run.progress.log_info(f"{len(layers['targets']):,} targets, and {len(layers['sites']):,} sites to sample.")
        if output_directory.is_relative_to(QgsProcessingUtils.tempFolder()):
            run.progress.warn("The package is in a temporary folder, which goes when QGIS closes: copy it to keep it.")
        run.progress.log_info(f"Print {output_directory / 'sheets.pdf'}, and open field.qgz beside it.")


def _plan_layers(
    run: "Run", previous_package: "PreviousPackage | None", progress: "Progress"
) -> tuple[dict[str, "Table"], "ArraySurface | None"]:
    """Return the package's layers by name, and the hillshade if DEM is set."""
    from ..core.fieldwork.follow_up import Medium
    from ..core.fieldwork.relief import compute_hillshade, create_hillshade_grid
    from ..core.files.geometries import trace_outlines
    from ..core.jobs.fieldwork import Terrain, plan_fieldwork
    from ..core.raster.surface import read_into_memory
    from ..core.survey.occurrences import exclude_non_deposits
    from ..layers.tenement import read_tenement
    from .support.flow import compute_drainage, validate_sink_filling_available

    stage = progress.split_into_stages(read=1, plan=4, hillshade=run.has_value("DEM"))
    terrain = None
    if run.has_value("DEM"):
        validate_sink_filling_available("Following streams")
        dem = run.open_raster("DEM")
        terrain = Terrain(
            dem.grid,
            lambda grid, drainage_progress: compute_drainage(run, dem.resample_to(grid, "bilinear"), drainage_progress),
            trace_outlines,
        )
    targets = run.read_source("TARGETS", stage.read.zero_width_range).table
    samples = run.read_source("SAMPLES", stage.read).table
    occurrences = run.read_optional_table("OCCURRENCES")
    layers = plan_fieldwork(
        targets,
        samples,
        run.get_integer("COUNT"),
        stage.plan,
        occurrences=None if occurrences is None else exclude_non_deposits(occurrences, progress),
        terrain=terrain,
        mask=run.read_optional_table("MASK"),
        medium=Medium(run.get_choice("MEDIUM")),
        map_mask=read_tenement(run.get_vector_layer("TARGETS")),
        previous=previous_package,
    )
    if terrain is None:
        return layers, None
    resampled_dem = dem.resample_to(create_hillshade_grid(dem.grid, layers["pages"]), "bilinear")
    return layers, compute_hillshade(read_into_memory(resampled_dem, stage.hillshade))
