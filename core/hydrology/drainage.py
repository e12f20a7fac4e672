"""D8 flow routing and flow accumulation on a grid."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..errors import GeoHawkError
from ..raster.grid import CellAreas, Grid

# Row and column offsets of directions 0 to 7, clockwise from north.
_DIRECTION_OFFSETS = np.array([(-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1)], np.int32)


@dataclass(frozen=True)
class Drainage:
    """A D8 flow network, with cells indexed in row-major order.

    `downstream_cells` holds the index of the cell that each cell drains to. Its extra last element is the sink, which
    receives all flow that leaves the network.
    """

    grid: Grid
    valid_cells: np.ndarray  # Rows x columns: True where the DEM has a value.
    downstream_cells: np.ndarray

    @classmethod
    def from_directions(cls, directions: np.ndarray, valid_cells: np.ndarray, grid: Grid) -> "Drainage":
        """Return the network for `directions` (rows x columns). A value outside 0 to 7 drains to the sink."""
        sink_index = valid_cells.size
        cell_indices = np.pad(
            np.where(valid_cells, np.arange(sink_index, dtype=np.int32).reshape(valid_cells.shape), sink_index),
            1,
            constant_values=sink_index,
        )
        downstream_cells = np.full(valid_cells.shape, sink_index, np.int32)
        for direction, (top, left) in enumerate(_DIRECTION_OFFSETS + 1):
            np.copyto(
                downstream_cells,
                cell_indices[top : top + grid.row_count, left : left + grid.column_count],
                where=valid_cells & (directions == direction),
            )
        return cls(grid, valid_cells, np.append(downstream_cells, np.int32(sink_index)))

    @cached_property
    def flow_accumulation(self) -> np.ndarray:
        """The number of cells that drain through each cell, including itself.

        Each iteration doubles the distance over which totals propagate, so the longest river takes about 12 iterations.
        """
        sink_index = len(self.downstream_cells) - 1
        accumulation = np.append(self.valid_cells.ravel(), False).astype(float)
        successors = self.downstream_cells.copy()
        active_cells = np.flatnonzero(successors != sink_index)
        for _ in range(sink_index.bit_length() + 1):
            accumulation += np.bincount(successors[active_cells], accumulation[active_cells], len(accumulation))
            successors[active_cells] = successors[successors[active_cells]]
            active_cells = active_cells[successors[active_cells] != sink_index]
            if not len(active_cells):
                return accumulation[:-1].reshape(self.valid_cells.shape)
        raise GeoHawkError(f"{len(active_cells):,} cells of the DEM drain in circles: resample it, or use another DEM.")

    @cached_property
    def cell_km2(self) -> np.ndarray:
        """The area of each cell in km², as rows x columns."""
        return CellAreas(self.grid).interpolate_rows(range(self.grid.row_count)) / 1e6

    @cached_property
    def upstream_km2(self) -> np.ndarray:
        """The area in km² that drains through each cell, as rows x columns."""
        return self.flow_accumulation * self.cell_km2

    def find_first_outlets(self, outlets: np.ndarray) -> np.ndarray:
        """Return, for each cell and the sink, the index of the first of `outlets` at or downstream of it, or -1."""
        successors = self.downstream_cells.copy()
        successors[outlets] = outlets
        for _ in range(len(successors).bit_length()):
            previous = successors
            successors = successors[successors]
            if np.array_equal(previous, successors):
                break
        outlet_indices = np.full(len(successors), -1, np.int32)
        outlet_indices[outlets] = np.arange(len(outlets))
        return outlet_indices[successors]
