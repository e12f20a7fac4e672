"""The plan for a whole lab file: id, position and descriptive columns. `AssayReader` plans the element columns."""

import re
from dataclasses import replace

import pandas as pd

from ...errors import GeoHawkError
from ...formatting import format_list
from ...progress import Progress
from ...records import Records
from .. import field_patterns
from ..cells import CellState
from ..headers import parse_headers
from . import plan
from .coordinate_columns import plan_positions
from .overrides import ColumnOverrides
from .plan import ColumnPlan, Plan, filter_by_role

_POSITION_ROLES = (*plan.AXES, plan.ZONE, plan.HEMISPHERE, plan.MINUTES, plan.SECONDS)


def adapt_plan(user_plan: Plan, table: Records, overrides: ColumnOverrides, progress: Progress) -> Plan:
    """Return the rows of `user_plan` for the columns of `table`, ignoring letter case and spacing in names.

    The plan may have been made for a previous batch, so units and limits are updated from `overrides`.
    """
    fields_by_key = {" ".join(name.split()).lower(): name for name in table.fields}

    def resolve_field(name: str) -> str:
        return name if name in table.fields else fields_by_key.get(" ".join(name.split()).lower(), "")

    adapted_plan = {
        resolve_field(name): replace(
            column,
            column=resolve_field(name),
            belongs_to=";".join(
                resolve_field(associated_field) or associated_field for associated_field in column.belongs_to.split(";")
            ),
        )
        for name, column in user_plan.items()
        if resolve_field(name)
    }
    if user_plan and not filter_by_role(adapted_plan, *plan.GRADE_ROLES):
        raise GeoHawkError(
            f"The plan names no element column of this file ({format_list(table.fields)}): "
            "check that PLAN was made for this input."
        )
    if absent_fields := [
        column.column for column in user_plan.values() if not resolve_field(column.column) and column.role != plan.OTHER
    ]:
        progress.warn(f"In the plan, but not in this file: {format_list(absent_fields, max_count=30)}.")
    for column in filter_by_role(adapted_plan, *plan.GRADE_ROLES):
        adapted_plan[column.column] = _update_column_metadata(column, overrides)
    return _ensure_one_assay_per_element(adapted_plan)


def plan_other_columns(
    table: Records,
    adapted_plan: Plan,
    id_field: str,
    coordinate_fields: tuple[str, str],
    decimal: str,
    crs: str,
    needs_positions: bool,
) -> Plan:
    """Return `adapted_plan` plus rows for the id, position, material, method and type columns that it omits.

    `id_field` and `coordinate_fields` (x, y) are the user's selections. Unless empty, they override the plan.
    """
    result = dict(adapted_plan)

    def add_columns(columns: list[ColumnPlan], *replaced_roles: str) -> None:
        result.update({column.column: ColumnPlan(column.column) for column in filter_by_role(result, *replaced_roles)})
        result.update({column.column: column for column in columns})

    unplanned_table = replace(table, frame=table.frame[[name for name in table.fields if name not in adapted_plan]])
    if needs_positions and (any(coordinate_fields) or len(filter_by_role(adapted_plan, *plan.AXES)) == 0):
        add_columns(
            plan_positions(table if any(coordinate_fields) else unplanned_table, crs, coordinate_fields, decimal),
            *_POSITION_ROLES,
        )
    element_fields = {header.field for header in parse_headers(table.fields)}
    unassigned_fields = [name for name in unplanned_table.fields if name not in result and name not in element_fields]
    if id_field:
        add_columns([ColumnPlan(table.resolve_field(id_field), plan.ID, reason="It was chosen.")], plan.ID)
    elif not filter_by_role(adapted_plan, plan.ID):
        add_columns(_plan_id_column(replace(table, frame=table.frame[unassigned_fields])))
    if len(filter_by_role(result, plan.ID)) > 1:
        id_fields = format_list(column.column for column in filter_by_role(result, plan.ID))
        raise GeoHawkError(f"The plan has several ids ({id_fields}): keep one in PLAN.")
    descriptive_roles = (
        (plan.MATERIAL, field_patterns.MATERIAL, "Rows that differ in it are different samples."),
        (plan.METHOD, field_patterns.METHOD, "Rows that differ only in it are one sample."),
        (plan.TYPE, field_patterns.SAMPLE_TYPE, "It may tell standards and blanks."),
    )
    for role, patterns, reason in descriptive_roles:
        add_columns(
            [
                ColumnPlan(name, role, reason=reason)
                for name in field_patterns.match_fields(unassigned_fields, patterns)
                if name not in result
            ]
        )
    return result


