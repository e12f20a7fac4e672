"""Follow-up sites that suit each target's strength and sample medium."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum

import numpy as np
from scipy.spatial import KDTree

from ..assays.media import MediumKind, classify_medium, find_media
from ..formatting import format_count, format_length
from ..hydrology.catchments import delineate_catchments
from ..progress import Progress
from ..raster.grid import round_up_to_preferred
from ..raster.surface import Mask
from ..spatial.geometry import Geometry
from ..spatial.projection import reproject_points
from ..table import Table
from ..targets.patches import OutlineTracer
from .field_targets import FieldSamples, FieldTarget
from .identifiers import IdRegistry
from .infill import Lattice
from .streams import Streams

# With its own waypoint, its repeat and three samples, a target then takes 25 of a GPS receiver's 500 waypoints.
MAX_SITES_PER_TARGET = 20
# Drainage surveys seldom exceed four samples per km², so an unnamed medium at a closer spacing is taken as soil.
MAX_ASSUMED_SOIL_SPACING = 400
# In site spacings. Above a half, no site falls between two stations of an existing line.
_MIN_SAMPLE_CLEARANCE = 0.55
STEP_OUT_COUNT = 6
MAX_STEP_OUT_DISTANCE = 1000


class Medium(Enum):
    """A family of sample media that share a follow-up method. The values are the options of MEDIUM."""

    SOIL = "soil"
    STREAM = "stream"
    ROCK = "rock"
    UNKNOWN = ""


_MEDIUM_FAMILIES: dict[MediumKind | None, Medium] = {
    **dict.fromkeys(
        (
            MediumKind.SOIL,
            MediumKind.TILL,
            MediumKind.LAG,
            MediumKind.LATERITE,
            MediumKind.CALCRETE,
            MediumKind.HUMUS,
            MediumKind.VEGETATION,
        ),
        Medium.SOIL,
    ),
    **dict.fromkeys(
        (
            MediumKind.STREAM_SEDIMENT,
            MediumKind.SEDIMENT,
            MediumKind.MOSS_MAT,
            MediumKind.LAKE_SEDIMENT,
            MediumKind.CONCENTRATE,
            MediumKind.WATER,
        ),
        Medium.STREAM,
    ),
    **dict.fromkeys((MediumKind.ROCK, MediumKind.DRILLING), Medium.ROCK),
}


@dataclass(frozen=True)
class FollowUp:
    """The work at one target, in addition to the repeat of its best sample."""

    instructions: str  # "{sites}" stands for the count of sites.
    kind: str = ""
    xy: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    catchment: Geometry = field(default_factory=Geometry)
    site_ids: tuple[str, ...] = ()

    def format_instructions(self) -> str:
        """Return `instructions` with the count of sites filled in."""
        return self.instructions.format(sites=format_count(len(self.xy), "site"))

    def assign_ids(self, target_id: str, registry: IdRegistry, rejected_ids: Collection[str]) -> "FollowUp":
        """Return a copy with an id for each site, and without the sites in `rejected_ids`."""
        site_ids = [registry.assign_site_id(target_id, self.kind, xy) for xy in self.xy]
        rows = [row for row, site_id in enumerate(site_ids) if site_id not in rejected_ids]
        return replace(self, xy=self.xy[rows], site_ids=tuple(site_ids[row] for row in rows))


def find_target_media(table: Table, targets: Sequence[FieldTarget]) -> list[Medium]:
    """Return the medium of each target's best sample, from a field of `table` or else from its name."""
    kinds = find_media(table).kinds
    default_kind = classify_medium(table.name)
    return [_MEDIUM_FAMILIES.get(kinds[target.sample_rows[0]] or default_kind, Medium.UNKNOWN) for target in targets]


