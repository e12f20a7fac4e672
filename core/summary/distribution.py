"""Percentiles and anomaly thresholds of censored data, which never report a detection limit as a measurement."""

from dataclasses import dataclass

import numpy as np

from ..assays.cells import CellState
from ..assays.censoring import Assay
from ..qaqc.levelling import MIN_GROUP_SIZE
from ..statistics import MAD_TO_SD

# With several limits, a percentile is reported if at most this fraction of the results could lie on either side of it.
MAX_AMBIGUOUS_FRACTION = 0.05


@dataclass(frozen=True)
class Distribution:
    """The results of one element in one group, in ppm. A statistic that censoring makes indeterminate is NaN."""

    values: np.ndarray  # Ascending, with substitutes for non-detects.
    detected_values: np.ndarray
    lower_limits: np.ndarray  # One per non-detect, ascending.
    upper_limits: np.ndarray  # One per over-range result, ascending.

    @classmethod
    def from_assay(cls, assay: Assay) -> "Distribution":
        """Return the distribution of the analysed rows of `assay`."""
        ppm = assay.ppm
        return cls(
            np.sort(ppm[np.isfinite(ppm)]),
            ppm[assay.is_detected],
            np.sort(assay.reported[assay.is_below_limit]),
            np.sort(assay.reported[assay.state == CellState.ABOVE]),
        )

    def __len__(self) -> int:
        return len(self.values)

    def compute_percentile(self, percent: float) -> float:
        """Return the percentile at `percent` (0 to 100) in ppm, or NaN if it lies among censored results.

        The 100th is the highest detected value, even if some detection limits are higher.
        """
        if not len(self) or self.get_censoring_bound(percent):
            return np.nan
        return float(self.detected_values.max()) if percent == 100 else self._interpolate_percentile(percent)

    def get_censoring_bound(self, percent: float) -> tuple[str, float] | None:
        """Return "<" or ">" and a bound in ppm if the percentile at `percent` is censored, and otherwise None."""
        if not len(self):
            return None
        rank = self._compute_rank(percent)
        value = self._interpolate_percentile(percent)
        max_ambiguous_count = MAX_AMBIGUOUS_FRACTION * len(self)
        is_left_censored = rank < len(self.lower_limits) or np.sum(self.lower_limits > value) > max_ambiguous_count
        if is_left_censored and not (percent == 100 and len(self.detected_values)):
            upper_bounds = np.sort(np.append(self.detected_values, self.lower_limits))
            return "<", float(upper_bounds[int(np.ceil(rank))])
        if len(self.upper_limits):
            over_range_count = np.sum(self.upper_limits <= self.values[int(np.ceil(rank))])
            if over_range_count > max_ambiguous_count or rank > len(self) - 1 - over_range_count:
                return ">", value
        return None

    def _compute_rank(self, percent: float) -> float:
        return percent * (len(self) - 1) / 100

    def _interpolate_percentile(self, percent: float) -> float:
        fraction, lower_rank = np.modf(self._compute_rank(percent))
        low, high = self.values.take([int(lower_rank), int(lower_rank) + 1], mode="clip")
        return float(low + fraction * (high - low))

    @property
    def mad_threshold(self) -> float:
        """The median + 2 MAD of the logarithms, in ppm. If non-detects affect the MAD, the upper half's is used."""
        median = self.compute_percentile(50)
        if np.isnan(median):
            return np.nan
        deviation = np.median(np.abs(np.log(self.values / median)))
        if np.sum(self.lower_limits > median / np.exp(deviation)) > MAX_AMBIGUOUS_FRACTION * len(self):
            deviation = np.log(self.compute_percentile(75) / median)
        elif self.get_censoring_bound(75):
            return np.nan
        return self._compute_threshold(median, 2 * MAD_TO_SD * deviation)

    @property
    def tukey_fence(self) -> float:
        """The upper quartile + 1.5 IQR of the logarithms, in ppm. A censored lower quartile mirrors the upper one."""
        lower_quartile, median, upper_quartile = map(self.compute_percentile, (25, 50, 75))
        log_iqr = (
            2 * np.log(upper_quartile / median) if np.isnan(lower_quartile) else np.log(upper_quartile / lower_quartile)
        )
        return self._compute_threshold(upper_quartile, 1.5 * log_iqr)

    def _compute_threshold(self, base_ppm: float, log_step: float) -> float:
        """Return `base_ppm` times exp(`log_step`), or NaN if the group is too small or has no spread."""
        # With no spread, every sample one reporting increment higher would be anomalous.
        return float(base_ppm * np.exp(log_step)) if len(self) >= MIN_GROUP_SIZE and log_step > 1e-9 else np.nan

    def count_values_above(self, threshold: float) -> float:
        """Return the number of detected values above `threshold` ppm, or NaN if `threshold` is NaN."""
        return np.nan if np.isnan(threshold) else float(np.sum(self.detected_values > threshold))
