"""A previous survey that sets the background, and its bias against the samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from ..assays.cells import CellState
from ..assays.censoring import Assay
from ..assays.reader import AssayReader
from ..classification.settings import MIN_SAMPLES
from ..errors import GeoHawkError
from ..formatting import format_list
from ..progress import Progress
from ..spatial.projection import reproject_points
from ..spatial.sampling import Sampling
from ..statistics import compute_mad, compute_median
from ..table import Table
from .extent import compute_metric_positions
from .preparation import Preparation, prepare_samples

# A bias is measured at this many sites of the background survey, and corrected from this factor.
MIN_PAIRED_SITES = 20
MIN_BIAS_FACTOR = 1.3
# The standard error of a median, as a multiple of that of a mean.
_MEDIAN_ERROR_FACTOR = 1.25
# Elements in resistant minerals, whose recovery depends on the digestion, and ore metals that any acid recovers.
_REFRACTORY_SYMBOLS = "Ba Be Ce Cr Hf La Nb Sb Sn Ta Th Ti U V W Y Zr".split()
_SOLUBLE_SYMBOLS = "Ag As Au Bi Cu Mo Pb Zn".split()
# A digestion multiplies every result alike, whereas a halo widens the spread of the logs by more than this factor.
MAX_DIGESTION_SPREAD_RATIO = 1.25


@dataclass(frozen=True)
class BackgroundSurvey:
    """The table of BACKGROUND. The positions in `sampling` are in the CRS of the samples."""

    table: Table
    sampling: Sampling | None
    preparation: Preparation

    @classmethod
    def from_table(cls, table: Table, crs: str) -> "BackgroundSurvey":
        """Return the prepared background for samples in the metric `crs`."""
        if len(table) < MIN_SAMPLES:
            raise GeoHawkError(f"BACKGROUND has only {len(table)} samples: it needs {MIN_SAMPLES} or more.")
        preparation = prepare_samples(table, Progress())
        sampling = None
        if table.xy is not None and table.crs:
            positions = compute_metric_positions(table, Progress())
            sampling = preparation.prepare_sampling(positions)
            sampling = replace(sampling, xy=reproject_points(sampling.xy, positions.crs, crs))
        return cls(table, sampling, preparation)

    def read_assays(self, preferred_fields: Sequence[str], progress: Progress) -> dict[str, Assay]:
        """Return the elements that have at least MIN_SAMPLES results, by symbol, with repeats combined."""
        shared_fields = [name for name in preferred_fields if self.table.find_field(name)]
        return {
            assay.symbol: self.preparation.combine_repeats(assay)
            for assay in AssayReader(self.table, progress).read_assays((), shared_fields)
            if np.sum(assay.state < CellState.MISSING) >= MIN_SAMPLES
        }

    def append_assays(
        self,
        assays: Mapping[str, Assay],
        background_assays: Mapping[str, Assay],
        sampling: Sampling,
        groups: np.ndarray,
        progress: Progress,
    ) -> dict[str, Assay]:
        """Return those of `assays` that are in `background_assays`, with the background's rows appended.

        Where the samples read consistently above or below the background, the background is scaled
        to match, so that the samples keep the lab's values. `groups` is the population of every row of the result.
        """
        input_groups, background_groups = np.split(groups, [len(sampling.xy)])
        assay_pairs = [
            (assay, background_assays[symbol]) for symbol, assay in assays.items() if symbol in background_assays
        ]
        factors = {assay.symbol: np.ones(len(background_groups)) for assay, _ in assay_pairs}
        corrections = []
        for group in np.intersect1d(input_groups, background_groups):
            is_input, is_background = input_groups == group, background_groups == group
            for symbol, factor in self._estimate_biases(assay_pairs, sampling, is_input, is_background).items():
                factors[symbol][is_background] = factor
                corrections += [f"{symbol} {factor:.2g} times"] * (factor != 1)
        if corrections:
            progress.warn(
                "The samples read consistently above or below BACKGROUND, as from another method: "
                f"{format_list(corrections, max_count=30)}. The background was scaled to match."
            )
        return {
            assay.symbol: assay.concatenate_rows(replace(other, reported=other.reported * factors[assay.symbol]))
            for assay, other in assay_pairs
        }

    def _estimate_biases(
        self,
        assay_pairs: Sequence[tuple[Assay, Assay]],
        sampling: Sampling,
        is_input: np.ndarray,
        is_background: np.ndarray,
    ) -> dict[str, float]:
        """Return the factor by which one population reads above its background, by symbol."""
        rows, paired_rows = self._pair_sites(sampling, is_input, is_background)
        if len(np.unique(paired_rows)) < MIN_PAIRED_SITES:
            return _estimate_digestion_biases(
                [(assay.take_rows(is_input), other.take_rows(is_background)) for assay, other in assay_pairs]
            )
        return {
            assay.symbol: _estimate_paired_bias(assay.take_rows(rows), other, paired_rows, is_background)
            for assay, other in assay_pairs
        }

    def _pair_sites(
        self, sampling: Sampling, is_input: np.ndarray, is_background: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the input rows within one spacing of a background site, and those sites' rows."""
        rows = np.flatnonzero(is_input & (sampling.site_index >= 0))
        if self.sampling is None or not (is_usable := is_background & np.isfinite(self.sampling.xy).all(axis=1)).any():
            return rows[:0], rows[:0]
        distances, nearest = KDTree(self.sampling.xy[is_usable]).query(sampling.xy[rows])
        paired_rows = np.flatnonzero(is_usable)[nearest]
        is_paired = distances <= self.sampling.spacing[paired_rows]
        return rows[is_paired], paired_rows[is_paired]