class SurfacePlanner:
    """Plans follow-up without a DEM. Targets must be planned in rank order, so that none depends on a lower one.

    `targets` includes the lower-ranked targets that define each district's strike.
    """

    def __init__(self, targets: Sequence[FieldTarget], samples: FieldSamples, mask: Mask | None) -> None:
        self._targets = targets
        self._sampling = samples.sampling
        self._mask = mask
        self._sample_tree = KDTree(samples.sampling.xy[samples.sampling.site_index >= 0])
        self._planned_xy = np.empty((0, 2))
        self._lattices: dict[str, Lattice] = {}

    def plan_target(self, target: FieldTarget, medium: Medium) -> FollowUp:
        """Return the follow-up for `target`, and reserve its sites."""
        if target.is_weak:
            return FollowUp("sample further only if the repeat confirms this weak anomaly")
        if medium is Medium.STREAM:
            return FollowUp("walk upstream, sampling each branch just above every confluence")
        if medium is Medium.ROCK:
            return FollowUp("map and chip-sample the outcrop around it")
        best_sample = target.sample_rows[0]
        is_dense = self._sampling.spacing[best_sample] <= MAX_ASSUMED_SOIL_SPACING
        if medium is Medium.SOIL or is_dense or self._sampling.line_spacing[best_sample]:
            return self._plan_infill(target)
        return self._plan_step_outs(target)

    def _plan_infill(self, target: FieldTarget) -> FollowUp:
        if target.district not in self._lattices:
            district = [other for other in self._targets if other.district == target.district and not other.is_weak]
            self._lattices[target.district] = Lattice.from_district(district, self._sampling, self._sample_tree)
        lattice = self._lattices[target.district]
        xy, offsets = lattice.list_stations(target.xy)
        candidates = np.flatnonzero(self._is_available(xy, lattice.station_spacing))
        nearest = candidates[np.argsort(offsets[candidates], kind="stable")[:MAX_SITES_PER_TARGET]]
        layout = f"on lines bearing {lattice.bearing:03.0f}° from grid north"
        return self._add_sites("infill", xy[np.sort(nearest)], layout)

    def _plan_step_outs(self, target: FieldTarget) -> FollowUp:
        """Return a ring of sites, which gives the direction of the source in soil and in drainage alike."""
        radius = min(round_up_to_preferred(self._sampling.spacing[target.sample_rows[0]] / 4), MAX_STEP_OUT_DISTANCE)
        angles = np.linspace(0, 2 * np.pi, STEP_OUT_COUNT, endpoint=False)
        xy = target.xy + radius * np.column_stack([np.sin(angles), np.cos(angles)])
        layout = f"{format_length(radius)} out. For stream sediment, move each to the nearest stream"
        return self._add_sites("step-out", xy[self._is_available(xy, radius)], layout)

    def _is_available(self, xy: np.ndarray, site_spacing: float) -> np.ndarray:
        """Return whether each position is inside the mask, and clear of existing samples and planned sites."""
        is_available = self._sample_tree.query(xy)[0] > _MIN_SAMPLE_CLEARANCE * site_spacing
        is_available &= KDTree(self._planned_xy).query(xy)[0] > site_spacing / 2
        return is_available if self._mask is None else is_available & self._mask.contains_points(xy)

    def _add_sites(self, kind: str, xy: np.ndarray, layout: str) -> FollowUp:
        if not len(xy):
            return FollowUp("sample the sites of the neighbouring targets")
        self._planned_xy = np.vstack([self._planned_xy, xy])
        return FollowUp(f"sample {{sites}} {layout}", kind, xy)


def plan_stream_sites(
    targets: Sequence[FieldTarget],
    samples: FieldSamples,
    streams: Streams,
    snap_distance: float,
    trace_outlines: OutlineTracer,
    crs: str,
    mask: Mask | None,
    progress: Progress,
) -> dict[str, FollowUp]:
    """Return the upstream follow-up by target id, for those of `targets` that lie on a stream of the DEM.

    A target's catchment ends at the next sample upstream, which has already tested the ground beyond it.
    """
    grid = streams.drainage.grid
    xy = reproject_points(samples.sampling.xy, crs, grid.crs)
    # Its warnings concern the entire survey, so they are not passed on.
    catchments = delineate_catchments(
        streams.drainage, xy, samples.ids, snap_distance, streams.min_area_km2, Progress()
    )
    is_on_stream = ~catchments.table["flag"].str.contains("no stream|^off").to_numpy()

    def is_accessible(cells: np.ndarray) -> np.ndarray:
        if mask is None or not len(cells):
            return np.ones(len(cells), bool)
        return mask.contains_points(reproject_points(streams.get_cell_positions(cells), grid.crs, crs))

    labels = np.zeros(catchments.basins.shape, np.int32)
    follow_ups = {}
    for label, target in enumerate(progress.track_items(targets), 1):
        basins = []
        for row in target.anomalous_rows[is_on_stream[target.anomalous_rows]]:
            basin = np.flatnonzero((catchments.basins == catchments.basin_of_sample[row]) & (labels == 0))
            basins.append(streams.select_walkable_cells(basin, xy[row]))
            labels.ravel()[basins[-1]] = label
        if any(map(len, basins)):
            follow_up = _plan_confluences(streams, basins, is_accessible)
            follow_ups[label] = replace(follow_up, xy=reproject_points(follow_up.xy, grid.crs, crs))
    outlines = trace_outlines(labels, grid, progress.zero_width_range)
    for label, outline in outlines.items():
        catchment = outline.with_arrays(reproject_points(ring, grid.crs, crs) for ring in outline.arrays)
        follow_ups[label] = replace(follow_ups[label], catchment=catchment)
    return {targets[label - 1].name: follow_up for label, follow_up in follow_ups.items()}


def _plan_confluences(
    streams: Streams, basins: list[np.ndarray], is_accessible: Callable[[np.ndarray], np.ndarray]
) -> FollowUp:
    """Return the sites in `basins` that `is_accessible` accepts, in the DEM's CRS."""
    cells, omitted_count = streams.select_sites([basin[is_accessible(basin)] for basin in basins], MAX_SITES_PER_TARGET)
    if not len(cells):
        return FollowUp("prospect the slopes above it, where no stream can be sampled")
    instructions = "sample {sites} upstream"
    if omitted_count:
        instructions += f", leaving {format_count(omitted_count, 'smaller confluence')}"
    return FollowUp(instructions, "stream", streams.get_cell_positions(cells))
