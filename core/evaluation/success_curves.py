"""Success-rate curves: the fraction of known occurrences in a map's highest-valued fraction of the area."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import scipy
from scipy.spatial import KDTree

from ..errors import GeoHawkError
from ..progress import Progress
from ..raster.grid import CellAreas, Grid
from ..raster.surface import Surface
from ..survey.occurrences import Occurrences
from ..threads import map_in_thread_pool

RESAMPLE_COUNT = 2000
# Occurrences cluster in mining camps, which are the bootstrap's resampling units. These are the candidate camp radii,
# as fractions of the mapped area's width.
CAMP_RADII = np.array([0.1, 0.05, 0.025, 0.0125])
MIN_CAMPS = 5
MIN_OCCURRENCES = 10
_PROFILE_CELLS = 50_000


@dataclass(frozen=True)
class SuccessCurve:
    """The success-rate curve of one map. All arrays but `profile` have one value for each point of an occurrence.

    Attributes
    ----------
    name : str
        The name of the map.
    occurrence_index : array of int
        The occurrence of each point. A line or a polygon has many points, and is scored by their mean.
    values : array
        The map's value at each point.
    fraction_above, fraction_at_or_above : array
        The fraction of the area with a higher value, excluding and including ties.
    profile : array of shape (2, cells)
        The values and ground areas of evenly spaced cells, for the prediction-area plot.
    """

    name: str
    occurrence_index: np.ndarray
    values: np.ndarray
    fraction_above: np.ndarray
    fraction_at_or_above: np.ndarray
    profile: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        """The weight of each point. They sum to 1, and each occurrence has the same total."""
        counts = np.bincount(self.occurrence_index)
        return 1 / counts[self.occurrence_index] / len(counts)

    @property
    def ranks(self) -> np.ndarray:
        """Each occurrence's mid-rank from 0 to 1. Their mean is the area under the curve."""
        return _compute_group_means(self.occurrence_index, 1 - (self.fraction_above + self.fraction_at_or_above) / 2)

    @property
    def auc(self) -> float:
        return float(self.ranks.mean())

    def compute_capture(self, area_fraction: float) -> np.ndarray:
        """Return the fraction of each occurrence in the top `area_fraction` of the map, interpolating across ties."""
        tied_fraction = np.maximum(self.fraction_at_or_above - self.fraction_above, 1e-12)
        return _compute_group_means(
            self.occurrence_index, np.clip((area_fraction - self.fraction_above) / tied_fraction, 0, 1)
        )

    def compute_vertices(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the curve's vertices: the fractions of the area (x) and of the occurrences (y)."""
        order = np.argsort(self.fraction_above)
        fractions_above, first_indices, counts = np.unique(
            self.fraction_above[order], return_index=True, return_counts=True
        )
        x = np.column_stack([fractions_above, self.fraction_at_or_above[order][first_indices]]).ravel()
        cumulative_weights = np.append(0, np.cumsum(self.weights[order]))
        y = cumulative_weights[np.column_stack([first_indices, first_indices + counts]).ravel()]
        return np.r_[0, x, 1], np.r_[0, y, 1]

    def compute_crossing_fraction(self) -> float:
        """Return the area fraction at which the two lines of the prediction-area plot intersect."""
        x, y = self.compute_vertices()
        return float(np.interp(1, x + y, x))


@dataclass(frozen=True)
class MapComparison:
    """The success-rate curves of several maps on their common area, with paired bootstrap statistics."""

    curves: tuple[SuccessCurve, ...]
    area: float  # Square metres.
    is_inside: np.ndarray  # Whether each occurrence is in the common area.
    camps: np.ndarray  # The camp index of each occurrence in the common area.
    seed: int

    @cached_property
    def _bootstrap_counts(self) -> np.ndarray:
        """The count of each camp in each resample. All maps use the same resamples, so differences are paired."""
        camp_count = self.camps.max() + 1
        return np.random.default_rng(self.seed).multinomial(
            camp_count, np.full(camp_count, 1 / camp_count), RESAMPLE_COUNT
        )

    def compute_confidence_interval(self, per_occurrence: np.ndarray, lower_bound: float = -1) -> tuple[float, float]:
        """Return a 95% interval for the mean of `per_occurrence`, clipped to the range from `lower_bound` to 1.

        It uses the bootstrap standard error and Student's t with the effective number of camps, because bootstrap
        percentiles are too narrow when there are a few large camps.
        """
        camp_sizes = np.bincount(self.camps)
        means = (self._bootstrap_counts * np.bincount(self.camps, per_occurrence)).sum(axis=1) / (
            self._bootstrap_counts @ camp_sizes
        )
        degrees_of_freedom = max(camp_sizes.sum() ** 2 / np.sum(camp_sizes**2) - 1, 1)
        margin = scipy.stats.t.ppf(0.975, degrees_of_freedom) * means.std() * np.sqrt(1 + 1 / degrees_of_freedom)
        return max(float(per_occurrence.mean() - margin), lower_bound), min(float(per_occurrence.mean() + margin), 1)

    @property
    def has_enough_occurrences(self) -> bool:
        return len(self.camps) >= MIN_OCCURRENCES and self.camps.max() + 1 >= MIN_CAMPS

    def compare_curves(self, first: SuccessCurve, second: SuccessCurve | None = None) -> int:
        """Return 1 if `first` has a significantly higher AUC than `second`, -1 if significantly lower, and else 0.

        If `second` is None, the comparison is with chance.
        """
        low, high = self.compute_confidence_interval(first.ranks - (second.ranks if second else 0.5))
        return int(low > 0) - int(high < 0) if self.has_enough_occurrences else 0

    def table(self) -> pd.DataFrame:
        """Return a row for each map, with its AUC, capture rates and AUC difference, and their 95% intervals."""
        rows = []
        for curve in self.curves:
            row: dict[str, object] = {"map": curve.name}
            measures = {
                "auc": curve.ranks,
                "capture_10": curve.compute_capture(0.1),
                "capture_30": curve.compute_capture(0.3),
                "auc_gap": curve.ranks - self.curves[0].ranks,
            }
            for name, values in measures.items():
                low, high = self.compute_confidence_interval(values, -1 if name == "auc_gap" else 0)
                row |= {name: values.mean(), f"{name}_low": low, f"{name}_high": high}
            counts = {"occurrences": int(self.is_inside.sum()), "outside": int((~self.is_inside).sum())}
            rows.append(
                row | {"crossing_area": curve.compute_crossing_fraction(), "area_km2": self.area / 1e6} | counts
            )
        return pd.DataFrame(rows)


def select_finest_grid(grids: Sequence[Grid]) -> Grid:
    """Return the one of `grids` with the smallest cell area, measured on its middle row."""
    return min(
        grids,
        key=lambda grid: np.median(
            CellAreas(grid).interpolate_rows(range(grid.row_count // 2, grid.row_count // 2 + 1))
        ),
    )


def compare_maps(surfaces: Sequence[Surface], occurrences: Occurrences, seed: int, progress: Progress) -> MapComparison:
    """Return the success-rate curves of `surfaces`, on the cells where all of them have a value.

    Parameters
    ----------
    surfaces : sequence of Surface
        Maps on one grid. Higher values are more prospective.
    occurrences : Occurrences
        Known occurrences, in the grid's CRS.
    seed : int
        The seed of the bootstrap.
    progress : Progress
        Receives progress and log messages.

    Returns
    -------
    comparison : MapComparison
        Its curves are in the order of `surfaces`.
    """
    stage = progress.split_into_stages(sample_values=2, sum_areas=3)
    grid = surfaces[0].grid
    strips = grid.split_into_strips()
    areas = CellAreas(grid)
    row, column = grid.get_cell_indices(occurrences.xy)

    def read_strip(rows: range) -> np.ndarray:
        return np.array([surface.read_rows(rows)[0] for surface in surfaces])

    values = np.full((len(surfaces), len(row)), np.nan)
    occupied_strips = [rows for rows in strips if ((row >= rows.start) & (row < rows.stop)).any()]
    for rows, maps in zip(
        occupied_strips, map_in_thread_pool(read_strip, occupied_strips, stage.sample_values), strict=True
    ):
        is_in_strip = (row >= rows.start) & (row < rows.stop)
        values[:, is_in_strip] = maps[:, row[is_in_strip] - rows.start, column[is_in_strip]]
    is_on_map = ~np.isnan(values).any(axis=0)
    is_inside = np.bincount(occurrences.occurrence_index, is_on_map) > 0
    if not is_inside.any():
        raise GeoHawkError(
            f"None of the {len(is_inside):,} occurrences lies on the mapped ground (the cells where every raster has "
            "a value): check OCCURRENCES, the rasters and their CRS."
        )
    if not is_inside.all():
        progress.log_info(
            f"{(~is_inside).sum():,} of {len(is_inside):,} occurrences lie outside the mapped ground and are not "
            "scored."
        )
    values = values[:, is_on_map]
    occurrence_index = np.unique(occurrences.occurrence_index[is_on_map], return_inverse=True)[1]
    levels = [np.unique(map_values) for map_values in values]

    def sum_strip_areas(rows: range) -> tuple[list[np.ndarray], np.ndarray]:
        """Return each map's area by level in `rows`, and a subsample of the cells' values and areas."""
        maps = read_strip(rows)
        is_common = ~np.isnan(maps).any(axis=0)
        cells = maps[:, is_common]
        area = areas.interpolate_rows(rows)[is_common]
        step = grid.row_count * grid.column_count // _PROFILE_CELLS | 1
        area_by_level = [_sum_area_by_level(*pair, area) for pair in zip(levels, cells, strict=True)]
        return area_by_level, np.vstack([cells[:, ::step], area[::step]])

    strip_areas, profiles = zip(*map_in_thread_pool(sum_strip_areas, strips, stage.sum_areas), strict=True)
    profile = np.hstack(profiles)
    curves = []
    for i, surface in enumerate(surfaces):
        cumulative_area = np.cumsum(sum(strip[i] for strip in strip_areas))
        level_index = 2 * np.searchsorted(levels[i], values[i])
        curves.append(
            SuccessCurve(
                surface.names[0],
                occurrence_index,
                values[i],
                1 - cumulative_area[level_index + 1] / cumulative_area[-1],
                1 - cumulative_area[level_index] / cumulative_area[-1],
                profile[[i, -1]],
            )
        )
    width = np.sqrt(cumulative_area[-1] / profile[-1].mean())
    centroids = np.column_stack(
        [_compute_group_means(occurrence_index, cell_index[is_on_map]) for cell_index in (row, column)]
    )
    return MapComparison(tuple(curves), float(cumulative_area[-1]), is_inside, find_camps(centroids, width), seed)


def find_camps(xy: np.ndarray, width: float) -> np.ndarray:
    """Return the camp index of each of `xy`, for a mapped area whose `width` is in the same unit.

    In descending order of neighbour count, each unassigned point forms a camp with its unassigned neighbours, so that
    dense camps are not split. The radius is the largest of CAMP_RADII with significantly more pairs than a uniform
    distribution has. If there is none, each position is a separate camp.
    """
    tree = KDTree(xy)
    pair_counts = (tree.count_neighbors(tree, CAMP_RADII * width) - len(xy)) / 2
    expected_pair_counts = len(xy) * (len(xy) - 1) / 2 * np.pi * CAMP_RADII**2
    radius = width * CAMP_RADII[pair_counts > expected_pair_counts + 2 * np.sqrt(expected_pair_counts)].max(initial=0)
    camps = np.full(len(xy), -1)
    camp_count = 0
    for centre_index in np.argsort(-tree.query_ball_point(xy, radius, return_length=True), kind="stable"):
        if camps[centre_index] < 0:
            neighbours = np.array(tree.query_ball_point(xy[centre_index], radius))
            camps[neighbours[camps[neighbours] < 0]] = camp_count
            camp_count += 1
    return camps


def _compute_group_means(occurrence_index: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.bincount(occurrence_index, values) / np.bincount(occurrence_index)


def _sum_area_by_level(levels: np.ndarray, cells: np.ndarray, area: np.ndarray) -> np.ndarray:
    """Return the `area` of `cells` below the first of `levels`, equal to it, between it and the next, and so on."""
    level_index = np.searchsorted(levels, cells)
    return np.bincount(2 * level_index + (levels.take(level_index, mode="clip") == cells), area, 2 * len(levels) + 1)
