"""Spatial block cross-validation: folds, buffers and the default block size."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial import KDTree
from synthetic import CRS, ORIGIN, QUICK_TUNING

from geohawk.core.classification.settings import Hyperparameters
from geohawk.core.progress import Progress
from geohawk.core.prospectivity.cross_validation import (
    BlockCrossValidation,
    assign_blocks_to_folds,
    compute_default_block_size,
)
from geohawk.core.raster.grid import Grid

GRID = Grid(*ORIGIN, 100, 100, 60, 50, CRS)
CENTRES = GRID.get_cell_centres(*np.indices((50, 60)))
TUNING = replace(QUICK_TUNING, largest=Hyperparameters(10, 4, 3))


def create_cross_validation(buffer):
    rng = np.random.default_rng(0)
    features = rng.random((2, 50, 60), np.float32)
    is_valid = np.ones((50, 60), bool)
    return BlockCrossValidation(
        features=features,
        is_valid=is_valid,
        has_occurrence=rng.random((50, 60)) < 0.05,
        grid=GRID,
        block_size=1000,
        buffer=buffer,
        is_surveyed=is_valid,
    )


@pytest.mark.parametrize("buffer", [0, 250, 420])
def test_training_cells_are_exactly_those_outside_the_buffer(buffer):
    for is_training, is_held_out in create_cross_validation(buffer).create_splits(np.random.default_rng(1)):
        assert (is_training == (KDTree(CENTRES[is_held_out]).query(CENTRES)[0] > buffer)).all()


def test_each_block_is_held_out_in_exactly_one_fold():
    splits = create_cross_validation(250).create_splits(np.random.default_rng(1))
    held_out_masks = np.array([is_held_out for _, is_held_out in splits])
    assert (held_out_masks.sum(axis=0) == 1).all()
    assert set(held_out_masks.reshape(-1, 5, 10, 6, 10).sum(axis=(2, 4)).ravel()) == {0, 100}


def test_folds_have_equal_occurrence_counts():
    occurrence_counts = np.array([1, 9, 0, 2, 8, 3, 7, 0, 4, 6, 5, 5])
    block_folds = assign_blocks_to_folds(occurrence_counts, 5, np.random.default_rng(0))
    assert np.bincount(block_folds, occurrence_counts).tolist() == [10] * 5


@pytest.mark.slow
def test_features_in_the_buffer_do_not_affect_held_out_predictions():
    original = create_cross_validation(250)
    is_training, is_held_out = original.create_splits(np.random.default_rng(1))[0]
    # Replace the features in the buffer with the labels.
    leaking_features = np.where(is_training | is_held_out, original.features, original.has_occurrence)
    expected = original.predict(TUNING, 1, Progress()).probability
    actual = replace(original, features=leaking_features).predict(TUNING, 1, Progress()).probability
    assert (actual[is_held_out] == expected[is_held_out]).all()
    assert (actual != expected).any()


def test_default_block_size_is_smaller_for_clustered_occurrences():
    is_valid = np.ones((50, 60), bool)
    is_in_cluster = np.zeros_like(is_valid)
    is_in_cluster[:17, :17] = True
    assert compute_default_block_size(GRID, is_valid, is_valid) == 870
    assert compute_default_block_size(GRID, is_valid, is_in_cluster) == 430
