"""The report on levelling."""

import numpy as np
import pandas as pd

from ..formatting import format_list
from ..plots.qaqc import plot_border_pairs, plot_group_levels
from ..progress import Progress
from ..qaqc.levelling import SIGNIFICANCE_LEVEL, Levelling
from .page import Page

MAX_PLOTTED_GROUPS = 12
MAX_PLOTTED_ELEMENTS = 24


def create_levelling_report(levelling: Levelling, progress: Progress) -> Page:
    """Return a page with the levelling factors, and plots of the most shifted elements before and after."""
    page = Page("Levelled assays")
    factors = levelling.factors
    pairs = levelling.border_pairs
    max_log_shifts = np.abs(np.log(factors["factor"].astype(float))).groupby(factors["element"]).max()
    max_log_shifts = max_log_shifts.sort_values(ascending=False)
    levelled_symbols = list(max_log_shifts.index[max_log_shifts > 1e-9])
    assays_by_symbol = {
        original.symbol: (original, levelled)
        for original, levelled in zip(levelling.original_assays, levelling.levelled_assays, strict=True)
    }
    compared_symbols = set(factors.dropna()["element"])
    plotted_assays = [assays_by_symbol[symbol] for symbol in max_log_shifts.index if symbol in compared_symbols][
        :MAX_PLOTTED_ELEMENTS
    ]
    skip_text = " ".join(levelling.skip_messages)
    count_text = f"{len(levelled_symbols)} of {len(assays_by_symbol)} elements"
    if pairs is None:
        groups = pd.Series(levelling.groups).value_counts().index[:MAX_PLOTTED_GROUPS]
        page.add_finding(f"{count_text} were levelled to one median. {skip_text}".strip())
        page.add_heading("Before and after")
        page.add_paragraph(
            "Median and quartiles in ppm, grey before and blue after. Groups, from the left: "
            f"{format_list(groups, MAX_PLOTTED_GROUPS)}."
        )
        group_masks = [levelling.groups == group for group in groups]
        for (original, levelled), axes in page.add_small_multiples(plotted_assays, progress):
            plot_group_levels(original, levelled, group_masks, axes)
    else:
        page.add_finding(
            f"{count_text} step across a border by more than noise (signed-rank test, p under {SIGNIFICANCE_LEVEL}, "
            f"{len(pairs):,} pairs) and were levelled{': ' * bool(levelled_symbols)}"
            f"{format_list(levelled_symbols, max_count=80)}. The others are unchanged. {skip_text}".strip()
        )
        page.add_heading("Before and after")
        page.add_paragraph(
            "Pairs across the border, in ppm: the reference survey along the bottom, the other up the side; grey "
            "before and blue after."
        )
        for (original, levelled), axes in page.add_small_multiples(plotted_assays, progress):
            plot_border_pairs(original, levelled, pairs, axes)
    page.add_heading("Factors")
    page.add_table(factors)
    return page
