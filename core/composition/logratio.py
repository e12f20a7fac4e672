"""Log-ratio transforms, which remove the constant-sum constraint (closure) from concentrations."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..assays.censoring import Assay
from ..errors import GeoHawkError
from ..formatting import format_list
from ..progress import Progress
from ..statistics import compute_medians, compute_row_means, scale_to_unit_range


@dataclass(frozen=True)
class Composition:
    """Element concentrations, prepared for log-ratio transforms.

    Attributes
    ----------
    symbols : tuple of str
        The element in each column.
    logs : ndarray
        Natural logs of ppm, samples x elements, with NaN for missing values.
    is_below_limit : ndarray
        Mask of the non-detects, samples x elements.
    is_reliable : ndarray
        Mask of the elements detected in at least half of the analysed rows. Only these form the log-ratio
        denominator: a mostly censored element would propagate its detection limit to every ratio.
    """

    symbols: tuple[str, ...]
    logs: np.ndarray
    is_below_limit: np.ndarray
    is_reliable: np.ndarray

    @classmethod
    def from_assays(cls, assays: Sequence[Assay], progress: Progress) -> "Composition":
        """Return the composition of `assays`, and log the elements that are excluded from the denominator."""
        logs = np.array([np.log(assay.ppm) for assay in assays]).T
        analysed_count = np.isfinite(logs).any(axis=1).sum()
        is_reliable = np.array([2 * assay.is_detected.sum() >= max(analysed_count, 1) for assay in assays])
        composition = cls(
            tuple(assay.symbol for assay in assays),
            logs,
            np.array([assay.is_below_limit for assay in assays]).T,
            is_reliable,
        )
        if composition.exclusion_summary:
            progress.log_info(f"Left out of the log-ratio reference: {composition.exclusion_summary}.")
        return composition

    @property
    def is_mostly_censored(self) -> np.ndarray:
        """Mask of the elements for which over half of the results are non-detects."""
        return 2 * self.is_below_limit.sum(axis=0) > np.isfinite(self.logs).sum(axis=0)

    @property
    def exclusion_summary(self) -> str:
        """A text list of the elements that are not reliable, grouped by cause."""
        is_censored = self.is_mostly_censored
        causes = {"mostly censored": is_censored, "not analysed in many samples": ~is_censored}
        symbols = {cause: np.array(self.symbols)[has_cause & ~self.is_reliable] for cause, has_cause in causes.items()}
        return "; ".join(
            f"{format_list(names, max_count=80)} ({cause})" for cause, names in symbols.items() if len(names)
        )

    @property
    def reliable_symbols(self) -> list[str]:
        return [symbol for symbol, is_reliable in zip(self.symbols, self.is_reliable, strict=True) if is_reliable]

    def get_indices(self, symbols: Sequence[str]) -> list[int]:
        """Return the column index in `logs` of each of `symbols`."""
        return [self.symbols.index(symbol) for symbol in symbols]

    @cached_property
    def median_logs(self) -> np.ndarray:
        return compute_medians(self.logs, axis=0)

    @cached_property
    def mean_level(self) -> np.ndarray:
        """Each row's mean of the reliable elements' logs, after subtracting `median_logs`.

        Centring prevents a missing major element, such as Fe, from shifting the row's other ratios.
        """
        return np.nan_to_num(compute_row_means(self._compute_centred_logs()))

    @cached_property
    def median_level(self) -> np.ndarray:
        """The median counterpart of `mean_level`, which is robust to the nugget effect in one element."""
        return np.nan_to_num(compute_medians(self._compute_centred_logs(), axis=1))

    def _compute_centred_logs(self) -> np.ndarray:
        return self.logs[:, self.is_reliable] - self.median_logs[self.is_reliable]

    def validate_part_count(self, min_count: int) -> None:
        """Raise GeoHawkError if fewer than `min_count` elements are reliable."""
        if self.is_reliable.sum() < min_count:
            raise GeoHawkError(
                f"This needs {min_count} elements that are detected in most samples, and ELEMENTS has "
                f"{self.is_reliable.sum()} ({format_list(self.reliable_symbols) or 'none'}): choose more elements."
            )

    def compute_clr(self, symbols: Sequence[str] = ()) -> np.ndarray:
        """Return the centred log-ratios of `symbols` (by default, all elements), as samples x elements."""
        self.validate_part_count(2)
        logs = self.logs[:, self.get_indices(symbols)] if symbols else self.logs
        return logs - (self.mean_level + self.median_logs[self.is_reliable].mean())[:, None]

    def impute_reliable_logs(self) -> np.ndarray:
        """Return the reliable elements' logs, with NaN replaced by the element's median plus the row's `mean_level`."""
        logs = self.logs[:, self.is_reliable]
        return np.where(np.isnan(logs), self.median_logs[self.is_reliable] + self.mean_level[:, None], logs)

    @property
    def is_well_analysed(self) -> np.ndarray:
        """Mask of the rows with values for at least half of the reliable elements."""
        return 2 * np.isfinite(self.logs[:, self.is_reliable]).sum(axis=1) >= self.is_reliable.sum()


