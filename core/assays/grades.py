"""Parsing and formatting of user-entered grades, and the conventional unit of each element."""

import re
from collections.abc import Sequence

from .. import formatting
from ..errors import GeoHawkError
from .elements import ELEMENTS
from .units import PPM_PER_UNIT, split_unit

_NUMBER_PATTERN = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:e[-+]?\d+)?", re.IGNORECASE)
_THOUSANDS_OR_DECIMALS = re.compile(r"(?<![\d.])[1-9]\d{0,2},\d{3}(?![\d.])")


def get_conventional_unit(symbol: str, median_ppm: float) -> str:
    """Return the unit in which `symbol` is conventionally quoted, or "" if it is not an element.

    This is % for major elements, unless `median_ppm` is at trace level as in water, and ppb for precious metals.

    >>> get_conventional_unit("Fe", 31_000), get_conventional_unit("Fe", 0.4)
    ('%', 'ppm')
    >>> get_conventional_unit("Cu", 25), get_conventional_unit("Au", 0.002)
    ('ppm', 'ppb')
    """
    if symbol not in ELEMENTS:
        return ""
    typical_ppm = ELEMENTS[symbol].typical_ppm
    if typical_ppm >= 2000 and median_ppm >= 100:
        return "%"
    return "ppb" if typical_ppm < 0.01 else "ppm"


def parse_grades(text: str, unit: str, parameter_name: str) -> list[float]:
    """Return the grades listed in `text`, converted to `unit`, in ascending order and without duplicates.

    `unit` is empty for a field that is not a concentration. A number without a unit takes the next unit in the list, or
    else the last. `parameter_name` is used in error messages.

    >>> parse_grades("10;20;50 ppb; 0,5 ppm", "ppm", "BREAKS")
    [0.01, 0.02, 0.05, 0.5]
    """
    numbers, units = _parse_numbers_and_units(text, parameter_name)
    explicit_units = [number_unit for number_unit in units if number_unit]
    if explicit_units and not unit:
        raise GeoHawkError(
            f"{parameter_name} is in {explicit_units[0]}, but the field is not a concentration: leave the unit out."
        )
    if unit and min(numbers, default=1) <= 0:
        raise GeoHawkError(f"{parameter_name} holds {min(numbers):g}, which is not a grade: give numbers above 0.")
    for index in range(len(numbers) if explicit_units else 0):
        source_unit = next(filter(None, units[index:]), explicit_units[-1])
        numbers[index] *= PPM_PER_UNIT[source_unit] / PPM_PER_UNIT[unit]
    return sorted({float(f"{number:.12g}") for number in numbers})


def format_grades(grades: Sequence[float], unit: str) -> str:
    """Return `grades` and `unit` in the format that `parse_grades` accepts.

    >>> format_grades([10.0, 22.5], "ppb")
    '10;22.5 ppb'
    """
    return formatting.append_unit(";".join(f"{grade:.12g}" for grade in grades), unit) if grades else ""


def parse_last_unit(text: str) -> str:
    """Return the last unit in `text`, a list that `parse_grades` accepts, or "" if it has none."""
    return next(filter(None, _parse_numbers_and_units(text, "")[1][::-1]), "")


def _parse_numbers_and_units(text: str, parameter_name: str) -> tuple[list[float], list[str]]:
    """Return the numbers in `text`, and the unit that follows each ("" if there is none)."""
    hint = "write it like 10;20;50 ppb"
    # Commas separate numbers only if there is no other separator. A single comma could also be a decimal mark.
    is_comma_separated = not re.search(r";|\d\s+\d|,\s", text)
    has_single_comma = is_comma_separated and text.count(",") == 1 and "." not in text and re.search(r"\d,\d", text)
    thousands_match = re.search(r",0\d", text) if is_comma_separated else _THOUSANDS_OR_DECIMALS.search(text)
    if has_single_comma or thousands_match:
        raise GeoHawkError(
            f"A comma in {parameter_name} could be read in two ways ('{text}'): {hint}, with points for decimals."
        )
    numbers: list[float] = []
    units: list[str] = []
    for part in re.split(r"[;,]" if is_comma_separated else r";|,\s", text):
        if re.search(r"\d[-+]\d|\.\d*[.,]\d|,\d+[.,]\d", part):
            raise GeoHawkError(f"'{part.strip()}' in {parameter_name} is not one number: {hint}.")
        for token in re.findall(rf"{_NUMBER_PATTERN.pattern}|[^\d\s][^\d]*?(?=\s*(?:[-+.]?\d|$))", part, re.IGNORECASE):
            remainder, unit = split_unit(token)
            if _NUMBER_PATTERN.fullmatch(token) and abs(number := float(token.replace(",", "."))) < 1e30:
                numbers.append(number)
                units.append("")
            elif unit in PPM_PER_UNIT and not remainder.strip() and numbers:
                units[-1] = unit or ""
            else:
                raise GeoHawkError(f"'{token}' in {parameter_name} is neither a number nor a unit: {hint}.")
    return numbers, units
