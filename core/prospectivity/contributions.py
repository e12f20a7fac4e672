"""The out-of-fold contribution of each evidence layer to the map and to individual cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from ..evaluation.success_curves import MapComparison, find_camps
from ..progress import Progress
from .blend import compute_percentile_ranks
from .evidence_forest import FoldEnsemble, sample_background_cells
from .layers import EvidenceLayer
from .weights import WeightsOfEvidence, find_best_weights

VERDICT_ADDS = "adds"
VERDICT_MAY_ADD = "may add"
VERDICT_NO_GAIN = "no clear gain"
# A smaller gain changes no target, even if it is statistically significant.
MIN_AUC_GAIN = 0.01
# In standard deviations of the map.
MIN_SCORE_INCREASE = 0.1


@dataclass(frozen=True, kw_only=True)
class LayerContribution:
    """The effect of one evidence layer on the map.

    Attributes
    ----------
    name : str
        The layer's display name.
    coverage : float
        The fraction of the surveyed cells at which the layer has a value.
    auc_gain, gain_lower_bound, gain_upper_bound : float
        The AUC that is lost when the layer is masked from the forests, and its 95% interval.
    verdict : str
        `VERDICT_ADDS`, `VERDICT_MAY_ADD` or `VERDICT_NO_GAIN`.
    weights : WeightsOfEvidence or None
        The weights of the layer's best class or threshold, or None if the layer covers no occurrence.
    """

    name: str
    coverage: float
    auc_gain: float
    gain_lower_bound: float
    gain_upper_bound: float
    verdict: str
    weights: WeightsOfEvidence | None


def compute_layer_contributions(
    ensemble: FoldEnsemble,
    layers: Sequence[EvidenceLayer],
    is_surveyed: np.ndarray,
    has_occurrence: np.ndarray,
    seed: int,
    progress: Progress,
) -> list[LayerContribution]:
    """Return the contribution of each of `layers`, measured by masking it from `ensemble` without refitting.

    `is_surveyed` and `has_occurrence` are Boolean arrays of shape (rows, columns). `seed` seeds the bootstrap.
    """
    background_cells = sample_background_cells(is_surveyed)
    cells = np.append(background_cells, np.flatnonzero(has_occurrence))
    camps = find_camps(np.argwhere(has_occurrence), np.sqrt(is_surveyed.sum()))
    bootstrap = MapComparison((), 0, np.ones(len(camps), bool), camps, seed)
    # Bonferroni correction for the number of layers: VERDICT_ADDS requires a wider interval to exclude 0.
    bonferroni_factor = stats.norm.isf(0.025 / len(layers)) / stats.norm.isf(0.025)

    def compute_ranks(masked_layer_index: int | None, step: Progress) -> np.ndarray:
        scores = ensemble.predict_scores(cells, step, masked_layer_index)
        return compute_percentile_ranks(*np.split(scores, [len(background_cells)]))

    baseline_ranks = compute_ranks(None, progress.zero_width_range)
    contributions = []
    for (layer_index, layer), step in progress.split_by_item(list(enumerate(layers))):
        gains = baseline_ranks - compute_ranks(layer_index, step)
        gain = float(gains.mean())
        lower_bound, upper_bound = bootstrap.compute_confidence_interval(gains)
        verdict = VERDICT_NO_GAIN
        if bootstrap.has_enough_occurrences and gain >= MIN_AUC_GAIN and lower_bound > 0:
            verdict = VERDICT_ADDS if gain > bonferroni_factor * (gain - lower_bound) else VERDICT_MAY_ADD
        weights = find_best_weights(layer, is_surveyed, has_occurrence)
        contributions.append(
            LayerContribution(
                name=layer.name,
                coverage=layer.compute_coverage(is_surveyed),
                auc_gain=gain,
                gain_lower_bound=lower_bound,
                gain_upper_bound=upper_bound,
                verdict=verdict,
                weights=weights,
            )
        )
    return contributions


def find_supporting_layers(
    ensemble: FoldEnsemble, contributions: Sequence[LayerContribution], cells: np.ndarray, progress: Progress
) -> list[list[str]]:
    """Return the names of the supporting layers for each of `cells` (flat indices), largest score increase first.

    A layer supports a cell if it gains at least `MIN_AUC_GAIN` on the map, and raises the cell's score by at least
    `MIN_SCORE_INCREASE`.
    """
    scores = ensemble.predict_scores(cells, progress.zero_width_range)
    score_increases = np.zeros((len(cells), len(contributions)))
    for (layer_index, contribution), step in progress.split_by_item(list(enumerate(contributions))):
        if contribution.auc_gain >= MIN_AUC_GAIN:
            score_increases[:, layer_index] = scores - ensemble.predict_scores(cells, step, layer_index)
    return [
        [
            contributions[index].name
            for index in np.argsort(-increases, kind="stable")
            if increases[index] >= MIN_SCORE_INCREASE
        ]
        for increases in score_increases
    ]
