"""Biplots and correlation matrices of the elements."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.cluster import hierarchy

from ..composition.components import PrincipalComponents
from ..symbology.colours import GREY
from .drawing import SERIES_COLOURS, subsample_rows

MAX_ARROWS = 18
MIN_LABEL_SEPARATION = 0.42  # In standard deviations.


def plot_biplot(components: PrincipalComponents, axes: Axes) -> None:
    """Draw the scores, in standard deviations, and the loadings of the first two `components`."""
    standard_deviations = np.sqrt(components.variances[:2])
    scores = subsample_rows(components.scores)[:, :2] / standard_deviations
    axes.plot(*scores.T, ".", ms=2.5, color=GREY, alpha=0.5)
    plot_loadings(components, axes, SERIES_COLOURS[0])
    axes.set(xlim=(-4, 4), ylim=(-4, 4), aspect=1)


def plot_loadings(components: PrincipalComponents, axes: Axes, colour: str, **text_style: Any) -> None:
    """Draw the `MAX_ARROWS` longest loading vectors, scaled for scores in standard deviations.

    `text_style` is passed to `Axes.text` for the element labels.
    """
    arrows = components.loadings[:, :2] * np.sqrt(components.variances[:2])
    lengths = np.hypot(*arrows.T)
    occupied_xy = np.empty((0, 2))
    for index in np.argsort(-lengths)[:MAX_ARROWS]:
        tip = 3.5 * arrows[index] / lengths.max()
        # Use the first position along the arrow's direction that is clear of the previous labels.
        candidate_xy = tip + np.arange(0.2, 3, 0.1)[:, None] * arrows[index] / lengths[index]
        is_clear = (np.abs(candidate_xy[:, None] - occupied_xy).max(axis=2) > MIN_LABEL_SEPARATION).all(axis=1)
        label_xy = candidate_xy[is_clear.argmax()]
        occupied_xy = np.vstack([occupied_xy, label_xy])
        axes.plot([0, tip[0]], [0, tip[1]], color=colour, lw=0.7)
        axes.plot([tip[0], label_xy[0]], [tip[1], label_xy[1]], ":", color=colour, lw=0.5)
        symbol = components.symbols[index]
        axes.text(label_xy[0], label_xy[1], symbol, ha="center", va="center", weight="bold", **text_style)
    pc1_fraction, pc2_fraction = components.variance_fractions[:2]
    axes.set(xlabel=f"PC1 ({pc1_fraction:.0%}), standard deviations", ylabel=f"PC2 ({pc2_fraction:.0%})")


def plot_correlations(correlations: pd.DataFrame, axes: Axes) -> None:
    """Draw the square matrix `correlations` as a heat map, ordered by average-linkage clustering."""
    order = hierarchy.leaves_list(hierarchy.linkage(correlations.to_numpy(), "average"))
    names = correlations.index[order]
    image = axes.imshow(correlations.iloc[order, order], cmap="RdBu_r", vmin=-1, vmax=1)
    axes.figure.colorbar(image, shrink=0.6)
    axes.set_xticks(range(len(names)), names, rotation=90, fontsize=7)
    axes.set_yticks(range(len(names)), names, fontsize=7)
