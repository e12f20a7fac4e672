"""The report of `read_assays`."""

import numpy as np
import pandas as pd

from ..assays.cells import CellState
from ..assays.censoring import Assay
from ..assays.planning.plan import OTHER
from ..formatting import format_list
from ..importing.clean import ImportResult
from ..plots.assays import plot_histogram, plot_probability
from ..progress import Progress
from .page import Page

_PERCENTILES = (0, 25, 50, 75, 90, 95, 98, 100)


def create_import_report(result: ImportResult, progress: Progress | None = None) -> Page:
    """Return a page with the column plan, log messages, and each element's statistics and distribution plots."""
    page = Page("Imported assays", result.remarks)
    samples = result.samples
    located_count = samples.is_located.sum()
    warning_count = sum(remark.is_warning for remark in result.remarks)
    page.add_finding(
        f"{len(samples):,} samples, {located_count:,} of them with a position, and {len(result.assays)} elements, "
        f"now in ppm. Control rows: {len(result.controls):,}. Things to check, listed below: {warning_count}."
    )
    _add_column_plan(page, result)
    page.mark_remarks_position()
    page.add_heading("Elements")
    page.add_table(pd.DataFrame([_summarise_assay(assay) for assay in result.assays]))
    page.add_heading("Distributions")
    page.add_paragraph(
        "In ppm, on log scales, with non-detects in grey. A lognormal element is a straight line on its probability "
        "plot; a bend marks a second population."
    )
    plot_functions = (plot_histogram, plot_probability)
    charts = [(assay, plot) for assay in result.assays if assay.is_detected.any() for plot in plot_functions]
    for (assay, plot), axes in page.add_small_multiples(charts, progress or Progress()):
        plot(assay, axes)
    return page


def _add_column_plan(page: Page, result: ImportResult) -> None:
    """Add the column plan, with warnings first and without empty columns."""
    page.add_heading("How each column was read")
    page.add_paragraph("Doubts come first. To change anything, edit the COLUMNS table and give it back as PLAN.")
    columns = result.columns
    columns = columns.iloc[np.lexsort((columns["role"] == OTHER, columns["doubt"] == ""))].drop(columns="file_says")
    non_empty_names = [name for name in columns if (columns[name].notna() & (columns[name] != "")).any()]
    page.add_table(columns[non_empty_names].rename(columns=lambda name: name.replace("_", " ").capitalize()))


def _summarise_assay(assay: Assay) -> dict[str, object]:
    """Return a table row with the source fields, censored and missing percentages, and percentiles of `assay`."""
    finite_ppm = assay.ppm[np.isfinite(assay.ppm)]
    state_percentages = {
        f"{name} %": round(100 * np.mean(assay.state == state), 1)
        for name, state in (("Below", CellState.BELOW), ("Above", CellState.ABOVE), ("Missing", CellState.MISSING))
    }
    values = np.percentile(finite_ppm, _PERCENTILES) if len(finite_ppm) else [np.nan] * len(_PERCENTILES)
    identifiers = {"Element": assay.symbol, "From": format_list(source.field for source in assay.sources)}
    titles = [{0: "Min", 100: "Max"}.get(percentile, f"P{percentile}") for percentile in _PERCENTILES]
    return identifiers | state_percentages | dict(zip(titles, values, strict=True))
