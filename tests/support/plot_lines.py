"""Inspection of the lines that a plot function draws."""

from matplotlib.figure import Figure


def get_plotted_coordinates(plot_function, *arguments):
    """Call `plot_function` with `arguments` and new axes, and return an (n, 2) array for each `Line2D` drawn."""
    axes = Figure().subplots()
    plot_function(*arguments, axes)
    return [line.get_xydata() for line in axes.lines]
