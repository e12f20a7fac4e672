"""Rules that express a variable in terms of a layer's cell values, so that QGIS can style the layer by it."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..symbology.dots import NOT_DETECTED
from ..table import Table
from .variables import Variable


@dataclass(frozen=True)
class CellRule:
    """A rule that assigns `value` (NaN for missing) to the samples whose `field` equals one of `cells`."""

    field: str
    cells: list[str | float]
    value: float


def create_cell_rules(table: Table, variable: Variable) -> tuple[list[CellRule], dict[int, float]]:
    """Return rules for the samples whose dot value differs from the default, and the unmatched values by row index.

    The default is wrong for non-detects written as words, codes for a missing result, and missing values that are
    filled from a second analytical method.
    """
    dot_values = np.where(variable.is_censored & variable.is_geochemical, NOT_DETECTED, variable.values)
    default_values = _compute_default_dot_values(table, variable)
    differs_from_default = ~np.isclose(default_values, dot_values, rtol=1e-9, atol=0, equal_nan=True)
    is_unmatched = np.ones(len(table), bool)
    rules = []
    # Missing values take precedence: a ratio with one missing part is missing, whatever its other part is.
    for value in (np.nan, NOT_DETECTED)[: 1 + variable.is_geochemical]:
        has_value = np.isnan(dot_values) if np.isnan(value) else dot_values == value
        for field in (*variable.flag_fields, *variable.fields):
            cells = table.frame[field]
            implies_value = cells.notna() & ~cells.isin(cells[is_unmatched & ~has_value].unique())
            matched_cells = cells[implies_value & is_unmatched & differs_from_default].unique().tolist()
            if matched_cells:
                rules.append(CellRule(field, matched_cells, value))
                is_unmatched &= ~cells.isin(matched_cells).to_numpy()
    unmatched_rows = np.flatnonzero(is_unmatched & differs_from_default)
    return rules, dict(zip(unmatched_rows.tolist(), dot_values[unmatched_rows].tolist(), strict=True))


def _compute_default_dot_values(table: Table, variable: Variable) -> np.ndarray:
    """Return `variable.factor` times the numeric value of its field, or times the ratio of its two fields.

    A grade that starts with "<" or is not positive gives `NOT_DETECTED`.
    """
    numbers = [pd.to_numeric(table.frame[name], errors="coerce").to_numpy(float) for name in variable.fields]
    divisor = np.where(numbers[1] == 0, np.nan, numbers[1]) if len(numbers) > 1 else 1
    with np.errstate(over="ignore", invalid="ignore"):
        values = variable.factor * numbers[0] / divisor
    if not variable.is_geochemical:
        return values
    text_columns = [
        table.frame[name] for name in (*variable.flag_fields, *variable.fields) if table.frame[name].dtype.kind != "f"
    ]
    non_detect_masks = [
        cells.isin([cell for cell in cells.dropna().unique() if cell.startswith("<")]) for cells in text_columns
    ]
    return np.where(np.any([*non_detect_masks, *(number <= 0 for number in numbers)], axis=0), NOT_DETECTED, values)
