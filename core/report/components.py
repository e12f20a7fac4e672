"""The report on principal components."""

import numpy as np
import pandas as pd

from ..composition.components import PrincipalComponents
from ..plots.composition import plot_biplot
from .page import Page


def create_components_report(components: PrincipalComponents) -> Page:
    """Return a page with the explained variance, biplot and loadings of `components`."""
    page = Page("Robust principal components")
    component_count = components.loadings.shape[1]
    variance_fractions = components.variance_fractions
    symbols_by_loading = np.array(components.symbols)[np.argsort(-components.loadings[:, 0])]
    symbol_count = min(4, len(symbols_by_loading) // 2)
    positive_symbols = ", ".join(symbols_by_loading[:symbol_count])
    negative_symbols = ", ".join(symbols_by_loading[::-1][:symbol_count])
    exclusion_text = (
        f" Only {len(components.symbols)} of the {components.element_count} elements are used. Left out: "
        f"{components.exclusion_summary}."
    ) * bool(components.exclusion_summary)
    if "not analysed" in components.exclusion_summary:
        exclusion_text += " To include those that one survey lacks, select the other survey's samples."
    page.add_finding(
        f"{component_count} components carry {variance_fractions[:component_count].sum():.0%} of the variance of the "
        f"log-ratios. The first, with {variance_fractions[0]:.0%}, sets {positive_symbols} against {negative_symbols}."
        f"{exclusion_text}"
    )
    caption = (
        "Biplot of the strongest elements. Those that point the same way rise together; samples lie towards the "
        "elements that they are rich in."
    )
    with page.add_figure(caption, height=5.6) as figure:
        plot_biplot(components, figure.subplots())
    page.add_heading("Loadings")
    component_names = [f"PC{index + 1}" for index in range(component_count)]
    loadings = pd.DataFrame(
        np.vstack([variance_fractions[:component_count], components.loadings]).round(3), columns=component_names
    )
    loadings.insert(0, "Element", ["Share of variance", *components.symbols])
    page.add_table(loadings)
    return page
