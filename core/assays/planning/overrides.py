"""User overrides for individual columns, in the format "Au=ppb; Fe=%"."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ...errors import GeoHawkError
from ...formatting import format_list
from ..cells import CellState, parse_cell
from ..headers import GRADE, Header, parse_headers, parse_symbol
from ..units import PPM_PER_UNIT, parse_unit
from .plan import ColumnMetadata


@dataclass(frozen=True)
class ColumnOverrides:
    """File metadata and user settings that supplement the headings. Each mapping is keyed by field."""

    metadata: Mapping[str, ColumnMetadata] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)  # From UNITS. These take precedence.
    real_values: Mapping[str, Sequence[float]] = field(default_factory=dict)  # An empty list means all values.
    non_detects: Mapping[str, Sequence[float]] = field(default_factory=dict)
    decimal: str = ""


def parse_overrides(
    fields: Sequence[str],
    metadata: Mapping[str, ColumnMetadata],
    units_text: str,
    real_values_text: str,
    non_detects_text: str,
    decimal: str,
) -> ColumnOverrides:
    """Return the UNITS, REAL_VALUES and NON_DETECTS parameters parsed by field, with `metadata` and `decimal`."""
    fields_with_units = [name for name, column_metadata in metadata.items() if column_metadata.unit]
    headers = [header for header in parse_headers(fields, fields_with_units) if header.kind == GRADE]
    fields_without_units = [
        header.field for header in headers if not header.unit and header.field not in fields_with_units
    ]
    units: dict[str, str] = {}
    for name, text in _parse_entries(units_text):
        unit = parse_unit(text or name)
        if unit not in PPM_PER_UNIT:
            raise GeoHawkError(
                f"UNITS has '{text or name}', which is not a unit: write it like Au=ppb; Fe=%, with "
                f"{', '.join(PPM_PER_UNIT)}."
            )
        # An entry that is only a unit applies to every column without one.
        units |= dict.fromkeys(
            _resolve_fields(name, headers, "UNITS") if text else set(fields_without_units) - set(units), unit
        )
    real_values, non_detects = (
        _parse_values_by_field(text, headers, parameter_name)
        for text, parameter_name in ((real_values_text, "REAL_VALUES"), (non_detects_text, "NON_DETECTS"))
    )
    return ColumnOverrides(metadata, units, real_values, non_detects, decimal)


def _parse_entries(text: str) -> Iterator[tuple[str, str]]:
    """Yield the name and value of each "name=value" entry in `text`. The value is empty if it is omitted."""
    for entry in re.split(r"[;\n]|,(?!\d)", text):
        if entry.strip():
            name, *value = re.split(r"[=:]", entry, maxsplit=1)
            yield name.strip(), "".join(value).strip()


def _resolve_fields(name: str, headers: list[Header], parameter_name: str) -> list[str]:
    """Return the fields that `name`, a field name or an element, refers to. Raise if there are none."""
    exact_matches = [header.field for header in headers if header.field.strip().lower() == name.lower()]
    fields = exact_matches or [header.field for header in headers if header.symbol == parse_symbol(name)]
    if not fields:
        raise GeoHawkError(
            f"{parameter_name} names '{name}', which is no element column: "
            f"choose from {format_list(header.field for header in headers)}."
        )
    return fields


def _parse_values_by_field(text: str, headers: list[Header], parameter_name: str) -> dict[str, list[float]]:
    values: dict[str, list[float]] = {}
    for name, value in _parse_entries(text):
        number, state = parse_cell(value)
        if value and state != CellState.MEASURED:
            raise GeoHawkError(f"{parameter_name} has '{value}', which is not a number: write it like Au=6.667.")
        for field_name in _resolve_fields(name, headers, parameter_name):
            values.setdefault(field_name, []).extend([number] if value else [])
    return values
