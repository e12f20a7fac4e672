"""Evidence layers on the feature grid, and their conversion to feature rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

MIN_COVERED_CELLS = 10
# The pseudocount added to each class's observed and expected occurrences. It shrinks the scores of small units.
PRIOR_OCCURRENCES = 1


@dataclass(frozen=True)
class EvidenceLayer:
    """One predictor map on the feature grid.

    Attributes
    ----------
    name : str
        The display name.
    values : ndarray of shape (rows, columns)
        Measurements, or indices into `classes`. NaN where the layer has no data.
    classes : tuple of str
        The class names of a categorical layer. Empty for a continuous layer.
    is_distance : bool
        Whether `values` are distances in metres.
    has_label_leakage : bool
        Whether the layer duplicates the known occurrences, or was computed from them.
    derived_maps : tuple of ndarray
        Additional features, with NaN in the same cells as `values`.
    """

    name: str
    values: np.ndarray
    classes: tuple[str, ...] = ()
    is_distance: bool = False
    has_label_leakage: bool = False
    derived_maps: tuple[np.ndarray, ...] = ()

    def compute_coverage(self, is_surveyed: np.ndarray) -> float:
        """Return the fraction of the `is_surveyed` cells at which the layer has a value."""
        return float(np.isfinite(self.values[is_surveyed]).mean())

    def get_exclusion_reason(self, is_surveyed: np.ndarray) -> str:
        """Return why the layer is unusable on the `is_surveyed` cells, with the remedy, or "" if it is usable."""
        if self.has_label_leakage:
            return "repeats the known occurrences, and would give the answers away"
        finite_values = self.values[is_surveyed & np.isfinite(self.values)]
        if len(finite_values) < MIN_COVERED_CELLS:
            return "lies off the sampled ground: check its CRS and its filter"
        # Resampling leaves rounding noise on a constant.
        if np.ptp(finite_values) <= 1e-6 * np.abs(finite_values).max():
            return "has one value all over the sampled ground: choose a layer, band or field that varies"
        return ""


@dataclass(frozen=True)
class FeatureStack:
    """The inputs of a forest: `geochemistry`, of shape (features, rows, columns) and without NaN, and `layers`."""

    geochemistry: np.ndarray
    layers: Sequence[EvidenceLayer]

    @cached_property
    def layer_columns(self) -> list[np.ndarray]:
        """The feature column indices of each layer: its `values` first, then its `derived_maps`."""
        boundaries = len(self.geochemistry) + np.cumsum([0, *(1 + len(layer.derived_maps) for layer in self.layers)])
        return [np.arange(start, end) for start, end in zip(boundaries[:-1], boundaries[1:], strict=True)]

    def compute_class_scores(self, is_training: np.ndarray, has_occurrence: np.ndarray) -> dict[int, np.ndarray]:
        """Return the target encoding of each categorical layer, by layer index.

        A class's score is the log ratio of its observed occurrences to those expected from its fraction of the
        `is_training` cells.
        """
        scores = {}
        for layer_index, layer in enumerate(self.layers):
            if layer.classes:
                is_covered = is_training & np.isfinite(layer.values)
                codes = layer.values[is_covered].astype(int)
                cell_counts = np.bincount(codes, minlength=len(layer.classes))
                observed_counts = np.bincount(codes, has_occurrence[is_covered], len(layer.classes))
                expected_counts = cell_counts * observed_counts.sum() / max(cell_counts.sum(), 1)
                scores[layer_index] = np.log(
                    (observed_counts + PRIOR_OCCURRENCES) / (expected_counts + PRIOR_OCCURRENCES)
                )
        return scores

    def extract_rows(self, cells: np.ndarray, class_scores: dict[int, np.ndarray]) -> np.ndarray:
        """Return the features at `cells` (flat indices), with shape (cells, features) and NaN where missing.

        Class codes are replaced by their `class_scores`.
        """
        maps = [
            *self.geochemistry,
            *(values for layer in self.layers for values in (layer.values, *layer.derived_maps)),
        ]
        rows = np.column_stack([values.ravel()[cells] for values in maps]).astype(np.float32)
        for layer_index, scores in class_scores.items():
            column = self.layer_columns[layer_index][0]
            rows[:, column] = np.append(scores, np.nan)[np.nan_to_num(rows[:, column], nan=-1).astype(int)]
        return rows

    def draw_imputation_rows(self, background_rows: np.ndarray, row_count: int, rng: np.random.Generator) -> np.ndarray:
        """Return `row_count` rows with each layer at evenly spaced quantiles of `background_rows`, in random order.

        Missing values that are imputed from these rows have the same distribution as the covered cells, so the forest
        cannot learn the layer's outline.
        """
        imputation_rows = np.zeros((row_count, background_rows.shape[1]), np.float32)
        for columns in self.layer_columns:
            covered_rows = background_rows[np.isfinite(background_rows[:, columns[0]])][:, columns]
            if len(covered_rows):
                ranks = ((rng.permutation(row_count) + 0.5) * len(covered_rows) / row_count).astype(int)
                imputation_rows[:, columns] = covered_rows[np.argsort(covered_rows[:, 0], kind="stable")[ranks]]
        return imputation_rows


def create_continuous_layer(name: str, values: np.ndarray, sigma: float) -> EvidenceLayer:
    """Return a layer of `values`, with their Gaussian local mean (`sigma` in cells) and residual as derived maps."""
    is_covered = np.isfinite(values)
    weighted_sum, weight_sum = (ndimage.gaussian_filter(np.where(is_covered, term, 0.0), sigma) for term in (values, 1))
    local_mean = np.where(is_covered, weighted_sum / np.maximum(weight_sum, 1e-12), np.nan).astype(np.float32)
    return EvidenceLayer(
        name, values.astype(np.float32), derived_maps=(local_mean, (values - local_mean).astype(np.float32))
    )
