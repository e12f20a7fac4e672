"""Detection of a sheet's header row, and parsing of column metadata from the adjacent rows and titles."""

import re
from collections.abc import Sequence

import numpy as np

from ..assays import field_patterns
from ..assays.cells import CellState, parse_cell, parse_ungrouped_cell
from ..assays.elements import ELEMENTS, OXIDES
from ..assays.headers import Header, parse_formula, parse_grade_headers, parse_headers
from ..assays.planning.plan import ColumnMetadata
from ..assays.units import PPM_PER_UNIT, UNIT_PATTERN, WATER_UNITS, get_matched_unit, parse_unit
from ..assays.vocabulary import HAN_RANGE, get_words, normalise_text, split_match_keys, to_match_key
from ..records import format_cell

HEADER_SEARCH_ROWS = 60
MAX_METADATA_ROWS = 10
Row = Sequence[str]


def find_header(rows: Sequence[Sequence[object]]) -> tuple[int, int]:
    """Return the index of the row that names the most elements, and its element count.

    Id and coordinate headings break ties. Only the first `HEADER_SEARCH_ROWS` of `rows` are searched.
    """
    row_scores = []
    for row in rows[:HEADER_SEARCH_ROWS]:
        cells = [text for cell in row if 0 < len(text := format_cell(cell)) < 60]
        names = [text for text in cells if not text.lstrip("<>-")[:1].isdigit()]
        id_and_coordinate_names = field_patterns.match_fields(
            names, field_patterns.ID + field_patterns.EASTING + field_patterns.LATITUDE
        )
        element_count = len({header.symbol for header in parse_grade_headers(names)})
        is_tag_row = all(text.startswith("#") for text in cells)
        # Numeric cells are penalised, so that a sample from "Gold Creek, CO" does not score as a header.
        score = (
            element_count > 0,
            element_count - 2 * (len(cells) - len(names)),
            not is_tag_row,
            len(id_and_coordinate_names),
            len(names),
        )
        row_scores.append((score, element_count))
    best_index = max(range(len(row_scores)), key=lambda i: row_scores[i][0], default=0)
    return best_index, row_scores[best_index][1] if row_scores else 0


def find_long_header(rows: Sequence[Sequence[object]]) -> int | None:
    """Return the index of a long-format header, which has an analyte column and a value column, or None."""
    texts = [[format_cell(cell) for cell in row] for row in rows[: 2 * HEADER_SEARCH_ROWS]]
    for i, names in enumerate(texts[:HEADER_SEARCH_ROWS]):
        if field_patterns.match_fields(names, field_patterns.VALUE) and len(parse_grade_headers(names)) < 2:
            for name in field_patterns.match_fields(names, field_patterns.ANALYTE):
                column_index = names.index(name)
                if parse_grade_headers([row[column_index] for row in texts[i + 1 :] if len(row) > column_index]):
                    return i
    return None


def get_row_label(row: Row, is_assay: np.ndarray) -> str:
    """Return the first filled cell of `row` outside the assay columns, or "" if there is none."""
    return next((cell for cell, is_assay_cell in zip(row, is_assay, strict=True) if cell and not is_assay_cell), "")


def is_metadata_label(label: str) -> bool:
    """Return whether `label` has no digit and contains a metadata keyword, such as "unit" or "limit"."""
    return not re.search(r"\d", label) and bool(_split_label_words(label) & get_words("headings", "describes", "limit"))


def is_metadata_row(row: Row, is_assay: np.ndarray, next_data_row: Row | None) -> bool:
    """Return whether `row`, below the header, contains units, methods, limits or tags rather than a sample."""
    label = get_row_label(row, is_assay)
    cells = [cell for cell in np.array(row)[is_assay].tolist() if cell]
    has_results = any(parse_cell(cell)[1] < CellState.MISSING for cell in cells)
    if is_metadata_label(label) or (any(map(parse_unit, cells)) and not has_results):
        return True
    if not cells:
        return not label or bool(field_patterns.match_fields([label], field_patterns.ID))
    if all(cell.startswith("#") and parse_cell(cell)[1] != CellState.MISSING for cell in cells):
        return True
    # A labelled row is a sample even if its cells are unreadable, as is every row of a table without labels.
    if label or next_data_row is None or not get_row_label(next_data_row, is_assay):
        return False
    return _is_code_row(cells) or _is_limit_row(cells)


def merge_subheadings(names: Row, subheadings: Row) -> list[str] | None:
    """Return `names` joined with `subheadings` if an element's heading spans several columns, and otherwise None."""
    merged_names = []
    element = ""
    has_spanning_element = False
    for name, subheading in zip(names, subheadings, strict=True):
        if name:
            element = name if parse_grade_headers([name]) else ""
        elif element and subheading:
            has_spanning_element = True
        if subheading and parse_cell(subheading)[1] == CellState.MEASURED:
            return None
        # The subheading "C" means concentration, not carbon.
        merged_names.append(
            f"{element} {'conc' if subheading == 'C' else subheading}".strip()
            if element and (name or subheading)
            else subheading or name
        )
    return merged_names if has_spanning_element else None


