"""A biplot of the first two robust principal components."""

from dataclasses import dataclass

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

from ...composition.components import PrincipalComponents
from ..base import Plot, PlotInputs, create_text_halo
from ..composition import plot_loadings


@dataclass(frozen=True)
class Biplot(Plot):
    """The sample scores and element loadings of `components`."""

    key = "biplot"
    title = "Biplot"
    order = 60
    variable_count = 0
    log_switch_count = 0
    missing_value_reason = "too few elements"

    components: PrincipalComponents

    @classmethod
    def from_inputs(cls, inputs: PlotInputs) -> Plot:
        """Return the plot of the component scores, in standard deviations."""
        components = inputs.explorer.components
        x, y = components.scores[:, :2].T / np.sqrt(components.variances[:2, None])
        return cls.from_coordinates(inputs, x, y, components=components)

    @property
    def messages(self) -> list[str]:
        """The base class's messages, and the elements that the analysis excludes."""
        if not self.components.exclusion_summary:
            return super().messages
        summary = f"{len(self.components.symbols)} of {self.components.element_count} elements are used."
        return [*super().messages, f"{summary} Left out: {self.components.exclusion_summary}."]

    def draw_annotations(self, axes: Axes) -> None:
        plot_loadings(self.components, axes, rcParams["text.color"], path_effects=create_text_halo(), clip_on=True)
