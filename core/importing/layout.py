"""Detection of a sheet's layout (wide, long or transposed), and extraction of its table."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ..assays import field_patterns
from ..assays.headers import parse_grade_headers
from ..assays.planning.plan import ColumnMetadata
from ..errors import GeoHawkError
from ..progress import Progress
from ..records import deduplicate_names, format_cell
from ..table import Table
from . import header_rows
from .body import extract_sample_rows, is_under_controls_heading, validate_row_alignment
from .header_rows import HEADER_SEARCH_ROWS, MAX_METADATA_ROWS, parse_title_units
from .reshape import find_element_column, is_long_format, pivot_to_wide, rename_flag_columns, transpose_sheet
from .sheet import Sheet


@dataclass(frozen=True)
class ParsedLabFile:
    """A table with one column per analysis, the metadata of its columns by field name, and any declared CRS."""

    table: Table
    metadata: dict[str, ColumnMetadata] = field(default_factory=dict)
    crs: str = ""


def parse_layer(table: Table, progress: Progress) -> ParsedLabFile:
    """Return the parsed lab file for a layer's `table`.

    A layer without positions may be a raw lab sheet that includes title rows, so it is parsed as a sheet.
    """
    if table.xy is not None:
        return ParsedLabFile(*pivot_to_wide(table, progress)) if is_long_format(table) else ParsedLabFile(table)
    columns = [np.append(np.array([name], object), table.frame[name].to_numpy(object)) for name in table.fields]
    cells = pd.DataFrame(dict(enumerate(columns)), dtype=object)
    return parse_sheet(Sheet(cells.where(cells.notna(), "")), progress)


def count_elements(cells: pd.DataFrame) -> int:
    """Return the number of elements named in the header row or label column of `cells`, or 1 for the long format."""
    top_rows = _get_first_rows(cells)
    if header_rows.find_long_header(top_rows) is not None:
        return 1
    return max(header_rows.find_header(top_rows)[1], find_element_column(top_rows)[1])


def parse_sheet(sheet: Sheet, progress: Progress) -> ParsedLabFile:
    """Detect the layout of `sheet`, and return its table in wide format with the column metadata.

    Raises GeoHawkError if none of the first `HEADER_SEARCH_ROWS` rows names an element.
    """
    top_rows = _get_first_rows(sheet.cells)
    long_header_index = header_rows.find_long_header(top_rows)
    if long_header_index is not None:
        return _parse_long_format(sheet, top_rows, long_header_index, progress)
    header_index, header_element_count = header_rows.find_header(top_rows)
    column_index, column_element_count = find_element_column(top_rows)
    # A column of US states may contain CO and AL, below a header that names only one or two elements.
    transpose_threshold = (
        max(header_element_count, 2) if header_element_count and header_index == 0 else max(header_element_count, 1)
    )
    if column_element_count > transpose_threshold:
        progress.log_info("The samples stand in columns, so each counts as a row, with its column's number.")
        sheet, titles = transpose_sheet(sheet, column_index)
        top_rows = _get_first_rows(sheet.cells)
        return _parse_wide_format(sheet, top_rows, header_rows.find_header(top_rows)[0], titles, progress)
    if not header_element_count:
        raise GeoHawkError(
            f"No row among the first {HEADER_SEARCH_ROWS} names an element: head each element's column like Cu_ppm, or "
            "have columns called Element and Value."
        )
    return _parse_wide_format(sheet, top_rows, header_index, [], progress)


def _get_first_rows(cells: pd.DataFrame) -> list[list[str]]:
    return [[format_cell(cell) for cell in row] for row in cells.head(2 * HEADER_SEARCH_ROWS).to_numpy()]


def _parse_wide_format(
    sheet: Sheet, top_rows: list[list[str]], header_index: int, titles: list[str], progress: Progress
) -> ParsedLabFile:
    """Return the table and column metadata of a sheet with one row per sample."""
    names = top_rows[header_index]
    body_start = header_index + 1
    if body_start < len(top_rows) and (merged_names := header_rows.merge_subheadings(names, top_rows[body_start])):
        names = merged_names
        body_start += 1
    is_assay = header_rows.is_assay_heading(names)
    metadata_start = body_start
    while body_start < len(top_rows) and header_rows.is_metadata_row(
        top_rows[body_start], is_assay, _find_next_data_row(top_rows, body_start)
    ):
        body_start += 1
    metadata_rows = (
        top_rows[max(header_index - MAX_METADATA_ROWS, 0) : header_index] + top_rows[metadata_start:body_start]
    )
    names = header_rows.fill_non_assay_headings(names, metadata_rows, is_assay)
    body, notes = extract_sample_rows(sheet.cells.iloc[body_start:], top_rows[:body_start], is_assay, progress)
    validate_row_alignment(body, sheet.field_counts, names, is_assay)
    fields = _create_field_names(body, rename_flag_columns(names, body))
    if header_index:
        progress.log_info(f"The header is in row {sheet.cells.index[header_index]}.")
    titles = (
        titles
        + [" ".join(row) for row in top_rows[:header_index] if 0 < sum(map(bool, row)) <= 3]
        + list(notes.values())
    )
    title_units = parse_title_units(titles, parse_grade_headers(list(fields.values())))
    column_metadata = header_rows.parse_column_metadata(metadata_rows, is_assay, body_start - metadata_start)
    metadata = {
        name: replace(
            column_metadata[i],
            unit="%" if i in sheet.percentage_columns else column_metadata[i].unit,
            title_unit=title_units.get(name, ""),
        )
        for i, name in fields.items()
    }
    frame = body[list(fields)].rename(columns=fields)
    is_control = is_under_controls_heading(frame.index, notes)
    if is_control.any() and not field_patterns.match_fields(frame.columns, field_patterns.SAMPLE_TYPE):
        frame = frame.assign(QC_type=np.where(is_control, "reference", "").astype(object))
    return ParsedLabFile(Table(frame), metadata, sheet.crs)


def _parse_long_format(sheet: Sheet, top_rows: list[list[str]], header_index: int, progress: Progress) -> ParsedLabFile:
    """Return the wide table and column metadata of a sheet with one row per sample and analyte."""
    names = top_rows[header_index]
    body = sheet.cells.iloc[header_index + 1 :]
    validate_row_alignment(body, sheet.field_counts, names, np.ones(len(names), bool))
    fields = _create_field_names(body, names)
    table, metadata = pivot_to_wide(
        Table(pd.DataFrame({name: body[i] for i, name in fields.items()}, copy=False)), progress
    )
    title_units = parse_title_units(
        [" ".join(row) for row in top_rows[:header_index]], parse_grade_headers(table.fields)
    )
    metadata = {
        name: replace(column_metadata, title_unit=title_units.get(name, ""))
        for name, column_metadata in metadata.items()
    }
    return ParsedLabFile(table, metadata, sheet.crs)


def _find_next_data_row(top_rows: list[list[str]], row_index: int) -> list[str] | None:
    """Return the first row after `row_index` that contains a digit, and so could be a sample, or None."""
    return next((cells for cells in top_rows[row_index + 1 :] if re.search(r"\d", "".join(cells))), None)


def _create_field_names(body: pd.DataFrame, names: list[str]) -> dict[int, str]:
    """Return a unique name, by column index, for each column that has a heading or a value."""
    column_indices = [i for i, name in enumerate(names) if name or (body[i] != "").any()]
    return dict(
        zip(column_indices, deduplicate_names([names[i] or f"column_{i + 1}" for i in column_indices]), strict=True)
    )
