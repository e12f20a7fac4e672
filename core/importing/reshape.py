"""Conversion to the wide format: one row per sample, one column per analysis, and named flag columns."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..assays import field_patterns
from ..assays.cells import CellState, parse_cell
from ..assays.headers import FLAG, GRADE, parse_grade_headers, parse_headers
from ..assays.planning.fields import parse_flag
from ..assays.planning.plan import ColumnMetadata
from ..assays.units import WATER_UNITS, parse_unit
from ..assays.vocabulary import to_match_key
from ..errors import GeoHawkError
from ..formatting import format_list
from ..progress import Progress
from ..records import deduplicate_names, format_cell, match_rows
from ..table import Table
from .header_rows import find_long_header
from .rows import aggregate_by_sample, factorise_columns
from .sheet import Sheet

MAX_ANALYSIS_COUNT = 1000
MAX_CELL_COUNT = 100_000_000
_CENSORING_SIGNS = ["<", ">", "<=", ">=", "≤", "≥"]


def find_element_column(top_rows: list[list[str]]) -> tuple[int, int]:
    """Return the index of the column, among the first three, that names the most elements, and its element count.

    A column in which the names repeat, such as the samples' US states, counts as naming none.
    """
    element_counts = []
    for column in list(zip(*top_rows, strict=True))[:3]:
        element_labels = [
            header.field
            for header in parse_grade_headers(list(dict.fromkeys(filter(None, column))))
            if not header.unknown_words
        ]
        is_label_column = sum(cell in element_labels for cell in column) <= 1.5 * len(element_labels)
        symbols = {header.symbol for header in parse_grade_headers(element_labels)}
        # B, C and F are also common names of grid lines.
        is_mostly_single_letters = sum(len(symbol) == 1 for symbol in symbols) > len(symbols) / 2
        element_counts.append(len(symbols) if is_label_column and not is_mostly_single_letters else 0)
    return (int(np.argmax(element_counts)), max(element_counts)) if element_counts else (0, 0)


def transpose_sheet(sheet: Sheet, element_column: int) -> tuple[Sheet, list[str]]:
    """Return `sheet` with its samples in rows, and its titles. Column `element_column` contains the element names."""
    cells = sheet.cells
    is_title = (cells != "").sum(axis=1) <= 1
    titles = [" ".join(map(format_cell, row)).strip() for row in cells[is_title].to_numpy()]
    transposed_cells = cells[~is_title].to_numpy().T.copy()
    # The row of sample names often has no label, or has the heading of the element column.
    if not field_patterns.match_fields(map(format_cell, transposed_cells[element_column]), field_patterns.ID):
        transposed_cells[element_column, 0] = "Sample"
    return Sheet(
        pd.DataFrame(transposed_cells, pd.RangeIndex(1, len(transposed_cells) + 1), dtype=object), crs=sheet.crs
    ), titles


def is_long_format(table: Table) -> bool:
    """Return whether `table` has one row per sample and analyte."""
    return find_long_header([table.fields, *table.frame.head(100).to_numpy().tolist()]) == 0


def pivot_to_wide(table: Table, progress: Progress) -> tuple[Table, dict[str, ColumnMetadata]]:
    """Return the long-format `table` with one row per sample, and the metadata of each analysis by field name.

    A second result for the same sample and analysis is a repeat, and gets a separate row.
    """

    def find_first_field(patterns: tuple[str, ...]) -> str | None:
        return next(iter(field_patterns.match_fields(table.fields, patterns)), None)

    analyte_field, value_field, unit_field, method_field, limit_field, limit_unit_field = map(
        find_first_field,
        (
            field_patterns.ANALYTE,
            field_patterns.VALUE,
            field_patterns.UNIT,
            field_patterns.METHOD,
            field_patterns.LIMIT,
            field_patterns.LIMIT_UNIT,
        ),
    )
    # Blank rows and repeated headers are not analyses.
    is_blank_or_header = table.frame[analyte_field].isin(["", analyte_field]) & table.frame[value_field].isin(
        ["", value_field]
    )
    table = table.take_rows(np.flatnonzero(~is_blank_or_header)) if is_blank_or_header.any() else table
    table, flag_field = merge_flag_columns(table)
    if limit_field:
        table = apply_row_limits(table, str(value_field), flag_field, limit_field, unit_field, limit_unit_field)
    sample_fields = [
        name
        for name in table.fields
        if name not in (analyte_field, value_field, unit_field, method_field, limit_field, flag_field)
    ]
    id_field = field_patterns.find_id_field(Table(table.frame[sample_fields].head(50_000)))
    key_fields = [
        id_field,
        *field_patterns.match_fields(sample_fields, field_patterns.MATERIAL + field_patterns.COORDINATE),
    ]
    if not any(key_fields) and table.xy is None:
        raise GeoHawkError(
            f"With a row for each analyte, a column must name the sample: there are only {format_list(sample_fields)}. "
            "Add a column of sample ids."
        )
    material_codes = factorise_columns(
        [*(table.frame[name] for name in key_fields if name), *(() if table.xy is None else table.xy.T)]
    )
    analysis_codes = factorise_columns([table.frame[name] for name in (analyte_field, method_field) if name])
    progress.set_fraction(1)
    pair_codes = factorise_columns([material_codes, analysis_codes])
    has_repeats = pair_codes.max() + 1 < len(pair_codes)
    sample_indices = (
        factorise_columns([material_codes, pd.Series(pair_codes).groupby(pair_codes).cumcount()])
        if has_repeats
        else material_codes
    )
    del pair_codes, material_codes
    first_rows = np.flatnonzero(np.diff(np.maximum.accumulate(sample_indices), prepend=-1))
    if analysis_codes.max() >= MAX_ANALYSIS_COUNT or len(first_rows) * (analysis_codes.max() + 1) > MAX_CELL_COUNT:
        raise GeoHawkError(
            f"The table has {analysis_codes.max() + 1:,} analyses of {len(first_rows):,} samples, which is past the "
            f"limit. The maximum is {MAX_ANALYSIS_COUNT:,} analyses and {MAX_CELL_COUNT:,} cells."
        )
    columns = {name: aggregate_by_sample(table.frame[name], sample_indices) for name in sample_fields}
    metadata = {}
    rows_by_analysis = pd.Series(analysis_codes).groupby(analysis_codes).indices.values()
    first_records = [table.frame.iloc[rows[0]] for rows in rows_by_analysis]
    is_repeated_analyte = pd.Series([record[analyte_field] for record in first_records]).duplicated(keep=False)
    names = [
        f"{record[analyte_field]} {format_cell(record[method_field]) if method_field and is_repeated else ''}".strip()
        or "unnamed"
        for record, is_repeated in zip(first_records, is_repeated_analyte, strict=True)
    ]
    for name, rows, record in zip(
        deduplicate_names([*sample_fields, *names])[len(sample_fields) :], rows_by_analysis, first_records, strict=True
    ):
        progress.set_fraction(1)

        def pivot_field(field: str, rows: np.ndarray = rows) -> np.ndarray:
            cells = np.full(len(first_rows), "", object)
            cells[sample_indices[rows]] = table.frame[field].to_numpy()[rows]
            return cells

        columns[name] = pivot_field(str(value_field))
        column_metadata = ColumnMetadata(method=format_cell(record[method_field]) if method_field else "")
        if flag_field and any(map(format_cell, pd.unique(flags := pivot_field(flag_field)))):
            columns[f"{name} flag"] = flags
        if unit_field:
            units = {parse_unit(format_cell(text)) for text in pd.unique(pivot_field(unit_field)) if format_cell(text)}
            if len(units) == 1 and (common_unit := units.pop()):
                column_metadata = replace(
                    column_metadata, unit=WATER_UNITS.get(common_unit, common_unit), is_water=common_unit in WATER_UNITS
                )
            elif (pivot_field(unit_field) != "").any():
                columns[f"{name} unit"] = pivot_field(unit_field)
        if limit_field and not limit_unit_field and f"{name} unit" not in columns:
            limits = [
                magnitude
                for text in pd.unique(pivot_field(limit_field))
                if (magnitude := abs(parse_cell(format_cell(text))[0])) > 0
            ]
            column_metadata = replace(column_metadata, lower_limit=min(limits, default=None))
        metadata[name] = column_metadata
    progress.log_info(
        f"The table has a row for each analyte: its {len(table):,} rows give {len(first_rows):,} samples."
    )
    wide = table.take_rows(first_rows)
    return replace(wide, frame=pd.DataFrame(columns, wide.frame.index, dtype=object)), metadata


def rename_flag_columns(names: list[str], body: pd.DataFrame) -> list[str]:
    """Return `names` with headings like "Cu flag" for columns of censoring signs and repeated headings such as "Q".

    Raises GeoHawkError if a flag column could belong to the result on either side of it, or on neither.
    """
    kinds = {header.field: header.kind for header in parse_headers(names)}
    sign_columns = [i for i, name in enumerate(names) if kinds.get(name) != FLAG and _has_only_censoring_signs(body[i])]
    grade_columns = {i for i, name in enumerate(names) if kinds.get(name) == GRADE and i not in sign_columns}
    generic_headings = {
        *field_patterns.match_fields(names, field_patterns.FLAG),
        *(name for name in names if not to_match_key(name)),
    }
    unassigned_columns = [
        i
        for i, name in enumerate(names)
        if name in generic_headings and (i in sign_columns or (name and names.count(name) > 1))
    ]
    # An empty column with the same heading also indicates whether flags are left or right of their results.
    same_heading_columns = [
        i
        for i, name in enumerate(names)
        if name in {names[j] for j in unassigned_columns} and grade_columns & {i - 1, i + 1}
    ]
    # Non-element results such as LOI also have flags, so only an id or a coordinate excludes an offset.
    non_result_headings = generic_headings | set(
        field_patterns.match_fields(names, field_patterns.ID + field_patterns.COORDINATE)
    )
    result_columns = {i for i, name in enumerate(names) if name not in non_result_headings}
    offsets = [
        offset
        for offset in (-1, 1)
        if all(i + offset in result_columns for i in {*unassigned_columns, *same_heading_columns})
    ]
    result_names = {i: names[i] for i in sign_columns if names[i] in kinds}
    if len(offsets) == 1:
        result_names |= {i: names[i + offsets[0]] for i in unassigned_columns}
    elif filled_column_numbers := [i + 1 for i in unassigned_columns if (body[i] != "").any()]:
        raise GeoHawkError(
            f"The flags in columns {format_list(filled_column_numbers)} name no element: head each like Cu_flag."
        )
    return [f"{result_names[i]} flag" if i in result_names else name for i, name in enumerate(names)]


def merge_flag_columns(table: Table) -> tuple[Table, str | None]:
    """Return the long-format `table` with all censoring merged into one flag field, and that field's name or None."""
    flag_fields = field_patterns.match_fields(table.fields, field_patterns.FLAG)
    flag_fields += [
        name for name in table.fields if name not in flag_fields and _has_only_censoring_signs(table.frame[name])
    ]
    detection_fields = field_patterns.match_fields(table.fields, field_patterns.DETECTED)
    if len(flag_fields) < 2 and not detection_fields:
        return table, next(iter(flag_fields), None)
    flags = table.get_strings(flag_fields[0]) if flag_fields else np.full(len(table), "", object)
    for name in flag_fields[1:]:
        flags = np.where(match_rows(table.get_strings(name), _is_censoring_flag), table.get_strings(name), flags)
    for name in detection_fields:
        is_not_detected = match_rows(table.get_strings(name), lambda text: to_match_key(text) in ("n", "no", "false"))
        flags = np.where(
            is_not_detected & match_rows(flags, lambda code: parse_flag(code)[1] == CellState.MEASURED), "<", flags
        )
    flag_field = (flag_fields + detection_fields)[0]
    return replace(table, frame=table.frame.assign(**{flag_field: flags})), flag_field


