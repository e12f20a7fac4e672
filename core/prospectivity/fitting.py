"""Fitting of the weights that adjust the recommended map, with or without evidence layers."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..classification.settings import Hyperparameters
from ..errors import GeoHawkError
from ..map_settings import MapSettings
from ..progress import Progress
from ..raster.grid import Grid
from ..raster.surface import fill_from_nearest
from ..survey.occurrences import Occurrences
from .blend import MIN_OCCURRENCES, Standardiser, compute_log_odds
from .contributions import LayerContribution, compute_layer_contributions
from .cross_validation import BlockCrossValidation
from .evidence_forest import FoldEnsemble, fit_fold_ensemble
from .features import SCORE_FEATURE, Feature
from .layers import EvidenceLayer, FeatureStack

# The offset added to the score, as a fraction of its mean. Cells with only non-detects score 0, which no
# multiplicative weight could raise.
SCORE_OFFSET_FRACTION = 0.04


@dataclass(frozen=True, kw_only=True)
class ProspectivityFit:
    """The fitted weights and their diagnostics. The map is `(recommended score + score_offset) * weights`.

    Attributes
    ----------
    weights : ndarray of shape (rows, columns)
        The out-of-fold multiplier of each cell of the feature grid, or NaN at invalid cells.
    hyperparameters : list of Hyperparameters
        The selected hyperparameters of each forest.
    importance : dict
        The importance of each feature and layer, by display name.
    score_offset : float
        The offset added to the recommended score. It is 0 without evidence layers.
    weights_without_layers : ndarray or None
        The weights that the same method fits to the geochemistry alone. None without evidence layers.
    ensemble : FoldEnsemble or None
        The fitted models. None without evidence layers.
    layer_contributions : list of LayerContribution
        The effect of each evidence layer.
    """

    weights: np.ndarray
    hyperparameters: list[Hyperparameters]
    importance: dict[str, float]
    score_offset: float = 0.0
    weights_without_layers: np.ndarray | None = None
    ensemble: FoldEnsemble | None = None
    layer_contributions: list[LayerContribution] = field(default_factory=list)


def fit_without_layers(
    cross_validation: BlockCrossValidation, features: Sequence[Feature], settings: MapSettings, progress: Progress
) -> ProspectivityFit:
    """Return the weights fitted to the geochemistry alone. `features` describes `cross_validation.features`."""
    prediction = cross_validation.predict(settings.tuning, settings.seed, progress)
    # The margin is excluded from training, so each cell in it takes the log-odds of the nearest surveyed cell.
    log_odds = fill_from_nearest(compute_log_odds(prediction.probability), ~cross_validation.is_surveyed)
    log_odds = np.where(cross_validation.is_valid, log_odds, np.nan)
    importance = dict(zip((feature.name for feature in features), prediction.importance, strict=True))
    # Halve the log-odds: with few occurrences, the forest's predictions have high variance.
    return ProspectivityFit(
        weights=np.exp(log_odds / 2), hyperparameters=prediction.hyperparameters, importance=importance
    )


def fit_with_layers(
    cross_validation: BlockCrossValidation,
    features: Sequence[Feature],
    layers: Sequence[EvidenceLayer],
    settings: MapSettings,
    progress: Progress,
) -> ProspectivityFit:
    """Return the weights fitted to the geochemistry and `layers`, with a baseline fitted without `layers`."""
    stage = progress.split_into_stages(
        fit=5, predict=2, fit_baseline=4, predict_baseline=1, contributions=1 + len(layers) / 5
    )
    is_surveyed = cross_validation.is_surveyed
    recommended_scores = cross_validation.features[features.index(SCORE_FEATURE)]
    score_offset = SCORE_OFFSET_FRACTION * (float(recommended_scores[is_surveyed].mean()) or 1)
    log_scores = np.log(recommended_scores + score_offset)
    standardiser = Standardiser.from_scores(log_scores[is_surveyed])
    z_scores = standardiser.standardise_scores(log_scores)
    names_by_index = {
        index: feature.name_with_layers
        for index, feature in enumerate(features)
        if feature.name_with_layers is not None
    }
    # The margin's geochemistry is extrapolated and excluded from training, so it is replaced. Its layers are valid.
    geochemistry = fill_from_nearest(cross_validation.features[list(names_by_index)], ~is_surveyed)

    def fit_ensemble(input_layers: Sequence[EvidenceLayer], step: Progress) -> FoldEnsemble:
        return fit_fold_ensemble(
            cross_validation, FeatureStack(geochemistry, input_layers), z_scores, settings.tuning, settings.seed, step
        )

    def predict_weights(ensemble: FoldEnsemble, step: Progress) -> np.ndarray:
        return np.exp(standardiser.std * (ensemble.predict_map(step) - z_scores)).astype(np.float32)

    ensemble = fit_ensemble(layers, stage.fit)
    input_names = [*names_by_index.values(), *(layer.name for layer in layers)]
    return ProspectivityFit(
        weights=predict_weights(ensemble, stage.predict),
        hyperparameters=[model.hyperparameters for model in ensemble.models],
        importance=dict(zip(input_names, ensemble.compute_importance(), strict=True)),
        score_offset=score_offset,
        weights_without_layers=predict_weights(fit_ensemble([], stage.fit_baseline), stage.predict_baseline),
        ensemble=ensemble,
        layer_contributions=compute_layer_contributions(
            ensemble, layers, is_surveyed, cross_validation.has_occurrence, settings.seed, stage.contributions
        ),
    )


def find_occurrence_cells(occurrences: Occurrences, grid: Grid, is_surveyed: np.ndarray) -> np.ndarray:
    """Return a Boolean mask of the surveyed cells that contain an occurrence.

    Raise `GeoHawkError` if there are fewer than `MIN_OCCURRENCES` such cells.
    """
    has_occurrence = np.zeros(is_surveyed.shape, bool)
    row, column = grid.get_cell_indices(occurrences.representative_points)
    has_occurrence[row[row >= 0], column[row >= 0]] = True
    has_occurrence &= is_surveyed
    if has_occurrence.sum() < MIN_OCCURRENCES:
        raise GeoHawkError(
            f"Only {has_occurrence.sum()} separate occurrences lie in the surveyed area, "
            f"too few to learn from and test on (the minimum is {MIN_OCCURRENCES}): "
            "check the CRS of OCCURRENCES, or use Map anomalies, which needs none."
        )
    return has_occurrence
