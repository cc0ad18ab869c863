import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from random_trees import CATEGORICAL, CRITERIA, chain, grow, make_rows, predictor_of, stump, visits

from treeforge._kernels.table.layout import Dense
from treeforge._model.pruning import prune, pruning_path
from treeforge._model.view import TreeView

X = make_rows(80)


def pruned_at(tree, alpha):
    return TreeView(prune(tree._tree, tree._task, alpha), tree._task, tree.n_features)


def path_of(tree):
    return pruning_path(tree._tree, tree._task)


def best_subtree(nodes, alpha, index=0):
    """The impurity of the smallest subtree that minimises impurity + alpha * leaves, and its nodes in preorder."""
    node = nodes[index]
    own = node.weight * node.impurity / nodes[0].weight
    if node.left >= 0:
        (left_cost, left), (right_cost, right) = (best_subtree(nodes, alpha, i) for i in (node.left, node.right))
        if left_cost + right_cost + alpha * (len(left) + len(right)) / 2 < own:
            return left_cost + right_cost, [index, *left, *right]
    return own, [index]


@pytest.mark.parametrize("n_outputs", [1, 2])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_each_alpha_of_the_path_gives_the_best_subtree(criterion, n_outputs):
    tree, nodes = grow(X, criterion, n_outputs=n_outputs, categorical=CATEGORICAL)
    alphas, impurities = path_of(tree)
    assert alphas[0] == 0
    assert np.all(np.diff(alphas) >= 0)
    assert_allclose(impurities[[0, -1]], [best_subtree(nodes, -1)[0], nodes[0].impurity])
    visited = visits(nodes, X)
    for alpha, following, impurity in zip(alphas, [*alphas[1:], np.inf], impurities, strict=True):
        if alpha == 0 or following < alpha + 1e-10:
            continue
        expected_impurity, kept = best_subtree(nodes, alpha + 1e-12)
        assert len(best_subtree(nodes, alpha - 1e-12)[1]) > len(kept)
        assert_allclose(impurity, expected_impurity)
        pruned = pruned_at(tree, alpha)
        for name in ("value", "impurity", "n_node_samples", "weighted_n_node_samples"):
            assert_allclose(getattr(pruned, name), getattr(tree, name)[kept], atol=1e-14)
        leaves = predictor_of([pruned]).apply(Dense((X,), X.shape), 1)[:, 0]
        assert visited[np.arange(len(X)), np.array(kept)[leaves]].all()


def test_an_alpha_of_zero_keeps_splits_that_gain_nothing():
    tree = stump(0.5, (1, 1))
    assert len(pruned_at(tree, 0).feature) == 3
    assert len(pruned_at(tree, 1e-300).feature) == 1


def test_the_path_of_a_single_leaf():
    tree, nodes = grow(X, min_rows=1000)
    assert_allclose(path_of(tree), [[0], [nodes[0].impurity]])
    assert_array_equal(pruned_at(tree, 1).feature, [-2])


def test_a_very_deep_tree():
    alphas, impurities = path_of(chain(100_000))
    assert len(alphas) == 100_001
    assert_allclose(impurities[-1], np.arange(100_001).var())
