"""Maps, component scores and element profiles of geochemical domains."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from scipy import stats

from ..domains.profiles import find_top_elements
from ..domains.result import Domains
from ..records import has_position
from ..statistics import subsample_evenly
from ..symbology.colours import CATEGORY_COLOURS
from .drawing import subsample_rows
from .maps import MAX_SAMPLE_MARKERS


def plot_domain_map(domains: Domains, axes: Axes) -> None:
    """Draw a map of the samples, coloured by domain."""
    _plot_sample_points(domains, to_rgba_array(CATEGORY_COLOURS)[domains.labels], axes)
    _add_legend(domains.colours, axes)


def plot_component_map(domains: Domains, axes: Axes) -> None:
    """Draw a map of the first three components as red, green and blue, each ranked to use the full range."""
    has_domain = domains.labels >= 0
    scores = domains.scores[has_domain, :3]
    colours = np.zeros((len(has_domain), 3))
    colours[has_domain, : scores.shape[1]] = 0.9 * stats.rankdata(scores, axis=0) / len(scores)
    _plot_sample_points(domains, colours, axes)
    channels = zip(range(scores.shape[1]), ("#e60000", "#00e600", "#0000e6"), strict=False)
    _add_legend(
        {_describe_component(domains, index).replace(" over", "\nover"): colour for index, colour in channels}, axes
    )


def plot_domain_scores(domains: Domains, axes: Axes) -> None:
    """Draw the scores of the first two components, coloured by domain."""
    rows = subsample_rows(np.flatnonzero(domains.labels >= 0))
    x, y = domains.scores[rows, :2].T
    axes.scatter(x, y, s=6, c=to_rgba_array(CATEGORY_COLOURS)[domains.labels[rows]], linewidths=0, alpha=0.7)
    axes.set(xlabel=_describe_component(domains, 0), ylabel=_describe_component(domains, 1))
    _add_legend(domains.colours, axes)


def plot_profiles(domains: Domains, axes: Axes) -> None:
    """Draw a heat map of each element's enrichment factor in each domain."""
    order = np.lexsort((-domains.enrichment.max(axis=0), domains.enrichment.argmax(axis=0)))
    enrichment = domains.enrichment[:, order]
    limit = max(np.abs(enrichment).max(), np.log(2))
    axes.imshow(enrichment, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto")
    for (row, column), value in np.ndenumerate(enrichment):
        colour = "white" if abs(value) > 0.6 * limit else "black"
        text = f"{np.exp(value):.{1 if value < np.log(9.95) else 0}f}"
        axes.text(column, row, text, ha="center", va="center", fontsize=7, color=colour)
    axes.set_xticks(range(len(order)), np.array(domains.symbols)[order])
    axes.set_yticks(range(len(domains.names)), domains.names)
    axes.spines[:].set_visible(False)


def _describe_component(domains: Domains, component_index: int) -> str:
    """Return a label with the elements of the largest positive and negative loadings: "PC1: Ni, Cr over K"."""
    positive_elements, negative_elements = (
        ", ".join(find_top_elements(sign * domains.loadings[:, component_index], domains.symbols)) for sign in (1, -1)
    )
    return f"PC{component_index + 1}: {positive_elements} over {negative_elements}"


def _plot_sample_points(domains: Domains, colours: np.ndarray, axes: Axes) -> None:
    """Draw the samples that have a domain and a position, in km. `colours` has a row for every sample."""
    if domains.sampling is None:
        return
    rows = np.flatnonzero((domains.labels >= 0) & has_position(domains.sampling.xy))
    rows = rows[subsample_evenly(len(rows), MAX_SAMPLE_MARKERS)]
    x, y = domains.sampling.xy[rows].T / 1000
    axes.scatter(x, y, s=np.clip(40_000 / max(len(rows), 1), 1.5, 40), c=colours[rows], linewidths=0)
    axes.set(aspect=1, xlabel="km east", ylabel="km north")
    axes.ticklabel_format(style="plain")


def _add_legend(colour_by_label: dict[str, str], axes: Axes) -> None:
    handles = [
        Line2D([], [], marker="o", linestyle="", color=colour, label=label) for label, colour in colour_by_label.items()
    ]
    axes.legend(handles=handles, loc="upper left", bbox_to_anchor=(1.01, 1), fontsize=8)
