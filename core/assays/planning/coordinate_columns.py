"""Detection and parsing of coordinate columns."""

import re

import numpy as np
import pandas as pd

from ...errors import GeoHawkError
from ...records import Records, format_cell, has_position
from ...spatial.projection import get_utm_zone, is_geographic, is_in_area_of_use
from .. import field_patterns
from ..cells import CellReader, CellState, parse_ungrouped_cell
from ..vocabulary import normalise_text, to_match_key
from . import plan
from .plan import ColumnPlan

_SEXAGESIMAL_PATTERN = re.compile(
    r"(?P<before>[-NSEWO]?)\s*(?P<d>\d+(?:[.,]\d+)?)[°o˚d:\s]*(?:(?P<m>\d+(?:[.,]\d+)?)['′’m:\s]*)?"
    r"(?:(?P<s>\d+(?:[.,]\d+)?)[\"″′”'\s]*)?(?P<after>[NSEWO]?)"
)
# Chinese marks for degrees, minutes and seconds, and the first letters of the Russian с.ш., ю.ш., в.д. and з.д.
_ANGLE_MARK_TRANSLATION = str.maketrans("度分秒сювз", "°'\"NSEW")
ZONE_PATTERN = re.compile(r"(?:[a-z]+[\s_]*)*?(\d\d?)\s*([a-z]?)(?:orth|outh|orte|ur|ul)?", re.IGNORECASE)
# The maximum number of rows used to classify a column.
_SUBSAMPLE_ROW_COUNT = 2000


