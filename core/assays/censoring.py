"""Censored assays: results below a detection limit or above an upper limit, and their substitute values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .. import formatting
from .cells import Cells, CellState

NON_DETECT_FRACTION = 0.65
_OTHER_MISSING_CODES = (999.25, 32768)
MAX_DETECTION_LIMIT = 1e5


@dataclass(frozen=True)
class AssaySource:
    """A field that an element was read from, with its unit and its conversion factor to ppm."""

    field: str
    formula: str
    unit: str
    ppm_per_unit: float
    flag_field: str | None = None
    row_scale: np.ndarray | float = 1.0  # The ppm per unit of each row, if the unit varies by row.


@dataclass(frozen=True)
class Assay:
    """The results for one element in every row of a table.

    Attributes
    ----------
    symbol : str
        The element's symbol.
    reported : ndarray of shape (rows,)
        The value in ppm, or the limit in ppm of a censored result.
    state : ndarray of shape (rows,)
        The `CellState` of each result.
    sources : tuple of AssaySource
        The fields that the results were read from.
    """

    symbol: str
    reported: np.ndarray
    state: np.ndarray
    sources: tuple[AssaySource, ...] = ()

    @cached_property
    def ppm(self) -> np.ndarray:
        """Concentrations with non-detects substituted: positive, or NaN where missing."""
        return replace_non_detects(self.reported, self.state)

    @property
    def is_below_limit(self) -> np.ndarray:
        return self.state == CellState.BELOW

    @property
    def is_detected(self) -> np.ndarray:
        """Mask of the results that are measured or above the upper limit."""
        return self.state <= CellState.ABOVE

    @property
    def has_variation(self) -> bool:
        """Whether at least one result is detected, and the concentrations are not all equal."""
        return bool(self.is_detected.any() and np.nanmin(self.ppm) < np.nanmax(self.ppm))

    @property
    def is_mostly_detected(self) -> bool:
        return bool(self.is_detected.sum() >= max(self.is_below_limit.sum(), 1))

    def format_grade(self, row: int) -> str:
        """Return the detected value in `row` as text, in the element's conventional unit."""
        return (">" if self.state[row] == CellState.ABOVE else "") + formatting.format_grade(self.symbol, self.ppm[row])

    def format_flags(self) -> np.ndarray:
        """Return the values of a flag field such as `Cu_flag`: '<0.5', '>10000' or None for each row."""
        flags = np.full(len(self.state), None, dtype=object)
        for state, sign in ((CellState.BELOW, "<"), (CellState.ABOVE, ">")):
            limits, limit_indices = np.unique(self.reported[self.state == state], return_inverse=True)
            texts = [sign + np.format_float_positional(limit, trim="-") for limit in limits]
            flags[self.state == state] = np.array(texts, dtype=object)[limit_indices]
        return flags

    def take_rows(self, rows: np.ndarray | slice) -> "Assay":
        """Return a copy with only `rows`, which is an index array, a mask or a slice."""
        return replace(self, reported=self.reported[rows], state=self.state[rows])

    def mask_rows(self, is_masked: np.ndarray) -> "Assay":
        """Return the assay with a missing result in each row where `is_masked` is true."""
        if not is_masked.any():
            return self
        state = self.state.copy()
        state[is_masked] = CellState.MISSING
        return replace(self, reported=np.where(is_masked, np.nan, self.reported), state=state)

    def concatenate_rows(self, other: "Assay") -> "Assay":
        """Return a copy with the rows of `other` appended."""
        return replace(
            self, reported=np.append(self.reported, other.reported), state=np.append(self.state, other.state)
        )


def create_clean_fields(assays: Sequence[Assay]) -> dict[str, np.ndarray]:
    """Return the fields of a clean layer by name: `Cu_ppm` for each element, then `Cu_flag` for each."""
    return {f"{assay.symbol}_ppm": assay.ppm for assay in assays} | {
        f"{assay.symbol}_flag": assay.format_flags() for assay in assays
    }


def create_source_fields(assays: Sequence[Assay]) -> dict[str, np.ndarray]:
    """Return new values for the source fields of `assays`, in those fields' units, and for their flag fields."""
    fields: dict[str, np.ndarray] = {}
    for assay in assays:
        for source in assay.sources:
            converted = replace(assay, reported=assay.reported / source.ppm_per_unit / source.row_scale)
            default_flag_field = f"{source.formula if len(assay.sources) == 1 else source.field}_flag"
            fields |= {source.field: converted.ppm, source.flag_field or default_flag_field: converted.format_flags()}
    return fields


