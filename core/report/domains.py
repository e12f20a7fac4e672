"""The report of `find_domains`."""

import numpy as np
import pandas as pd

from ..assays.grades import get_conventional_unit
from ..assays.units import PPM_PER_UNIT
from ..domains.profiles import find_top_elements
from ..domains.result import Domains
from ..domains.selection import compute_chance_agreement, find_neighbour_pairs
from ..domains.surveys import group_rows_by_survey
from ..formatting import format_count, format_list
from ..plots.domains import plot_component_map, plot_domain_map, plot_domain_scores, plot_profiles
from ..statistics import compute_median
from ..summary.distribution import Distribution
from .page import Page

# At this membership, a sample's domain is four times as probable as all other domains together.
MIN_CONFIDENT_MEMBERSHIP = 0.8


def create_domains_report(domains: Domains) -> Page:
    """Return a page with the map, element profiles, median concentrations and components of `domains`."""
    page = Page("Geochemical domains", domains.remarks)
    has_multiple_domains = len(domains.names) > 1
    page.add_finding(_format_headline(domains))
    page.mark_remarks_position()
    if domains.sampling and has_multiple_domains:
        with page.add_figure("Each sample's domain.", height=6, layout="compressed") as figure:
            plot_domain_map(domains, figure.subplots())
    if has_multiple_domains:
        page.add_heading("Profiles")
        page.add_table(_create_overview_table(domains))
        caption = "Each element as a multiple of the survey's average, once dilution is allowed for."
        with page.add_figure(caption, height=0.7 + 0.35 * len(domains.names)) as figure:
            plot_profiles(domains, figure.subplots())
    page.add_heading("Median concentrations")
    page.add_table(_create_median_table(domains))
    page.add_heading("Components")
    if domains.sampling:
        caption = (
            "The first three components of the log-ratios as red, green and blue. Like colours are like compositions. "
            "A true contact shows here as a change of colour, since this map knows nothing of the domains."
        )
        with page.add_figure(caption, height=6, layout="compressed") as figure:
            plot_component_map(domains, figure.subplots())
    with page.add_figure("The first two components. Later ones may separate what overlaps here.", height=4) as figure:
        plot_domain_scores(domains, figure.subplots())
    if has_multiple_domains and len(surveys := group_rows_by_survey(domains.survey_names)) > 1:
        page.add_heading("Samples by survey")
        page.add_paragraph("A domain that stops at a survey's edge may be a laboratory's doing. Check it on the map.")
        counts = {
            name: np.bincount(domains.labels[rows] + 1, minlength=len(domains.names) + 1)[1:]
            for name, rows in surveys.items()
        }
        page.add_table(pd.concat([pd.DataFrame({"Domain": domains.names}), pd.DataFrame(counts)], axis=1))
    return page


def _format_headline(domains: Domains) -> str:
    """Return the finding: the number and sizes of the domains, and how distinct they are."""
    is_assigned = domains.labels >= 0
    samples_text = format_count(int(is_assigned.sum()), "sample")
    unassigned_text = (
        "" if is_assigned.all() else f" Too few elements to place: {format_count(int(np.sum(~is_assigned)), 'sample')}."
    )
    if len(domains.names) == 1 and domains.settings.domains:
        return f"The {samples_text} are one domain, as asked.{unassigned_text}"
    if len(domains.names) == 1:
        spatial_text = ", and no marked difference that holds from one area to another" if domains.sampling else ""
        return (
            f"The {samples_text} are one domain: their rock-forming elements show no gap in composition"
            f"{spatial_text}. To divide them anyway, give a number of domains.{unassigned_text}"
        )
    domain_percentages = (f"{row.domain} ({row.percent:.0f}%)" for row in domains.table.itertuples())
    request_text = ", as asked" * bool(domains.settings.domains)
    count_text = f"The {samples_text} fall into {len(domains.names)} domains{request_text}"
    confident_fraction = np.mean(domains.membership[is_assigned] >= MIN_CONFIDENT_MEMBERSHIP)
    return (
        f"{count_text}: {format_list(domain_percentages, max_count=12)}. {_describe_separation(domains)} "
        f"{confident_fraction:.0%} of the samples plainly fit one domain best."
        f"{_describe_spatial_agreement(domains)}{unassigned_text}"
    )


def _describe_separation(domains: Domains) -> str:
    """Return a sentence on which domains are separated in composition, and which are gradational."""
    if not domains.gradational_pairs:
        return "The split is clear: a gap in composition separates each domain from every other."
    distinct_names = [
        name for index, name in enumerate(domains.names) if not any(index in pair for pair in domains.gradational_pairs)
    ]
    if distinct_names:
        return f"A gap in composition sets {format_list(distinct_names)} apart. The others grade into one another."
    return "The split is gradational: each domain grades into another, so its edge is not a sharp contact."


def _describe_spatial_agreement(domains: Domains) -> str:
    """Return a sentence on how often neighbouring samples share a domain, or "" without positions."""
    if domains.sampling is None:
        return ""
    assigned_xy = np.where(domains.labels[:, None] >= 0, domains.sampling.xy, np.nan)
    pair_labels = domains.labels[find_neighbour_pairs(assigned_xy)]
    if not len(pair_labels):
        return ""
    agreement = np.mean(pair_labels[:, 0] == pair_labels[:, 1])
    chance_agreement = compute_chance_agreement(pair_labels)
    return f" On the map, {agreement:.0%} of neighbours share a domain, against {chance_agreement:.0%} by chance."


def _create_overview_table(domains: Domains) -> pd.DataFrame:
    """Return each domain's size, depleted elements and gradational neighbours."""
    table = domains.table.set_axis(["Domain", "Samples", "Per cent"], axis=1)
    table["Low in"] = [", ".join(find_top_elements(-row, domains.symbols)) for row in domains.enrichment]
    table["Grades into"] = [
        ", ".join(domains.names[sum(pair) - index] for pair in domains.gradational_pairs if index in pair)
        for index in table.index
    ]
    return table


def _create_median_table(domains: Domains) -> pd.DataFrame:
    """Return each element's median in each domain, in the element's conventional unit."""
    rows = []
    for assay in domains.suite:
        medians = (
            Distribution.from_assay(assay.take_rows(domains.labels == index)).compute_percentile(50)
            for index in range(len(domains.names))
        )
        unit = get_conventional_unit(assay.symbol, compute_median(assay.ppm))
        rows.append([assay.symbol, unit, *(ppm / PPM_PER_UNIT.get(unit, 1) for ppm in medians)])
    return pd.DataFrame(rows, columns=["Element", "Unit", *domains.names])
