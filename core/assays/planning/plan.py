"""The column plan: the role of each column, and the reason for it. Applying a plan involves no inference."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields

import numpy as np
import pandas as pd

from ...errors import GeoHawkError
from ...formatting import format_list
from ...records import Records
from ..cells import CellState, parse_ungrouped_cell
from ..elements import get_element_and_mass_fraction
from ..headers import parse_formula
from ..units import PPM_PER_UNIT, parse_unit

# An element's primary column; one that fills its missing results; one used only for over-range results; one unused.
ASSAY, BACKUP, OVER_RANGE, SPARE = GRADE_ROLES = ("assay", "backup", "over-range", "spare")
EASTING, NORTHING, LONGITUDE, LATITUDE = AXES = ("easting", "northing", "longitude", "latitude")
ZONE, HEMISPHERE, MINUTES, SECONDS = "zone", "hemisphere", "minutes", "seconds"
ID, FLAG, UNIT, MATERIAL, METHOD, TYPE, OTHER = "id", "flag", "unit", "material", "method", "type", "other"
ROLES = (ID, *AXES, ZONE, HEMISPHERE, MINUTES, SECONDS, *GRADE_ROLES, FLAG, UNIT, MATERIAL, METHOD, TYPE, OTHER)
BY_ROW = "by row"
STATES_BY_KEYWORD = {
    "below": CellState.BELOW,
    "above": CellState.ABOVE,
    "missing": CellState.MISSING,
    "measured": CellState.MEASURED,
}
# The stored form of `ColumnPlan.is_unit_inferred`, as a part of `reason`. Saved plans contain this exact text.
INFERRED_UNIT_REASON = "It states no unit, and its values fit this one."


@dataclass(frozen=True)
class ColumnMetadata:
    """The properties of a column that a file specifies outside its heading."""

    unit: str = ""
    method: str = ""
    lower_limit: float | None = None
    upper_limit: float | None = None
    is_water: bool = False
    title_unit: str = ""  # From a title, which may not apply to every column.

    @property
    def summary(self) -> str:
        """The unit and limits, in the format of the plan's `file_says` field."""
        limits = [
            f"{prefix} {limit:g}" for prefix, limit in (("from", self.lower_limit), ("to", self.upper_limit)) if limit
        ]
        return " ".join(filter(None, [self.unit or self.title_unit, *limits]))


@dataclass(frozen=True)
class ColumnPlan:
    """One row of the plan. Limits are in the column's unit, and `doubt` is a warning for the user."""

    column: str
    role: str = OTHER
    element: str = ""  # A symbol or an oxide.
    unit: str = ""
    method: str = ""
    medium: str = ""
    lower_limit: float | None = None
    upper_limit: float | None = None
    belongs_to: str = ""  # The column that a flag, unit, minutes or hemisphere column applies to.
    codes: Mapping[str, CellState] = field(default_factory=dict)  # By cell text. See `STATES_BY_KEYWORD`.
    doubt: str = ""
    reason: str = ""
    file_says: str = ""  # The unit and limits in the file, used to detect a batch with different ones.
    is_unit_inferred: bool = False  # Not a stored field: `read_plan` parses it from `reason`.

    @property
    def symbol(self) -> str:
        return get_element_and_mass_fraction(self.element)[0]


Plan = dict[str, ColumnPlan]
_STORED_FIELDS = [
    dataclass_field.name for dataclass_field in fields(ColumnPlan) if dataclass_field.name != "is_unit_inferred"
]
_KEYWORDS_BY_STATE = {state: keyword for keyword, state in STATES_BY_KEYWORD.items()}


def filter_by_role(plan: Plan, *roles: str) -> list[ColumnPlan]:
    """Return the rows of `plan` that have any of `roles`, in plan order."""
    return [column for column in plan.values() if column.role in roles]


def find_associated_column(plan: Plan, role: str, name: str) -> ColumnPlan | None:
    """Return the `role` column that belongs to `name`, or else one that applies to all columns, or None."""
    candidates = [
        column for column in filter_by_role(plan, role) if name in column.belongs_to.split(";") or not column.belongs_to
    ]
    return max(candidates, key=lambda column: bool(column.belongs_to), default=None)


