"""Control charts of standards and blanks, in run order."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..assays import field_patterns
from ..assays.cells import CellState
from ..assays.censoring import Assay
from ..assays.reader import AssayReader
from ..errors import GeoHawkError
from ..formatting import format_list
from ..progress import Progress
from ..statistics import compute_mad
from ..table import Table

MIN_CONTROL_RESULTS = 5


@dataclass(frozen=True)
class ControlChart:
    """The results of one element in one control. Control limits are estimated from the run, excluding outliers."""

    control_id: str
    symbol: str
    ppm: np.ndarray  # In run order; NaN where censored or missing.
    non_detect_count: int
    certified_ppm: float
    detection_limit: float

    @property
    def mean_and_sd(self) -> tuple[float, float]:
        """The mean and standard deviation of the inliers in ppm, or NaN with fewer than `MIN_CONTROL_RESULTS`."""
        values = self.ppm[np.isfinite(self.ppm)]
        if len(values) < MIN_CONTROL_RESULTS:
            return np.nan, np.nan
        # Exclude outliers: one mislabelled sample could widen the limits enough to fall within them.
        value_increments = np.diff(np.unique(values))
        inliers = values[
            np.abs(values - np.median(values))
            <= 5 * max(compute_mad(values), value_increments.min() if len(value_increments) > 1 else 0)
        ]
        return float(inliers.mean()), float(inliers.std(ddof=1))

    def flag_exceedances(self, sd_count: int) -> np.ndarray:
        """Return a mask of the results more than `sd_count` standard deviations from the mean.

        A blank has no measurable spread, so for it an `sd_count` of 2 or 3 means 5 or 10 times the detection limit.
        """
        if self.non_detect_count >= np.isfinite(self.ppm).sum():
            return self.ppm > 5 * (sd_count - 1) * self.detection_limit
        mean, sd = self.mean_and_sd
        return np.abs(self.ppm - mean) > sd_count * sd + 1e-9 * mean


def find_control_rows(table: Table, id_field: str, control_ids: Iterable[str]) -> dict[str, np.ndarray]:
    """Return the row indices of each of `control_ids` that occurs in `table`. An empty `id_field` is detected."""
    codes, unique_ids = pd.factorize(table.get_strings(id_field) if id_field else field_patterns.get_sample_ids(table))
    normalised_ids = np.array([normalise_id(text) for text in unique_ids])[codes]
    return {
        control_id: rows
        for control_id in deduplicate_ids(control_ids)
        if len(rows := np.flatnonzero(normalised_ids == normalise_id(control_id)))
    }


def normalise_id(text: str) -> str:
    """Return `text` in lower case without punctuation or spaces, so that "OREAS 45e" equals "oreas-45E"."""
    return re.sub(r"[\W_]", "", text).lower()


def deduplicate_ids(control_ids: Iterable[str]) -> list[str]:
    """Return the first spelling of each of `control_ids`, compared after `normalise_id`."""
    first_spellings: dict[str, str] = {}
    for control_id in control_ids:
        first_spellings.setdefault(normalise_id(control_id), control_id)
    return list(first_spellings.values())


def create_control_charts(
    table: Table,
    assays: Sequence[Assay],
    rows_by_control: dict[str, np.ndarray],
    order_field: str,
    certified: Table | None,
    progress: Progress,
) -> list[ControlChart]:
    """Return a chart for each control in `rows_by_control` and each of `assays`.

    Results are sorted by `order_field`, or else by source_row, or else by row index. `certified` has one row per
    control and one column per element.
    """
    order_field = order_field or table.find_field("source_row") or ""
    run_order = _compute_run_order(table, order_field) if order_field else np.arange(len(table))
    certified_ppm = _read_certified_values(certified, list(rows_by_control), progress) if certified is not None else {}
    charts = []
    for control_id, rows in rows_by_control.items():
        for assay in assays:
            control_assay = assay.take_rows(rows[np.argsort(run_order[rows], kind="stable")])
            ppm = np.where(control_assay.state == CellState.MEASURED, control_assay.reported, np.nan)
            detection_limit = control_assay.reported[control_assay.is_below_limit].max(initial=0)
            charts.append(
                ControlChart(
                    control_id,
                    assay.symbol,
                    ppm,
                    int(control_assay.is_below_limit.sum()),
                    certified_ppm.get((control_id, assay.symbol), np.nan),
                    detection_limit,
                )
            )
    return charts


def create_control_table(charts: Sequence[ControlChart]) -> pd.DataFrame:
    """Return one row per chart, with its result counts, mean, standard deviation, exceedances and bias."""
    rows = [
        (
            chart.control_id,
            chart.symbol,
            int(np.isfinite(chart.ppm).sum()),
            chart.non_detect_count,
            *chart.mean_and_sd,
            int(chart.flag_exceedances(2).sum()),
            int(chart.flag_exceedances(3).sum()),
            chart.certified_ppm,
            100 * (chart.mean_and_sd[0] / chart.certified_ppm - 1),
        )
        for chart in charts
    ]
    columns = "control element results non_detects mean_ppm sd_ppm beyond_2sd beyond_3sd certified_ppm bias_percent"
    return pd.DataFrame(rows, columns=columns.split())


def _compute_run_order(table: Table, field: str) -> np.ndarray:
    """Return the rank of each row by `field`, numerically if every filled cell is a number. Ties keep row order."""
    text = pd.Series(table.get_strings(field), dtype=object)
    numbers = pd.to_numeric(text, errors="coerce")
    sort_keys = numbers if numbers.count() == (text != "").sum() else text
    return sort_keys.rank(method="first", na_option="bottom").to_numpy()


def _read_certified_values(
    certified: Table, control_ids: list[str], progress: Progress
) -> dict[tuple[str, str], float]:
    """Return ppm by control id and symbol, from a table with one row per control and one column per element."""
    id_field = next((name for name in certified.fields if find_control_rows(certified, name, control_ids)), None)
    if id_field is None:
        raise GeoHawkError(
            f"The certified values name none of the controls ({format_list(control_ids)}): put their ids in a column "
            f"of CERTIFIED, whose fields are {format_list(certified.fields)}."
        )
    assays = AssayReader(certified, progress).read_assays()
    rows_by_control = find_control_rows(certified, id_field, control_ids)
    return {
        (name, assay.symbol): assay.ppm[rows[0]]
        for name, rows in rows_by_control.items()
        for assay in assays
        if assay.is_detected[rows[0]]
    }
