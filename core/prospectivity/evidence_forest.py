"""An ensemble of forests, one per fold, trained on geochemical features and evidence layers."""

from dataclasses import dataclass, replace

import numpy as np

from ..classification.forest import NestedForest, fit_forest
from ..classification.settings import Hyperparameters, Tuning
from ..classification.tuning import compute_total_loss, fit_fold_forest, search_hyperparameters
from ..progress import Progress
from ..statistics import subsample_evenly
from .blend import Standardiser, blend_scores, compute_log_odds, select_blend_weight
from .cross_validation import BlockCrossValidation, get_max_hyperparameters
from .layers import FeatureStack

# One assignment of blocks to folds has high variance, and leaves discontinuities at block edges. The blocks are
# therefore offset and reassigned this many times.
REPEAT_COUNT = 3
# Sufficient to rank hyperparameters and to select the blend weight.
TUNING_TREE_COUNT = 40
IMPUTATION_ROW_COUNT = 20
MAX_BACKGROUND_CELLS = 5000


@dataclass(frozen=True, kw_only=True)
class FoldModel:
    """The model fitted to one fold's training cells.

    Attributes
    ----------
    inputs : FeatureStack
        The features at all cells.
    geochemistry_scores : ndarray of shape (rows, columns)
        The geochemical z-score of each cell.
    class_scores : dict
        The encoding of each categorical layer, from `FeatureStack.compute_class_scores`.
    imputation_rows : ndarray
        The feature rows that replace missing values in prediction.
    forest, hyperparameters
        The fitted forest and its selected hyperparameters.
    blend_weight : float
        The forest's weight in the blend with `geochemistry_scores`, from 0 to 1.
    forest_standardiser, blend_standardiser : Standardiser
        The conversions of the forest's log-odds and of the blend to z-scores.
    """

    inputs: FeatureStack
    geochemistry_scores: np.ndarray
    class_scores: dict[int, np.ndarray]
    imputation_rows: np.ndarray
    forest: NestedForest
    hyperparameters: Hyperparameters
    blend_weight: float
    forest_standardiser: Standardiser = Standardiser(0, 1)
    blend_standardiser: Standardiser = Standardiser(0, 1)

    def predict_forest_scores(
        self, cells: np.ndarray, progress: Progress, masked_layer_index: int | None = None
    ) -> np.ndarray:
        """Return the forest's standardised log-odds at `cells`, treating layer `masked_layer_index` as missing."""
        rows = self.inputs.extract_rows(cells, self.class_scores)
        if masked_layer_index is not None:
            rows[:, self.inputs.layer_columns[masked_layer_index]] = np.nan
        probabilities = self.forest.predict_probabilities(rows, self.hyperparameters, progress, self.imputation_rows)
        return self.forest_standardiser.standardise_scores(compute_log_odds(probabilities[:, 1]))

    def predict_scores(
        self, cells: np.ndarray, progress: Progress, masked_layer_index: int | None = None
    ) -> np.ndarray:
        """Return the blended z-scores at `cells` (flat indices), treating layer `masked_layer_index` as missing."""
        forest_scores = self.predict_forest_scores(cells, progress, masked_layer_index)
        return self.blend_standardiser.standardise_scores(
            blend_scores(self.geochemistry_scores.ravel()[cells], forest_scores, self.blend_weight)
        )

    def fit_standardisers(self, cells: np.ndarray, progress: Progress) -> "FoldModel":
        """Return a copy whose scores have a mean of 0 and a standard deviation of 1 at `cells`.

        All folds use the same `cells`, so their scores have one scale.
        """
        forest_scores = self.predict_forest_scores(cells, progress)
        forest_standardiser = Standardiser.from_scores(forest_scores)
        blended_scores = blend_scores(
            self.geochemistry_scores.ravel()[cells],
            forest_standardiser.standardise_scores(forest_scores),
            self.blend_weight,
        )
        return replace(
            self, forest_standardiser=forest_standardiser, blend_standardiser=Standardiser.from_scores(blended_scores)
        )


@dataclass(frozen=True)
class FoldEnsemble:
    """The models of all folds and repeats, with a Boolean mask of each model's held-out cells."""

    models: list[FoldModel]
    held_out_masks: list[np.ndarray]

    def predict_scores(
        self, cells: np.ndarray, progress: Progress, masked_layer_index: int | None = None
    ) -> np.ndarray:
        """Return the mean score at each of `cells` over the models that held it out, or NaN if none did."""
        score_sums = np.zeros(len(cells))
        model_counts = np.zeros(len(cells))
        for (model, held_out_mask), step in progress.split_by_item(
            list(zip(self.models, self.held_out_masks, strict=True))
        ):
            is_held_out = held_out_mask.ravel()[cells]
            if is_held_out.any():
                score_sums[is_held_out] += model.predict_scores(cells[is_held_out], step, masked_layer_index)
                model_counts += is_held_out
        return score_sums / np.where(model_counts > 0, model_counts, np.nan)

    def predict_map(self, progress: Progress) -> np.ndarray:
        """Return the out-of-fold score of every cell, with shape (rows, columns)."""
        mask = self.held_out_masks[0]
        return self.predict_scores(np.arange(mask.size), progress).reshape(mask.shape)

    def compute_importance(self) -> np.ndarray:
        """Return the mean importance of each geochemical feature, followed by that of each layer."""
        importance = np.mean([model.forest.compute_importance(model.hyperparameters) for model in self.models], axis=0)
        inputs = self.models[0].inputs
        return np.append(
            importance[: len(inputs.geochemistry)], [importance[columns].sum() for columns in inputs.layer_columns]
        )