def plan_positions(table: Records, crs: str, coordinate_fields: tuple[str, str], decimal: str) -> list[ColumnPlan]:
    """Return plan rows for the coordinate columns, and for any zone, hemisphere, minute and second columns.

    `coordinate_fields` is the user's (x, y) selection. If both are empty, the best pair is detected, unless `table` has
    geometry, in which case the result is empty.
    """
    if any(coordinate_fields) and not all(coordinate_fields):
        unset_parameter = "Y_FIELD" if coordinate_fields[0] else "X_FIELD"
        raise GeoHawkError(
            f"Only one coordinate column is chosen, because {unset_parameter} is not set: choose both, or neither."
        )
    if table.xy is not None and not all(coordinate_fields):
        return []
    subsample = table.take_rows(np.arange(0, len(table), len(table) // _SUBSAMPLE_ROW_COUNT + 1))
    geographic_named_pairs = _find_coordinate_pairs(subsample, field_patterns.LONGITUDE, field_patterns.LATITUDE)
    projected_named_pairs = _find_coordinate_pairs(subsample, field_patterns.EASTING, field_patterns.NORTHING)
    if all(coordinate_fields):
        pair = table.resolve_field(coordinate_fields[0]), table.resolve_field(coordinate_fields[1])
        projected_named_pairs, geographic_named_pairs = ([], [pair]) if pair in geographic_named_pairs else ([pair], [])
    is_projected = bool(crs) and not is_geographic(crs)
    angle_pairs = [pair for pair in geographic_named_pairs if _is_angle_pair(subsample, pair)]
    if not is_projected:
        # In columns named X and Y, small integers are local grid coordinates, not degrees.
        angle_pairs += [
            pair
            for pair in projected_named_pairs
            if _is_angle_pair(subsample, pair) and (crs or _has_precise_decimals(subsample, pair))
        ]
    grid_pairs = sorted(
        projected_named_pairs, key=lambda pair: not field_patterns.match_fields(pair, field_patterns.NAMED_GRID)
    )
    grid_pairs += [pair for pair in geographic_named_pairs if pair not in angle_pairs]
    pairs_within_crs = [
        pair
        for pair in grid_pairs
        if is_projected and is_within_projected_crs(read_projected_xy(subsample, pair, decimal), crs)
    ]
    if angle_pairs and not pairs_within_crs:
        warning = (
            "Is used because the eastings and northings do not fit the CRS"
            if is_projected and projected_named_pairs
            else ""
        )
        longitude, latitude = angle_pairs[0]
        axes = [ColumnPlan(longitude, plan.LONGITUDE, doubt=warning), ColumnPlan(latitude, plan.LATITUDE)]
        return axes + _plan_angle_parts(subsample, longitude, "EWO") + _plan_angle_parts(subsample, latitude, "NS")
    if not grid_pairs:
        return []
    easting, northing = (pairs_within_crs or grid_pairs)[0]
    reason = "Of the pairs of coordinates, these fit the CRS." if pairs_within_crs and len(grid_pairs) > 1 else ""
    axes = [ColumnPlan(easting, plan.EASTING, reason=reason), ColumnPlan(northing, plan.NORTHING, reason=reason)]
    return axes + _plan_zone_column(table, crs) + _plan_hemisphere_column(subsample, northing, "NS")


def is_within_projected_crs(xy: np.ndarray, crs: str) -> bool:
    """Return whether at least half of the positions `xy` are in the area of use of `crs`, and are not all degrees."""
    located_xy = xy[has_position(xy)]
    return (
        bool(len(located_xy))
        and not is_in_degree_range(located_xy).all()
        and is_in_area_of_use(located_xy, crs).mean() >= 0.5
    )


def is_in_degree_range(xy: np.ndarray) -> np.ndarray:
    """Return a mask of the rows of `xy` whose magnitudes are at most 360 and 90."""
    return (np.abs(xy) <= (360, 90)).all(axis=1)


def read_projected_xy(table: Records, axis_fields: tuple[str, str], decimal: str) -> np.ndarray:
    """Return the (x, y) columns `axis_fields` as shape (rows, 2), with NaN for non-numbers and missing-value codes."""
    reader = CellReader(table, decimal)
    columns = []
    for name in axis_fields:
        cells = reader.read_field(name)
        is_number = (cells.state == CellState.MEASURED) & ~np.isin(cells.number, (-9999, -99999))
        columns.append(np.where(is_number, cells.number, np.nan))
    return np.column_stack(columns)


def read_angles(table: Records, name: str) -> np.ndarray:
    """Return the column `name` in decimal degrees, with NaN where a cell is not an angle."""
    if pd.api.types.is_numeric_dtype(table.frame[name]):
        return table.frame[name].to_numpy(float, na_value=np.nan)
    codes, cells = pd.factorize(table.frame[name])
    return np.array([*(_parse_degrees(format_cell(cell)) for cell in cells), np.nan])[codes]


def _parse_degrees(text: str) -> float:
    """Return `text`, in decimal degrees or in degrees, minutes and seconds, as decimal degrees or NaN.

    >>> _parse_degrees("47°30'00.0\\" S")
    -47.5
    """
    number, state = parse_ungrouped_cell(text)
    if state == CellState.MEASURED:
        return number
    match = _SEXAGESIMAL_PATTERN.fullmatch(
        re.sub(r"[.\s]*[шд]\.?$", "", normalise_text(text)).translate(_ANGLE_MARK_TRANSLATION)
    )
    if match is None:
        return np.nan
    magnitude = sum(float((match[part] or "0").replace(",", ".")) / 60**i for i, part in enumerate("dms"))
    return -magnitude if {match["before"], match["after"]} & {"-", "S", "W", "O"} else magnitude


def _find_coordinate_pairs(
    table: Records, x_patterns: tuple[str, ...], y_patterns: tuple[str, ...]
) -> list[tuple[str, str]]:
    """Return each x field paired with the nearest y field, with sparsely filled pairs last.

    Pairing by column order distinguishes a coordinate named Y from yttrium.
    """
    filled_fractions = {
        name: np.isfinite(read_angles(table, name)).mean()
        for name in field_patterns.match_fields(table.fields, x_patterns + y_patterns)
    }
    x_fields, y_fields = (
        [
            name
            for name in field_patterns.match_fields(filled_fractions, patterns)
            if filled_fractions[name] or _has_digits(table, name)
        ]
        for patterns in (x_patterns, y_patterns)
    )

    def find_y_field(x_field: str) -> str:
        return min(
            y_fields,
            key=lambda y_field: (
                len(set(to_match_key(x_field)) ^ set(to_match_key(y_field))) > 8,
                abs(table.fields.index(y_field) - table.fields.index(x_field) - 0.1),
            ),
        )

    pairs = [(x_field, find_y_field(x_field)) for x_field in x_fields if y_fields]
    return sorted(pairs, key=lambda pair: 0 < filled_fractions[pair[0]] < 0.5)


def _has_digits(table: Records, name: str) -> bool:
    return bool(re.search(r"\d", "".join(table.get_strings(name))))


def _read_angle_pairs(table: Records, pair: tuple[str, str]) -> np.ndarray:
    xy = np.column_stack([read_angles(table, name) for name in pair])
    return xy[has_position(xy)]


def _is_angle_pair(table: Records, pair: tuple[str, str]) -> bool:
    """Return whether most rows of `pair` are degrees in either order, so that swapped axes can be reported."""
    xy = _read_angle_pairs(table, pair)
    return bool(len(xy) and (np.abs(xy) <= 360).all(axis=1).mean() > 0.5)


def _has_precise_decimals(table: Records, pair: tuple[str, str]) -> bool:
    xy = _read_angle_pairs(table, pair)
    return bool(np.mean(np.abs(xy - xy.round(1)) > 1e-9) > 0.5)


def _plan_angle_parts(table: Records, name: str, hemisphere_letters: str) -> list[ColumnPlan]:
    """Return plan rows for the minute, second and hemisphere columns of the degree column `name`."""
    next_fields = table.fields[table.fields.index(name) + 1 :][:2]
    parts = [
        ColumnPlan(part, role, belongs_to=name)
        for role, patterns in ((plan.MINUTES, field_patterns.MINUTES), (plan.SECONDS, field_patterns.SECONDS))
        for part in field_patterns.match_fields(next_fields, patterns)
        if np.nanmax(np.append(read_angles(table, part), 0)) <= 60 and not (read_angles(table, name) % 1 > 0).any()
    ]
    return parts + _plan_hemisphere_column(table, name, hemisphere_letters, len(parts))


def _plan_hemisphere_column(
    table: Records, name: str, hemisphere_letters: str, skip_count: int = 0
) -> list[ColumnPlan]:
    """Return a plan row for a column of `hemisphere_letters`: one named as a hemisphere, or the one after `name`."""
    next_fields = table.fields[table.fields.index(name) + 1 + skip_count :][:1]
    named_fields = [
        field
        for field in field_patterns.match_fields(table.fields, field_patterns.HEMISPHERE)
        if not re.fullmatch("dir.*|ref", to_match_key(field))
    ]
    adjacent_fields = [
        field
        for field in next_fields
        if field_patterns.match_fields([field], field_patterns.HEMISPHERE)
        or field.startswith("column_")
        or len(field) <= 3
    ]
    for field in named_fields + adjacent_fields:
        unique_values = {text.upper() for text in pd.unique(table.get_strings(field))} - {""}
        if unique_values and all(
            re.fullmatch(f"[{hemisphere_letters}](?:ORTH|OUTH|AST|EST|ORTE|UR|UL|ESTE|STE)?", text)
            for text in unique_values
        ):
            return [ColumnPlan(field, plan.HEMISPHERE, belongs_to=name)]
    return []


def _plan_zone_column(table: Records, crs: str) -> list[ColumnPlan]:
    """Return a plan row for the UTM zone column, if there is one.

    A field named only "Zone" may number the project's areas, so its values must be near the zone of `crs` and must not
    start at 1.
    """
    crs_zone = get_utm_zone(crs) if crs else None
    for name in field_patterns.match_fields(table.fields, field_patterns.ZONE):
        matches = [ZONE_PATTERN.fullmatch(text) for text in pd.unique(table.get_strings(name)) if text]
        zones = {int(match[1]) for match in matches if match and 1 <= int(match[1]) <= 60}
        if not zones or np.mean([bool(match) for match in matches]) < 0.5:
            continue
        is_near = min(zones) > 1 and (crs_zone is None or min(abs(zone - crs_zone[0]) for zone in zones) <= 1)
        if field_patterns.match_fields([name], field_patterns.NAMED_GRID) or (is_near and (crs_zone or min(zones) > 3)):
            return [ColumnPlan(name, plan.ZONE, reason="Each row is placed in its own zone.")]
    return []
