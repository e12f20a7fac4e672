"""Report sections on the contribution and weights of evidence of each evidence layer."""

import pandas as pd

from ..formatting import format_length, format_list
from ..jobs.learned_map import LearnedMap
from ..plots.evidence import plot_auc_gains
from ..prospectivity.contributions import VERDICT_ADDS, VERDICT_MAY_ADD, LayerContribution
from .page import Page

# An independent layer seldom has this fraction of the occurrences in this fraction of the area.
LEAKAGE_MIN_OCCURRENCE_FRACTION = 0.9
LEAKAGE_MAX_AREA_FRACTION = 0.03


def describe_contributing_layers(result: LearnedMap) -> str:
    """Return a sentence that names the layers with the strongest verdict, or "" if there are no layers."""
    contributions = _sort_layers_by_gain(result)
    for verdict, prefix in (
        (VERDICT_ADDS, "Layers that clearly add"),
        (VERDICT_MAY_ADD, "No layer clearly adds by itself. These may"),
    ):
        if names := [layer.name for layer in contributions if layer.verdict == verdict]:
            return f"{prefix}: {format_list(names)}."
    return "No layer clearly adds by itself." if contributions else ""


def add_evidence_warnings(page: Page, result: LearnedMap) -> None:
    """Add a warning for each excluded layer, and for each layer whose weights suggest label leakage."""
    for message in result.exclusion_messages:
        page.add_warning(f"Left out: {message}")
    occurrence_count = result.cross_validation.has_occurrence.sum()
    for layer in result.layers:
        weights = layer.weights
        if (
            weights is not None
            and weights.occurrence_count >= LEAKAGE_MIN_OCCURRENCE_FRACTION * occurrence_count
            and weights.cell_count <= LEAKAGE_MAX_AREA_FRACTION * weights.total_cell_count
        ):
            page.add_warning(
                f"{layer.name} marks nearly every occurrence, and little else. If it was made from them, or mapped "
                "because of them, the scores are too high: run again without it."
            )


def add_layer_contributions(page: Page, result: LearnedMap) -> None:
    """Add a table and chart of each layer's AUC gain, and the weights of evidence. Add nothing without layers."""
    contributions = _sort_layers_by_gain(result)
    if not contributions:
        return
    page.add_heading("What each layer added")
    columns = {
        "Layer": [layer.name for layer in contributions],
        "Covers": [f"{layer.coverage:.0%}" for layer in contributions],
        "AUC added (95% interval)": [
            f"{layer.auc_gain:+.3f} ({layer.gain_lower_bound:+.3f} to {layer.gain_upper_bound:+.3f})"
            for layer in contributions
        ],
        "Verdict": [layer.verdict for layer in contributions],
    }
    page.add_table(pd.DataFrame(columns))
    with page.add_figure("Blue layers clearly add.", width=5.5, height=0.9 + 0.22 * len(contributions)) as figure:
        plot_auc_gains(contributions, figure.subplots())
    mask_text = ", on the whole survey and not only inside the mask" * (result.mask is not None)
    page.add_paragraph(
        f"A layer adds the AUC that is lost, out of fold, when it is hidden from the forests{mask_text}. Layers "
        "that say the same thing stand in for each other, so the whole can gain more than its parts. The firm verdict "
        "allows for the number of layers tried. Where a layer has a gap, the map takes it as ordinary."
    )
    _add_weights_of_evidence(page, result, contributions)


def _add_weights_of_evidence(page: Page, result: LearnedMap, contributions: list[LayerContribution]) -> None:
    page.add_heading("Weights of evidence")
    rows = []
    for layer in contributions:
        row = {"Layer": layer.name, "Best class or threshold": "covers no occurrence"}
        if weights := layer.weights:
            row |= {
                "Best class or threshold": weights.pattern,
                "Cells": f"{weights.cell_count:,} of {weights.total_cell_count:,}",
                "Occurrences": f"{weights.occurrence_count:,} of {weights.total_occurrence_count:,}",
                "W+": f"{weights.positive_weight:.2f}",
                "W-": f"{weights.negative_weight:.2f}",
                "Contrast": f"{weights.contrast:.2f}",
                "Studentised contrast": f"{weights.studentised_contrast:.1f}",
            }
        rows.append(row)
    page.add_table(pd.DataFrame(rows))
    cell_size = format_length(result.cross_validation.grid.cell_width)
    page.add_paragraph(
        "These are descriptive: they come from all occurrences, are not out of fold, and play no part in the map. "
        "Each is the best of many classes or thresholds, so even noise often has a studentised contrast over 2. Judge "
        f"a layer by what it added. The unit cell is {cell_size} square, "
        "and only ground that the layer covers is counted. Where a count is 0, a half is added to all four."
    )


def _sort_layers_by_gain(result: LearnedMap) -> list[LayerContribution]:
    return sorted(result.layers, key=lambda layer: -layer.auc_gain)
