"""Pruning of the nested forest, compared with scikit-learn."""

import numpy as np
import pytest
from labelled_features import create_labelled_features
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from geohawk.core.classification.forest import NestedForest
from geohawk.core.classification.settings import Hyperparameters
from geohawk.core.progress import Progress


@pytest.mark.parametrize(("splits", "depth"), [(1, 4), (3, 2), (5, 2), (4, 3), (7, 3), (8, 4)])
def test_pruned_tree_matches_scikit_learn_best_first_tree(splits, depth):
    features, labels = create_labelled_features(2000)
    full_tree = DecisionTreeRegressor(max_depth=4).fit(features, np.eye(4)[labels.astype(int) - 1])
    reference = DecisionTreeClassifier(max_depth=depth, max_leaf_nodes=splits + 1).fit(features, labels)
    forest = NestedForest([full_tree.tree_])
    hyperparameters = Hyperparameters(1, splits, depth)
    probabilities = forest.predict_probabilities(features, hyperparameters, Progress())
    assert probabilities == pytest.approx(reference.predict_proba(features), abs=1e-3)
    assert forest.compute_importance(hyperparameters) == pytest.approx(reference.feature_importances_)
