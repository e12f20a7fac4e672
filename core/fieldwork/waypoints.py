"""The GPX and KMZ files of a field package."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..files.field_package import GEOPACKAGE_FILE, GPX_FILE, KMZ_FILE, PLANNED, SITES, get_statuses
from ..files.vectors import read_layer
from ..progress import Progress
from ..spatial.projection import WGS84_CRS, reproject_geometries, reproject_positions
from ..table import Table
from .waypoint_files import Waypoint, write_gpx, write_kmz

# The capacity of the smaller handheld receivers, which drop the waypoints at the end of a longer file.
MAX_WAYPOINTS = 500
MIN_SAMPLES_PER_TARGET = 3
# The layer, KML folder, style and name field of each set of polygons.
_POLYGON_LAYERS = (
    ("outlines", "Outlines", "target", "target"),
    ("ground", "Ground above", "ground", "target"),
    ("tenement", "Tenement", "occurrence", "name"),
)


def write_waypoints(directory: Path, layers: Mapping[str, Table], progress: Progress) -> None:
    """Write the GPX and KMZ files. Sites come from the GeoPackage, where the user may have moved them."""
    sites = read_layer(directory / GEOPACKAGE_FILE, SITES)
    sites = sites.take_rows(np.flatnonzero((get_statuses(sites) == PLANNED) & sites.is_located))
    samples = layers["samples"].take_rows(np.flatnonzero(layers["samples"].get_strings("target")))
    # Anomalous samples first, and every target's best sample before any target's second.
    samples = samples.take_rows(np.lexsort((samples.frame["order_in_target"], -samples.frame["anomalous"])))
    target_points = _create_waypoints(layers["targets"], "target", "target", "status", "elements", "cautions")
    site_points = _create_waypoints(sites, "site", "site_id", "note")
    sample_points = _create_waypoints(samples, "sample", "sample_id", "grades")

    capacity = MAX_WAYPOINTS - len(target_points) - len(site_points)
    gps_samples = sample_points[: max(capacity, MIN_SAMPLES_PER_TARGET * len(target_points))]
    anomalous_count = samples.frame["anomalous"].sum()
    gps_points = [*target_points, *gps_samples[:anomalous_count], *site_points, *gps_samples[anomalous_count:]]
    write_gpx(directory / GPX_FILE, gps_points)
    if len(gps_points) > MAX_WAYPOINTS:
        progress.warn(
            f"{GPX_FILE} has {len(gps_points):,} waypoints, and some receivers hold {MAX_WAYPOINTS}: lower COUNT."
        )
    elif len(gps_samples) < len(sample_points):
        progress.log_info(
            f"To fit {MAX_WAYPOINTS} waypoints, {GPX_FILE} has the best {len(gps_samples):,} of the targets' "
            f"{len(sample_points):,} samples. {KMZ_FILE} has them all."
        )

    folders = {"Targets": target_points, "Sites to sample": site_points, "Samples": sample_points}
    if "occurrences" in layers:
        occurrences = layers["occurrences"]
        is_on_page = np.any(
            [page.contains_points(occurrences.xy) for page in np.asarray(layers["pages"].shapes)[1:]], axis=0
        )
        nearby = occurrences.take_rows(np.flatnonzero(is_on_page))
        folders["Known occurrences"] = _create_waypoints(nearby, "occurrence", "name", "name")
    areas = {
        title: (
            style,
            list(zip(layers[name].get_strings(name_field), _reproject_to_degrees(layers[name]), strict=True)),
        )
        for name, title, style, name_field in _POLYGON_LAYERS
        if name in layers
    }
    write_kmz(directory / KMZ_FILE, folders, areas)


def _create_waypoints(table: Table, kind: str, name_field: str, *description_fields: str) -> list[Waypoint]:
    texts = [table.get_strings(field) for field in description_fields if table.find_field(field)]
    degrees = reproject_positions(table, WGS84_CRS, name_field)
    return [
        Waypoint(name, ". ".join(filter(None, parts)), kind, *position)
        for name, position, *parts in zip(table.get_strings(name_field), degrees, *texts, strict=True)
    ]


def _reproject_to_degrees(table: Table) -> list:
    return reproject_geometries(replace(table, xy=np.zeros((len(table), 2))), WGS84_CRS, "outlines")
