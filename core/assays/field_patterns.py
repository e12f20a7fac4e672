"""Patterns that identify id, coordinate, size fraction and depth fields by name."""

import re
from collections.abc import Iterable
from functools import cache, partial

import numpy as np
import pandas as pd

from ..formatting import format_list
from ..records import Records
from .vocabulary import create_word_pattern, to_match_key

_create_heading_pattern = partial(create_word_pattern, "headings")
_NUMBER = _create_heading_pattern("number")
_SAMPLE = _create_heading_pattern("sample")
_OWNER = _create_heading_pattern("owner")
_SITE = _create_heading_pattern("site")
# The patterns of each role are ordered from most to least specific.
ID = (
    rf"{_OWNER}?{_SAMPLE}{_NUMBER}?|{_NUMBER}{{1,2}}{_SAMPLE}",
    rf".*{_SAMPLE}(?!n$|d$){_NUMBER}",
    rf".*{_OWNER}(?!n$|d$|de$|da$){_NUMBER}|{_NUMBER}{{1,2}}{_OWNER}",
    rf"{_SITE}{_NUMBER}?|{_NUMBER}{{1,2}}{_SITE}|{_create_heading_pattern('id')}",
)
_COORDINATE_QUALIFIERS = rf"(?:{_create_heading_pattern('grid', 'coordinate')}|\d+[ns]?(?!\d))*"
_COORDINATE_OR_LOCAL_QUALIFIERS = rf"(?:{_create_heading_pattern('grid', 'coordinate', 'local')}|\d+[ns]?(?!\d))*"


def _create_projected_patterns(word: str, letter: str) -> tuple[str, ...]:
    word_pattern = rf"[xy]?{_create_heading_pattern(word)}[xy]?"
    return tuple(
        rf"{qualifiers}{axis}{qualifiers}"
        for qualifiers in (_COORDINATE_QUALIFIERS, _COORDINATE_OR_LOCAL_QUALIFIERS)
        for axis in (word_pattern, letter)
    )


def _create_geographic_patterns(word: str, letter: str) -> tuple[str, ...]:
    return (
        rf"{_COORDINATE_QUALIFIERS}{letter}?{_create_heading_pattern(word)}{letter}?{_COORDINATE_QUALIFIERS}"
        rf"{_create_heading_pattern('north or east', 'south or west')}?",
    )


EASTING = _create_projected_patterns("easting", "[xeх]")
NORTHING = _create_projected_patterns("northing", "[ynу]")
LONGITUDE = _create_geographic_patterns("longitude", "x")
LATITUDE = _create_geographic_patterns("latitude", "y")
COORDINATE = EASTING + NORTHING + LONGITUDE + LATITUDE
NAMED_GRID = (rf".*{_create_heading_pattern('grid')}.*",)
MINUTES = (rf"{_create_heading_pattern('longitude', 'latitude')}(?:{_create_heading_pattern('minutes')}|m)",)
SECONDS = (rf"{_create_heading_pattern('longitude', 'latitude')}(?:{_create_heading_pattern('seconds')}|s)",)
HEMISPHERE = (rf"{_create_heading_pattern('longitude', 'latitude', 'grid')}?{_create_heading_pattern('hemisphere')}",)
ZONE = (
    rf"(?:{_create_heading_pattern('grid', 'coordinate')}|\d)*{_create_heading_pattern('zone')}"
    rf"(?:{_create_heading_pattern('grid', 'number')}|\d)*",
)
# Fields that distinguish different materials with the same sample id.
MATERIAL = (rf".*{_create_heading_pattern('material')}.*|{_create_heading_pattern('interval')}",)
METHOD = (rf".*{_create_heading_pattern('method')}.*",)
SAMPLE_TYPE = (
    rf"{_create_heading_pattern('sample', 'quality')}?{_create_heading_pattern('type')}(?:{_NUMBER}|en)*"
    rf"{_create_heading_pattern('sample', 'quality')}?|qc|qaqc",
)
_UNIT = rf"(?:measure)*{create_word_pattern('assay headings', 'unit')}(?:ofmeasure|code|name|изм)?"
UNIT = (rf"{_create_heading_pattern('value')}?{_UNIT}",)
LIMIT_UNIT = (rf".*limit{_UNIT}",)
ANALYTE = (rf"{_create_heading_pattern('analyte')}",)
VALUE = (rf"{_create_heading_pattern('value')}",)
LIMIT = (rf"(?:lower)?{_create_heading_pattern('limit')}",)
FLAG = (
    # A field named only "Prefix" may be a part of the id.
    rf"(?!prefix)(?:{_create_heading_pattern('value')}|lab|measure)?"
    rf"{create_word_pattern('assay headings', 'flag')}(?:code)?",
    r"(?:result)?detectioncondition(?:text)?",
)
DETECTED = (r"detect(?:ed)?(?:flag|yn)?",)
ORGANIC = (r"(?:top\d+)?(?:loi|lossonignition|toc|corg|organic).*|om(?:pct)?",)
DUPLICATE_TYPE = (r".*(?:type|kind|category)|qc|qaqc",)
SURVEY = (r"layer|path|survey.*",)
OCCURRENCE_NAME = (
    r"name\d?|(?:site|dep|deposit|occ|occurrence|min|mine|prospect|showing|project)(?:name|title)",
    r"site|deposit|occurrence|mine|prospect|showing|title|label|nom|nombre|nome|.*name\d?",
    r"(?!fid|ogcfid|objectid).*(?:id|no|num|number)",
)
_MAX_HEADING_LENGTH = 48


