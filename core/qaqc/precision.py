"""Precision from duplicate pairs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..assays import field_patterns
from ..assays.cells import CellState
from ..assays.censoring import Assay
from ..progress import Progress
from ..records import has_position
from ..table import Table
from .settings import QualitySettings

MIN_DUPLICATE_PAIRS = 10
MAX_DUPLICATE_SET_SIZE = 12
LAB_DUPLICATE = "lab"
FIELD_DUPLICATE = "field"
_REPEAT_SUFFIX_PATTERN = re.compile(
    r"[\s_\-(]*(?:rep(?:eat)?|rpt|dup(?:licate)?|qcd|chk|(?<=\d)[\s_-]*[rd])\)?$", re.IGNORECASE
)
_LAB_DUPLICATE_PATTERN = re.compile(
    r"\b(?:lab\w*|pulp|analyt\w*|split|rep(?:eat|licate)?|blind|ld|ldup)\b", re.IGNORECASE
)
_FIELD_DUPLICATE_PATTERN = re.compile(r"\b(?:field|site|fd|fdup)\b", re.IGNORECASE)
# In the Geological Survey of Canada's keys, the last part numbers the splits of one field sample.
_SPLIT_KEY_PATTERN = re.compile(r"(\d\d:\d{4}:\d{6}:\d{4}:\d{4}):\d\d")


@dataclass(frozen=True)
class Precision:
    """The duplicate pairs and the precision of each element.

    Attributes
    ----------
    assays : list of Assay
        The assays that were assessed.
    pairs : dict of array
        Row indices of shape (n, 2), for `LAB_DUPLICATE` and `FIELD_DUPLICATE`.
    cv_limits : dict of float
        The maximum coefficient of variation for each of those kinds, in per cent.
    table : pandas.DataFrame
        One row per element and kind.
    """

    assays: Sequence[Assay]
    pairs: dict[str, np.ndarray]
    cv_limits: dict[str, float]
    table: pd.DataFrame


def estimate_precision(
    table: Table, assays: Sequence[Assay], candidate_rows: np.ndarray, settings: QualitySettings, progress: Progress
) -> Precision:
    """Return the RMS coefficient of variation of each element, over the duplicate pairs among `candidate_rows`."""
    pairs = {
        kind: candidate_rows[rows]
        for kind, rows in find_duplicate_pairs(table.take_rows(candidate_rows), settings, progress).items()
    }
    cv_limits = {LAB_DUPLICATE: settings.lab_limit, FIELD_DUPLICATE: settings.field_limit}
    rows = []
    for assay in assays:
        for kind, limit in cv_limits.items():
            first, second = get_uncensored_pairs(assay, pairs[kind]).T
            has_enough_pairs = len(first) >= MIN_DUPLICATE_PAIRS
            cv_percent = (
                100 * np.sqrt(2 * np.mean(((first - second) / (first + second)) ** 2)) if has_enough_pairs else np.nan
            )
            verdict = "not assessable" if not has_enough_pairs else "pass" if cv_percent <= limit else "fail"
            rows.append((assay.symbol, kind, len(first), len(pairs[kind]) - len(first), cv_percent, limit, verdict))
    columns = ["element", "kind", "pairs", "pairs_left_out", "cv_percent", "limit_percent", "verdict"]
    return Precision(assays, pairs, cv_limits, pd.DataFrame(rows, columns=columns))


def get_uncensored_pairs(assay: Assay, pairs: np.ndarray) -> np.ndarray:
    """Return the ppm of the `pairs` in which both results are measured, with shape (n, 2).

    Censored pairs are excluded, because two non-detects would agree exactly.
    """
    return assay.ppm[pairs[(assay.state[pairs] == CellState.MEASURED).all(axis=1)]]


def find_duplicate_pairs(table: Table, settings: QualitySettings, progress: Progress) -> dict[str, np.ndarray]:
    """Return the row indices (original, duplicate), with shape (n, 2), for `LAB_DUPLICATE` and `FIELD_DUPLICATE`."""
    ids = table.get_strings(settings.id_field) if settings.id_field else field_patterns.get_sample_ids(table)
    field_sample_keys, declared_kinds = _compute_field_sample_keys(table, ids, settings, progress)
    progress.set_fraction(0.3)
    material_columns = [
        table.get_strings(name) for name in field_patterns.match_fields(table.fields, field_patterns.MATERIAL)
    ]
    keys = pd.DataFrame(
        dict(
            enumerate(
                [_compute_duplicate_set_keys(table, ids, field_sample_keys, settings, progress), *material_columns]
            )
        )
    )
    progress.set_fraction(0.6)
    keys = keys[keys.duplicated(keep=False) & (keys[0] != "")]
    pairs: dict[str, list[tuple[int, int]]] = {LAB_DUPLICATE: [], FIELD_DUPLICATE: []}
    for indices in keys.groupby(keys.groupby(list(keys.columns), sort=False).ngroup()).indices.values():
        set_rows = keys.index.to_numpy()[indices].tolist()
        if len(set_rows) > MAX_DUPLICATE_SET_SIZE:
            progress.warn(
                "Too many rows share one key or position to be duplicates: "
                f"{table.format_row_numbers(np.array(set_rows))}."
            )
            continue
        original_rows: dict[str, int] = {}
        for row in sorted(set_rows, key=lambda row: declared_kinds[row] != ""):
            if declared_kinds[row] == LAB_DUPLICATE and original_rows:
                field_sample_key = next(iter(original_rows))
            elif declared_kinds[row] != FIELD_DUPLICATE:
                field_sample_key = field_sample_keys[row]
            else:
                field_sample_key = f"\0{row}"
            if field_sample_key in original_rows:
                pairs[LAB_DUPLICATE].append((original_rows[field_sample_key], row))
            elif original_rows:
                pairs[FIELD_DUPLICATE].append((next(iter(original_rows.values())), row))
            original_rows.setdefault(field_sample_key, row)
    if (
        settings.pair_field
        and not settings.lab_field
        and not pairs[LAB_DUPLICATE]
        and table.xy is None
        and not (declared_kinds == FIELD_DUPLICATE).any()
    ):
        progress.log_info(
            "With no positions and nothing to tell the kinds apart, all pairs are taken as lab duplicates."
        )
        pairs = {LAB_DUPLICATE: pairs[FIELD_DUPLICATE], FIELD_DUPLICATE: []}
    return {kind: np.array(rows, int).reshape(-1, 2) for kind, rows in pairs.items()}


def _compute_duplicate_set_keys(
    table: Table, ids: np.ndarray, field_sample_keys: np.ndarray, settings: QualitySettings, progress: Progress
) -> np.ndarray:
    """Return a key per row that its duplicates share: a common value, or the id that `pair_field` refers to.

    Without a `pair_field`, the key is the position, or else the field sample key.
    """
    if not settings.pair_field:
        progress.log_info("No pairing field is chosen: samples with one position or one id are taken as duplicates.")
        if table.xy is None:
            return field_sample_keys
        sample_xy = pd.DataFrame(table.xy).groupby(field_sample_keys).transform("first").to_numpy()
        return np.where(has_position(sample_xy), (sample_xy @ np.array([1, 1j])).astype(str), field_sample_keys)
    keys = _normalise_keys(table.get_strings(settings.pair_field))
    for row_ids in map(
        _normalise_keys,
        [ids, *(table.get_strings(name) for name in field_patterns.match_fields(table.fields, field_patterns.ID))],
    ):
        is_reference = pd.Series(keys).isin(row_ids).to_numpy() & (keys != row_ids) & (keys != "")
        if is_reference.sum() > np.sum(keys != "") / 2:
            # If two rows refer to each other, the lower id is the key of both.
            is_mutual = pd.Series(row_ids + "\0" + keys).isin(keys + "\0" + row_ids).to_numpy()
            return np.where(is_reference & ~(is_mutual & (row_ids < keys)), keys, row_ids)
    return keys


def _normalise_keys(texts: np.ndarray) -> np.ndarray:
    """Return `texts` with placeholders emptied, and without the ".0" that spreadsheets append to integers."""
    keys = pd.Series(texts, dtype=object).str.replace(r"^(\d+)\.0$", r"\1", regex=True).to_numpy(object)
    return np.where(field_patterns.is_placeholder_id(keys), "", keys)


def _compute_field_sample_keys(
    table: Table, ids: np.ndarray, settings: QualitySettings, progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each row, a key that the splits of one field sample share, and its declared duplicate kind or ""."""
    field_sample_keys = np.array([_REPEAT_SUFFIX_PATTERN.sub("", text) for text in ids], dtype=object)
    declared_kinds = np.full(len(table), "", dtype=object)
    for name in (
        [settings.lab_field]
        if settings.lab_field
        else field_patterns.match_fields(table.fields, field_patterns.DUPLICATE_TYPE)
    ):
        texts = pd.Series(table.get_strings(name), dtype=object).str.replace("_", " ")
        declared_kinds[texts.str.contains(_LAB_DUPLICATE_PATTERN)] = LAB_DUPLICATE
        declared_kinds[texts.str.contains(_FIELD_DUPLICATE_PATTERN)] = FIELD_DUPLICATE
        if settings.lab_field and not (declared_kinds != "").any():
            field_sample_keys = np.where(texts == "", ids, table.get_strings(name))
    if (
        not settings.lab_field
        and (key_field := table.find_field("Field_Key"))
        and all(map(_SPLIT_KEY_PATTERN.fullmatch, table.get_strings(key_field)))
    ):
        progress.log_info(f"Lab duplicates are told from field duplicates by the last part of {key_field}.")
        field_sample_keys = np.array([text.rpartition(":")[0] for text in table.get_strings(key_field)], dtype=object)
    return field_sample_keys, declared_kinds
