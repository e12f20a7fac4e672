"""Parsing of concentration units, and inference of the unit of a column that has none."""

import re
from typing import NamedTuple

import numpy as np

from ..statistics import evaluate_otsu_splits
from .elements import ELEMENTS
from .vocabulary import create_word_pattern, get_section, normalise_text, to_match_key

PPM_PER_UNIT = {"ppt": 1e-6, "ppb": 1e-3, "ppm": 1.0, "oz/t": 34.2857, "g/kg": 1e3, "%": 1e4}
# Soviet-style spectral analyses are reported in powers of ten of a per cent.
PPM_PER_UNIT |= {"10-8%": 1e-4, "10-6%": 0.01, "10-5%": 0.1, "10-3%": 10.0, "10-2%": 100.0}
# A litre of water weighs a kilogram.
WATER_UNITS = {"mg/l": "ppm", "ug/l": "ppb", "ng/l": "ppt"}


def _create_spelling_pattern(spelling: str) -> str:
    """Return a pattern for `spelling` as a separate word. Units such as ppm may also adjoin a symbol, as in Cuppm."""
    body = (
        re.escape(normalise_text(spelling))
        .replace("/", r"[\s_/·]*")
        .replace("\\ ", r"[\s_]*")
        .replace("10\\-", r"10\^?-")
    )
    if spelling[0] == "1":
        # In "n·10-3 %", n denotes the cell's number.
        return rf"(?<![^\W_])(?:(?-i:n)\s*[·∙*×xх]?\s*|[xх])?{body}(?!\d)"
    lookbehind = "" if spelling in ("%", "‰", "ppm", "ppb", "pct", "pcnt") else r"(?<![^\W\d_])"
    return rf"{lookbehind}{body}(?:\s*-1)?(?![^\W\d_])"


# Sorted by descending length, so that "mg/kg" does not match as "g/kg".
_SPELLINGS = sorted(
    ((spelling, unit) for unit, spellings in get_section("units").items() for spelling in spellings),
    key=lambda pair: -len(pair[0]),
)
UNIT_PATTERN = re.compile(
    "|".join(f"({_create_spelling_pattern(spelling)})" for spelling, _ in _SPELLINGS), re.IGNORECASE
)
_UNIT_QUALIFIER_PATTERN = rf"x|{create_word_pattern('assay headings', 'grade', 'weight')}{{0,3}}"
_OFTEN_IN_PPB = {"Au", "Hg", "Pt", "Pd", "Rh", "Ru", "Os", "Ir", "Re", "Te", "In"}
# Only methods that detect these in most samples report them in ppb.
_SOMETIMES_IN_PPB = {"Ag", "Cd", "Bi", "Se", "Tl"}
# Both are in log10 units of concentration.
_UNUSUAL_UNIT_COST = 1.2
_AMBIGUITY_MARGIN = 0.6


class InferredUnit(NamedTuple):
    """The most plausible unit of a column, and any unit that is almost as plausible."""

    unit: str
    alternative_unit: str | None  # Another unit that fits almost as well.


def split_unit(text: str) -> tuple[str, str | None]:
    """Return `text` with its unit replaced by a space, and the unit or None.

    >>> split_unit("Au (µg/kg)")
    ('Au ( )', 'ppb')
    """
    text = normalise_text(text)
    # The Mg of "Mg g/kg" is magnesium, and not the start of "mg/g".
    match = (UNIT_PATTERN.search(text, 2) if text[:2].lower() == "mg" else None) or UNIT_PATTERN.search(text)
    return (f"{text[: match.start()]} {text[match.end() :]}", get_matched_unit(match)) if match else (text, None)


def get_matched_unit(match: re.Match[str]) -> str:
    """Return the canonical unit for a `match` of `UNIT_PATTERN`."""
    return _SPELLINGS[(match.lastindex or 1) - 1][1]


def parse_unit(text: str) -> str | None:
    """Return the unit if `text` contains only a unit and qualifiers such as the "wt" of "wt%", and otherwise None."""
    remainder, unit = split_unit(text)
    return unit if re.fullmatch(_UNIT_QUALIFIER_PATTERN, to_match_key(remainder)) else None


def infer_unit(symbol: str, mass_fraction: float, measured: np.ndarray, limits: np.ndarray) -> InferredUnit:
    """Return the unit that puts a column's median nearest to the typical concentration in sediment and soil.

    The median is that of `measured`, or of the detection `limits` if there are no measurements. `mass_fraction` is the
    element's fraction of an oxide, or 1.
    """
    default_unit = "%" if mass_fraction < 1 else "ppm"
    numbers = measured if len(measured) else limits
    can_be_ppb = symbol in _OFTEN_IN_PPB or (symbol in _SOMETIMES_IN_PPB and len(measured) > len(limits))
    if not len(numbers):
        return InferredUnit(default_unit, None)
    units = ["ppm"] + ["ppb"] * can_be_ppb + ["%"] * bool(np.percentile(numbers, 90) <= 100)
    ratio_to_typical = np.median(numbers) * mass_fraction / ELEMENTS[symbol].typical_ppm
    costs = {
        unit: abs(np.log10(ratio_to_typical * PPM_PER_UNIT[unit])) + _UNUSUAL_UNIT_COST * (unit != default_unit)
        for unit in units
    }
    best_unit, *other_units = sorted(units, key=lambda unit: costs[unit])
    return InferredUnit(
        best_unit, next((unit for unit in other_units if costs[unit] - costs[best_unit] < _AMBIGUITY_MARGIN), None)
    )


def find_otsu_unit_boundary(values: np.ndarray, counts: np.ndarray) -> float | None:
    """Return Otsu's threshold of the logarithms if it indicates two units in one column, and otherwise None.

    It must separate two compact clusters that differ by a factor of about 1,000 or more. `values` is ascending, with a
    frequency in `counts` for each.
    """
    logs = np.log10(values)
    total_count = counts.sum()
    if len(values) < 4 or logs[-1] - logs[0] < 2.5:
        return None
    lower_counts = np.cumsum(counts)[:-1]
    between_variance, mean_difference = evaluate_otsu_splits(logs, counts)
    within_variance = np.cov(logs, aweights=counts, bias=True) - between_variance
    is_large_enough = np.minimum(lower_counts, total_count - lower_counts) >= max(2, 0.02 * total_count)
    split_indices = np.flatnonzero(
        is_large_enough & (mean_difference > 2.5) & (mean_difference**2 > 30 * within_variance) & (np.diff(logs) > 0.4)
    )
    return float(values[split_indices[np.argmax(between_variance[split_indices])]]) if len(split_indices) else None
