"""The division of samples into a few labelled groups, for colours and box plots."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..assays.reader import Column
from ..symbology.colours import CATEGORY_COLOURS, GREY
from ..symbology.dots import create_dot_classes
from ..table import Table
from .variables import VariableReader

# Less frequent groups are merged into one.
MAX_GROUPS = 20
NO_VALUE_LABEL = "no value"
NO_GROUP_LABEL = "(no group)"
NOT_DETECTED_COLOUR = "#b8c7d6"


@dataclass(frozen=True)
class Groups:
    """An assignment of each sample to one group. Groups are drawn in order, so the last is on top."""

    codes: np.ndarray  # Each sample's index into `labels` and `colours`.
    labels: Sequence[str]
    colours: Sequence[str]
    has_populations: bool = False  # Whether each group has a separate distribution, as rock types do.

    @classmethod
    def from_sample_count(cls, sample_count: int) -> "Groups":
        """Return a single group that contains all `sample_count` samples."""
        return cls(np.zeros(sample_count, int), ["all samples"], CATEGORY_COLOURS[:1])

    def get_rows_by_group(self, is_included: np.ndarray) -> list[np.ndarray]:
        """Return, for each group, the indices of its rows where the Boolean mask `is_included` is true."""
        return [np.flatnonzero(is_included & (self.codes == code)) for code in range(len(self.labels))]


def group_by_variable(variables: VariableReader, name: str) -> Groups:
    """Return groups by category if `name` is a text or coded field, and otherwise by percentile class."""
    table = variables.table
    field = table.find_field(name)
    if field in variables.other_fields and (
        field not in variables.other_numeric_fields or _is_coded_field(table, field)
    ):
        return _group_by_category(table.get_strings(name))
    variable = variables[name]
    classes = create_dot_classes(Column(name, variable.values, variable.unit))[1]
    codes = 2 + np.searchsorted([dot_class.upper for dot_class in classes], variable.values)
    return _drop_empty_groups(
        np.select([np.isnan(variable.values), variable.is_censored], [0, 1], codes),
        [
            NO_VALUE_LABEL,
            f"{variable.name} not detected",
            *(f"{variable.name} {dot_class.label}" for dot_class in classes),
        ],
        [GREY, NOT_DETECTED_COLOUR, *(dot_class.colour for dot_class in classes)],
    )


def group_by_legend(
    entry_indices: Sequence[int], labels: list[str], colours: list[str], is_categorised: bool
) -> Groups:
    """Return a group for each legend entry. `entry_indices` has each sample's entry, or -1 if it has none."""
    codes = np.array(entry_indices) + 1
    counts = np.bincount(codes)[1:]
    rare_codes = 1 + np.argsort(-counts, kind="stable")[MAX_GROUPS:]
    has_populations = is_categorised and bool(np.count_nonzero(counts) <= MAX_GROUPS)
    return _drop_empty_groups(
        np.where(np.isin(codes, rare_codes), 0, codes), ["other", *labels], [GREY, *colours], has_populations
    )


def _is_coded_field(table: Table, field: str) -> bool:
    """Return whether the numeric `field` contains only integers, with at most `MAX_GROUPS` distinct values."""
    values = table.frame[field].dropna().unique()
    return len(values) <= MAX_GROUPS and not np.any(values % 1)


def _group_by_category(names: np.ndarray) -> Groups:
    """Return a group for each distinct name, largest first, so that small groups are drawn over large ones."""
    counts = pd.Series(names[names != ""]).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    frequent_names = counts.index[:MAX_GROUPS]
    codes = np.where(names == "", 0, 2 + frequent_names.get_indexer(names))
    colours = np.resize(CATEGORY_COLOURS, len(frequent_names)).tolist()
    labels = [NO_GROUP_LABEL, f"{len(counts) - len(frequent_names):,} others", *frequent_names]
    return _drop_empty_groups(codes, labels, [GREY, GREY, *colours], has_populations=len(counts) <= MAX_GROUPS)


def _drop_empty_groups(
    codes: np.ndarray, labels: list[str], colours: list[str], has_populations: bool = False
) -> Groups:
    used_codes, codes = np.unique(codes, return_inverse=True)
    return Groups(codes, [labels[code] for code in used_codes], [colours[code] for code in used_codes], has_populations)
