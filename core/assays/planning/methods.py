"""Ranking and combination of the columns of an element that was analysed by several methods."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from ..cells import CellState
from ..censoring import Assay, compute_preference_rank
from ..headers import Header
from ..vocabulary import to_match_key
from .plan import ASSAY, BACKUP, OVER_RANGE, SPARE, ColumnPlan

# Two methods agree if their median ratio is within a factor of MAX_BIAS, and half of the pairs within MAX_SCATTER.
MAX_BIAS = 1.25
MAX_SCATTER = 1.5
MIN_PAIR_COUNT = 3
MIN_UNPAIRED_COUNT = 20
# The maximum number of ore-grade repeats, as a fraction of the primary method's measurements.
MAX_REPEAT_FRACTION = 0.2


def select_methods(
    columns: list[ColumnPlan],
    assays: Mapping[str, Assay],
    headers: Mapping[str, Header],
    preferred_fields: Collection[str] = (),
    imported_fields: Collection[str] = (),
) -> list[ColumnPlan]:
    """Return one element's `columns` with their roles assigned, the primary column first.

    A column in `preferred_fields` ranks first, then one in `imported_fields`. `assays` and `headers` are keyed by
    field.
    """
    if len(columns) == 1:
        return [replace(columns[0], role=ASSAY)]
    has_total = any(_get_header(column, headers).is_total for column in columns)

    def is_species(column: ColumnPlan) -> bool:
        """Return whether `column` is ferrous or ferric iron only: FeO always is, and Fe2O3 if a total is present."""
        species_formulas = ("FeO", "Fe2O3") if has_total else ("FeO",)
        return column.element in species_formulas and not _get_header(column, headers).is_total

    def get_sort_key(column: ColumnPlan) -> tuple:
        assay = assays[column.column]
        resolving_power = round(compute_resolving_power(assay), 2)
        min_reported = np.fmin.reduce(assay.reported, initial=np.inf)
        has_unknown_words = bool(_get_header(column, headers).unknown_words)
        return (
            column.column not in preferred_fields,
            column.column not in imported_fields,
            not resolving_power,
            is_species(column),
            has_unknown_words,
            -resolving_power,
            min_reported,
        )

    primary, *other_columns = sorted(columns, key=get_sort_key)
    ranked_columns = [
        _assign_role(primary, ASSAY, f"Of {len(columns)} columns of {primary.symbol}, it tells most samples apart.")
    ]
    for column in other_columns:
        if is_species(column) != is_species(primary):
            ranked_columns.append(_assign_role(column, SPARE, "It is only a part of the iron."))
        elif to_match_key(column.medium) != to_match_key(primary.medium):
            ranked_columns.append(_assign_role(column, SPARE, f"It is of another material than {primary.column}."))
        else:
            is_same_method = to_match_key(column.method) == to_match_key(primary.method)
            role, reason = _compare_methods(
                assays[primary.column], assays[column.column], is_same_method, primary.column in imported_fields
            )
            ranked_columns.append(_assign_role(column, role, reason.format(primary.column)))
    return ranked_columns


def compute_resolving_power(assay: Assay) -> float:
    """Return the fraction of samples with a result, times the probability that two results differ.

    A sensitive method scores high. Non-detects, coarse rounding and substituted values produce ties, and score low.
    """
    values = np.where(assay.is_below_limit, 0, assay.reported)[assay.state < CellState.MISSING]
    if not len(values):
        return 0.0
    fractions = np.unique(values, return_counts=True)[1] / len(values)
    return max(float(1 - np.sum(fractions**2)), 0.01 * (len(values) == 1)) * len(values) / len(assay.state)


def combine_methods(columns: list[ColumnPlan], assays: Mapping[str, Assay]) -> Assay:
    """Return one assay that merges an element's `columns` by their roles. `assays` is keyed by field."""
    used_columns = [column for role in (ASSAY, BACKUP, OVER_RANGE) for column in columns if column.role == role]
    result = assays[used_columns[0].column]
    for column in used_columns[1:]:
        other = assays[column.column]
        is_better = compute_preference_rank(other.reported, other.state) < compute_preference_rank(
            result.reported, result.state
        )
        if column.role == OVER_RANGE:
            is_better &= (result.state == CellState.ABOVE) | (
                (result.state == CellState.MISSING) & _is_ore_repeat(result, other)
            )
        is_replaced = is_better & ~is_far_below_upper_limit(other, result)
        reported = np.where(is_replaced, other.reported, result.reported)
        result = Assay(
            result.symbol, reported, np.where(is_replaced, other.state, result.state), result.sources + other.sources
        )
    return result


