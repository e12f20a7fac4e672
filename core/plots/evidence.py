"""The contribution of each evidence layer to a prospectivity map."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from ..prospectivity.contributions import VERDICT_ADDS, LayerContribution
from ..symbology.colours import GREY
from .drawing import SERIES_COLOURS


def plot_auc_gains(layers: Sequence[LayerContribution], axes: Axes) -> None:
    """Draw the out-of-fold AUC gain and its interval for each of `layers`, with the first at the top."""
    for row, layer in enumerate(layers):
        colour = SERIES_COLOURS[0] if layer.verdict == VERDICT_ADDS else GREY
        axes.plot([layer.gain_lower_bound, layer.gain_upper_bound], [row, row], color=colour)
        axes.plot(layer.auc_gain, row, "o", color=colour)
    axes.axvline(0, ls="--", color=GREY, lw=1)
    axes.set_yticks(range(len(layers)), [layer.name[:40] for layer in layers])
    axes.set(xlabel="AUC added, out of fold", ylim=(len(layers) - 0.5, -0.5))