def fill_non_assay_headings(names: Row, metadata_rows: Sequence[Row], is_assay: np.ndarray) -> list[str]:
    """Return `names` with any missing id and coordinate headings taken from `metadata_rows`.

    Some labs name the elements in one row, and the other columns in another.
    """
    names = list(names)
    for row in metadata_rows:
        non_assay_cells = np.array(row)[~is_assay].tolist()
        for patterns in (field_patterns.ID, field_patterns.COORDINATE):
            if field_patterns.match_fields(non_assay_cells, patterns) and not field_patterns.match_fields(
                np.array(names)[~is_assay], patterns
            ):
                replacements = (
                    non_assay_cells
                    if patterns is field_patterns.ID
                    else field_patterns.match_fields(non_assay_cells, patterns)
                )
                names = [
                    cell if cell and cell in replacements and not is_assay_cell else name
                    for name, cell, is_assay_cell in zip(names, row, is_assay, strict=True)
                ]
    return names


def parse_column_metadata(
    metadata_rows: Sequence[Row], is_assay: np.ndarray, below_header_count: int
) -> list[ColumnMetadata]:
    """Return the unit, method and limits of each column.

    The last `below_header_count` of `metadata_rows` are below the header, and the others are above it.
    """
    attributes_by_column: list[dict] = [{} for _ in is_assay]
    for row_index, row in enumerate(metadata_rows):
        label = get_row_label(row, is_assay)
        label_words = _split_label_words(label)
        cells = [cell for cell in np.array(row)[is_assay].tolist() if cell]
        is_unlabelled_limit_row = (
            not label and row_index >= len(metadata_rows) - below_header_count and _is_limit_row(cells)
        )
        is_upper_limit_row = bool(label_words & get_words("headings", "upper limit")) and not re.search(r"\d", label)
        is_method_row = bool(label_words & get_words("headings", "method")) or (
            _is_code_row(cells) and len(cells) == is_assay.sum() > 1
        )
        for attributes, cell in zip(attributes_by_column, row, strict=True):
            if unit := parse_unit(cell):
                attributes["unit"] = WATER_UNITS.get(unit, unit)
                attributes["is_water"] = unit in WATER_UNITS
            elif (
                is_upper_limit_row
                or is_unlabelled_limit_row
                or (is_metadata_label(label) and label_words & get_words("headings", "limit"))
            ):
                if abs(limit := parse_ungrouped_cell(cell)[0]) > 0:
                    attributes.setdefault("upper_limit" if is_upper_limit_row else "lower_limit", abs(limit))
            elif is_method_row and not cell.startswith("#") and not parse_formula(cell):
                attributes.setdefault("method", cell)
    return [ColumnMetadata(**attributes) for attributes in attributes_by_column]


def is_assay_heading(names: Row) -> np.ndarray:
    """Return a mask of the `names` that parse as the heading of an element's column."""
    fields = {header.field for header in parse_headers(names)}
    return np.array([name in fields for name in names])


def _split_label_words(label: str) -> set[str]:
    """Return the match keys of the words in `label`, or a single key if it has more than four words.

    A sentence that contains the word "limit" is therefore a note, not a metadata label.
    """
    return split_match_keys(label) if len(label.split()) <= 4 else {to_match_key(label)}


def _is_code_row(cells: Sequence[str]) -> bool:
    """Return whether every cell is text other than a result or a unit, such as a method code."""
    return bool(cells) and all(parse_cell(cell)[1] == CellState.UNREADABLE and not parse_unit(cell) for cell in cells)


def _is_limit_row(cells: Sequence[str]) -> bool:
    """Return whether every cell is a positive round number, as detection limits are."""
    limits = [parse_ungrouped_cell(cell)[0] for cell in cells]
    return bool(cells) and all(limit > 0 and float(f"{limit:.1g}") in (limit, 0.8 * limit) for limit in limits)


def parse_title_units(titles: Sequence[str], headers: Sequence[Header]) -> dict[str, str]:
    """Return each field's unit from titles such as "All results in ppm, except Au (ppb)".

    A unit applies to the elements named just before it, or to the oxides, or else to all other elements.
    """
    unit_by_formula: dict[str, str] = {}
    default_units = set()
    for title in map(_insert_han_spaces, titles):
        start = 0
        for match in UNIT_PATTERN.finditer(title):
            clause = title[start : match.start()]
            start = match.end()
            unit = get_matched_unit(match)
            # "10% HCl" and "over 50 ppm" are quantities, not declarations of the table's unit.
            if re.search(r"(?<![\w.])[\d.,]+\s*$", clause) or unit not in PPM_PER_UNIT or len(title.split()) < 2:
                continue
            formulas = _find_formulas(clause) or (
                OXIDES if split_match_keys(clause) & get_words("headings", "major") else []
            )
            unit_by_formula |= dict.fromkeys(formulas, unit)
            default_units |= set() if formulas else {unit}
        # Elements named after the last unit are exceptions to it, and get no unit.
        unit_by_formula |= dict.fromkeys(_find_formulas(title[start:]) if start else [], "")
    default_unit = default_units.pop() if len(default_units) == 1 else ""
    return {header.field: unit_by_formula.get(header.formula, default_unit) for header in headers}


def _insert_han_spaces(title: str) -> str:
    """Return `title` with spaces around runs of Han characters, which otherwise adjoin symbols and units."""
    return re.sub(rf"[{HAN_RANGE}][{HAN_RANGE}/]*", r" \g<0> ", normalise_text(title))


def _find_formulas(text: str) -> list[str]:
    """Return the elements and oxides named in `text`. Symbols are case-sensitive, because "in" and "as" are words."""
    words = re.findall(r"\w+", text)
    candidates = [word for word in words if word in ELEMENTS or word in OXIDES or len(word) > 3]
    candidates += re.findall(f"[{HAN_RANGE}]", text)
    return [formula for word in candidates if word not in ("In", "I") and (formula := parse_formula(word))]
