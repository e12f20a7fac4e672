"""The job that plans the layers of a field package."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..assays import field_patterns
from ..errors import GeoHawkError
from ..fieldwork import sheets, tables
from ..fieldwork.field_targets import FieldTarget, read_field_targets, read_samples, select_metric_crs
from ..fieldwork.follow_up import FollowUp, Medium, SurfacePlanner, find_target_media, plan_stream_sites
from ..fieldwork.history import MAP_SOURCE, MASK_SOURCE, PreviousPackage
from ..fieldwork.identifiers import IdRegistry
from ..fieldwork.streams import Streams
from ..files.field_package import PLANNED
from ..formatting import format_count, format_list
from ..hydrology.catchments import create_routing_grid, get_default_snap_distance
from ..hydrology.drainage import Drainage
from ..hydrology.settings import CatchmentSettings
from ..progress import Progress
from ..raster.grid import Grid
from ..records import has_position
from ..spatial.projection import reproject_positions
from ..survey.extent import read_mask
from ..table import Table
from ..targets.patches import OutlineTracer


@dataclass(frozen=True)
class Terrain:
    """A DEM. `route_flow` resamples it onto a grid, fills its sinks, and returns the drainage."""

    grid: Grid
    route_flow: Callable[[Grid, Progress], Drainage]
    trace_outlines: OutlineTracer


def plan_fieldwork(
    target_table: Table,
    sample_table: Table,
    target_count: int,
    progress: Progress,
    *,
    occurrences: Table | None = None,
    terrain: Terrain | None = None,
    mask: Table | None = None,
    medium: Medium = Medium.UNKNOWN,
    map_mask: Table | None = None,
    previous: PreviousPackage | None = None,
) -> dict[str, Table]:
    """Return the package's non-empty layers by name, all in one metric CRS.

    `medium` overrides the medium that `sample_table` names. Without `mask`, the tenement is that of the `previous`
    package or `map_mask`.
    """
    stage = progress.split_into_stages(read=1, route=6 * bool(terrain), streams=2 * bool(terrain))
    if previous and previous.has_catchments and terrain is None and medium in (Medium.UNKNOWN, Medium.STREAM):
        raise GeoHawkError("The package in OUTPUT was planned with a DEM: give DEM again, or choose another directory.")
    crs = select_metric_crs(target_table, previous.issued_ids.crs if previous else "")
    mask_source = MASK_SOURCE
    if mask is None:
        mask = previous.select_tenement(map_mask) if previous else map_mask
        if mask is not None:
            mask_source = MAP_SOURCE if mask is map_mask else mask.get_strings("source")[0]
            owner = "the targets' map" if mask is map_mask else "the package"
            progress.log_info(f"MASK is not set, so the sites stay inside the tenement of {owner}.")
    tenement = read_mask(mask, crs)
    samples = read_samples(sample_table, target_table, crs, stage.read)
    district_targets = read_field_targets(target_table, samples, crs, target_count, tenement)
    registry = (
        IdRegistry(previous.issued_ids, samples.ids, previous.site_statuses)
        if previous
        else IdRegistry(None, samples.ids)
    )
    targets = [
        replace(
            target,
            name=registry.assign_target_id(
                target.attributes["rank"], target.xy, samples.sampling.xy[target.sample_rows[0]]
            ),
        )
        for target in district_targets[:target_count]
    ]
    media: list[Medium] = (
        find_target_media(sample_table, targets) if medium is Medium.UNKNOWN else [medium] * len(targets)
    )
    upstream: dict[str, FollowUp] = {}
    streams = None
    drainage_targets = [
        target for target, family in zip(targets, media, strict=True) if family in (Medium.STREAM, Medium.UNKNOWN)
    ]
    if terrain and drainage_targets:
        streams = Streams(
            terrain.route_flow(create_routing_grid(terrain.grid), stage.route), CatchmentSettings().stream_km2
        )
        snap_distance = get_default_snap_distance(streams.drainage.grid)
        upstream = plan_stream_sites(
            drainage_targets, samples, streams, snap_distance, terrain.trace_outlines, crs, tenement, stage.streams
        )
    planner = SurfacePlanner(district_targets, samples, tenement)
    rejected_ids = previous.rejected_ids if previous else set()
    follow_ups = {}
    for target, target_medium in zip(targets, media, strict=True):
        is_upstream = target.name in upstream and not target.is_weak
        follow_up = upstream[target.name] if is_upstream else planner.plan_target(target, target_medium)
        follow_ups[target.name] = follow_up.assign_ids(target.name, registry, rejected_ids)
    _log_follow_up(targets, media, follow_ups, bool(terrain), progress)
    layers = {
        "targets": tables.build_target_table(targets, crs),
        "outlines": tables.build_polygon_table(targets, [target.outline for target in targets], crs),
        "sites": tables.build_site_table(targets, follow_ups, samples, crs),
        "pages": tables.build_page_table(targets, follow_ups, samples, crs),
        "assays": Table(sheets.build_assay_table(targets, samples)),
        "ground": tables.build_polygon_table(targets, [follow_ups[target.name].catchment for target in targets], crs),
    }
    frames = np.asarray(layers["pages"].shapes)[1:]
    layers["samples"] = tables.build_sample_table(targets, samples, frames, crs)
    layers["issued_ids"] = registry.to_table(crs)
    if streams:
        layers["streams"] = tables.build_stream_table(streams, frames, crs)
    if tenement:
        frame = pd.DataFrame({"name": ["Tenement"], "source": [mask_source]})
        layers["tenement"] = Table(frame, crs=crs, shapes=np.array([tenement.outline]))
    if previous:
        _log_changes(previous, set(layers["sites"].get_strings("site_id")), progress)
        occurrences = previous.occurrences if occurrences is None else occurrences
    if occurrences is not None:
        xy = reproject_positions(occurrences, crs, "occurrences")
        named_occurrences = Table(pd.DataFrame({"name": field_patterns.get_occurrence_names(occurrences)}), xy, crs)
        layers["occurrences"] = named_occurrences.take_rows(np.flatnonzero(has_position(xy)))
    return {name: layer for name, layer in layers.items() if len(layer)}


def _log_changes(previous: PreviousPackage, site_ids: set[str], progress: Progress) -> None:
    """Log how many sites an update adds, and which it supersedes."""
    issued_ids = previous.issued_ids.get_strings("id")
    planned_ids = [site_id for site_id in issued_ids if previous.site_statuses.get(site_id) == PLANNED]
    progress.log_info(f"The update adds {format_count(len(site_ids - set(issued_ids)), 'new site')} to the package.")
    if superseded_ids := [site_id for site_id in planned_ids if site_id not in site_ids]:
        progress.warn(
            f"The plan no longer includes {format_count(len(superseded_ids), 'issued site')} "
            f"({format_list(superseded_ids)}). They stay in the layer sites as superseded."
        )


def _log_follow_up(
    targets: list[FieldTarget], media: list[Medium], follow_ups: dict[str, FollowUp], has_dem: bool, progress: Progress
) -> None:
    """Log the targets that have fewer sites than a user may expect, with the reason."""
    if weak_ids := [target.name for target in targets if target.is_weak]:
        progress.log_info(f"Weak targets get only a repeat sample: {format_list(weak_ids)}.")
    unplaced_ids = [
        target.name
        for target, medium in zip(targets, media, strict=True)
        if medium is Medium.STREAM and not target.is_weak and not follow_ups[target.name].catchment.polygons
    ]
    if unplaced_ids:
        cause = "DEM shows no stream at their samples" if has_dem else "DEM is not set"
        progress.warn(f"The crew must choose the upstream sites of {format_list(unplaced_ids)}, because {cause}.")
    if step_out_ids := [name for name, follow_up in follow_ups.items() if follow_up.kind == "step-out"]:
        progress.warn(
            f"SAMPLES does not name its medium, so step-out sites are planned around {format_list(step_out_ids)}. "
            "Set MEDIUM to soil for infill lines, or give DEM for sites on the streams."
        )