def create_pivot_basis(part_count: int) -> np.ndarray:
    """Return orthonormal contrasts, `part_count` x (`part_count` - 1), of each part against all subsequent parts.

    >>> create_pivot_basis(2).round(3).tolist()
    [[0.707], [-0.707]]
    """
    following_counts = np.arange(part_count - 1, 0, -1)
    basis = np.eye(part_count, part_count - 1) - np.tri(part_count, part_count - 1, -1) / following_counts
    return basis * np.sqrt(following_counts / (following_counts + 1))


def transform_composition(
    composition: Composition, method: str, progress: Progress, scale: bool = False, divisor: str = ""
) -> dict[str, np.ndarray]:
    """Apply a log or log-ratio transform to `composition`.

    Parameters
    ----------
    composition : Composition
        The concentrations to transform.
    method : {"clr", "ilr", "alr", "log"}
        Centred, isometric (pivot) or additive log-ratio, or natural log.
    progress : Progress
        Receives log messages.
    scale : bool
        Whether to scale each output field to 0-1.
    divisor : str
        The symbol of the alr denominator. If empty, `select_divisor` selects it.

    Returns
    -------
    fields : dict of str to ndarray
        Output fields by name, such as `clr_Cu`, `ilr_1`, `alr_Cu` or `log_Cu`.
    """
    names = list(composition.symbols)
    if method == "log":
        values = composition.logs
    elif method == "clr":
        values = composition.compute_clr()
    elif method == "alr":
        divisor_index = names.index(divisor or select_divisor(composition))
        progress.log_info(f"The divisor is {names[divisor_index]}.")
        values = np.delete(composition.logs - composition.logs[:, [divisor_index]], divisor_index, axis=1)
        del names[divisor_index]
    elif method == "ilr":
        composition.validate_part_count(2)
        values = composition.impute_reliable_logs() @ create_pivot_basis(int(composition.is_reliable.sum()))
        values[np.isnan(composition.logs).all(axis=1)] = np.nan
        progress.log_info(
            "Each ilr coordinate sets one element against those after it, in this order: "
            f"{', '.join(composition.reliable_symbols)}."
        )
        names = [str(i + 1) for i in range(values.shape[1])]
    else:
        raise GeoHawkError(f"METHOD '{method}' is not a transform: choose clr, ilr, alr or log.")
    values = scale_to_unit_range(values) if scale else values
    return {f"{method}_{name}": column for name, column in zip(names, values.T, strict=True)}


def select_divisor(composition: Composition) -> str:
    """Return the reliable element with the fewest missing values, breaking ties by the lowest clr variance."""
    symbols = composition.reliable_symbols
    clr = composition.compute_clr(symbols)
    return symbols[np.lexsort((np.nanvar(clr, axis=0), np.isnan(clr).sum(axis=0)))[0]]