def sample_background_cells(is_surveyed: np.ndarray) -> np.ndarray:
    """Return the flat indices of an even subsample of at most `MAX_BACKGROUND_CELLS` surveyed cells."""
    cells = np.flatnonzero(is_surveyed)
    return cells[subsample_evenly(len(cells), MAX_BACKGROUND_CELLS, np.random.default_rng(0))]


def fit_fold_ensemble(
    cross_validation: BlockCrossValidation,
    inputs: FeatureStack,
    geochemistry_scores: np.ndarray,
    tuning: Tuning,
    seed: int,
    progress: Progress,
) -> FoldEnsemble:
    """Return an ensemble with one model for each fold of `REPEAT_COUNT` repeats of `cross_validation`.

    `geochemistry_scores`, of shape (rows, columns), holds the z-scores that each forest is blended with.
    """
    background_cells = sample_background_cells(cross_validation.is_surveyed)
    repeats = [replace(cross_validation, offset_fraction=index / REPEAT_COUNT) for index in range(REPEAT_COUNT)]
    rng = np.random.default_rng(seed)
    splits = [(repeat, *split) for repeat in repeats for split in repeat.create_splits(rng)]
    models = []
    for split_index, ((repeat, is_training, _), step) in enumerate(progress.split_by_item(splits)):
        stage = step.split_into_stages(fit=9, standardise=1)
        # Remove the occurrences outside the training cells before fitting, so that they cannot leak.
        training = replace(repeat, has_occurrence=repeat.has_occurrence & is_training, is_surveyed=is_training)
        model = _fit_fold_model(
            training, inputs, geochemistry_scores, tuning, seed * len(splits) + split_index, stage.fit
        )
        models.append(model.fit_standardisers(background_cells, stage.standardise))
    return FoldEnsemble(models, [is_held_out for *_, is_held_out in splits])


def _fit_fold_model(
    training: BlockCrossValidation,
    inputs: FeatureStack,
    geochemistry_scores: np.ndarray,
    tuning: Tuning,
    seed: int,
    progress: Progress,
) -> FoldModel:
    """Return a model fitted to `training`. An inner cross-validation selects its hyperparameters and blend weight."""
    stage = progress.split_into_stages(tune=1, fit=1)
    rng = np.random.default_rng([seed, 1])
    cells, labels, cell_folds = training.draw_examples(training.is_surveyed, rng)
    example_folds = cell_folds.ravel()[cells]
    inner_folds = np.unique(example_folds).tolist()
    class_scores = inputs.compute_class_scores(training.is_surveyed, training.has_occurrence)
    rows = inputs.extract_rows(cells, class_scores)
    imputation_rows = inputs.draw_imputation_rows(rows[labels == 0], IMPUTATION_ROW_COUNT, rng)
    # Encode classes out of fold: a rock type's score would leak the label if it counted the example's own occurrence.
    for fold in inner_folds:
        out_of_fold_class_scores = inputs.compute_class_scores(
            training.is_surveyed & (cell_folds != fold), training.has_occurrence
        )
        rows[example_folds == fold] = inputs.extract_rows(cells[example_folds == fold], out_of_fold_class_scores)
    examples = np.where(np.isnan(rows), inputs.draw_imputation_rows(rows[labels == 0], len(rows), rng), rows)

    max_hyperparameters = get_max_hyperparameters(tuning)
    # Divide the trees among the repeats, rounding up.
    max_hyperparameters = replace(max_hyperparameters, trees=-(-max_hyperparameters.trees // REPEAT_COUNT))
    tuning_hyperparameters = replace(max_hyperparameters, trees=min(max_hyperparameters.trees, TUNING_TREE_COUNT))
    forests = {}
    losses = np.zeros((1, tuning_hyperparameters.splits, tuning_hyperparameters.depth))
    for fold, step in stage.tune.split_by_item(inner_folds):
        forests[fold] = fit_fold_forest(examples, labels, 2, example_folds, fold, tuning_hyperparameters, seed, step)
        is_held_out = example_folds == fold
        losses += compute_total_loss(
            forests[fold],
            examples[is_held_out],
            1 - np.eye(2)[labels[is_held_out]],
            tuning_hyperparameters,
            step.zero_width_range,
        )[-1]
    search = search_hyperparameters(losses, tuning, seed, stage.fit.zero_width_range)
    hyperparameters = replace(search.selected, trees=max_hyperparameters.trees)

    out_of_fold_log_odds = np.zeros(len(cells))
    for fold, forest in forests.items():
        probabilities = forest.predict_probabilities(
            rows[example_folds == fold], hyperparameters, stage.fit.zero_width_range, imputation_rows
        )
        out_of_fold_log_odds[example_folds == fold] = compute_log_odds(probabilities[:, 1])
    unique_indices = np.unique(2 * cells + labels, return_index=True)[1]
    blend_weight = select_blend_weight(
        geochemistry_scores.ravel()[cells[unique_indices]],
        out_of_fold_log_odds[unique_indices],
        labels[unique_indices] == 1,
        rng,
    )
    forest = fit_forest(examples, labels, 2, hyperparameters, [seed, 0], stage.fit)
    return FoldModel(
        inputs=inputs,
        geochemistry_scores=geochemistry_scores,
        class_scores=class_scores,
        imputation_rows=imputation_rows,
        forest=forest,
        hyperparameters=hyperparameters,
        blend_weight=blend_weight,
    )