def apply_codes(
    cells: Cells, is_unanalysed: np.ndarray | bool, lower_limit: float | None, upper_limit: float | None
) -> Cells:
    """Return `cells` with the conventional numeric codes decoded, and a limit for every censored cell.

    A negative number is a detection limit, or missing if it is a code such as -9999. Zero is a non-detect, or missing
    in rows where `is_unanalysed` is true. A censored cell without a limit gets `lower_limit` or `upper_limit`, which
    default to the column's minimum and maximum.
    """
    number = cells.number.copy()
    state = cells.state.copy()
    is_measured = state == CellState.MEASURED
    state[(number <= 0) & is_measured] = CellState.BELOW
    if upper_limit:
        state[(number == upper_limit) & is_measured] = CellState.ABOVE
    negatives = np.unique(number[(number < 0) & is_measured])
    state[np.isin(number, [value for value in negatives.tolist() if _is_missing_code(-value)])] = CellState.MISSING
    state[(is_unanalysed & is_measured & (number == 0))] = CellState.MISSING
    state[state == CellState.UNREADABLE] = CellState.MISSING
    number = np.where((state == CellState.MISSING) | (number == 0), np.nan, np.abs(number))
    needs_limit = np.isnan(number) & (state != CellState.MISSING)
    if needs_limit.any():
        default_lower_limit = lower_limit or np.fmin.reduce(number)
        default_upper_limit = upper_limit or np.fmax.reduce(number)
        number[needs_limit] = np.where(state[needs_limit] == CellState.BELOW, default_lower_limit, default_upper_limit)
        state[np.isnan(number)] = CellState.MISSING
    return Cells(number, state)


def find_missing_value_code(numbers: np.ndarray) -> float | None:
    """Return the missing-value code of a field that may be negative, or None.

    The minimum of `numbers` is accepted only if it has the form of a code and lies far below all other numbers.

    >>> find_missing_value_code(np.array([6.5, -9999, 4.2])), find_missing_value_code(np.array([-111.0, -80, 250]))
    (-9999.0, None)
    """
    minimum = float(np.fmin.reduce(numbers, initial=np.inf))
    other_numbers = numbers[numbers > minimum]
    is_isolated = len(other_numbers) > 0 and other_numbers.min() - minimum > np.ptp(other_numbers)
    return minimum if is_isolated and minimum < 0 and _is_missing_code(-minimum) else None


def _is_missing_code(magnitude: float) -> bool:
    """Return whether `-magnitude` is a missing-value code (-99, -666, -9999.9), and not a plausible limit."""
    repeated_digit_match = re.fullmatch(
        r"99|([1-9])\1{2,}0*(?:\.9+)?", np.format_float_positional(magnitude, 3, trim="-")
    )
    return bool(repeated_digit_match) or magnitude in _OTHER_MISSING_CODES or magnitude > MAX_DETECTION_LIMIT


def replace_non_detects(reported: np.ndarray, state: np.ndarray) -> np.ndarray:
    """Return `reported` with each non-detect replaced by 0.65 of its limit.

    The replacement is capped at the median of the samples that are known to be below that limit. Without the cap, "<10"
    from an old method would be the highest gold value among modern results.

    >>> replace_non_detects(np.array([0.004, 0.008, 10.0]), np.array([0, 0, CellState.BELOW])).tolist()
    [0.004, 0.008, 0.006]
    """
    is_below_limit = state == CellState.BELOW
    if not is_below_limit.any():
        return reported
    limits, limit_indices, counts = np.unique(reported[is_below_limit], return_inverse=True, return_counts=True)
    measured = reported[(state == CellState.MEASURED) & (reported < limits[-1])]
    values, weights = np.unique(measured, return_counts=True)
    replacements = NON_DETECT_FRACTION * limits
    for i, lower_value_count in enumerate(np.searchsorted(values, limits)):
        if lower_value_count + i:
            pool = (
                np.append(values[:lower_value_count], replacements[:i]),
                np.append(weights[:lower_value_count], counts[:i]),
            )
            replacements[i] = min(replacements[i], _compute_weighted_median(*pool))
    result = reported.copy()
    result[is_below_limit] = replacements[limit_indices]
    return result


def _compute_weighted_median(values: np.ndarray, counts: np.ndarray) -> float:
    order = np.argsort(values, kind="stable")
    cumulative_counts = np.cumsum(counts[order])
    middle_indices = np.searchsorted(
        cumulative_counts, [(cumulative_counts[-1] + 1) // 2, cumulative_counts[-1] // 2 + 1]
    )
    return float(values[order[middle_indices]].mean())


def compute_preference_rank(reported: np.ndarray, state: np.ndarray) -> np.ndarray:
    """Return a rank for each result, where lower is preferred.

    The order is: measured, above a limit (highest limit first), below a limit (lowest limit first), missing.
    """
    limit_offset = np.arctan(np.log(np.where(state < CellState.MISSING, reported, 1))) / 4
    return state + np.select([state == CellState.BELOW, state == CellState.ABOVE], [limit_offset, -limit_offset])