def match_fields(fields: Iterable[str], patterns: tuple[str, ...]) -> list[str]:
    """Return the `fields` that match `patterns`, in pattern order, ignoring case, accents and punctuation."""
    match_keys = {field: key for field in fields if len(key := to_match_key(field)) <= _MAX_HEADING_LENGTH}
    matching_fields = (
        field for pattern in patterns for field, key in match_keys.items() if _compile_pattern(pattern).fullmatch(key)
    )
    return list(dict.fromkeys(matching_fields))


@cache
def _compile_pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern)


def find_id_field(table: Records) -> str | None:
    """Return the field with the best match to `ID` among those that distinguish most rows, or None.

    A field of measurements is never returned, and a row counter only if there is no other candidate.
    """
    coordinate_fields = match_fields(table.fields, COORDINATE)
    named_fields = [field for field in match_fields(table.fields, ID) if field not in coordinate_fields]
    ids_by_field = {
        field: ids[~is_placeholder_id(ids)]
        for field in named_fields
        if not _is_measurement_column(ids := table.get_strings(field))
    }
    max_id_count = max(map(len, ids_by_field.values()), default=0)
    unique_ids = {field: pd.unique(ids) for field, ids in ids_by_field.items() if len(ids) >= 0.7 * max_id_count}
    max_unique_count = max(map(len, unique_ids.values()), default=0)
    min_unique_count = max(0.2 * max_unique_count, min(len(table) / 50, 10), 1)
    candidates = [field for field, ids in unique_ids.items() if len(ids) >= min_unique_count]
    row_counters = [field for field in candidates if _is_row_counter(ids_by_field[field])]
    preferred_candidates = [field for field in candidates if field not in row_counters and len(unique_ids[field]) > 1]
    return next(iter(preferred_candidates or row_counters or candidates), None)


def _is_measurement_column(ids: np.ndarray) -> bool:
    return bool(np.mean([bool(re.fullmatch(r"-?\d{1,3}\.0*[1-9]\d*", text)) for text in ids[:200]] or [False]) > 0.5)


def _is_row_counter(ids: np.ndarray) -> bool:
    first_ids = ids[:200].tolist()
    return any(first_ids == [str(start + i) for i in range(len(first_ids))] for start in (0, 1))


def is_placeholder_id(ids: np.ndarray) -> np.ndarray:
    """Return a mask of the `ids` that denote a missing id, and so must never be used to match rows."""
    return (
        pd.Series(ids, dtype=object)
        .isin(["", "0", "-", "?", "-9999", "N.S.", "NS", "NA", "N/A", "n/a", "n.a."])
        .to_numpy()
    )


def get_sample_ids(table: Records) -> np.ndarray:
    """Return the sample ids as strings, or "row N" for each row if `table` has no id field."""
    field = find_id_field(table)
    return table.get_strings(field) if field else np.array([f"row {row}" for row in table.frame.index], dtype=object)


def format_samples(table: Records, selected_rows: np.ndarray) -> str:
    """Return `selected_rows` as text for a message: their ids, if `table` has an id field, and their row numbers."""
    field = find_id_field(table)
    return (
        f"{format_list(table.get_strings(field)[selected_rows])} ({table.format_row_numbers(selected_rows)})"
        if field
        else table.format_row_numbers(selected_rows)
    )


def get_occurrence_names(table: Records) -> np.ndarray:
    """Return each occurrence's name, falling back to its id and then to its row number."""
    names = np.array([f"row {row}" for row in table.frame.index], dtype=object)
    for field in reversed(match_fields(table.fields, OCCURRENCE_NAME)):
        strings = table.get_strings(field)
        names = np.where(strings == "", names, strings)
    return names
