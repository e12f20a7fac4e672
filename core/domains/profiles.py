"""The enrichment profile of each domain, and the name derived from it."""

from collections.abc import Sequence

import numpy as np

from ..records import deduplicate_names

SINGLE_DOMAIN_NAME = "undivided"
UNASSIGNED_COLOUR = "#c9c9c9"
_MAX_NAME_ELEMENTS = 3
# An element is included in a name if its enrichment is at least this fraction of the highest.
_MIN_PROMINENCE = 0.25
_MIN_ENRICHMENT = 1.2


def compute_enrichments(ratios: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return each domain's median of `ratios` minus the mean over all samples, as domains x elements."""
    return np.array([np.median(ratios[labels == i], axis=0) for i in range(labels.max() + 1)]) - ratios.mean(axis=0)


def create_domain_names(enrichment: np.ndarray, symbols: Sequence[str]) -> list[str]:
    """Return a unique name for each row of `enrichment`, domains x elements, from its most enriched elements.

    Domains with the same enriched elements are distinguished by their relatively most depleted element.

    >>> create_domain_names(np.array([[1.0, 0.6, -1.6], [-0.5, 0.1, 0.4]]), ["Cr", "Ni", "K"])
    ['Cr-Ni', 'K-Ni']
    >>> create_domain_names(np.array([[0.1, 0.1, 0.1, -0.3], [-0.3, -0.3, -0.3, 0.9]]), ["Al", "K", "Ti", "V"])
    ['low V', 'V']
    """
    if len(enrichment) == 1:
        return [SINGLE_DOMAIN_NAME]
    top_elements = [find_top_elements(row, symbols) for row in enrichment]
    names = []
    for domain_elements, row in zip(top_elements, enrichment, strict=True):
        same_name_rows = enrichment[[set(other_elements) == set(domain_elements) for other_elements in top_elements]]
        relative_enrichment = np.where(np.isin(symbols, domain_elements), np.inf, row - same_name_rows.mean(axis=0))
        lowest_symbol = symbols[int(relative_enrichment.argmin())]
        name = "-".join(domain_elements) + f" (lower {lowest_symbol})" * (len(same_name_rows) > 1)
        # In log-ratios, depletion of one element raises all the others slightly, although none is enriched.
        is_depletion_dominant = row.max() < min(np.log(_MIN_ENRICHMENT), -row.min() / 2)
        names.append(f"low {'-'.join(find_top_elements(-row, symbols))}" if is_depletion_dominant else name)
    return deduplicate_names(names)


def find_top_elements(values: np.ndarray, symbols: Sequence[str]) -> list[str]:
    """Return the symbols of up to `_MAX_NAME_ELEMENTS` of the highest `values`, in descending order."""
    top_index, *other_indices = np.argsort(-values, kind="stable")[:_MAX_NAME_ELEMENTS]
    return [symbols[top_index]] + [
        symbols[i] for i in other_indices if values[i] >= _MIN_PROMINENCE * values[top_index]
    ]
