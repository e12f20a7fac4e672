"""The reader of concentrations that every algorithm uses."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..errors import GeoHawkError
from ..formatting import format_list
from ..progress import Progress
from ..records import Records
from .cells import CellState
from .censoring import Assay, find_missing_value_code
from .headers import is_derived_field, parse_symbol
from .planning.assay_columns import AssayPlanner, log_column_messages
from .planning.methods import combine_methods, is_far_below_upper_limit, select_methods
from .planning.overrides import ColumnOverrides
from .planning.plan import ASSAY, FLAG, GRADE_ROLES, ColumnPlan, Plan, filter_by_role, find_associated_column
from .units import PPM_PER_UNIT


@dataclass(frozen=True)
class Column:
    """The numeric values of any field, in that field's unit. `assay` is set only for a concentration."""

    name: str
    values: np.ndarray
    unit: str = ""
    assay: Assay | None = None

    @classmethod
    def from_assay(cls, assay: Assay) -> "Column":
        """Return `assay` with the name and unit of its primary field."""
        source = assay.sources[0]
        return cls(source.field, assay.ppm / source.ppm_per_unit, source.unit, assay)

    def mask_rows(self, is_masked: np.ndarray) -> "Column":
        """Return the column with a missing value in each row where `is_masked` is true."""
        if self.assay is not None:
            return self.from_assay(self.assay.mask_rows(is_masked))
        return Column(self.name, np.where(is_masked, np.nan, self.values), self.unit)


