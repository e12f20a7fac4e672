from typing import TYPE_CHECKING

from .support import parameters as p
from .support import shared
from .support.algorithm import Algorithm, Definitions, ToolboxGroup

if TYPE_CHECKING:
    from .support.run import Run


class Components(Algorithm):
    """Finds the main patterns among the elements, as robust principal components of their log-ratios.

    The first components usually follow rock type, and mineralisation shows in a later one. Outliers
    do not steer the components, but they get scores like every other sample.
    """

    title = "Principal components"
    toolbox_group = ToolboxGroup.EXPLORE

    def create_definitions(self) -> Definitions:
        return [
            shared.create_samples_parameter(p.TABLE),
            shared.create_elements_parameter(),
            *p.mark_advanced(
                p.create_integer("COMPONENTS", "Components", "How many to keep.", 5, 2, 80),
                shared.create_seed_parameter(),
            ),
            p.create_layer_output("OUTPUT", "Component scores", "The input with pc_1, pc_2 and so on."),
            p.create_report_output("the loadings and a biplot."),
        ]

    def execute(self, run: "Run") -> None:
        from ..core.assays.reader import Column
        from ..core.composition.components import compute_robust_components
        from ..core.composition.logratio import Composition
        from ..core.survey.sample_reader import SampleReader
        from ..core.symbology.dots import create_dot_classes
        from ..layers import styles
        from ..layers.writing import append_fields

        stage = run.progress.split_into_stages(read=3, assays=1, components=2, write=4)
        samples = run.read_source("INPUT", stage.read)
        reader = SampleReader(samples.table, stage.assays)
        assays = reader.read_assays(run.get_names("ELEMENTS"))
        components = compute_robust_components(
            Composition.from_assays(assays, run.progress),
            run.get_integer("COMPONENTS"),
            run.get_integer("SEED"),
            stage.components,
        )
        row_scores = reader.preparation.expand_samples(components.scores)
        fields = {f"pc_{number}": scores for number, scores in enumerate(row_scores.T, 1)}
        style = styles.create_dot_style("pc_1", create_dot_classes(Column("pc_1", fields["pc_1"]))[1], None)
        run.outputs.write_layer("OUTPUT", "Component scores", append_fields(samples, fields, stage.write), style)
        if run.is_report_requested:
            from ..core.report.components import create_components_report

            run.save_report(create_components_report(components))
