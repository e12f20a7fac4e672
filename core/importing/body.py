"""Selection of the sample rows below a header, and validation of their column alignment."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from ..assays.cells import CellState, parse_cell
from ..assays.headers import parse_grade_headers
from ..assays.units import parse_unit
from ..assays.vocabulary import get_words, to_match_key
from ..errors import GeoHawkError
from ..formatting import format_list
from ..progress import Progress
from ..records import format_cell
from .header_rows import get_row_label, is_metadata_label

MAX_SUMMARY_ROWS = 12


def extract_sample_rows(
    body: pd.DataFrame, top_rows: list[list[str]], is_assay: np.ndarray, progress: Progress
) -> tuple[pd.DataFrame, dict[int, str]]:
    """Return `body` without empty rows, repeated headers, notes and totals, and the notes' text by row number.

    `top_rows` are the rows above `body`, and `is_assay` is a mask over its columns. Raises GeoHawkError if a row
    starts a batch with different columns or units.
    """
    cells = body.to_numpy()
    first_assay_column = body[is_assay.argmax()]
    is_heading = _match_text_cells(first_assay_column, lambda text: parse_unit(text) or parse_grade_headers([text]))
    is_candidate = (
        is_heading
        | (first_assay_column == "").to_numpy()
        | first_assay_column.isin([row[is_assay.argmax()] for row in top_rows[-1:]]).to_numpy()
    )
    for column in np.flatnonzero(~is_assay)[:2]:
        is_candidate |= _match_text_cells(body[column], lambda text: _is_summary_label(text) or is_metadata_label(text))
    is_candidate |= _match_text_cells(
        first_assay_column, lambda text: parse_cell(text)[1] == CellState.UNREADABLE or not text.strip()
    )
    candidate_indices = np.flatnonzero(is_candidate)
    # A row with more than two filled cells is neither empty nor a note.
    is_sparse = (cells[candidate_indices] != "").sum(axis=1) <= 2
    candidate_indices = candidate_indices[
        is_sparse
        | (cells[candidate_indices, is_assay.argmax()] != "")
        | _has_no_digit_in_label(cells[candidate_indices], is_assay)
    ]
    blank_indices = []
    notes = {}
    summary_indices: list[int] = []
    label_only_indices: list[int] = []
    for i in candidate_indices.tolist():
        row = [format_cell(cell) for cell in cells[i]]
        label = get_row_label(row, is_assay)
        results = [cell for cell in np.array(row)[is_assay].tolist() if cell]
        if row in top_rows or not any(row):
            blank_indices.append(i)
        elif is_heading[i] and all(parse_unit(cell) or parse_grade_headers([cell]) for cell in results):
            raise GeoHawkError(
                f"Row {body.index[i]} begins a batch with other columns or units: import each batch on its own, then "
                f"merge them. The row's assay columns contain {format_list(results) or 'no values'}."
            )
        elif _is_note_row(row, results):
            notes[i] = " ".join(filter(None, row))
        elif _is_summary_label(label) or is_metadata_label(label):
            (label_only_indices if sum(map(bool, row)) - len(results) == 1 else summary_indices).append(i)
    non_sample_indices = {*blank_indices, *notes, *label_only_indices}
    skipped_indices = sorted(
        [
            *notes,
            *label_only_indices,
            *_find_trailing_summary_rows(summary_indices, non_sample_indices, cells, is_assay),
        ]
    )
    if skipped_indices:
        progress.log_info(
            f"Passed over as notes or totals, with no sample in them: rows {format_list(body.index[skipped_indices])}."
        )
    reprinted_indices = _find_reprinted_rows(body, notes)
    if len(reprinted_indices):
        progress.log_info(
            f"Results printed again beside their repeats count once: rows {format_list(body.index[reprinted_indices])}."
        )
    dropped_indices = sorted({*blank_indices, *skipped_indices, *reprinted_indices})
    notes_by_row = {body.index[i]: text for i, text in notes.items()}
    return body.drop(body.index[dropped_indices]) if dropped_indices else body, notes_by_row


def is_under_controls_heading(row_numbers: pd.Index, notes: dict[int, str]) -> np.ndarray:
    """Return a mask of the `row_numbers` that lie between a note such as "STANDARDS" and the next note.

    The ids in those rows need not match any pattern for standards.
    """
    is_controls_heading = np.array(
        [False, *(to_match_key(text) in get_words("headings", "controls") for text in notes.values())]
    )
    return is_controls_heading[np.searchsorted(list(notes), row_numbers)]


def validate_row_alignment(
    body: pd.DataFrame, field_counts: pd.Series | None, names: Sequence[str], is_assay: np.ndarray
) -> None:
    """Raise GeoHawkError if a missing or extra separator has shifted the cells of a row in `body`.

    `field_counts` is the number of fields in each row of a text file, or None for other formats, which are not checked.
    """
    if field_counts is None or body.empty:
        return
    last_column = max(i for i, name in enumerate(names) if name)
    for column in range(last_column + 1, len(names)):
        overflow_cells = body[column][
            _match_text_cells(
                body[column], lambda text: parse_cell(text)[1] < CellState.MISSING, include_numeric_text=True
            )
        ]
        if len(overflow_cells):
            raise GeoHawkError(
                f"Row {overflow_cells.index[0]} has more fields than the header, so its columns may have shifted: "
                f"remove the stray separator, or give the column of '{overflow_cells.iloc[0]}' a heading."
            )
    row_widths = field_counts.loc[body.index].to_numpy()
    row_widths = np.where(row_widths > 1, row_widths, last_column + 1)
    modal_width = np.bincount(np.append(row_widths, last_column + 1)).argmax()
    for i in np.flatnonzero(row_widths > max(modal_width, last_column + 1)).tolist():
        # Trailing separators are accepted, unless a number has shifted into a text column.
        if _has_misaligned_number(body, i, last_column):
            raise GeoHawkError(
                f"Row {body.index[i]} has more fields than the header, so its columns have shifted: look for a comma "
                f"within a number or a note. The row has {row_widths[i]} fields, and the header has {last_column + 1}."
            )
    # Some programs omit trailing empty cells. In their files, no full-width row ends in an empty cell.
    has_trailing_empty_cells = bool((body[last_column][row_widths > last_column] == "").any())
    is_short = row_widths <= last_column
    if is_short.any() and (has_trailing_empty_cells or is_short.mean() <= 0.5):
        lacks_results = np.array([is_assay[count:].any() for count in range(last_column + 2)])[
            np.minimum(row_widths, last_column + 1)
        ]
        shifted_indices = np.flatnonzero(
            is_short & (lacks_results | has_trailing_empty_cells) & (row_widths > is_assay.argmax())
        )
        if len(shifted_indices):
            raise GeoHawkError(
                f"Row {body.index[shifted_indices[0]]} has fewer fields than the others, so its columns may have "
                "shifted: put a separator where its value is missing. "
                f"The row has {row_widths[shifted_indices[0]]} fields, and the header has {last_column + 1}."
            )


def _match_text_cells(
    column: pd.Series, predicate: Callable[[str], object], include_numeric_text: bool = False
) -> np.ndarray:
    """Return a mask of the rows of `column` whose text satisfies `predicate`.

    For speed, text that ends in a digit is skipped unless `include_numeric_text` is true.
    """
    texts = (
        cell
        for cell in column.unique()
        if type(cell) is str and cell and (include_numeric_text or not cell[-1].isdigit())
    )
    matches = list(filter(predicate, texts))
    return column.isin(matches).to_numpy(copy=True) if matches else np.zeros(len(column), bool)


def _has_no_digit_in_label(cells: np.ndarray, is_assay: np.ndarray) -> np.ndarray:
    return np.array([not re.search(r"\d", format_cell(label)) for label in cells[:, (~is_assay).argmax()]], bool)


def _is_summary_label(label: str) -> bool:
    return to_match_key(label) in get_words("headings", "summary")


def _is_note_row(row: list[str], results: list[str]) -> bool:
    """Return whether `row` contains only a phrase and no result. A lone id is an unanalysed sample, not a note."""
    filled_cells = [cell for cell in row if cell]
    is_phrase = not re.search(r"\d", filled_cells[0]) or len(re.split(r"[\s：，、。]+", filled_cells[0].strip())) > 2
    return len(filled_cells) <= 2 and is_phrase and all(parse_cell(cell)[1] == CellState.UNREADABLE for cell in results)


def _find_trailing_summary_rows(
    summary_indices: list[int], non_sample_indices: set[int], cells: np.ndarray, is_assay: np.ndarray
) -> list[int]:
    """Return the `summary_indices` that follow the last sample, or none if a label repeats among them.

    A row labelled Mean or Max that has other fields, such as a position, is a total only below all samples.
    """
    index_by_label: dict[str, int] = {}
    for i in range(len(cells) - 1, -1, -1):
        if i not in non_sample_indices:
            label = get_row_label([format_cell(cell) for cell in cells[i]], is_assay)
            if i not in summary_indices[-MAX_SUMMARY_ROWS:]:
                break
            if label in index_by_label:
                return []
            index_by_label[label] = i
    return list(index_by_label.values())


def _find_reprinted_rows(body: pd.DataFrame, notes: dict[int, str]) -> list[int]:
    """Return the indices of exact duplicate rows below a note such as "Pulp Duplicates".

    Some labs reprint the original result there, above its repeat.
    """
    heading_index = next(
        (i for i, text in notes.items() if re.search("duplic|repeat|replic", text, re.IGNORECASE)), None
    )
    return [] if heading_index is None else [i for i in np.flatnonzero(body.duplicated()).tolist() if i > heading_index]


def _has_misaligned_number(body: pd.DataFrame, row_index: int, last_column: int) -> bool:
    """Return whether the last filled cell of row `row_index` is a number in a column that is mostly text."""
    filled_columns = [column for column in range(last_column + 1) if body.iat[row_index, column] != ""]
    if not filled_columns:
        return False
    other_cells = body[filled_columns[-1]].drop(body.index[row_index]).head(1000)
    is_number = [parse_cell(cell)[1] < CellState.MISSING for cell in other_cells if cell]
    return (
        2 * sum(is_number) < max(len(is_number), 1)
        and parse_cell(body.iat[row_index, filled_columns[-1]])[1] < CellState.MISSING
    )
