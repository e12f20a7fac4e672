"""The variables, groups and principal components of one sample table."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ..assays import field_patterns
from ..composition.components import PrincipalComponents, compute_robust_components
from ..composition.logratio import Composition
from ..formatting import format_count, format_list
from ..progress import Progress
from ..settings import DEFAULT_SEED
from ..survey.sample_reader import SampleReader
from ..table import Table
from .groups import Groups, group_by_variable
from .panel_state import PlotSettings
from .plot_data import PlotData
from .variables import VariableReader

# The initial variables of a new plot, in order of preference, if the layer has them.
DEFAULT_VARIABLES = ("Cu", "Zn", "Pb", "Ni", "As", "Au")
MAX_TOOLTIP_IDS = 4


class Explorer:
    """The data that all plots of `table` share. Variables and principal components are computed on first use."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.variables = VariableReader(table)
        self.sample_ids = field_patterns.get_sample_ids(table)
        self.variable_names = self.variables.element_names + self.variables.other_numeric_fields

    def drop_missing_variables(self, settings: PlotSettings) -> PlotSettings:
        """Return `settings` with an empty name in place of each variable or group field that the table lacks."""
        names = tuple(name * self.variables.has_variable(name) for name in settings.variables)
        return replace(settings, variables=names, group=settings.group * self.variables.has_variable(settings.group))

    def fill_default_variables(self, settings: PlotSettings) -> PlotSettings:
        """Return `settings` with each empty variable name replaced by an unused variable, if one remains."""
        candidates = [name for name in (*DEFAULT_VARIABLES, *self.variable_names) if name in self.variable_names]
        names = list(settings.variables)
        for axis_index, name in enumerate(names):
            names[axis_index] = name or next((candidate for candidate in candidates if candidate not in names), "")
        return replace(settings, variables=tuple(names))

    def create_groups(self, name: str) -> Groups:
        """Return the samples grouped by the field or variable `name`, or as a single group if `name` is empty."""
        return group_by_variable(self.variables, name) if name else Groups.from_sample_count(len(self.table))

    def describe_samples(self, plot: PlotData, rows: np.ndarray) -> list[str]:
        """Return the tooltip lines for the row indices `rows`: one sample's ID and values, or a count and IDs."""
        if len(rows) > 1:
            return [format_count(len(rows), "sample"), format_list(self.sample_ids[rows], MAX_TOOLTIP_IDS)]
        (row,) = rows
        groups = plot.colour_groups
        lines = [self.sample_ids[row], *(variable.format_value(row) for variable in plot.variables)]
        return lines + [groups.labels[groups.codes[row]]] * (len(groups.labels) > 1)

    @cached_property
    def components(self) -> PrincipalComponents:
        """The robust principal components, equal to those of the Principal components algorithm."""
        reader = SampleReader(self.table, Progress())
        composition = Composition.from_assays(reader.read_assays(), Progress())
        return compute_robust_components(composition, 2, DEFAULT_SEED, Progress())