def complete_plan(partial_plan: Plan, table: Records, user_plan: Plan, progress: Progress) -> Plan:
    """Return a plan with a row for every field of `table`, in order. Warn of used fields that `user_plan` omits."""
    final_plan = {name: partial_plan.get(name, ColumnPlan(name)) for name in table.fields}
    new_fields = [name for name, column in final_plan.items() if name not in user_plan and column.role != plan.OTHER]
    if user_plan and new_fields:
        progress.warn(f"Not in the plan, so planned afresh: {format_list(new_fields, max_count=30)}.")
    for column in filter_by_role(final_plan, plan.ID, *plan.AXES):
        if column.doubt:
            progress.warn(f"{column.column}: {column.doubt[0].lower()}{column.doubt[1:]}.")
    return final_plan


def _plan_id_column(table: Records) -> list[ColumnPlan]:
    """Return a plan row for the id column, detected by its name or else by its values, if there is one."""
    if name := field_patterns.find_id_field(table):
        return [ColumnPlan(name, plan.ID, reason="It is named like an id, and tells the samples apart.")]
    coordinate_fields = field_patterns.match_fields(table.fields, field_patterns.COORDINATE)
    for name in (name for name in table.fields if name not in coordinate_fields and name.lower() != "fid"):
        texts = pd.unique(table.get_strings(name))
        # An id has letters and digits, or at least five digits, unlike measurements, dates and comments.
        is_id_like = [bool(re.fullmatch(r"\d{5,}|(?=.*[^\W\d])(?=.*\d)\S+(?: \S+)?", text)) for text in texts[:200]]
        is_date = re.search(r"\d\d:\d\d|date|fecha|data", f"{name} {texts[0]}", re.IGNORECASE)
        if len(texts) > len(table) / 3 and sum(is_id_like) > len(is_id_like) / 2 and not is_date:
            return [ColumnPlan(name, plan.ID, doubt="Is taken for the ids, though it is not named so")]
    return []


def _update_column_metadata(column: ColumnPlan, overrides: ColumnOverrides) -> ColumnPlan:
    """Return `column` with the current file's unit and limits if they differ, and the user's overrides applied."""
    name = column.column
    metadata = overrides.metadata.get(name, plan.ColumnMetadata())
    if metadata.summary not in ("", column.file_says):
        column = replace(
            column,
            unit=metadata.unit or metadata.title_unit or column.unit,
            lower_limit=metadata.lower_limit,
            upper_limit=metadata.upper_limit,
            file_says=metadata.summary,
            doubt="Has other units or limits in this file than when the plan was made, and the file's are used",
        )
    codes = dict(column.codes) | {f"{value:g}": CellState.BELOW for value in overrides.non_detects.get(name, ())}
    return replace(column, unit=overrides.units.get(name, column.unit), codes=codes)


def _ensure_one_assay_per_element(adapted_plan: Plan) -> Plan:
    """Assign `ASSAY` to the first used column of each element that has none. Raise if an element has several."""
    columns_by_symbol: dict[str, list[ColumnPlan]] = {}
    for column in filter_by_role(adapted_plan, plan.ASSAY, plan.BACKUP, plan.OVER_RANGE):
        columns_by_symbol.setdefault(column.symbol, []).append(column)
    for symbol, columns in columns_by_symbol.items():
        primary_fields = [column.column for column in columns if column.role == plan.ASSAY]
        if len(primary_fields) > 1:
            raise GeoHawkError(
                f"In the plan, {format_list(primary_fields)} are all the assay of {symbol}: "
                "make all but one backup or spare."
            )
        if not primary_fields:
            adapted_plan[columns[0].column] = replace(columns[0], role=plan.ASSAY)
    return adapted_plan