def convert_plan_to_frame(plan: Iterable[ColumnPlan]) -> pd.DataFrame:
    """Return `plan` as the COLUMNS table, with one row per column and only the stored fields."""
    rows = [
        vars(column)
        | {"codes": "; ".join(f"{code}={_KEYWORDS_BY_STATE[state]}" for code, state in column.codes.items())}
        for column in plan
    ]
    frame = pd.DataFrame(rows, columns=_STORED_FIELDS, dtype=object)
    return frame.astype({"lower_limit": float, "upper_limit": float})


def read_plan(table: Records) -> Plan:
    """Return the plan stored in `table`, which the user may have edited in a spreadsheet. Raise if it is invalid."""
    if missing_fields := [name for name in ("column", "role") if not table.find_field(name)]:
        raise GeoHawkError(
            f"The plan has no field {format_list(missing_fields)}: set PLAN to the COLUMNS table of a previous import."
        )
    empty_strings = np.full(len(table), "", dtype=object)
    texts = {name: table.get_strings(name) if table.find_field(name) else empty_strings for name in _STORED_FIELDS}
    plan: Plan = {}
    for cells in pd.DataFrame(texts).to_dict("records"):
        # Remove the apostrophe with which CSV outputs escape spreadsheet formulas.
        cells = {name: text[1:] if text[:2] in ("'=", "'+", "'-", "'@") else text for name, text in cells.items()}
        if cells["column"] in plan:
            raise GeoHawkError(f"The plan has two rows for the column {cells['column']}: keep one in PLAN.")
        if cells["column"]:
            plan[cells["column"]] = _parse_plan_row(cells)
    return plan


def _parse_plan_row(cells: dict[str, str]) -> ColumnPlan:
    name = cells["column"]

    def create_error(plan_field: str, remedy: str) -> GeoHawkError:
        return GeoHawkError(f"In the plan, the {plan_field} of {name} cannot be '{cells[plan_field]}': {remedy}.")

    def parse_limit(plan_field: str) -> float | None:
        number, state = parse_ungrouped_cell(cells[plan_field])
        if cells[plan_field] and (state != CellState.MEASURED or number <= 0):
            raise create_error(plan_field, "give a positive number, or leave it empty")
        return number if cells[plan_field] else None

    role = cells["role"].lower().replace("_", "-").replace(" ", "-") or OTHER
    if role not in ROLES:
        raise create_error("role", f"choose one of {format_list(ROLES, max_count=30)}")
    element = parse_formula(cells["element"]) or ""
    unit = BY_ROW if cells["unit"].lower() == BY_ROW else parse_unit(cells["unit"]) or ""
    if role in GRADE_ROLES and not element:
        raise create_error("element", "give a symbol or an oxide, such as Cu or Fe2O3")
    if role in GRADE_ROLES and unit not in (*PPM_PER_UNIT, BY_ROW):
        raise create_error("unit", f"choose one of {', '.join([*PPM_PER_UNIT, BY_ROW])}")
    entries = [entry.rpartition("=") for entry in cells["codes"].split(";") if entry.strip()]
    codes = {code.strip(): keyword.strip().lower() for code, _, keyword in entries}
    if "" in codes or not set(codes.values()) <= set(STATES_BY_KEYWORD):
        raise create_error("codes", f"write them like 6.667=below; B=missing, with {format_list(STATES_BY_KEYWORD)}")
    text_fields = {key: cells[key] for key in ("method", "medium", "belongs_to", "reason", "file_says")}
    lower_limit, upper_limit = parse_limit("lower_limit"), parse_limit("upper_limit")
    return ColumnPlan(
        name,
        role,
        element,
        unit,
        lower_limit=lower_limit,
        upper_limit=upper_limit,
        codes={code: STATES_BY_KEYWORD[keyword] for code, keyword in codes.items()},
        is_unit_inferred=INFERRED_UNIT_REASON in cells["reason"],
        **text_fields,
    )
