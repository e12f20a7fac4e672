from typing import TYPE_CHECKING

from ..core.errors import GeoHawkError
from ..core.qaqc.settings import LEVELLING_METHODS, LevellingSettings
from .support import parameters as p
from .support import shared
from .support.algorithm import Algorithm, Definitions, ToolboxGroup

if TYPE_CHECKING:
    from .support.run import Run


class LevelAssays(Algorithm):
    """Removes differences in level between rock types, lab batches or surveys.

    By group, each group's median is brought to the common one. That suits rock types and batches.

    Surveys cover different geology, so their medians should differ. By border compares only nearby
    samples across their borders, and shifts only the elements that step by more than noise.
    """

    title = "Level assays"
    toolbox_group = ToolboxGroup.PREPARE

    def create_definitions(self) -> Definitions:
        return [
            shared.create_samples_parameter(p.TABLE),
            p.create_field(
                "GROUP_FIELD",
                "Rock type, batch or survey",
                "After Merge vector layers, the survey is in the field called layer.",
                optional=True,
            ),
            p.create_choice(
                "METHOD",
                "Method",
                "If not set: border for a field called layer, path or survey, and group for any other.",
                LEVELLING_METHODS,
                optional=True,
            ),
            p.create_source(
                "POLYGONS", "Or polygons", "Instead of a field: a geological map, say.", p.POLYGONS, optional=True
            ),
            p.create_field(
                "POLYGON_FIELD",
                "Field of the polygons",
                "The field that names their rock type or group.",
                True,
                "POLYGONS",
            ),
            *p.mark_advanced(
                p.create_boolean(
                    "SPREAD",
                    "Match spreads too",
                    "By group: also evens out the spread of the logs, in groups of 30 or more.",
                ),
                p.create_float(
                    "DISTANCE",
                    "Pair distance in metres",
                    "By border: the widest gap within a pair. If not set, 1.5 to 3 sample spacings.",
                    None,
                ),
                shared.create_elements_parameter(),
            ),
            p.create_layer_output(
                "OUTPUT",
                "Levelled samples",
                "The input, with levelled values and limits in the same fields and units. Fields such as "
                "unlevelled_Cu_ppm keep the lab's values, which targets quote.",
            ),
            p.create_report_output("the factors, and plots before and after."),
        ]

    def execute(self, run: "Run") -> None:
        from ..core.assays.censoring import create_source_fields
        from ..core.jobs.levelling import level_assays
        from ..core.qaqc.lab_values import create_lab_value_fields
        from ..layers.polygons import find_polygon_values
        from ..layers.writing import append_fields

        stage = run.progress.split_into_stages(read=4, polygons=2, level=3, write=7, report=4 * run.is_report_requested)
        group_field = run.get_string("GROUP_FIELD")
        polygons = self.parameterAsSource(run.parameters, "POLYGONS", run.context)
        if bool(group_field) == (polygons is not None):
            state = "both set" if group_field else "both empty"
            raise GeoHawkError(f"GROUP_FIELD and POLYGONS are {state}: choose either GROUP_FIELD or POLYGONS.")
        samples = run.read_source("INPUT", stage.read)
        if polygons is None:
            groups = samples.table.get_strings(group_field)
        else:
            groups = find_polygon_values(
                samples, polygons, run.get_string("POLYGON_FIELD"), run.context, stage.polygons
            )
        settings = LevellingSettings(
            run.get_names("ELEMENTS"),
            group_field,
            run.get_choice("METHOD"),
            run.get_boolean("SPREAD"),
            run.get_optional_float("DISTANCE"),
        )
        levelling = level_assays(samples.table, groups, settings, stage.level)
        fields = create_source_fields(levelling.levelled_assays)
        fields |= create_lab_value_fields(samples.table, levelling.original_assays)
        run.outputs.write_layer(
            "OUTPUT", "Levelled samples", append_fields(samples, fields, stage.write, replaced_names=fields)
        )
        if run.is_report_requested:
            from ..core.report.levelling import create_levelling_report

            run.save_report(create_levelling_report(levelling, stage.report))
