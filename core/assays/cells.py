"""Parsing of table cells into numbers and censoring states."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
import pandas as pd

from ..errors import GeoHawkError
from ..records import Records
from .units import PPM_PER_UNIT, split_unit
from .vocabulary import get_words, normalise_text, to_match_key


class CellState(IntEnum):
    """The state of a cell. Where a sample has several results, the lowest state is preferred."""

    MEASURED = 0
    ABOVE = 1
    BELOW = 2
    MISSING = 3
    UNREADABLE = 4


@dataclass(frozen=True)
class Cells:
    """The parsed cells of one column, as arrays of shape (rows,).

    `number` is the value, or the limit of a censored cell, or NaN if the cell has neither. `state` holds `CellState`
    codes.
    """

    number: np.ndarray
    state: np.ndarray


_CELL_PATTERN = re.compile(
    r"(?P<sign>[<≤>≥]|lt|gt)?=?\s*(?P<number>[-+]?[\d.,' ]*\d[.,]?(?:e[-+]?\d+)?)\s*(?P<code>[lnug<>])?"
)
# The Swiss thousands separator, and the Persian thousands and decimal separators.
_SEPARATOR_TRANSLATION = str.maketrans({"\u2019": "'", "\u066c": "'", "\u066b": "."})
# An uncertainty after a result, or the qualifier J, which marks an estimate.
_UNCERTAINTY_PATTERN = re.compile(r"(?<=\d)\s*(?:(?:±|\+/-)\s*[\d.,]+|j$)")
_WORDED_LIMIT_PATTERN = re.compile(r"(?P<words>\D*[^\d.,])(?P<limit>[\d.,]+)\)?")
_FOOTNOTE_MARKS = "*†‡# "
_THOUSANDS_OR_DECIMALS = r"[1-9]\d{0,2}[.,]\d{3}"
_LINE_TEMPLATE = r"^[<>≤≥\s+-]*{}\s*$"
_AMBIGUOUS_NUMBER_PATTERN = re.compile(_LINE_TEMPLATE.format(_THOUSANDS_OR_DECIMALS), re.MULTILINE)
_DECIMAL_MARK_PATTERNS = {
    mark: re.compile(_LINE_TEMPLATE.format(rf"(?!{_THOUSANDS_OR_DECIMALS}\s*$)[\d{other}' ]*\{mark}\d+"), re.MULTILINE)
    for mark, other in (".,", ",.")
}


class CellReader:
    """A parser of the fields of `table`.

    `decimal` is the decimal mark. If it is empty, the mark in an ambiguous cell such as "1,234" is inferred from the
    other cells.
    """

    def __init__(self, table: Records, decimal: str = "") -> None:
        self.table = table
        self.decimal = decimal

    def read_field(self, field: str, unit: str | None = None) -> Cells:
        """Return the parsed cells of `field`. Cells that include a unit are converted to `unit`, if it is set."""
        column = self.table.frame[field]
        if pd.api.types.is_numeric_dtype(column):
            number = column.to_numpy(float, na_value=np.nan)
            # Shapefiles and grids store nodata as about ±1e38 or ±1e308.
            is_valid = np.abs(number) < 1e30
            return Cells(
                np.where(is_valid, number, np.nan),
                np.where(is_valid, CellState.MEASURED, CellState.MISSING).astype("i1"),
            )
        codes, unique_cells = pd.factorize(column)
        values = [*unique_cells.tolist(), ""]
        # The decimal mark applies only to text cells, not to a workbook's numeric cells.
        decimal = self.decimal or self._detect_decimal_mark(field, _join_strings(values))
        parsed = (
            parse_cell(value, decimal, unit) if type(value) is str else parse_cell(str(value)) for value in values
        )
        numbers, states = zip(*parsed, strict=True)
        return Cells(np.array(numbers)[codes], np.array(states, "i1")[codes])

    def _detect_decimal_mark(self, field: str, text: str) -> str:
        """Return the decimal mark of `field`, whose distinct text cells are the lines of `text`."""
        marks = _find_decimal_marks([text])
        if len(marks) == 1:
            return marks.pop()
        ambiguous_cells = [cell.strip() for cell in _AMBIGUOUS_NUMBER_PATTERN.findall(text)]
        if ambiguous_cells and not marks and len(self._table_decimal_marks) == 1:
            return next(iter(self._table_decimal_marks))
        if cell := next((cell for cell in ambiguous_cells if "," in cell), None):
            rows = self.table.format_row_numbers(self.table.get_strings(field) == cell)
            raise GeoHawkError(
                f"'{cell}' in column {field}, {rows}, could hold thousands or decimals: "
                "set the decimal mark (DECIMAL) in Import assays."
            )
        return "."

    @cached_property
    def _table_decimal_marks(self) -> set[str]:
        columns = (column for _, column in self.table.frame.items() if not pd.api.types.is_numeric_dtype(column))
        return _find_decimal_marks(_join_strings(column.unique()) for column in columns)


def _join_strings(values: Iterable[object]) -> str:
    return "\n".join(value for value in values if type(value) is str)


def _find_decimal_marks(texts: Iterable[str]) -> set[str]:
    """Return the characters that occur as an unambiguous decimal mark in any line of `texts`."""
    return {
        mark
        for text in texts
        for mark, pattern in _DECIMAL_MARK_PATTERNS.items()
        if mark in text and pattern.search(text)
    }


def parse_cell(text: str, decimal: str = ".", unit: str | None = None) -> tuple[float, CellState]:
    """Return the number and state of one cell. A unit in `text` is converted to the column's `unit`, if it is set.

    >>> parse_cell("< 0,05")
    (0.05, <CellState.BELOW: 2>)
    """
    if decimal == "." or "." not in text:
        try:
            number = float(text)
        except ValueError:
            pass
        else:
            return (number, CellState.MEASURED) if abs(number) < 1e30 else (math.nan, CellState.MISSING)
    decimal = "." if "\u066b" in text else decimal
    text = normalise_text(text).translate(_SEPARATOR_TRANSLATION).strip().lstrip("'").rstrip(_FOOTNOTE_MARKS).lower()
    if not re.search(r"\d", text):
        return math.nan, _parse_state_word(text)
    text = _replace_words_with_sign(_UNCERTAINTY_PATTERN.sub("", text))
    scale = 1.0
    remainder, cell_unit = split_unit(text) if unit and not _CELL_PATTERN.fullmatch(text) else (text, None)
    if unit and cell_unit in PPM_PER_UNIT:
        text = remainder.strip()
        scale = PPM_PER_UNIT[cell_unit] / PPM_PER_UNIT[unit]
    match = _CELL_PATTERN.fullmatch(text)
    number = _parse_number(match["number"], decimal) if match else math.nan
    if match is None or not math.isfinite(number):
        return math.nan, CellState.UNREADABLE
    sign = match["sign"] or match["code"]
    if sign is None:
        return number * scale, CellState.MEASURED
    return abs(number) * scale, CellState.ABOVE if sign in (">", "≥", "gt", "g") else CellState.BELOW


def parse_ungrouped_cell(text: str) -> tuple[float, CellState]:
    """Parse a limit or an angle. These have no thousands separator, so any separator is the decimal mark."""
    return parse_cell(text, "," if "," in text else ".")


def _replace_words_with_sign(text: str) -> str:
    """Return a worded limit, such as "less than 5" or "<LOD: 5", as "<5". Other text is returned unchanged."""
    if match := _WORDED_LIMIT_PATTERN.fullmatch(text):
        word = to_match_key(match["words"])
        if word in get_words("cells", "less than") or ("<" in text and word in get_words("cells", "below")):
            return f"<{match['limit']}"
        if word in get_words("cells", "more than"):
            return f">{match['limit']}"
    return text


def _parse_state_word(text: str) -> CellState:
    """Return the state of a cell that contains no digit, such as "n.d."."""
    word = to_match_key(text)
    if text.startswith((">", "≥")) or word in get_words("cells", "above"):
        return CellState.ABOVE
    if word in get_words("cells", "below") or (text.startswith(("<", "≤")) and not text.endswith(">")):
        return CellState.BELOW
    return CellState.MISSING if not word or word in get_words("cells", "missing") else CellState.UNREADABLE


def _parse_number(text: str, decimal: str) -> float:
    """Return `text` as a float, or NaN if it is invalid. `decimal` is used only if the separator is ambiguous."""
    marks = re.findall(r"[.,]", text)
    if marks and not re.fullmatch(rf"[-+]?{_THOUSANDS_OR_DECIMALS}", text):
        # The text is unambiguous: its last separator is the decimal mark, unless that separator repeats.
        decimal = marks[-1] if marks.count(marks[-1]) == 1 else "\0"
    integer_part, _, fractional_part = text.partition(decimal)
    if re.fullmatch(r"[-+]?\d{1,3}(?:[.,' ]\d{3})+", integer_part):
        integer_part = re.sub(r"[.,' ]", "", integer_part)
    try:
        return float(f"{integer_part}.{fractional_part}" if fractional_part else integer_part)
    except ValueError:
        return math.nan
