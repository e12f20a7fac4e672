from typing import TYPE_CHECKING

from qgis.core import Qgis, QgsProcessingOutputNumber, QgsProcessingParameterMultipleLayers

from .support import parameters as p
from .support import shared
from .support.algorithm import Algorithm, Definitions, ToolboxGroup

if TYPE_CHECKING:
    from .support.run import Run


class SuccessRate(Algorithm):
    """Scores maps by how many known occurrences they catch in how little ground.

    An AUC of 0.5 is chance, and real surveys reach 0.7 to 0.9. Several maps are scored on the ground
    that they share, and each is compared with the first.

    A map that was trained on these occurrences scores far too well here.
    """

    title = "Success rate"
    toolbox_group = ToolboxGroup.JUDGE

    def create_definitions(self) -> Definitions:
        rasters = QgsProcessingParameterMultipleLayers("RASTERS", "Maps", Qgis.ProcessingSourceType.Raster)
        return [
            p.with_help(rasters, "Rasters in which higher is better. On the command line, repeat RASTERS= for each."),
            shared.create_occurrences_parameter(
                "A line or polygon counts once, by its mean rank. Those off the maps are left out.", optional=False
            ),
            *p.mark_advanced(shared.create_seed_parameter()),
            p.create_layer_output(
                "OUTPUT",
                "Scores",
                "A row for each map: AUC, capture at 10% and 30%, and the gap to the first, with 95% intervals.",
                p.TABLE,
            ),
            p.create_file_output(
                "CHART",
                "Chart",
                "The success-rate curves and the prediction-area plot.",
                "PNG (*.png);;SVG (*.svg);;PDF (*.pdf)",
                False,
            ),
            p.create_report_output("the scores and charts, and whether the differences exceed noise."),
            QgsProcessingOutputNumber("AUC", "Area under the first map's success-rate curve"),
        ]

    def execute(self, run: "Run") -> None:
        from ..core.evaluation.success_curves import compare_maps, select_finest_grid
        from ..core.survey.occurrences import Occurrences, exclude_non_deposits
        from ..core.table import Table
        from ..layers.writing import convert_to_features

        stage = run.progress.split_into_stages(read=1, score=17, write=0, report=run.is_report_requested)
        rasters = run.open_rasters("RASTERS")
        grid = select_finest_grid([raster.grid for raster in rasters])
        occurrence_table = exclude_non_deposits(run.read_source("OCCURRENCES", stage.read).table, run.progress)
        occurrences = Occurrences.from_table(occurrence_table, grid.crs)
        comparison = compare_maps(
            [raster.resample_to(grid) for raster in rasters], occurrences, run.get_integer("SEED"), stage.score
        )
        run.outputs.write_layer("OUTPUT", "Success rate", convert_to_features(Table(comparison.table()), stage.write))
        if chart_path := run.outputs.get_staging_path("CHART"):
            from ..core.plots.success import save_comparison_chart

            save_comparison_chart(comparison, chart_path)
        if run.is_report_requested:
            from ..core.report.success import create_success_report

            run.save_report(create_success_report(comparison))
        run.outputs.results["AUC"] = comparison.curves[0].auc