def _estimate_paired_bias(
    assay: Assay, background_assay: Assay, paired_rows: np.ndarray, is_group: np.ndarray
) -> float:
    """Return the factor by which `assay` reads above the background's `paired_rows`, or 1 if none is significant.

    An anomaly raises both members of a pair, so it does not count as a bias.
    """
    paired_assay = background_assay.take_rows(paired_rows)
    if not (assay.is_mostly_detected and paired_assay.is_mostly_detected):
        return 1.0
    site_log_ratios = pd.Series(np.log(assay.ppm / paired_assay.ppm)).groupby(paired_rows).median().dropna().to_numpy()
    if len(site_log_ratios) < MIN_PAIRED_SITES:
        return 1.0
    # Infill is sited on high results, which regress to the mean. A bias must also show against the entire survey.
    paired_estimate = compute_median(site_log_ratios)
    survey_estimate = np.log(compute_median(assay.ppm) / compute_median(background_assay.ppm[is_group]))
    log_bias = min(paired_estimate, survey_estimate, key=abs) if paired_estimate * survey_estimate > 0 else 0.0
    standard_error = _MEDIAN_ERROR_FACTOR * compute_mad(site_log_ratios) / np.sqrt(len(site_log_ratios))
    return float(np.exp(log_bias)) if abs(log_bias) > max(np.log(MIN_BIAS_FACTOR), 3 * standard_error) else 1.0


def _estimate_digestion_biases(assay_pairs: Sequence[tuple[Assay, Assay]]) -> dict[str, float]:
    """Return the bias of each refractory element by symbol, for samples that do not overlap their background.

    Another digestion shifts a refractory element without widening its spread, and leaves the soluble ore metals
    unchanged. If one of those is raised too, or none can be compared, the samples may lie in a halo.
    """
    factors, spread_ratios = {}, {}
    for assay, background_assay in assay_pairs:
        if (
            assay.is_detected.sum() >= MIN_PAIRED_SITES
            and assay.is_mostly_detected
            and background_assay.is_mostly_detected
        ):
            factors[assay.symbol] = compute_median(assay.ppm) / compute_median(background_assay.ppm)
            spread_ratios[assay.symbol] = compute_mad(np.log(assay.ppm)) / max(
                compute_mad(np.log(background_assay.ppm)), 1e-9
            )
    if max((factors[symbol] for symbol in _SOLUBLE_SYMBOLS if symbol in factors), default=np.inf) > MIN_BIAS_FACTOR:
        return {}
    return {
        symbol: factor
        for symbol, factor in factors.items()
        if symbol in _REFRACTORY_SYMBOLS
        and max(factor, 1 / factor) > MIN_BIAS_FACTOR
        and spread_ratios[symbol] <= MAX_DIGESTION_SPREAD_RATIO
    }
