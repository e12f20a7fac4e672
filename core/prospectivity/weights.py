"""Weights of evidence, as in Bonham-Carter's method and ArcSDM. The unit cell is the grid's."""

from dataclasses import dataclass

import numpy as np

from .. import formatting
from .layers import EvidenceLayer

# The quantiles of a layer's values that are candidate thresholds.
THRESHOLD_QUANTILES = np.r_[0.01, 0.02, np.arange(1, 20) / 20, 0.98, 0.99]
# Patterns with fewer occurrences rank last: a very small unit with one occurrence has a large but spurious contrast.
MIN_PATTERN_OCCURRENCES = 3


@dataclass(frozen=True)
class WeightsOfEvidence:
    """The cell and occurrence counts of a pattern (a class or threshold), and of all cells that its layer covers."""

    pattern: str
    cell_count: int
    occurrence_count: int
    total_cell_count: int
    total_occurrence_count: int

    @property
    def _contingency_table(self) -> np.ndarray:
        """The 2 x 2 cell counts: inside and outside the pattern (rows), with and without an occurrence (columns).

        If any count is 0, 0.5 is added to all four (the Haldane-Anscombe correction).
        """
        outside_count = self.total_occurrence_count - self.occurrence_count
        counts = np.array(
            [
                [self.occurrence_count, self.cell_count - self.occurrence_count],
                [outside_count, self.total_cell_count - self.cell_count - outside_count],
            ]
        )
        return counts + 0.5 * (counts == 0).any()

    @property
    def positive_weight(self) -> float:
        """W+, the log likelihood ratio of an occurrence inside the pattern."""
        return self._compute_weight(0)

    @property
    def negative_weight(self) -> float:
        """W-, the log likelihood ratio of an occurrence outside the pattern."""
        return self._compute_weight(1)

    @property
    def contrast(self) -> float:
        """W+ minus W-, which is the log odds ratio."""
        return self.positive_weight - self.negative_weight

    @property
    def studentised_contrast(self) -> float:
        """The contrast divided by its standard error."""
        return self.contrast / float(np.sqrt(np.sum(1 / self._contingency_table)))

    def _compute_weight(self, table_row: int) -> float:
        occurrence_fraction, non_occurrence_fraction = self._contingency_table[table_row] / self._contingency_table.sum(
            axis=0
        )
        return float(np.log(occurrence_fraction / non_occurrence_fraction))


def find_best_weights(
    layer: EvidenceLayer, is_surveyed: np.ndarray, has_occurrence: np.ndarray
) -> WeightsOfEvidence | None:
    """Return the weights of the class or threshold of `layer` with the highest studentised contrast.

    Return None if the layer covers no occurrence.
    """
    is_covered = is_surveyed & np.isfinite(layer.values)
    values = layer.values[is_covered]
    occurrence_values = layer.values[is_covered & has_occurrence]
    if layer.classes:
        cell_counts, occurrence_counts = (
            np.bincount(codes.astype(int), minlength=len(layer.classes)) for codes in (values, occurrence_values)
        )
        patterns = list(zip(layer.classes, cell_counts.tolist(), occurrence_counts.tolist(), strict=True))
    else:
        patterns = _create_threshold_patterns(values, occurrence_values, layer.is_distance)
    candidates = [
        WeightsOfEvidence(pattern, int(cell_count), int(occurrence_count), len(values), len(occurrence_values))
        for pattern, cell_count, occurrence_count in patterns
        if occurrence_count and cell_count < len(values)
    ]
    return max(
        candidates,
        key=lambda weights: (weights.occurrence_count >= MIN_PATTERN_OCCURRENCES, weights.studentised_contrast),
        default=None,
    )


def _create_threshold_patterns(
    values: np.ndarray, occurrence_values: np.ndarray, is_distance: bool
) -> list[tuple[str, int, int]]:
    """Return the label, cell count and occurrence count of each candidate threshold.

    Thresholds are rounded before counting, so that the displayed threshold reproduces the counts.
    """
    thresholds = np.quantile(values, THRESHOLD_QUANTILES, method="lower").astype(float)
    if is_distance:
        distances = np.unique([float(f"{threshold:.2g}") for threshold in np.maximum(thresholds, 0)])
        names = [f"within {formatting.format_length(threshold)}" if threshold else "inside" for threshold in distances]
        return [
            (name, np.sum(values <= distance), np.sum(occurrence_values <= distance))
            for name, distance in zip(names, distances, strict=True)
        ]
    # Total magnetic field varies only in its last digits.
    decimals = 2 - int(np.floor(np.log10(np.ptp(thresholds) or np.ptp(values))))
    patterns = []
    for threshold in np.unique(thresholds.round(decimals)):
        patterns.append(
            (f"{threshold:,.10g} or less", np.sum(values <= threshold), np.sum(occurrence_values <= threshold))
        )
        patterns.append(
            (f"{threshold:,.10g} or more", np.sum(values >= threshold), np.sum(occurrence_values >= threshold))
        )
    return patterns
