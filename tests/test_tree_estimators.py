import numpy as np
import pytest
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal

import treeforge as tf
from estimator_cases import (
    CLASSIFIERS,
    ESTIMATORS,
    FORESTS,
    TREES,
    assert_same_trees,
    each,
    each_criterion,
    make,
    make_data,
    make_on_all_rows,
    outputs,
    trees_of,
)

EXACT_TREES = [tf.DecisionTreeClassifier, tf.DecisionTreeRegressor]


def leaves(tree):
    return tree.children_left == -1


@each(ESTIMATORS)
def test_limiting_the_size_of_the_trees(kind):
    X, y = make_data(kind)

    def grown(**limit):
        return trees_of(make_on_all_rows(kind, **limit).fit(X, y))

    assert {tree.max_depth for tree in grown(max_depth=3)} == {3}
    assert {tree.n_leaves for tree in grown(max_leaf_nodes=7)} == {7}
    assert all(tree.n_node_samples.min() >= 9 for tree in grown(min_samples_leaf=9))
    assert all(tree.n_node_samples[~leaves(tree)].min() >= 30 for tree in grown(min_samples_split=30))
    assert all(tree.weighted_n_node_samples.min() >= 12 for tree in grown(min_weight_fraction_leaf=0.1))
    assert {tree.node_count for tree in grown(min_impurity_decrease=np.inf)} == {1}
    assert {tree.node_count for tree in grown(min_samples_leaf=10**30)} == {1}
    assert {tree.node_count for tree in grown(ccp_alpha=np.inf)} == {1}


@each(EXACT_TREES)
@pytest.mark.parametrize(
    ("fraction", "weight", "smallest"), [(0.25, 1, 5), (np.nextafter(0.25, 1), 1, 6), (0.25, 0.1, 5)]
)
def test_a_leaf_may_weigh_exactly_its_limit_and_no_less(kind, fraction, weight, smallest):
    x = np.arange(20)
    tree = make(kind, min_weight_fraction_leaf=fraction).fit(x[:, None], x == 0, np.full(20, weight)).tree_
    assert tree.n_node_samples[1] == smallest


@each(ESTIMATORS)
@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ({"min_samples_leaf": 0.04}, {"min_samples_leaf": 5}),
        ({"min_samples_split": 0.11}, {"min_samples_split": 14}),
        ({"max_features": 0.6}, {"max_features": 2}),
        ({"max_features": "log2"}, {"max_features": np.int64(2)}),
        ({"max_features": 99}, {"max_features": None}),
        ({"max_depth": 10**30}, {}),
        ({"monotonic_cst": [0, 0, 0, 0]}, {}),
    ],
)
def test_saying_the_same_in_another_way(kind, given, meant):
    X, y = make_data(kind)
    assert_same_trees(make(kind, **given).fit(X, y), make(kind, **meant).fit(X, y))


@pytest.mark.parametrize(
    ("kind", "alias", "name"),
    [(tf.DecisionTreeClassifier, "log_loss", "entropy"), (tf.RandomForestRegressor, "friedman_mse", "squared_error")],
)
def test_naming_a_criterion_by_its_alias(kind, alias, name):
    X, y = make_data(kind)
    assert_same_trees(make(kind, criterion=alias).fit(X, y), make(kind, criterion=name).fit(X, y))


@each_criterion(EXACT_TREES)
@pytest.mark.parametrize("limit", [{"max_leaf_nodes": 5}, {"min_impurity_decrease": 0.02}, {"ccp_alpha": 0.02}])
def test_a_limited_tree_is_as_pure_as_scikit_learns(kind, criterion, limit):
    if criterion == "absolute_error":
        pytest.importorskip("sklearn", "1.9")  # 1.6 finds worse splits under real weights
    X, y = make_data(kind, n_rows=300)
    X, weights = X.astype(np.float32), np.random.default_rng(0).uniform(1, 2, 300)  # real weights leave no ties
    arguments = {"criterion": criterion, "min_samples_leaf": 10, **limit}
    ours = make(kind, **arguments).fit(X, y, weights).tree_
    theirs = getattr(sklearn.tree, kind.__name__)(random_state=0, **arguments).fit(X, y, weights).tree_
    assert ours.n_leaves == theirs.n_leaves
    assert_allclose(*((t.impurity * t.weighted_n_node_samples)[leaves(t)].sum() for t in (ours, theirs)), rtol=1e-6)