def apply_row_limits(
    table: Table,
    value_field: str,
    flag_field: str | None,
    limit_field: str,
    unit_field: str | None,
    limit_unit_field: str | None,
) -> Table:
    """Return `table` with each non-detect that lacks a number set to "<" and the detection limit in its row.

    The limit is read per row because it differs between batches.
    """
    frame = table.frame
    needs_limit = match_rows(
        frame[value_field], lambda text: not text[-1:].isdigit() and _is_non_detect_without_limit(text)
    )
    if flag_field:
        is_below = match_rows(frame[flag_field], lambda code: parse_flag(code)[1] == CellState.BELOW)
        needs_limit |= is_below & match_rows(frame[value_field], lambda text: not text)
    needs_limit &= match_rows(frame[limit_field], lambda text: parse_cell(text)[0] > 0)
    if not needs_limit.any():
        return table
    updated_columns = {value_field: frame[value_field].to_numpy(object, copy=True)}
    updated_columns[value_field][needs_limit] = [
        f"<{format_cell(cell).lstrip('<')}" for cell in frame[limit_field][needs_limit]
    ]
    if unit_field and limit_unit_field:
        updated_columns[unit_field] = np.where(
            needs_limit & (table.get_strings(limit_unit_field) != ""),
            table.get_strings(limit_unit_field),
            table.get_strings(unit_field),
        )
    return replace(table, frame=frame.assign(**updated_columns))


def _has_only_censoring_signs(column: pd.Series) -> bool:
    """Return whether `column` contains only signs such as < and >, which are flags under any heading."""
    allowed_values = [*_CENSORING_SIGNS, "=", ""]
    # Testing the first 100 rows first rejects most columns cheaply.
    is_all_signs = all((part.isin(allowed_values) | part.isna()).all() for part in (column.head(100), column))
    return is_all_signs and bool(column.isin(_CENSORING_SIGNS).any())


def _is_censoring_flag(code: str) -> bool:
    return parse_flag(code)[1] in (CellState.BELOW, CellState.ABOVE)


def _is_non_detect_without_limit(text: str) -> bool:
    number, state = parse_cell(text)
    return state == CellState.BELOW and bool(np.isnan(number))
