"""Detection of control rows, and merging of the rows that belong to one sample."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..assays import field_patterns
from ..assays.cells import CellState
from ..assays.censoring import Assay, compute_preference_rank
from ..assays.planning import plan
from ..assays.vocabulary import get_words, normalise_text, to_match_key
from ..formatting import format_list
from ..progress import Progress
from ..records import format_cell, match_rows
from ..table import Table

# These prefixes also occur in sample ids, so they apply only to rows without a position.
_LIKELY_CONTROL_PATTERN = re.compile(
    r"(?:blk|bl|ref|qc|gbm|cdn|nist|amis|gxr|lksd|stsd|till-[1-4]$)(?![a-z])", re.IGNORECASE
)
MIN_CONTROL_REPEAT_COUNT = 4


@dataclass(frozen=True)
class RowFields:
    """The names of the fields that distinguish materials, analytical methods and sample types."""

    materials: Sequence[str]
    methods: Sequence[str]
    types: Sequence[str]

    @classmethod
    def from_plan(cls, column_plan: plan.Plan) -> "RowFields":
        """Return the fields with the material, method and type roles in `column_plan`."""
        roles = plan.MATERIAL, plan.METHOD, plan.TYPE
        return cls(*([column.column for column in plan.filter_by_role(column_plan, role)] for role in roles))

    @classmethod
    def from_field_names(cls, table: Table) -> "RowFields":
        """Return the fields of `table` whose names match the material, method and sample type patterns."""
        return cls(
            *(
                field_patterns.match_fields(table.fields, patterns)
                for patterns in (field_patterns.MATERIAL, field_patterns.METHOD, field_patterns.SAMPLE_TYPE)
            )
        )


@dataclass(frozen=True)
class RowGrouping:
    """The assignment of a table's non-control rows to samples.

    Attributes
    ----------
    rows : array of int, shape (n,)
        The indices of the non-control rows.
    sample_indices : array of int, shape (n,)
        The sample of each of those rows.
    xy : array of shape (n, 2) or None
        The position of each of those rows. A row without one has the position of its sample.
    """

    rows: np.ndarray
    sample_indices: np.ndarray
    xy: np.ndarray | None

    @property
    def first_rows(self) -> np.ndarray:
        """The index in the table of each sample's first row."""
        return self.rows[np.unique(self.sample_indices, return_index=True)[1]]

    def merge_table(self, table: Table) -> Table:
        """Return `table` with one row per sample. Values that differ within a sample are joined as text."""
        table = replace(table.take_rows(self.rows), xy=self.xy)
        merged = table.take_rows(np.unique(self.sample_indices, return_index=True)[1])
        if len(merged) == len(table):
            return table
        columns = {name: aggregate_by_sample(table.frame[name], self.sample_indices) for name in table.fields}
        return replace(merged, frame=pd.DataFrame(columns, merged.frame.index))


def compute_repeat_indices(
    table: Table, ids: np.ndarray, assays: Sequence[Assay], fields: RowFields
) -> tuple[np.ndarray, np.ndarray]:
    """Return the material code and the repeat index of each row.

    Rows share a material code if their id, fraction and depth are equal. The repeat index is the number of preceding
    rows with the same material and the same analysis.
    """
    material_columns = [table.get_strings(name) for name in fields.materials]
    material_codes = factorise_columns(
        [ids, *material_columns, np.where(field_patterns.is_placeholder_id(ids), np.arange(len(ids)), -1)]
    )
    if material_codes.max() + 1 == len(ids):
        return material_codes, np.zeros(len(ids), int)
    method_columns = [table.get_strings(name) for name in fields.methods]
    analysed_bits = np.packbits([assay.state < CellState.MISSING for assay in assays], axis=0)
    analysis_codes = factorise_columns([material_codes, *method_columns, *analysed_bits])
    return material_codes, pd.Series(material_codes).groupby(analysis_codes).cumcount().to_numpy()


def factorise_columns(columns: Sequence[np.ndarray | pd.Series]) -> np.ndarray:
    """Return an integer code for each row's combination of values in `columns`, in order of first appearance."""
    combined_codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        codes, unique_values = pd.factorize(column)
        combined_codes = pd.factorize(combined_codes * (len(unique_values) + 1) + codes)[0]
    return combined_codes


