"""Infill lines across the strike of a target's district."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ..raster.grid import round_up_to_preferred
from ..spatial.sampling import Sampling
from ..targets.districts import measure_shape
from .field_targets import FieldTarget

# Lines on either side of the target's own line, and stations on either side of the target.
FLANKING_LINES = 1
FLANKING_STATIONS = 5


@dataclass(frozen=True)
class Lattice:
    """The infill stations that a district's targets share."""

    origin: np.ndarray
    axes: np.ndarray  # Row 0 is the step between lines, and row 1 the step between stations.
    bearing: float  # Of the lines, in degrees from grid north.

    @classmethod
    def from_district(cls, targets: Sequence[FieldTarget], sampling: Sampling, sample_tree: KDTree) -> "Lattice":
        """Return lines half as far apart as the samples, through the first of `targets` and across their strike."""
        best_sample = targets[0].sample_rows[0]
        spacing, line_spacing = sampling.spacing[best_sample], sampling.line_spacing[best_sample]
        anomalous_xy = sampling.xy[np.concatenate([target.anomalous_rows for target in targets])]
        strike = measure_shape(anomalous_xy, spacing, line_spacing)[2]
        if np.isfinite(strike):
            bearing = (strike + 90) % 180
        else:
            bearing = _estimate_existing_line_bearing(sample_tree, sampling.xy[best_sample], line_spacing)
        angle = np.radians(bearing)
        rotation = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        return cls(targets[0].xy, rotation * _compute_lattice_steps(spacing, line_spacing)[:, None], bearing)

    @property
    def station_spacing(self) -> float:
        return float(np.hypot(*self.axes[1]))

    def list_stations(self, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the stations around `xy` in walking order, and each one's offset along its line, in stations."""
        centre = np.round(np.linalg.solve(self.axes.T, xy - self.origin))
        line, station = np.mgrid[-FLANKING_LINES : FLANKING_LINES + 1, -FLANKING_STATIONS : FLANKING_STATIONS + 1]
        # Alternate lines are walked in opposite directions.
        station[1::2] *= -1
        offsets = np.column_stack([line.ravel(), station.ravel()])
        return self.origin + (centre + offsets) @ self.axes, np.abs(offsets[:, 1])


def _compute_lattice_steps(spacing: float, line_spacing: float) -> np.ndarray:
    """Return the metres between lines and between stations. Existing soil lines keep their station spacing."""
    between_lines = (line_spacing or spacing) / 2
    between_stations = min(spacing**2 / line_spacing, between_lines) if line_spacing else between_lines / 2
    return np.array([round_up_to_preferred(0.9 * between_lines), round_up_to_preferred(0.9 * between_stations)])


def _estimate_existing_line_bearing(sample_tree: KDTree, xy: np.ndarray, line_spacing: float) -> float:
    """Return the bearing in degrees of the sample line through `xy`, or 90 if the samples are not on lines."""
    if not line_spacing:
        return 90.0
    extents = np.ptp(sample_tree.data[sample_tree.query(xy, k=3)[1]] @ np.array([[1, 0, 1], [0, 1, 1]]), axis=0)
    sign = 1 if extents[2] >= max(extents[:2]) else -1
    return float(np.round(np.degrees(np.arctan2(sign * extents[0], extents[1]))) % 180)
