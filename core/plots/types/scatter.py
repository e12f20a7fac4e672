"""A scatter plot of two variables."""

from matplotlib.axes import Axes

from ..base import Plot, PlotInputs


class ScatterPlot(Plot):
    """The first variable on x against the second on y, each with a log switch."""

    key = "scatter"
    title = "Scatter"
    order = 30
    is_default = True
    variable_count = 2
    log_switch_count = 2

    @classmethod
    def from_inputs(cls, inputs: PlotInputs) -> Plot:
        """Return the plot of the samples that have a value on both axes."""
        return cls.from_coordinates(inputs, inputs.get_axis_values(0), inputs.get_axis_values(1))

    def draw_annotations(self, axes: Axes) -> None:
        """Label each axis with its variable."""
        super().draw_annotations(axes)
        axes.set_ylabel(self.variables[1].label)
