"""The streams above an anomalous sample, and where on them to sample next."""

from dataclasses import dataclass

import numpy as np

from ..hydrology.drainage import Drainage

# Metres upstream of a confluence, beyond the other stream's flood deposits.
CONFLUENCE_CLEARANCE = 100
# Metres from the sample.
MAX_WALKING_DISTANCE = 5000
MIN_GULLY_KM2 = 0.1


@dataclass(frozen=True)
class Streams:
    """The cells of `drainage` that drain at least `min_area_km2`. Cells are identified by their flat indices."""

    drainage: Drainage
    min_area_km2: float

    @property
    def upstream_km2(self) -> np.ndarray:
        return self.drainage.upstream_km2.ravel()

    def get_cell_positions(self, cells: np.ndarray) -> np.ndarray:
        """Return the centres of `cells` in the DEM's CRS."""
        return self.drainage.grid.get_cell_centres(*np.divmod(cells, self.drainage.grid.column_count))

    def select_walkable_cells(self, basin: np.ndarray, sample_xy: np.ndarray) -> np.ndarray:
        """Return the cells of `basin` within MAX_WALKING_DISTANCE of `sample_xy`."""
        return basin[np.hypot(*(self.get_cell_positions(basin) - sample_xy).T) <= MAX_WALKING_DISTANCE]

    def select_sites(self, basins: list[np.ndarray], max_site_count: int) -> tuple[np.ndarray, int]:
        """Return a cell on each branch above a confluence, lowest first, and the number of confluences omitted.

        `basins` holds the cells upstream of each sample. The main stream counts as a branch, to distinguish a source on
        it from one on its tributary. The largest confluences are taken, up to `max_site_count` sites.
        """
        basin_cells = np.concatenate([np.empty(0, int), *basins])
        cells = basin_cells[self.upstream_km2[basin_cells] >= self.min_area_km2]
        donors = self._find_donors(cells)
        confluences = [branches for cell, branches in donors.items() if len(branches) > 1 and cell in cells]
        confluences.sort(key=lambda branches: -np.sort(self.upstream_km2[branches])[-2])
        confluence_count = int(np.sum(np.cumsum(list(map(len, confluences))) <= max_site_count))
        sites = [
            self._move_above_confluence(branch, donors)
            for branches in confluences[:confluence_count]
            for branch in branches
        ]
        for basin in basins:
            area = len(basin) * self.drainage.grid.cell_width**2 / 1e6
            if area >= MIN_GULLY_KM2 and not np.isin(basin, sites).any():
                # With no tributary, a site that drains half of the basin bisects the search area.
                sites.append(basin[np.abs(self.upstream_km2[basin] - area / 2).argmin()])
        site_cells = np.array(sites[:max_site_count], int)
        return site_cells[np.argsort(-self.upstream_km2[site_cells], kind="stable")], len(
            confluences
        ) - confluence_count

    def trace_reaches(self, is_shown: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """Return the streams in `is_shown` as lines between confluences, and the area in km² that each drains."""
        cells = np.flatnonzero(is_shown.ravel() & (self.upstream_km2 >= self.min_area_km2))
        donors = self._find_donors(cells)
        downstream = dict(zip(cells.tolist(), self.drainage.downstream_cells[cells].tolist(), strict=True))
        lines = []
        areas = []
        for head in (cell for cell in downstream if len(donors.get(cell, ())) != 1):
            path = [head]
            while downstream[path[-1]] in downstream and (len(path) == 1 or len(donors[path[-1]]) == 1):
                path.append(downstream[path[-1]])
            if len(path) > 1:
                lines.append(self.get_cell_positions(np.array(path)))
                areas.append(self.upstream_km2[path[-2]])
        return lines, np.array(areas)

    def _find_donors(self, cells: np.ndarray) -> dict[int, list[int]]:
        """Return, for each cell that any of `cells` drains into, the cells that do."""
        donors: dict[int, list[int]] = {}
        for cell, downstream in zip(cells.tolist(), self.drainage.downstream_cells[cells].tolist(), strict=True):
            donors.setdefault(downstream, []).append(cell)
        return donors

    def _move_above_confluence(self, cell: int, donors: dict[int, list[int]]) -> int:
        """Return the cell CONFLUENCE_CLEARANCE upstream of `cell`, or the next confluence if that is nearer."""
        for _ in range(round(CONFLUENCE_CLEARANCE / self.drainage.grid.cell_width) - 1):
            if len(donors.get(cell, ())) != 1:
                break
            cell = donors[cell][0]
        return cell
