"""The rendered pixels of a map."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from synthetic import CRS, ORIGIN

from geohawk.core.plots.maps import MapContent, plot_map
from geohawk.core.raster.grid import Grid
from geohawk.core.raster.surface import ArraySurface
from geohawk.core.symbology.colours import RAMP_COLOURS
from geohawk.core.symbology.legend import LegendClass


def test_map_orientation_and_colours_match_raster():
    grid = Grid(*ORIGIN, 1000, 1000, 2, 2, CRS)
    figure = Figure()
    legend = [LegendClass(1, 0, "low"), LegendClass(np.inf, 5, "high")]
    plot_map(MapContent([ArraySurface(grid, np.array([[0.0, 9], [0, 0]]))], legend), figure)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    centres = grid.get_cell_centres(*np.indices((2, 2))).reshape(-1, 2)
    x, y = figure.axes[0].transData.transform(centres / 1000).astype(int).T
    colours = [to_hex(pixel / 255) for pixel in np.asarray(canvas.buffer_rgba())[-y, x]]
    assert colours == [RAMP_COLOURS[0], RAMP_COLOURS[5], RAMP_COLOURS[0], RAMP_COLOURS[0]]
    assert x[1] > x[0]
    assert y[1] > y[3]