def aggregate_by_sample(column: pd.Series, sample_indices: np.ndarray) -> np.ndarray:
    """Return each sample's value in `column`, or its distinct values joined by "; " if it has several.

    `sample_indices` gives the sample of each row, as returned by `factorise_columns`.
    """
    codes, unique_values = pd.factorize(column)
    values = np.append(np.asarray(unique_values, object), "")
    filled_rows = np.flatnonzero((values != "")[codes])
    pair_codes = pd.unique(sample_indices[filled_rows] * len(values) + codes[filled_rows])
    pair_samples, pair_value_codes = np.divmod(
        pair_codes[np.argsort(pair_codes // len(values), kind="stable")], len(values)
    )
    cells = np.full(sample_indices.max() + 1, "", object)
    cells[pair_samples] = values[pair_value_codes]
    value_counts = np.bincount(pair_samples, minlength=len(cells))
    end_offsets = np.cumsum(value_counts)
    texts = np.array([format_cell(value) for value in values], object) if value_counts.max(initial=0) > 1 else values
    for sample_index in np.flatnonzero(value_counts > 1).tolist():
        cells[sample_index] = "; ".join(
            texts[pair_value_codes[end_offsets[sample_index] - value_counts[sample_index] : end_offsets[sample_index]]]
        )
    return cells


def find_controls(
    table: Table,
    ids: np.ndarray,
    material_codes: np.ndarray,
    repeat_indices: np.ndarray,
    control_ids: Sequence[str],
    fields: RowFields,
    progress: Progress,
) -> np.ndarray:
    """Return a mask of the rows that are standards or blanks.

    A control is identified by `control_ids`, by a keyword in its id or type field, or as an id that has no position and
    is analysed repeatedly. A keyword in the id is insufficient for a row with a distinct position, because names such
    as "Blanco Creek" contain one. `material_codes` and `repeat_indices` are from `compute_repeat_indices`.
    """
    lowercase_ids = {name.strip().lower() for name in control_ids}
    is_control = (
        match_rows(ids, lambda text: text.lower() in lowercase_ids) if lowercase_ids else np.zeros(len(ids), bool)
    )
    has_control_id = _has_any_word(ids, get_words("cells", "control"))
    has_control_type = np.zeros(len(ids), bool)
    for name in fields.types:
        types = table.get_strings(name)
        has_control_type |= _has_any_word(types, get_words("cells", "control"))
        is_control |= _has_any_word(types, get_words("cells", "control") - get_words("cells", "ordinary"))
    has_distinct_position = table.is_located
    if table.xy is not None and (has_control_id | has_control_type).any():
        position_codes = factorise_columns([*table.xy.T])
        has_distinct_position &= ~np.isin(position_codes, position_codes[~(has_control_id | has_control_type)])
    is_recurring = np.isin(material_codes, material_codes[repeat_indices + 1 >= MIN_CONTROL_REPEAT_COUNT])
    is_control |= has_control_id & (has_control_type | is_recurring | ~has_distinct_position)
    if (is_retained := has_control_id & ~is_control).any():
        progress.warn(
            f"Named like controls, but kept in the sample layer for their own positions: "
            f"{format_list(pd.unique(ids[is_retained]))}."
        )
    is_unlocated = ~table.is_located
    is_likely_control = is_unlocated & is_recurring
    is_likely_control[is_unlocated] |= match_rows(ids[is_unlocated], _LIKELY_CONTROL_PATTERN.match)
    # A rule that matches most rows reflects the survey's naming scheme, and is ignored.
    for is_candidate in (has_control_type & ~has_distinct_position, is_likely_control):
        is_control |= is_candidate & (is_candidate.mean() <= 0.5)
    if is_control.any():
        progress.log_info(
            f"{is_control.sum():,} rows are standards or blanks: {format_list(pd.unique(ids[is_control]))}."
        )
    return is_control


def merge_rows(
    xy: np.ndarray | None,
    row_numbers: pd.Index,
    rows: np.ndarray,
    ids: np.ndarray,
    assays: Mapping[str, Assay],
    material_codes: np.ndarray,
    repeat_indices: np.ndarray,
    progress: Progress,
) -> tuple[RowGrouping, dict[str, Assay]]:
    """Merge the `rows` of each sample, for labs that report one row per method.

    A full repeat of an analysis is a duplicate, not another method, and remains a separate row.

    Parameters
    ----------
    xy, row_numbers, ids, material_codes, repeat_indices : array
        One entry for each row of the table. `xy` is None if the table has no positions.
    rows : array of int
        The indices of the non-control rows.
    assays : dict of Assay
        The assays of `rows` only, by field name.
    progress : Progress
        Receives progress and log messages.

    Returns
    -------
    grouping : RowGrouping
        The sample of each of `rows`.
    merged_assays : dict of Assay
        The assays by field name, with one result per sample.
    """
    ids, repeat_indices = ids[rows], repeat_indices[rows]
    sample_indices = factorise_columns([material_codes[rows], repeat_indices])
    xy = None if xy is None else xy[rows]
    if repeat_indices.any():
        progress.log_info(
            f"Ids analysed more than once keep a row for each analysis: "
            f"{format_list(pd.unique(ids[repeat_indices > 0]))}."
        )
    if xy is not None and sample_indices.max() + 1 < len(sample_indices):
        sample_xy = pd.DataFrame(xy).groupby(sample_indices).transform("first").to_numpy()
        xy = np.where(np.isnan(xy), sample_xy, xy)
        if (has_other_position := (np.abs(xy - sample_xy) > 1e-6).any(axis=1)).any():
            progress.warn(
                f"Ids that stand at two positions are kept apart: {format_list(pd.unique(ids[has_other_position]))}."
            )
        sample_indices = factorise_columns([sample_indices, *xy.T])
    grouping = RowGrouping(rows, sample_indices, xy)
    sample_count = sample_indices.max() + 1
    if sample_count == len(sample_indices):
        return grouping, dict(assays)
    # Merging rows with different measurements in one column would lose a result.
    has_conflict = np.zeros(sample_count, bool)
    for assay in assays.values():
        measured = pd.Series(np.where(assay.state == CellState.MEASURED, assay.reported, np.nan)).groupby(
            sample_indices
        )
        has_conflict |= (measured.max() > measured.min()).to_numpy()
    if has_conflict.any():
        is_conflicting_row = has_conflict[sample_indices]
        progress.log_info(
            f"Rows of one id with two results in a column are kept apart: "
            f"rows {format_list(row_numbers[rows][is_conflicting_row])}."
        )
        sample_indices = factorise_columns(
            [sample_indices, np.where(is_conflicting_row, np.arange(len(sample_indices)), -1)]
        )
        sample_count = sample_indices.max() + 1
    if sample_count < len(sample_indices):
        progress.log_info(
            f"{len(sample_indices):,} rows were merged into {sample_count:,} samples, by id, fraction and depth."
        )
    merged_assays = {}
    for name in progress.track_items(list(assays)):
        order = np.lexsort((compute_preference_rank(assays[name].reported, assays[name].state), sample_indices))
        merged_assays[name] = assays[name].take_rows(
            order[np.searchsorted(sample_indices[order], np.arange(sample_count))]
        )
    return replace(grouping, sample_indices=sample_indices), merged_assays


def _has_any_word(texts: np.ndarray, words: frozenset[str]) -> np.ndarray:
    """Return a mask of the `texts` that contain any of `words`. Each digit-free stem is tested once, for speed."""
    unique_texts = pd.unique(texts)
    stems = re.sub(r"\d+", " ", "\n".join(text.replace("\n", " ") for text in unique_texts)).split("\n")
    matching_stems = {
        stem for stem in set(stems) if words & set(map(to_match_key, re.split(r"[\W_]+", normalise_text(stem))))
    }
    matching_texts = [text for text, stem in zip(unique_texts, stems, strict=False) if stem in matching_stems]
    return pd.Series(texts, dtype=object).isin(matching_texts).to_numpy(copy=True)