class AssayReader:
    """A reader of a table's elements by a column plan, and of its other fields as plain numbers.

    The rules are described in docs/assays.md.

    Parameters
    ----------
    table : Records
        The table to read.
    progress : Progress
        Receives progress, and messages about how the columns were interpreted.
    overrides : ColumnOverrides or None
        Column metadata and user settings that supplement the headings.
    user_plan : Plan or None
        Plan rows to apply unchanged. The other element columns are planned automatically.
    """

    def __init__(
        self,
        table: Records,
        progress: Progress,
        overrides: ColumnOverrides | None = None,
        user_plan: Plan | None = None,
    ) -> None:
        self.table = table
        self.progress = progress
        self.planner = AssayPlanner(table, overrides or ColumnOverrides(), user_plan)
        self.plan = self.planner.plan
        self._preplanned_fields = set(user_plan or ())

    def find_element_fields(self, name: str) -> list[str]:
        """Return the element fields that `name`, a field name or a symbol, refers to. Other fields give no result."""
        grade_columns = filter_by_role(self.plan, *GRADE_ROLES)
        symbol_fields = [column.column for column in grade_columns if column.symbol == parse_symbol(name)]
        if symbol_fields:
            return symbol_fields
        field = self.table.resolve_field(name)
        return [column.column for column in grade_columns if column.column == field]

    def has_element(self, symbol: str) -> bool:
        """Return whether the plan has a grade column for `symbol`."""
        return symbol in self.symbols

    def read_numbers(self, name: str) -> np.ndarray:
        """Return the numbers in the field `name` without decoding or conversion, and NaN for other cells."""
        return self.planner.field_reader.read_cells(self.table.resolve_field(name)).number

    def get_symbol(self, name: str) -> str:
        """Return the `Assay.symbol` that `read_assays` uses for the field or element `name`."""
        fields = self.find_element_fields(name)
        return self.plan[fields[0]].symbol if fields else self.table.resolve_field(name)

    @property
    def symbols(self) -> frozenset[str]:
        return frozenset(column.symbol for column in filter_by_role(self.plan, *GRADE_ROLES))

    def read_assays(self, names: Sequence[str] = (), preferred_names: Sequence[str] = ()) -> list[Assay]:
        """Return the result of `read_elements`, or raise if it is empty."""
        assays = self.read_elements(names, preferred_names)
        if not assays:
            raise GeoHawkError(
                f"No field is an element (the fields are {format_list(self.table.fields)}): "
                "run Import assays on the lab's file, name them like Cu_ppm, or choose the element fields."
            )
        return assays

    def read_elements(self, names: Sequence[str] = (), preferred_names: Sequence[str] = ()) -> list[Assay]:
        """Return an assay for each element in `names` (all elements if it is empty) and in `preferred_names`.

        A field in `preferred_names` takes precedence over the other fields of its element.
        """
        fields = [field for name in (*names, *preferred_names) for field in self.find_element_fields(name)]
        if not names:
            fields = [column.column for column in filter_by_role(self.plan, *GRADE_ROLES)]
        preferred_fields = [self.table.resolve_field(name) for name in preferred_names if not parse_symbol(name)]
        assays = self.select_and_combine_methods(self.read_assays_by_field(fields), preferred_fields)
        for name in (*names, *preferred_names):
            if not self.find_element_fields(name):
                assays.append(self._read_as_concentration(name))
        return list({assay.symbol: assay for assay in assays}.values())

    def read_assays_by_field(self, fields: Sequence[str]) -> dict[str, Assay]:
        """Return a separate assay for each of `fields`, omitting those whose cells are not grades."""
        results = {
            field: self.planner.read_assay(field) for field in self.progress.track_items(list(dict.fromkeys(fields)))
        }
        log_column_messages(
            [self.plan[field] for field, assay in results.items() if not assay], self.planner, self.progress
        )
        assays = {field: assay for field, assay in results.items() if assay}
        self._resolve_repeat_units(assays)
        return assays

    def _resolve_repeat_units(self, assays: dict[str, Assay]) -> None:
        """Correct the inferred unit of a column that repeats over-range samples, or add a warning to its plan row.

        A repeat cannot be far below the upper limit that the sample exceeded. `assays` is updated in place.
        """
        for field, assay in assays.items():
            column = self.plan[field]
            for other in (other for other in assays.values() if other.symbol == assay.symbol and other is not assay):
                is_too_low = is_far_below_upper_limit(assay, other)
                if field in self._preplanned_fields or not is_too_low.any():
                    continue
                min_ppm_per_unit = (
                    np.median(other.reported[is_too_low] / assay.reported[is_too_low])
                    * PPM_PER_UNIT.get(column.unit, 1)
                    / 2
                )
                unit = next((unit for unit in ("ppm", "%") if PPM_PER_UNIT[unit] >= min_ppm_per_unit), None)
                if column.is_unit_inferred and unit and is_too_low.sum() > assay.is_detected.sum() / 2:
                    self.planner.set_unit(field, unit, "Repeats over-range results, which settles its unit")
                    assays[field] = self.planner.read_assay(field) or assay
                else:
                    warning = "Is far under another column's over-range result, which is kept: check the units"
                    self.plan[field] = replace(column, doubt=warning)

    def select_and_combine_methods(
        self, assays: Mapping[str, Assay], preferred_fields: Collection[str] = ()
    ) -> list[Assay]:
        """Assign roles to the columns that are not in the user's plan, and return one assay per element."""
        for columns in self._group_by_symbol(assays):
            if self._preplanned_fields.isdisjoint(column.column for column in columns):
                ranked_columns = select_methods(
                    columns, assays, self.planner.headers, preferred_fields, self._find_imported_fields(columns)
                )
                self.plan |= {column.column: column for column in ranked_columns}
        log_column_messages([self.plan[field] for field in assays], self.planner, self.progress)
        return self.combine_by_roles(assays)

    def combine_by_roles(self, assays: Mapping[str, Assay]) -> list[Assay]:
        """Return one assay per element, combining `assays` (keyed by field) by their current roles in the plan."""
        column_groups = self._group_by_symbol(assays)
        return [
            combine_methods(columns, assays)
            for columns in column_groups
            if any(column.role == ASSAY for column in columns)
        ]

    def _group_by_symbol(self, assays: Mapping[str, Assay]) -> list[list[ColumnPlan]]:
        columns_by_symbol: dict[str, list[ColumnPlan]] = {}
        for field in filter(assays.__contains__, self.table.fields):
            columns_by_symbol.setdefault(assays[field].symbol, []).append(self.plan[field])
        return list(columns_by_symbol.values())

    def read_column(self, name: str) -> Column:
        """Return the field or element `name` as a `Column`. An element has the unit of its primary field."""
        assays = self.select_and_combine_methods(self.read_assays_by_field(self.find_element_fields(name)))
        return Column.from_assay(assays[0]) if assays else self._read_numeric_column(self.table.resolve_field(name))

    def read_columns(self, names: Sequence[str]) -> list[Column]:
        """Return a `Column` for each of `names`, without duplicates. Raise if `names` is empty."""
        if not names:
            raise GeoHawkError("No field is chosen: choose one or more.")
        progress = self.progress
        self.progress = progress.zero_width_range
        return list({column.name: column for column in map(self.read_column, progress.track_items(names))}.values())

    def _find_imported_fields(self, columns: Sequence[ColumnPlan]) -> list[str]:
        """Return the fields in `columns` that Import assays wrote, for which the method is already selected."""
        names = (column.column for column in columns if column.column == f"{column.element}_ppm")
        return [
            name
            for name in names
            if self.table.find_field("source_row") and find_associated_column(self.plan, FLAG, name)
        ]

    def _read_numeric_column(self, name: str) -> Column:
        """Return a field that is not a concentration, with any missing-value code replaced by NaN."""
        cells = self.planner.field_reader.read_cells(name)
        if len(cells.number) and not np.isfinite(cells.number).any():
            raise GeoHawkError(f"The field {name} holds no numbers: choose a numeric field.")
        if (is_unreadable := cells.state == CellState.UNREADABLE).any():
            self.planner.field_reader.unreadable_masks[name] = is_unreadable
            log_column_messages([ColumnPlan(name)], self.planner, self.progress)
        if not is_derived_field(name) and (code := find_missing_value_code(cells.number)):
            self.progress.warn(
                f"In {name}, {code:g} is taken as no value ({self.table.format_row_numbers(cells.number == code)})."
            )
            return Column(name, np.where(cells.number == code, np.nan, cells.number))
        return Column(name, cells.number)

    def _read_as_concentration(self, name: str) -> Assay:
        """Return a user-selected field as an assay in ppm, although its name is not that of an element."""
        field = self.table.resolve_field(name)
        if is_derived_field(field) or not np.isfinite(self.read_numbers(field)).any():
            raise GeoHawkError(f"The field {field} does not hold concentrations: choose an element's own field.")
        return self.planner.field_reader.read_assay(ColumnPlan(field, ASSAY, field, "ppm"))


def log_transform_grades(column: Column) -> np.ndarray:
    """Return the base-10 logarithms of a concentration, or the unchanged values of any other field."""
    return np.log10(column.values) if column.assay else column.values
