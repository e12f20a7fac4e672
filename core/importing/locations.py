"""Joining of positions from a separate table by sample id."""

import numpy as np
import pandas as pd

from ..assays import field_patterns
from ..errors import GeoHawkError
from ..formatting import format_list
from ..progress import Progress
from ..table import Table


def join_locations(table: Table, ids: np.ndarray, locations: Table, location_id: str, progress: Progress) -> Table:
    """Return `table` with the positions and other fields of `locations`, joined on `ids`.

    `location_id` is the id field of `locations`; if empty, the field with the most matches is used. Ids are compared
    as text, so "0123" does not match "123".
    """
    if locations.xy is None:
        raise GeoHawkError(
            f"The locations have no coordinates among {format_list(locations.fields)}: name them Easting and Northing. "
            "X_FIELD and Y_FIELD can also select the coordinate fields of LOCATIONS."
        )
    field = locations.resolve_field(location_id) if location_id else _find_join_field(locations, ids)
    location_ids = locations.get_strings(field)
    first_rows = np.flatnonzero(~pd.Series(location_ids).duplicated().to_numpy() & (location_ids != ""))
    unique_ids = pd.Index(location_ids[first_rows], dtype=object)
    has_conflict = (np.abs(locations.xy - locations.xy[first_rows[unique_ids.get_indexer(location_ids)]]) > 1e-6).any(
        axis=1
    )
    has_conflict &= (location_ids != "") & pd.Series(location_ids, dtype=object).isin(ids).to_numpy()
    if has_conflict.any():
        raise GeoHawkError(
            f"The locations give two positions for {format_list(pd.unique(location_ids[has_conflict]))}: keep one row "
            f"for each id. The ids are from field '{field}' of LOCATIONS."
        )
    match_indices = unique_ids.get_indexer(ids)
    if (match_indices < 0).all():
        raise GeoHawkError(
            f"No id matches: the assays have {format_list(ids, 3)} and the locations {format_list(location_ids, 3)}; "
            f"their field '{field}' was used. Set ID_FIELD and LOCATION_ID to the id columns."
        )
    if len(unmatched_ids := unique_ids.difference(ids, sort=False)):
        progress.warn(
            f"Locations with no assays ({len(unmatched_ids):,}): {format_list(unmatched_ids, max_count=200)}."
        )
    extra_fields = [
        name for name in locations.fields if name != field and not table.find_field(name) and name.lower() != "fid"
    ]
    joined_frame = (
        locations.frame[extra_fields]
        .iloc[first_rows]
        .reset_index(drop=True)
        .reindex(match_indices)
        .set_axis(table.frame.index)
    )
    return Table(
        pd.concat([table.frame, joined_frame], axis=1),
        np.where(match_indices[:, None] >= 0, locations.xy[first_rows[match_indices]], np.nan),
        locations.crs,
    )


def _find_join_field(locations: Table, ids: np.ndarray) -> str:
    """Return the field of `locations` that matches the most `ids`, preferring fields that are named like an id."""
    candidates = field_patterns.match_fields(locations.fields, field_patterns.ID) or [
        name for name in locations.fields if name.lower() != "fid"
    ]
    if not candidates:
        raise GeoHawkError("LOCATIONS has no fields: add a field with the sample ids.")
    return max(candidates, key=lambda name: pd.Series(locations.get_strings(name)).isin(ids).sum())
