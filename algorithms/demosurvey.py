from typing import TYPE_CHECKING

from .support import parameters as p
from .support import shared
from .support.algorithm import Algorithm, Definitions, ToolboxGroup

if TYPE_CHECKING:
    from .support.run import Run


class DemoSurvey(Algorithm):
    """Makes a synthetic stream-sediment survey to try GeoHawk on.

    It has 27 elements over 44 x 54 km, with five rock types, planted copper-gold deposits, noise and
    non-detects. Map it as iron oxide copper-gold. It describes no real ground.
    """

    title = "Demo survey"
    toolbox_group = ToolboxGroup.START

    def create_definitions(self) -> Definitions:
        return [
            *p.mark_advanced(
                p.create_integer("COUNT", "Samples", "How many samples cover the area.", 1033, 50, 1_000_000),
                shared.create_seed_parameter(),
            ),
            p.create_layer_output(
                "OUTPUT", "Synthetic samples", "Points with assays. A negative value is a detection limit.", p.POINTS
            ),
            p.create_layer_output(
                "OCCURRENCES",
                "Synthetic occurrences",
                "Most of the planted deposits, and some that shed nothing.",
                p.POINTS,
            ),
        ]

    def execute(self, run: "Run") -> None:
        from ..core.demo import demo_survey
        from ..layers import styles
        from ..layers.writing import convert_to_features

        stage = run.progress.split_into_stages(generate=3, write=7)
        survey = demo_survey(run.get_integer("SEED"), run.get_integer("COUNT"), stage.generate)
        run.outputs.write_layer(
            "OUTPUT",
            "Synthetic samples",
            convert_to_features(survey.samples, stage.write),
            styles.create_marker_style("#0072b2", 1.2),
        )
        run.outputs.write_layer(
            "OCCURRENCES",
            "Synthetic occurrences",
            convert_to_features(survey.occurrences, stage.write),
            styles.create_marker_style("white", 3, "triangle"),
        )
