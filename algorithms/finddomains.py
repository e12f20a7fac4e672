from typing import TYPE_CHECKING

from .support import parameters as p
from .support import shared
from .support.algorithm import Algorithm, Definitions, ToolboxGroup

if TYPE_CHECKING:
    from .support.run import Run


class FindDomains(Algorithm):
    """Sorts samples into domains that stand for rock types, and names each for what is high in it.

    It uses the log-ratios of rock-forming elements, so dilution plays no part. Merged surveys are
    brought to one level first. One population gives one domain.

    Give the field domain to Summarise elements, Map anomalies or Level assays, to see what is anomalous within each.
    """

    title = "Find domains"
    toolbox_group = ToolboxGroup.EXPLORE

    def create_definitions(self) -> Definitions:
        return [
            shared.create_samples_parameter(p.TABLE),
            p.create_field(
                "ELEMENTS",
                "Elements (empty for the rock-forming ones)",
                "By field or symbol. With an ore metal among them, its anomaly may become a domain.",
                optional=True,
                allow_multiple=True,
            ),
            p.create_integer(
                "DOMAINS", "Number of domains (0 to choose it)", "With 0, as many as the samples show.", 0, 0, 12
            ),
            p.create_layer_output(
                "OUTPUT", "Samples by domain", "The input with domain, and its membership from 0 to 1."
            ),
            p.create_layer_output("POLYGONS", "Domains", "The sampled ground of each domain.", p.POLYGONS),
            p.create_report_output("each domain's profile, its map, and a red-green-blue map of three components."),
        ]

    def execute(self, run: "Run") -> None:
        from ..core.domains.outlines import trace_domain_outlines
        from ..core.domains.profiles import UNASSIGNED_COLOUR
        from ..core.jobs.domains import find_domains
        from ..core.table import Table
        from ..layers import styles
        from ..layers.writing import append_fields, convert_to_features

        are_polygons_requested = run.outputs.is_requested("POLYGONS")
        stage = run.progress.split_into_stages(
            read=3, cluster=3, write=4, outline=are_polygons_requested, report=run.is_report_requested
        )
        samples = run.read_source("INPUT", stage.read)
        result = find_domains(samples.table, run.get_names("ELEMENTS"), run.get_integer("DOMAINS"), stage.cluster)
        legend_entries: list = [(name, colour, 1.8, name) for name, colour in result.colours.items()]
        if (result.labels < 0).any():
            legend_entries.append((None, UNASSIGNED_COLOUR, 1.2, "no domain"))
        points = append_fields(samples, result.sample_fields, stage.write)
        run.outputs.write_layer(
            "OUTPUT", "Samples by domain", points, styles.create_category_style("domain", legend_entries)
        )
        if are_polygons_requested and result.sampling is None:
            run.progress.warn("No polygons were written, because the samples have no usable positions.")
        elif are_polygons_requested:
            table = Table(result.table, crs=result.crs)
            polygons = convert_to_features(
                table, stage.report.zero_width_range, trace_domain_outlines(result, stage.outline)
            )
            run.outputs.write_layer(
                "POLYGONS", "Domains", polygons, styles.create_polygon_style("domain", result.colours)
            )
        if run.is_report_requested:
            from ..core.report.domains import create_domains_report

            run.save_report(create_domains_report(result))
