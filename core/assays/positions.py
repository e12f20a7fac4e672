"""Sample positions, read from the plan's coordinate columns and validated against the CRS."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from ..errors import GeoHawkError
from ..formatting import format_list
from ..progress import Progress
from ..records import AnyRecords, Records, has_position, match_rows
from ..spatial.projection import (
    WGS84_CRS,
    create_utm_crs,
    get_crs_name,
    get_geodetic_crs,
    get_utm_zone,
    is_geographic,
    mask_placeholder_positions,
    reproject_points,
)
from .planning.coordinate_columns import (
    ZONE_PATTERN,
    is_in_degree_range,
    is_within_projected_crs,
    plan_positions,
    read_angles,
    read_projected_xy,
)
from .planning.plan import (
    AXES,
    EASTING,
    HEMISPHERE,
    LATITUDE,
    LONGITUDE,
    MINUTES,
    NORTHING,
    SECONDS,
    ZONE,
    Plan,
    filter_by_role,
    find_associated_column,
)
from .vocabulary import get_words, to_match_key

# The northing range in metres of UTM latitude band S, which is north of the equator.
_BAND_S_NORTHINGS = (3.54e6, 4.43e6)


def detect_positions(
    table: AnyRecords, crs: str, coordinate_fields: tuple[str, str], decimal: str, progress: Progress
) -> AnyRecords:
    """Return `table` with positions from `coordinate_fields` (x, y), its geometry, or detected coordinate columns.

    The first that is available is used. If none is, the table has no positions.
    """
    plan = {column.column: column for column in plan_positions(table, crs, coordinate_fields, decimal)}
    return assign_positions(table, plan, crs, decimal, progress)


def assign_positions(table: AnyRecords, plan: Plan, crs: str, decimal: str, progress: Progress) -> AnyRecords:
    """Return `table` with positions and a CRS from the coordinate columns in `plan`.

    Without such columns, any existing geometry is validated and kept. `crs` and `decimal` may be empty.
    """
    axes = {column.role: column.column for column in filter_by_role(plan, *AXES)}
    if not axes:
        return table if table.xy is None else _validate_layer_geometry(table, crs)
    if len(filter_by_role(plan, *AXES)) != 2 or set(axes) not in (set(AXES[:2]), set(AXES[2:])):
        roles = format_list(f"{column.column} as {column.role}" for column in filter_by_role(plan, *AXES))
        raise GeoHawkError(
            "The plan needs one easting and one northing, or one longitude and one latitude, "
            f"but PLAN has {roles}: correct its roles."
        )
    if LONGITUDE in axes:
        axis_fields = axes[LONGITUDE], axes[LATITUDE]
        xy = _read_geographic_positions(table, plan, axis_fields)
        crs = crs if crs and is_geographic(crs) else WGS84_CRS
    else:
        axis_fields = axes[EASTING], axes[NORTHING]
        xy, crs = _read_projected_positions(table, plan, axis_fields, crs, decimal, progress)
    if not has_position(xy).any():
        progress.warn(f"Columns {format_list(axis_fields)} hold no coordinates.")
        return table
    progress.log_info(f"Positions are from {axis_fields[0]} and {axis_fields[1]}, in {get_crs_name(crs)}.")
    return replace(table, xy=xy, crs=crs, shapes=None)


def _validate_layer_geometry(table: AnyRecords, crs: str) -> AnyRecords:
    """Return `table` with placeholder positions masked and `crs` as its default CRS. Raise if they do not fit it."""
    if not table.crs and not crs:
        raise GeoHawkError(
            "The layer has no CRS, and the CRS parameter is empty: choose the CRS of the layer's coordinates."
        )
    table = replace(table, xy=mask_placeholder_positions(np.asarray(table.xy)), crs=table.crs or crs)
    xy = np.asarray(table.xy)[table.is_located]
    if not is_geographic(table.crs):
        _validate_crs_area(xy, table.crs, "The layer's coordinates")
    elif len(xy) and is_in_degree_range(xy).mean() <= 0.5:
        raise GeoHawkError(
            f"The layer's coordinates do not fit {get_crs_name(table.crs)}: assign the CRS that they are in."
        )
    return table


def _read_geographic_positions(table: Records, plan: Plan, axis_fields: tuple[str, str]) -> np.ndarray:
    """Return longitude and latitude in decimal degrees, of shape (rows, 2), with NaN where invalid."""
    columns = []
    for field in axis_fields:
        angle = read_angles(table, field)
        magnitude = np.abs(angle)
        for role, parts_per_degree in ((MINUTES, 60), (SECONDS, 3600)):
            if part := find_associated_column(plan, role, field):
                magnitude = magnitude + np.nan_to_num(read_angles(table, part.column)) / parts_per_degree
        is_negative = np.signbit(angle) | _is_south_or_west_heading(field)
        if hemisphere := find_associated_column(plan, HEMISPHERE, field):
            is_negative |= match_rows(
                table.get_strings(hemisphere.column), lambda text: text[:1].upper() in ("S", "W", "O")
            )
        columns.append(np.where(is_negative, -magnitude, magnitude))
    xy = mask_placeholder_positions(np.column_stack(columns))
    located_xy = xy[has_position(xy)]
    if len(located_xy) and is_in_degree_range(located_xy).mean() <= 0.5:
        if is_in_degree_range(located_xy[:, ::-1]).mean() > 0.5:
            raise GeoHawkError(
                f"{axis_fields[1]} goes beyond 90 degrees, so latitude and longitude seem swapped: "
                f"set X_FIELD to {axis_fields[1]} and Y_FIELD to {axis_fields[0]}."
            )
        raise GeoHawkError(
            f"Columns {format_list(axis_fields)} are not longitude and latitude: set CRS to the grid that they are in."
        )
    return np.where(is_in_degree_range(xy)[:, None], xy, np.nan)


def _is_south_or_west_heading(heading: str) -> bool:
    """Return whether the last word of `heading` is south or west, as in Lat_S, LatS or LONGW, but not Lats."""
    spaced_heading = re.sub(r"(?<=[a-z])(?=[A-Z])|(?i:(?<=lon)|(?<=long)|(?<=longitude))(?=[wW]$)", " ", heading)
    last_words = re.findall(r"[^\W_]+", spaced_heading)[-1:]
    return not get_words("headings", "south or west").isdisjoint(map(to_match_key, last_words))


def _read_projected_positions(
    table: Records, plan: Plan, axis_fields: tuple[str, str], crs: str, decimal: str, progress: Progress
) -> tuple[np.ndarray, str]:
    """Return the positions, of shape (rows, 2), and their CRS, which may differ from `crs` if rows have UTM zones."""
    xy = mask_placeholder_positions(read_projected_xy(table, axis_fields, decimal))
    zone_columns = filter_by_role(plan, ZONE)
    if not has_position(xy).any():
        return xy, crs
    if not crs or (is_geographic(crs) and not zone_columns):
        raise GeoHawkError(
            f"Columns {format_list(axis_fields)} are not longitude and latitude, so the CRS is needed: "
            f"set CRS to their grid{f', because {get_crs_name(crs)} is in degrees' if crs else ''}."
        )
    if not zone_columns:
        _validate_crs_area(xy[has_position(xy)], crs, f"Columns {format_list(axis_fields)}")
        return xy, crs
    hemisphere_column = find_associated_column(plan, HEMISPHERE, axis_fields[1])
    hemispheres = table.get_strings(hemisphere_column.column) if hemisphere_column else np.full(len(table), "", object)
    return _reproject_from_zones(xy, table.get_strings(zone_columns[0].column), hemispheres, crs, axis_fields, progress)


def _reproject_from_zones(
    xy: np.ndarray,
    zones: np.ndarray,
    hemispheres: np.ndarray,
    crs: str,
    axis_fields: tuple[str, str],
    progress: Progress,
) -> tuple[np.ndarray, str]:
    """Reproject each row from its UTM zone, on the datum of `crs`, and return the positions and their common CRS.

    A row without a zone is assigned the zone of `crs`, but only if all other rows are in that zone.
    """
    crs_zone = get_utm_zone(crs)
    rows_by_key: dict = (
        pd.DataFrame({"zone": zones, "side": hemispheres})[has_position(xy)].groupby(["zone", "side"]).groups
    )
    zones_by_key = {key: _parse_zone(key[0], key[1], xy[rows, 1], crs_zone) for key, rows in rows_by_key.items()}
    explicit_zones = {utm_zone for utm_zone in zones_by_key.values() if utm_zone}
    if crs_zone is None and not is_geographic(crs):
        if len(explicit_zones) > 1 and not is_within_projected_crs(xy, crs):
            raise GeoHawkError(
                f"The rows are in several UTM zones, but {get_crs_name(crs)} is not UTM: set CRS to one of the zones "
                f"{format_list(sorted({zone for zone, _ in explicit_zones}))}."
            )
        _validate_crs_area(xy[has_position(xy)], crs, f"Columns {format_list(axis_fields)}")
        return xy, crs
    # A UTM zone is accurate enough for its adjacent zones, but distorts more distant ones.
    target_crs = (
        crs if crs_zone and all(abs(zone - crs_zone[0]) <= 1 for zone, _ in explicit_zones) else get_geodetic_crs(crs)
    )
    reprojected_xy = np.full(xy.shape, np.nan)
    for key, rows in rows_by_key.items():
        utm_zone = zones_by_key[key] or (crs_zone if explicit_zones <= {crs_zone} else None)
        if utm_zone:
            source_crs = crs if utm_zone == crs_zone else create_utm_crs(crs, *utm_zone)
            if len(rows) > len(xy) / 4:
                _validate_crs_area(
                    xy[rows], f"EPSG:{32600 + 100 * utm_zone[1] + utm_zone[0]}", f"Columns {format_list(axis_fields)}"
                )
            reprojected_xy[rows] = reproject_points(xy[rows], source_crs, target_crs)
    if explicit_zones - {crs_zone}:
        progress.log_info(
            f"The rows are placed in their own UTM zones: {format_list(sorted({zone for zone, _ in explicit_zones}))}."
        )
    return reprojected_xy, target_crs


def _parse_zone(
    text: str, hemisphere: str, northings: np.ndarray, crs_zone: tuple[int, bool] | None
) -> tuple[int, bool] | None:
    """Return the UTM zone in `text` as (number, is_south), or None if it is invalid."""
    match = ZONE_PATTERN.fullmatch(text)
    if not match or not 1 <= int(match[1]) <= 60:
        return None
    letter = hemisphere[:1].upper() or match[2].upper()
    if (
        letter == "S"
        and not hemisphere
        and crs_zone
        and not crs_zone[1]
        and _BAND_S_NORTHINGS[0] < np.median(northings) < _BAND_S_NORTHINGS[1]
    ):
        return int(match[1]), False
    if letter:
        return int(match[1]), letter == "S" or letter < "N"
    if crs_zone is None:
        raise GeoHawkError(f"The zones name no hemisphere (for example '{text}'): set CRS to one of those UTM zones.")
    return int(match[1]), crs_zone[1]


def _validate_crs_area(xy: np.ndarray, crs: str, description: str) -> None:
    """Raise if `xy` is outside the area of use of the projected `crs`. `description` begins the message."""
    subsample_xy = xy[:: len(xy) // 2000 + 1]
    if not len(xy) or is_within_projected_crs(subsample_xy, crs):
        return
    if is_within_projected_crs(subsample_xy[:, ::-1], crs):
        cause = "easting and northing seem swapped, so choose them as X_FIELD and Y_FIELD"
    elif (np.abs(subsample_xy) <= 360).all():
        cause = "they look like degrees or a local grid, so choose the CRS that they are in"
    else:
        cause = "they may be on a local grid, in feet, or in another CRS"
    raise GeoHawkError(f"{description} do not fit {get_crs_name(crs)}: {cause}.")
