"""The cross-validated cost table and the hyperparameter search."""

import numpy as np
import pytest
from labelled_features import create_labelled_features

from geohawk.core.classification.classifier import EncodedLabels
from geohawk.core.classification.forest import VOTE_SCALE
from geohawk.core.classification.settings import Hyperparameters, Tuning
from geohawk.core.classification.tuning import compute_cost_table, fit_fold_forest, search_hyperparameters
from geohawk.core.progress import Progress


def compute_reference_vote(tree, sample, splits, depth):
    """Return the vote of `tree` for `sample`, by pruning the tree best-first and traversing it node by node."""

    def compute_gain(node):
        impurity = tree.impurity * tree.weighted_n_node_samples
        return impurity[node] - (impurity[tree.children_left[node]] + impurity[tree.children_right[node]])

    split_nodes = set()
    node_depths = {0: 0}
    for _ in range(splits):
        candidates = [
            node
            for node in sorted(node_depths)
            if node not in split_nodes and node_depths[node] < depth and tree.children_left[node] > 0
        ]
        if candidates:
            best_node = max(candidates, key=compute_gain)
            split_nodes.add(best_node)
            children = tree.children_left[best_node], tree.children_right[best_node]
            node_depths |= dict.fromkeys(children, node_depths[best_node] + 1)
    node = 0
    while node in split_nodes:
        node = (tree.children_left if sample[tree.feature[node]] <= tree.threshold[node] else tree.children_right)[node]
    return np.rint(tree.value[node, :, 0] * VOTE_SCALE)


def test_search_reports_selected_cost_and_global_optimum():
    trees, splits, depth = np.indices((1000, 8, 4)) + 1
    costs = ((trees - 636) / 1000) ** 2 + ((splits - 7) / 8) ** 2 + ((depth - 3) / 4) ** 2
    search = search_hyperparameters(costs, Tuning(), 1, Progress())
    assert search.optimum == Hyperparameters(636, 7, 3)
    assert search.get_cost(search.selected) == search.hawk_result.cost
    assert search.hawk_result.cost < 1e-3


@pytest.mark.slow
@pytest.mark.parametrize(
    "hyperparameters",
    [
        Hyperparameters(1, 1, 1),
        Hyperparameters(9, 5, 2),
        Hyperparameters(23, 7, 3),
        Hyperparameters(60, 8, 4),
        Hyperparameters(17, 2, 4),
    ],
    ids=str,
)
def test_cost_table_matches_direct_evaluation_of_pruned_forest(hyperparameters):
    tree_count, splits, depth = hyperparameters.trees, hyperparameters.splits, hyperparameters.depth
    features, labels = create_labelled_features(90)
    classes = EncodedLabels.from_labels(labels)
    folds = np.arange(90) % 3
    max_hyperparameters = Hyperparameters(60, 8, 4)
    errors = []
    for fold in range(3):
        forest = fit_fold_forest(features, classes.codes, 4, folds, fold, max_hyperparameters, 7, Progress())
        for row in np.flatnonzero(folds == fold):
            votes = sum(
                compute_reference_vote(tree, features[row], splits, depth) for tree in forest.trees[:tree_count]
            )
            errors.append(1 + votes.argmax() - labels[row])
    costs = compute_cost_table(features, classes.codes, classes.loss_matrix, folds, max_hyperparameters, 7, Progress())
    assert costs[tree_count - 1, splits - 1, depth - 1] == pytest.approx(np.sqrt(np.mean(np.square(errors))))
