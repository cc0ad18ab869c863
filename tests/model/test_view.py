import pickle
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from random_trees import (
    CATEGORICAL,
    CRITERIA,
    altered,
    chain,
    find_leaves,
    grow,
    make_rows,
    stump,
    visits,
)
from sklearn.tree import DecisionTreeClassifier

X = make_rows(120)
ARRAYS = ["feature", "threshold", "children_left", "children_right", "missing_go_to_left", "value", "impurity"]
ARRAYS += ["n_node_samples", "weighted_n_node_samples", "n_classes"]


@pytest.mark.parametrize("n_outputs", [1, 3])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_every_node_describes_its_rows(criterion, n_outputs):
    tree, nodes = grow(X, criterion, n_outputs=n_outputs, categorical=CATEGORICAL)
    assert_array_equal(tree.feature, [node.feature for node in nodes])
    assert_array_equal(tree.threshold, [node.threshold for node in nodes])
    assert_array_equal(tree.children_left, [node.left for node in nodes])
    assert_array_equal(tree.children_right, [node.right for node in nodes])
    assert_array_equal(tree.missing_go_to_left, [node.missing_left for node in nodes])
    assert_array_equal(tree.n_node_samples, [len(node.rows) for node in nodes])
    assert_allclose(tree.weighted_n_node_samples, [node.weight for node in nodes])
    assert_allclose(tree.value, [node.value for node in nodes])
    assert_allclose(tree.impurity, [node.impurity for node in nodes], atol=1e-14)
    assert (tree.node_count, tree.n_leaves, tree.n_outputs) == (len(nodes), (len(nodes) + 1) // 2, n_outputs)


@pytest.mark.parametrize("criterion", CRITERIA)
def test_importances_are_the_impurity_each_feature_removes(criterion):
    tree, nodes = grow(X, criterion, n_outputs=2)
    costs = [node.weight * node.impurity / nodes[0].weight for node in nodes]
    expected = np.zeros(X.shape[1])
    for node, cost in zip(nodes, costs, strict=True):
        if node.left >= 0:
            expected[node.feature] += cost - costs[node.left] - costs[node.right]
    assert_allclose(tree.compute_feature_importances(normalize=False), expected)
    assert_allclose(tree.compute_feature_importances(), expected / expected.sum())


def test_arrays_are_read_only_and_typed_like_scikit_learns():
    tree, _ = grow(X)
    theirs = DecisionTreeClassifier().fit([[0], [1]], [0, 1]).tree_
    for name in ARRAYS:
        ours = getattr(tree, name)
        assert (ours.dtype, ours.ndim) == (getattr(theirs, name).dtype, getattr(theirs, name).ndim)
        assert not ours.flags.writeable


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_tree_of_one_leaf(criterion):
    tree, nodes = grow(X, criterion, min_rows=1000)
    assert (tree.max_depth, tree.n_leaves, tree.root.is_leaf) == (0, 1, True)
    assert_allclose(tree.impurity, [nodes[0].impurity])
    assert_array_equal(tree.compute_feature_importances(), np.zeros(X.shape[1]))


@pytest.mark.parametrize(
    ("criterion", "values", "mean", "impurity"),
    [
        ("squared_error", (1e9, 1e9 + 1), 1e9 + 0.5, 0.25),
        ("squared_error", (0, 1e-8), 5e-9, 2.5e-17),
        ("squared_error", (0, 1e-200), 5e-201, 0),
        ("squared_error", (-1.7e308, 1.7e308), 0, np.inf),
        ("squared_error", (1.5e308, 1.7e308), 1.6e308, np.inf),
        ("poisson", (1e9 - 1, 1e9 + 1), 1e9, 0.5e-9),
        ("poisson", (0, 2), 1, np.log(2)),
    ],
)
def test_extreme_targets_keep_their_digits(criterion, values, mean, impurity):
    tree = stump(0.5, values, criterion=criterion)
    assert_allclose([tree.value[0, 0, 0], tree.impurity[0]], [mean, impurity], rtol=1e-12)
    assert_array_equal(tree.compute_feature_importances(), [1])


def test_clipped_values_replace_the_shares_but_not_the_impurity():
    free, _ = grow(X, y=X[:, :1].astype(int).clip(0, 1))
    clipped = free.value[:, :, 1].clip(0.1, 0.2)
    tree = altered(free, node_value=clipped)
    assert_array_equal(tree.value[:, 0], np.hstack([1 - clipped, clipped]))
    assert_array_equal(tree.impurity, free.impurity)


def test_a_very_deep_tree_needs_no_recursion():
    tree = pickle.loads(pickle.dumps(chain(50_000)))
    assert tree.max_depth == 50_000
    assert tree.compute_node_depths()[:4].tolist() == [1, 2, 2, 3]
    assert_allclose(tree.impurity[0], np.arange(50_001).var())


@pytest.mark.parametrize("criterion", ["gini", "absolute_error"])
def test_no_array_of_the_view_can_be_made_writable(criterion):
    tree, _ = grow(X, criterion, categorical=CATEGORICAL)
    found = [getattr(tree, name) for name in dir(tree) if not name.startswith("_")]
    found += [tree.root.value, tree.arrays.routing.feature, tree.arrays.routing.levels, tree.arrays.leaves.weight]
    arrays = [each for each in found if isinstance(each, np.ndarray)]
    assert len(arrays) == 14
    for array in arrays:
        with pytest.raises(ValueError, match="WRITEABLE"):
            array.flags.writeable = True


def test_reading_the_arrays_does_not_grow_the_pickle():
    tree, _ = grow(X)
    before = pickle.dumps(tree)
    for name in ARRAYS:
        getattr(tree, name)
    assert pickle.dumps(tree) == before


def test_following_nodes_from_the_root():
    grown, nodes = grow(X, categorical=[4])
    names = np.array(list("abcdef"), object)
    tree = altered(grown, [names if feature == 4 else None for feature in range(7)])
    pending = [tree.root]
    for plain in nodes:
        node = pending.pop()
        assert_allclose(node.value, plain.value)
        if plain.left < 0:
            assert node.is_leaf
            assert node.left is node.right is node.feature is node.threshold is node.left_levels is None
            continue
        rule = (None, list(names[plain.sends_left(np.arange(6))])) if plain.feature == 4 else (plain.threshold, None)
        assert (node.feature, node.threshold, node.left_levels) == (plain.feature, *rule)
        pending += [node.right, node.left]
    assert not pending
    assert 4 in tree.feature


@pytest.mark.parametrize(("n_outputs", "shape"), [(1, (120, 3)), (2, (120, 2, 3))])
def test_sending_rows_down_the_tree(n_outputs, shape):
    tree, nodes = grow(X, n_outputs=n_outputs)
    leaves = find_leaves(nodes, X)
    assert_array_equal(tree.apply(X), leaves)
    assert_array_equal(tree.predict(X), tree.value[leaves].reshape(shape), strict=True)
    assert_array_equal(tree.decision_path(X).toarray(), visits(nodes, X))


def test_an_offset_in_the_targets_changes_no_impurity():
    small = chain(30)
    leaves = replace(small.arrays.leaves, value=1e9 + small.arrays.leaves.value**2 / 2**20)
    tree = altered(small, leaves=leaves)
    assert_allclose(tree.impurity[::2], [(leaves.value[i:] - 1e9).var() for i in range(31)], rtol=1e-13)
