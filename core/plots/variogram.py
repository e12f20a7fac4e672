"""Directional variograms and cross-validation plots."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..interpolation.cross_validation import CrossValidation
from ..spatial.anisotropy import Anisotropy
from ..symbology.colours import GREY
from .drawing import SERIES_COLOURS, set_log_ticks, subsample_rows


def plot_variogram(directions: pd.DataFrame, axes: Axes) -> None:
    """Draw the observed and modelled semivariances in `directions`, from `compute_directional_variogram`."""
    for colour, (bearing, lags) in zip(SERIES_COLOURS, directions.groupby("bearing", sort=False), strict=False):
        log_distances = np.log10(lags["distance"])
        axes.plot(log_distances, lags["observed"], "o", markersize=4, color=colour, label=Anisotropy(bearing).bearing)
        axes.plot(log_distances, lags["model"], color=colour, lw=1)
    max_semivariance = directions[["observed", "model"]].max(axis=None)
    axes.set(xlabel="Distance between sites, m", ylabel="Semivariance", ylim=(0, 1.08 * max_semivariance or 1))
    set_log_ticks(axes.xaxis)
    axes.legend(title="Direction", loc="upper left", bbox_to_anchor=(1.01, 1), fontsize=8)


def plot_cross_validation(validation: CrossValidation, is_log: bool, unit: str, figure: Figure) -> None:
    """Draw the kriged and IDW predictions against the observed values, which are base-10 logs if `is_log`."""
    plotted_rows = subsample_rows(np.argsort(validation.observed))
    observed = validation.observed[plotted_rows]
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, title, predicted in zip(panels, ("Kriging", "IDW"), (validation.kriged, validation.idw), strict=True):
        axes.plot(observed, predicted[plotted_rows], ".", markersize=3, alpha=0.5, markeredgewidth=0)
        axes.plot(observed[[0, -1]], observed[[0, -1]], "--", color=GREY, lw=1)
        axes.set(title=title, xlabel=f"Measured, {unit}" if unit else "Measured")
    panels[0].set_ylabel("Predicted from its neighbours")
    if is_log:
        set_log_ticks(panels[0].xaxis)
        set_log_ticks(panels[0].yaxis)
