"""Values at the edges of floating point, and tables in every layout."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import treeforge as tf
from estimator_cases import (
    CLASSIFIERS,
    ESTIMATORS,
    FORESTS,
    REGRESSORS,
    assert_same_trees,
    each,
    each_criterion,
    make,
    make_data,
    make_on_all_rows,
    outputs,
    trees_of,
)

K = np.arange(100)
AFTER_ONE = np.nextafter(1, 2)
EXACT = [kind for kind in ESTIMATORS if not kind.__name__.startswith("Extra")]


def column(values):
    return np.array(values).reshape(-1, 1)


@each_criterion(ESTIMATORS)
def test_any_two_distinct_values_are_separated_by_a_finite_threshold(kind, criterion):
    for pair in [
        (1.0, AFTER_ONE),  # the midpoint rounds down
        (AFTER_ONE, np.nextafter(AFTER_ONE, 2)),  # the midpoint rounds up
        (-AFTER_ONE, -1.0),
        (0.0, 5e-324),
        (1.7e308, 1.79e308),
        (-1.79e308, -1.7e308),
        (-1e308, 1e308),
        (np.float32(1), np.nextafter(np.float32(1), np.float32(2))),
    ]:
        model = make_on_all_rows(kind, criterion=criterion).fit(column(pair), [1, 2])
        assert model.predict(column(pair)).tolist() == [1, 2], pair
        assert all(float(pair[0]) <= tree.threshold[0] < float(pair[1]) for tree in trees_of(model)), pair


@each_criterion(ESTIMATORS)
def test_training_data_at_any_scale_is_learnt_exactly(kind, criterion):
    for x, y in [
        (K * 1e-9, 1 + (K >= 50)),
        (1.7e9 + K, 1 + (K >= 50)),
        (1_700_000_000_000 + K, 1 + (K >= 50)),
        ([-np.inf, 0, 1, np.inf], [1, 2, 3, 4]),
        ([-np.inf, np.inf], [1, 2]),
        ([5.0, np.nan] * 10, [1, 2] * 10),
        ([np.inf, np.nan] * 10, [1, 2] * 10),
    ]:
        model = make_on_all_rows(kind, criterion=criterion).fit(column(x), y)
        assert_array_equal(model.predict(column(x)), y, err_msg=str(x[:4]))


@each_criterion(ESTIMATORS)
def test_a_value_at_the_threshold_goes_left_and_the_next_one_right(kind, criterion):
    model = make_on_all_rows(kind, criterion=criterion, **({"n_estimators": 1} if kind in FORESTS else {}))
    threshold = trees_of(model.fit([[0.1], [0.3]], [1, 2]))[0].threshold[0]
    assert model.predict([[threshold], [np.nextafter(threshold, 1)]]).tolist() == [1, 2]


@each_criterion([tf.DecisionTreeRegressor, tf.RandomForestRegressor])
@pytest.mark.parametrize(("low", "step"), [(1e-8, 1e-8), (1e9, 1), (1e-200, 1e-200), (1e150, 1e150)])
def test_a_step_in_the_target_is_found_at_any_scale(kind, criterion, low, step):
    y = low + step * (K >= 50)
    model = make_on_all_rows(kind, criterion=criterion).fit(column(K), y)
    assert {(tree.n_leaves, tree.threshold[0]) for tree in trees_of(model)} == {(2, 49.5)}
    assert_allclose(model.predict(column(K)), y, rtol=1e-15)
    assert model.score(column(K), y) == pytest.approx(1)


@each(REGRESSORS)
def test_a_tiny_step_up_from_zero_is_learnt(kind):
    y = 1e-8 * (K >= 50)
    model = make_on_all_rows(kind).fit(column(K), y)
    assert_allclose(model.predict(column(K)), y, rtol=1e-15)
    assert kind not in EXACT or {tree.n_leaves for tree in trees_of(model)} == {2}


@each_criterion(EXACT)
def test_the_order_of_columns_with_missing_values_does_not_change_the_best_gain(kind, criterion):
    X, y = make_data(kind)
    X[np.random.default_rng(1).random(X.shape) < [0.3, 0.1, 0.0, 0.5]] = np.nan

    def impurity_left(order):
        model = make_on_all_rows(kind, criterion=criterion, max_depth=1, max_features=None).fit(X[:, order], y)
        tree = trees_of(model)[0]
        return tree.impurity[1:] @ tree.weighted_n_node_samples[1:]

    for order in ([3, 2, 1, 0], [2, 0, 3, 1]):
        assert impurity_left(order) == pytest.approx(impurity_left([0, 1, 2, 3]), rel=1e-12)


@each(EXACT)
def test_a_very_deep_tree_fits_predicts_and_pickles(kind):
    X, y = column(range(1500)), np.arange(1500) % 2
    model = make_on_all_rows(kind, **({"n_estimators": 2} if kind in FORESTS else {})).fit(X, y)
    assert trees_of(model)[0].max_depth == 1499
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), y)


@each(FORESTS)
def test_identical_columns_share_the_importance(kind):
    X, y = make_data(kind)
    forest = make(kind, n_estimators=200, max_features=None).fit(X[:, [0, 0, 0]], y)
    assert_allclose(forest.feature_importances_, 1 / 3, atol=0.07)


def test_absolute_errors_are_finite_where_a_difference_of_targets_is_not():
    X, y = column(range(4)), np.array([-1.5e308, -1.5e308, -1.5e308, 1.5e308])
    tree = tf.DecisionTreeRegressor(criterion="absolute_error").fit(X, y)
    assert_allclose(tree.tree_.impurity, [0.75e308, 0, 0])
    assert_array_equal(tree.feature_importances_, [1])


@pytest.mark.filterwarnings("error")
def test_a_squared_error_that_overflows_is_not_nan_however_light_its_leaf():
    rng = np.random.default_rng(0)
    X, y = column(range(60)), rng.uniform(-1.7, 1.7, 60) * 1e308
    for _ in range(20):
        tree, weights = tf.DecisionTreeRegressor(max_depth=3), 10.0 ** rng.integers(-300, 300, 60)
        assert (tree.fit(X, y, weights).tree_.impurity >= 0).all()
        assert (tree.cost_complexity_pruning_path(X, y, weights).impurities >= 0).all()


@each(ESTIMATORS)
def test_a_tiny_fraction_of_the_features_is_one_feature(kind):
    X, y = make_data(kind)
    assert_same_trees(make(kind, max_features=1e-6).fit(X, y), make(kind, max_features=1).fit(X, y))


@each(ESTIMATORS)
def test_the_layout_of_the_table_changes_nothing(kind, tmp_path):
    X, y = make_data(kind)
    X = np.round(X * 20)
    np.save(tmp_path / "X.npy", X)
    plain = make(kind).fit(X, y)
    for same in [
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        np.repeat(np.repeat(X, 2, axis=0), 3, axis=1)[::2, ::3],
        X[::-1].copy()[::-1],
        np.asfortranarray(X),
        X.astype(">f8"),
        X.astype(np.float16),
        X.astype(np.int8),
        X.tolist(),
    ]:
        model = make(kind).fit(same, y)
        assert_same_trees(model, plain)
        assert_array_equal(outputs(model, same), outputs(plain, X))


@each(CLASSIFIERS)
def test_xor_is_learnt_although_the_first_split_gains_nothing(kind):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert make_on_all_rows(kind).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("y", [[1.9, 1.9], [1.8, 1.9], [0, 1.9]], ids=str)
def test_the_poisson_impurity_of_the_largest_targets_scales_with_them(y):
    tree = tf.DecisionTreeRegressor(criterion="poisson")
    usual, huge = (tree.fit(np.zeros((2, 1)), np.multiply(y, unit)).tree_.impurity[0] for unit in (1, 2.0**1023))
    assert huge == pytest.approx(usual * 2.0**1023)