@each_criterion(TREES)
def test_pruning_along_the_path(kind, criterion):
    X, y = make_data(kind, n_rows=60)
    tree = make(kind, criterion=criterion, ccp_alpha=0.3)
    path = tree.cost_complexity_pruning_path(X, y)
    assert not hasattr(tree, "tree_")
    assert path.ccp_alphas is path["ccp_alphas"]
    for alpha in path.ccp_alphas[1:] + 1e-12:
        pruned = tree.set_params(ccp_alpha=alpha).fit(X, y).tree_
        impurity = (pruned.impurity * pruned.weighted_n_node_samples)[leaves(pruned)].sum() / 60
        assert impurity == pytest.approx(path.impurities[path.ccp_alphas <= alpha][-1], abs=1e-9)
    assert tree.get_n_leaves() == 1


@each(FORESTS)
def test_a_forest_prunes_each_tree_as_that_tree_would(kind):
    X, y = make_data(kind)
    forest = make_on_all_rows(kind, ccp_alpha=0.01, n_jobs=2).fit(X, y)
    for member, unpruned in zip(forest, make_on_all_rows(kind).fit(X, y), strict=True):
        assert member.get_n_leaves() < unpruned.get_n_leaves()
        assert_same_trees(member, type(member)(**member.get_params()).fit(X, y))


@each_criterion(ESTIMATORS)
@pytest.mark.parametrize("extra", [{}, {"max_leaf_nodes": 12}, {"ccp_alpha": 0.002}])
@pytest.mark.parametrize("share_of_gaps", [0, 0.15])
def test_constrained_predictions_are_monotonic(kind, criterion, extra, share_of_gaps):
    X, y = make_data(kind, n_rows=200)
    X[:, 1] *= -1
    X[np.random.default_rng(0).random(X.shape) < share_of_gaps] = np.nan
    model = make(kind, criterion=criterion, monotonic_cst=[1, -1, 0, 0], **extra).fit(X, y)
    for feature, sign in [(0, 1), (1, -1)]:
        grid = np.repeat(X[:30], 40, axis=0)
        grid[:, feature] = np.tile(np.linspace(-3, 3, 40), 30)
        steps = sign * np.diff(outputs(model, grid).reshape(30, 40, -1)[:, :, -1])
        assert steps.min() >= -1e-15
        assert kind not in FORESTS or steps.max() > 0


@each_criterion(ESTIMATORS)
def test_predicting_several_outputs(kind, criterion):
    X, y = make_data(kind)
    Y = np.column_stack([y, np.digitize(X[:, 2], [-0.5, 0.5]) + 10])
    model = make_on_all_rows(kind, criterion=criterion).fit(X, Y)
    assert model.n_outputs_ == 2
    assert_allclose(model.predict(X), Y)
    if kind in CLASSIFIERS:
        assert [labels.tolist() for labels in model.classes_] == [[0, 1], [10, 11, 12]]
        assert list(model.n_classes_) == [2, 3]
        assert [shares.shape for shares in model.predict_proba(X)] == [(120, 2), (120, 3)]
        assert_array_equal(np.exp(model.predict_log_proba(X)[1]), model.predict_proba(X)[1])


@each(TREES)
def test_following_a_row_through_the_tree(kind):
    X, y = make_data(kind)
    model = make(kind).fit(X, y)
    paths, tree = model.decision_path(X).toarray(), model.tree_
    assert_array_equal(paths.sum(axis=0), tree.n_node_samples)
    assert_array_equal((paths * leaves(tree)).argmax(axis=1), model.apply(X))
    assert (model.get_depth(), model.get_n_leaves()) == (paths.sum(axis=1).max() - 1, leaves(tree).sum())


@each(ESTIMATORS)
def test_splitting_a_named_column_by_sets_of_levels(kind):
    X = np.column_stack([np.zeros(600), np.arange(600) % 3])
    y = (X[:, 1] == 1) * 1
    model = make_on_all_rows(kind, categorical_features=[1]).fit(X, y)
    assert model.is_categorical_.tolist() == [False, True]
    assert_array_equal(model.predict(X), y)
    assert trees_of(model)[0].root.left_levels is not None
    assert make(kind).fit(X, y).is_categorical_ is None