def is_far_below_upper_limit(repeat: Assay, primary: Assay) -> np.ndarray:
    """Return a mask of the `repeat` measurements below a tenth of an upper limit that `primary` exceeded.

    Such a measurement is an error, and must not replace the result of a high-grade sample.
    """
    return (
        (primary.state == CellState.ABOVE)
        & (repeat.state == CellState.MEASURED)
        & (repeat.reported < primary.reported / 10)
    )


def _get_header(column: ColumnPlan, headers: Mapping[str, Header]) -> Header:
    return headers.get(column.column, Header(column.column, column.element))


def _assign_role(column: ColumnPlan, role: str, reason: str) -> ColumnPlan:
    return replace(column, role=role, reason=f"{reason} {column.reason}".strip())


def _is_ore_repeat(primary: Assay, other: Assay) -> bool:
    """Return whether `other` has few results, and those that `primary` lacks are all at or above its maximum."""
    repeats = other.reported[(other.state == CellState.MEASURED) & (primary.state != CellState.MEASURED)]
    measured = primary.reported[primary.state == CellState.MEASURED]
    is_sparse = 0 < np.sum(other.state < CellState.MISSING) <= MAX_REPEAT_FRACTION * len(measured)
    return bool(is_sparse and (repeats >= measured.max()).all())


def _compare_methods(primary: Assay, other: Assay, is_same_method: bool, is_primary_imported: bool) -> tuple[str, str]:
    """Return the role of `other`, and the reason as a format string with {} for the primary column's name."""
    is_measured = other.state == CellState.MEASURED
    is_paired = is_measured & (primary.state == CellState.MEASURED)
    log_ratios = np.log(other.reported[is_paired] / primary.reported[is_paired])
    # Count the measurements that exceed twice the limit of a non-detect by the other method.
    conflict_count = sum(
        np.sum(
            censored.is_below_limit
            & (detected.state == CellState.MEASURED)
            & (detected.reported > 2 * censored.reported)
        )
        for censored, detected in ((primary, other), (other, primary))
    )
    overlap_count = np.sum((primary.state < CellState.MISSING) & (other.state < CellState.MISSING))
    if is_primary_imported and overlap_count:
        return SPARE, "The import chose {}."
    if len(log_ratios):
        bias = np.median(log_ratios)
        is_consistent = abs(bias) <= np.log(MAX_BIAS) and np.median(np.abs(log_ratios)) <= np.log(MAX_SCATTER)
        is_consistent &= (len(log_ratios) >= MIN_PAIR_COUNT or is_same_method) and conflict_count <= 0.2 * overlap_count
        comparison = f"It reads {np.exp(bias):.2g} times {{}} in {len(log_ratios):,} samples"
    else:
        medians = [
            np.median(assay.ppm[assay.state < CellState.MISSING].tolist() or [np.nan]) for assay in (primary, other)
        ]
        has_enough_results = (
            min(np.sum(assay.state == CellState.MEASURED) for assay in (primary, other)) >= MIN_UNPAIRED_COUNT
        )
        log_difference = abs(np.log(medians[1] / medians[0]))
        # Two columns with the same method are equivalent, unless a tenfold difference indicates a wrong unit.
        is_consistent = (
            not (has_enough_results and log_difference > np.log(10))
            if is_same_method
            else has_enough_results and log_difference <= np.log(MAX_BIAS)
        )
        is_consistent &= not conflict_count
        comparison = "No sample has a value in both it and {}"
    if is_consistent:
        return BACKUP, f"{comparison}, and they agree, so it fills the gaps."
    if (is_measured & (primary.state == CellState.ABOVE)).any() or _is_ore_repeat(primary, other):
        return OVER_RANGE, "It repeats results that are over the range of {}."
    return SPARE, f"{comparison}, so it does not fill the gaps."
