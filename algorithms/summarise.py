from typing import TYPE_CHECKING

from .support import parameters as p
from .support import shared
from .support.algorithm import Algorithm, Definitions, ToolboxGroup

if TYPE_CHECKING:
    from .support.run import Run


class Summarise(Algorithm):
    """Gives each element's percentiles and anomaly thresholds, for all samples and for each group.

    The thresholds are median + 2 MAD and the Tukey fence, both worked out on logarithms. A percentile that falls
    among non-detects is left empty, and the row's remarks give its limit.

    Group by the domain from Find domains, to see what is anomalous within each rock type.
    """

    title = "Summarise elements"
    toolbox_group = ToolboxGroup.EXPLORE

    def create_definitions(self) -> Definitions:
        return [
            shared.create_samples_parameter(p.TABLE),
            shared.create_elements_parameter(),
            p.create_field(
                "GROUP_FIELD",
                "Domain, rock type or other group",
                "Each value gets its own rows. So does each medium, where a field plainly names it.",
                optional=True,
                allow_multiple=True,
            ),
            p.create_layer_output(
                "OUTPUT", "Summary", "A row for each element and group, in the unit that it names.", p.TABLE
            ),
            p.create_report_output("box plots, and a table for each group."),
        ]

    def execute(self, run: "Run") -> None:
        from ..core.jobs.summary import summarise
        from ..core.table import Table
        from ..layers.writing import convert_to_features

        stage = run.progress.split_into_stages(read=3, summarise=2, write=1, report=3 * run.is_report_requested)
        samples = run.read_source("INPUT", stage.read).table
        summary = summarise(samples, run.get_names("ELEMENTS"), run.get_names("GROUP_FIELD"), stage.summarise)
        run.outputs.write_layer("OUTPUT", "Summary", convert_to_features(Table(summary.table), stage.write))
        if run.is_report_requested:
            from ..core.report.summary import create_summary_report

            run.save_report(create_summary_report(summary, stage.report))
