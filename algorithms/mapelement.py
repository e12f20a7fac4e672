from typing import TYPE_CHECKING

from .support import parameters as p
from .support import shared
from .support.algorithm import Algorithm, Definitions, ToolboxGroup

if TYPE_CHECKING:
    from .support.run import Run


class MapElement(Algorithm):
    """Draws one element as graduated dots, in its own unit: the usual first look.

    Classes break at the 50th, 75th, 90th, 95th and 98th percentile, or at your own grades. Non-detects are hollow.
    """

    title = "Map one element"
    toolbox_group = ToolboxGroup.DAILY

    def create_definitions(self) -> Definitions:
        return [
            shared.create_samples_parameter(),
            p.create_field("ELEMENT", "Element", "A field, or an element's symbol."),
            p.create_string(
                "BREAKS",
                "Class breaks (empty for percentiles)",
                "Up to 11 grades, such as 10;20;50 ppb. With no unit, they are in the field's. A sample on a break is "
                "in the class under it.",
            ),
            p.create_layer_output(
                "OUTPUT",
                "Dot map",
                "The input, styled by dot_value: the concentration, or -1 for a non-detect.",
                p.POINTS,
            ),
        ]

    def execute(self, run: "Run") -> None:
        from ..core.survey.sample_reader import SingleMediumReader
        from ..core.symbology.dots import NOT_DETECTED, create_dot_classes
        from ..layers import styles
        from ..layers.writing import append_fields

        stage = run.progress.split_into_stages(read=4, write=6)
        samples = run.read_source("INPUT", stage.read)
        column = SingleMediumReader(samples.table, stage.write.zero_width_range).read_column(run.get_string("ELEMENT"))
        values, classes = create_dot_classes(column, run.get_string("BREAKS"))
        style = styles.create_dot_style(
            "dot_value", classes, NOT_DETECTED if column.assay and column.assay.is_below_limit.any() else None
        )
        title = f"{column.assay.sources[0].formula} ({column.unit})" if column.assay else column.name
        run.outputs.write_layer("OUTPUT", title, append_fields(samples, {"dot_value": values}, stage.write), style)
