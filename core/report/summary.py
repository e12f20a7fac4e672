"""The report of `summarise`."""

import numpy as np
import pandas as pd

from ..formatting import format_count, format_list, format_number
from ..jobs.summary import PERCENTILES, Summary, format_percentile
from ..plots.summary import plot_boxes
from ..progress import Progress
from ..qaqc.levelling import MIN_GROUP_SIZE
from ..summary.groups import ALL_SAMPLES_GROUP, NO_GROUP
from .page import Page

MAX_GROUPS_SHOWN = 15
# Groups whose medians differ by this factor cannot share a threshold.
MIN_REPORTED_MEDIAN_RATIO = 2
_SUBPLOT_COLUMNS = 3
_SUBPLOT_ROWS = 4


def create_summary_report(summary: Summary, progress: Progress | None = None) -> Page:
    """Return a page with box plots, and a table of statistics for all samples and for each of the largest groups."""
    page = Page("Summary statistics", summary.remarks)
    page.add_finding(_format_headline(summary))
    page.mark_remarks_position()
    page.add_paragraph(
        "Both thresholds are worked out on logarithms and turned back, because concentrations are skewed: on raw "
        "values they would flag the tail of an ordinary background. Median + 2 MAD flags about 2% of a lognormal "
        "background, and the Tukey fence 0.35%. A percentile among non-detects is shown as under a limit. Where the "
        "median is one there is no threshold: use the 95th or 98th percentile."
    )
    groups = [*summary.group_sizes][: MAX_GROUPS_SHOWN + 1]
    if len(groups) < len(summary.group_sizes):
        page.add_paragraph(f"The {MAX_GROUPS_SHOWN} largest groups are shown. The output table has them all.")
    page.add_heading("Box plots")
    page.add_paragraph(
        "The box holds the middle half, with the median in black. Whiskers end inside the Tukey fences, and dots lie "
        "beyond. The orange tick is median + 2 MAD. Grey bands are non-detects."
    )
    _add_box_plots(summary, groups, page, progress or Progress())
    page.add_heading("All samples")
    if summary.has_mixed_media:
        page.add_warning("These rows mix media. Take thresholds from each medium's own table.")
    page.add_table(_create_group_table(summary, ALL_SAMPLES_GROUP))
    for group in groups[1:]:
        page.add_heading(f"{group} ({format_count(summary.group_sizes[group], 'sample')})")
        page.add_table(_create_group_table(summary, group))
    return page


def _format_headline(summary: Summary) -> str:
    """Return the finding: counts, and the elements that differ between groups, have outliers or are mostly censored."""
    table = summary.table
    group_count = len(summary.group_sizes) - 1
    sample_count = summary.group_sizes[ALL_SAMPLES_GROUP]
    text = f"{format_count(len(summary.units), 'element')} in {format_count(sample_count, 'sample')}"
    text += f" and {format_count(group_count, 'group')}." if group_count else "."
    group_rows = table[table["group"] != ALL_SAMPLES_GROUP] if group_count else table
    is_comparable = (group_rows["count"] >= MIN_GROUP_SIZE) & (group_rows["group"] != NO_GROUP)
    medians = group_rows[is_comparable].groupby("element")["median"]
    median_ratios = (medians.max() / medians.min()).sort_values(ascending=False, kind="stable")
    if len(large_ratios := median_ratios[median_ratios >= MIN_REPORTED_MEDIAN_RATIO]):
        element_list = format_list(
            (f"{symbol} ({format_number(ratio, 2)} times)" for symbol, ratio in large_ratios.items()), max_count=5
        )
        text += f" The groups' medians differ most in {element_list}: these need a threshold for each group."
    outlier_counts = group_rows.groupby("element")["above_fence"].sum().sort_values(ascending=False, kind="stable")
    if outlier_counts.any():
        element_list = ", ".join(
            f"{symbol} ({count:,.0f})" for symbol, count in outlier_counts[outlier_counts > 0].head(5).items()
        )
        text += (
            f" Samples above the Tukey fence{' of their group' * bool(group_count)} are commonest in {element_list}."
        )
    censored_symbols = table.loc[(table["group"] == ALL_SAMPLES_GROUP) & (table["censored_percent"] > 50), "element"]
    return text + f" Mostly censored: {format_list(censored_symbols, max_count=20)}." * bool(len(censored_symbols))


def _add_box_plots(summary: Summary, groups: list[str], page: Page, progress: Progress) -> None:
    symbols = [symbol for symbol, by_group in summary.distributions.items() if len(by_group[ALL_SAMPLES_GROUP])]
    tick_labels = [name if len(name) <= 24 else f"{name[:11]}…{name[-12:]}" for name in groups]
    for batch_start in progress.track_items(range(0, len(symbols), _SUBPLOT_COLUMNS * _SUBPLOT_ROWS)):
        batch = symbols[batch_start : batch_start + _SUBPLOT_COLUMNS * _SUBPLOT_ROWS]
        row_count = -(-len(batch) // _SUBPLOT_COLUMNS)
        with page.add_figure("", height=row_count * (0.7 + 0.17 * len(groups))) as figure:
            for index, symbol in enumerate(batch):
                axes = figure.add_subplot(row_count, _SUBPLOT_COLUMNS, index + 1)
                plot_boxes(
                    [summary.distributions[symbol][name] for name in groups], symbol, summary.units[symbol], axes
                )
                if index % _SUBPLOT_COLUMNS == 0:
                    axes.set_yticks(range(len(groups)), tick_labels)


def _create_group_table(summary: Summary, group: str) -> pd.DataFrame:
    """Return the percentiles and thresholds of each element in `group`, with display titles."""
    rows = summary.table[summary.table["group"] == group]
    columns = {"Element": rows["element"], "Unit": rows["unit"], "Count": rows["count"]}
    columns["Censored, %"] = np.round(rows["censored_percent"], 1)
    for name in ("p25", "median", "p75", "p95", "p98", "max"):
        columns[name.capitalize()] = [
            format_percentile(by_group[group], PERCENTILES[name], summary.units[symbol])
            for symbol, by_group in summary.distributions.items()
        ]
    columns |= {"Median + 2 MAD": rows["median_2mad"], "Above it": rows["above_2mad"]}
    columns |= {"Tukey fence": rows["tukey_fence"], "Above fence": rows["above_fence"]}
    return pd.DataFrame(columns)
