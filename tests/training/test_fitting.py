"""Weights and warm starts."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import treeforge as tf
from estimator_cases import (
    CLASSIFIERS,
    ESTIMATORS,
    FORESTS,
    assert_same_trees,
    each,
    each_criterion,
    make,
    make_data,
    make_on_all_rows,
    outputs,
    trees_of,
)


@each(FORESTS)
@pytest.mark.parametrize(("max_samples", "n_draws"), [(0.5, 50), (None, 100), (1.5, 150), (7, 7), (1e-9, 1)])
def test_max_samples_counts_rows_of_positive_weight_whatever_the_weights_sum_to(kind, max_samples, n_draws):
    X, y = make_data(kind)
    forest = make(kind, bootstrap=True, max_samples=max_samples).fit(X, y, np.repeat([0.01, 0], [100, 20]))
    assert {len(rows) for rows in forest.estimators_samples_} == {n_draws}
    assert np.max(forest.estimators_samples_) < 100


@each_criterion(ESTIMATORS)
def test_a_row_of_weight_zero_is_as_good_as_absent(kind, criterion):
    X, y = make_data(kind)
    weights = np.random.default_rng(0).integers(3, size=len(y)) / 3
    kept = weights > 0
    X[~kept, 0] = np.nan
    if kind not in CLASSIFIERS:
        y[~kept] = 1e300
    model = make(kind, criterion=criterion, min_samples_leaf=0.02)
    assert_same_trees(model.fit(X, y, weights), kind(**model.get_params()).fit(X[kept], y[kept], weights[kept]))


@each(CLASSIFIERS)
def test_balanced_classes_end_with_equal_weight_despite_sample_weights(kind):
    X, _ = make_data(kind)
    y, weights = np.digitize(X[:, 0], [0.5, 1.2]), np.exp(X[:, 0])
    for tree in trees_of(make_on_all_rows(kind, class_weight="balanced").fit(X, y, weights)):
        assert_allclose(tree.value[0, 0], 1 / 3)


@each(FORESTS[::2])
def test_balancing_a_bootstrap_by_its_chances_or_in_each_bag(kind):
    X, _ = make_data(kind, n_rows=400)
    y, weights = X[:, 0] > 1, np.exp(X[:, 1] / 2)

    def shares(**arguments):
        return [tree.value[0, 0, 1] for tree in trees_of(make(kind, **arguments).fit(X, y, weights))]

    assert_allclose(shares(bootstrap=True, class_weight="balanced"), 0.5, atol=0.08)
    assert_allclose(shares(bootstrap=True, class_weight="balanced_subsample"), 0.5)
    assert_allclose(shares(bootstrap=False, class_weight="balanced_subsample"), 0.5)


@each(CLASSIFIERS)
def test_class_weights_go_by_label_even_when_labels_look_like_numbers(kind):
    X, y = make_data(kind)
    labels = np.array(["1", "2"])[y]
    assert_same_trees(make(kind, class_weight={"1": 1, "2": 5}).fit(X, labels), make(kind).fit(X, y, 1 + 4 * y))


def test_changing_the_weights_after_fit_does_not_change_the_bags():
    X, y = make_data(tf.RandomForestRegressor)
    weights = np.linspace(1, 2, len(y))
    forest = make(tf.RandomForestRegressor).fit(X, y, weights)
    bags = forest.estimators_samples_
    weights[:60] = 0
    assert_array_equal(forest.estimators_samples_, bags)


@each(FORESTS)
@pytest.mark.parametrize("source", [int, np.random.RandomState, np.random.default_rng])
def test_growing_in_two_steps_equals_growing_at_once(kind, source):
    X, y = make_data(kind, n_rows=40)
    arguments = {"bootstrap": True, "oob_score": True}
    stepwise = make(kind, n_estimators=49, warm_start=True, random_state=source(3), **arguments).fit(X, y)
    stepwise.predict(X)
    stepwise.set_params(n_estimators=100).fit(np.asfortranarray(X), y)
    at_once = make(kind, n_estimators=100, random_state=source(3), **arguments).fit(X, y)
    assert_array_equal(outputs(stepwise, X), outputs(at_once, X))
    assert stepwise.oob_score_ == at_once.oob_score_


def test_a_warm_start_without_new_trees_warns_and_can_add_the_score():
    kind = tf.RandomForestRegressor
    X, y = make_data(kind)
    forest = make(kind, n_estimators=30, warm_start=True).fit(X, y)
    with pytest.warns(UserWarning, match="grows no tree"), pytest.raises(ValueError, match="oob_score needs new"):
        forest.set_params(oob_score=True).fit(X[::-1], y[::-1])
    score = make(kind, n_estimators=30, oob_score=True).fit(X, y).oob_score_
    for data in [(X, y), (X[:50], y[:50])]:  # once there is a score, it stays like the trees
        with pytest.warns(UserWarning, match="grows no tree"):
            assert forest.fit(*data).oob_score_ == score
    with pytest.raises(ValueError, match="at least the 30 trees"):
        forest.set_params(n_estimators=29).fit(X, y)


def test_a_warm_start_on_a_batch_that_lacks_a_class():
    forest = make_on_all_rows(tf.RandomForestClassifier, warm_start=True).fit([[0], [1], [2]], ["a", "b", "c"])
    forest.set_params(n_estimators=16).fit([[1], [2]], ["b", "c"])
    assert forest.predict_proba([[0], [2]]).tolist() == [[0.5, 0.5, 0], [0, 0, 1]]


def test_a_warm_start_on_other_rows_scores_only_the_new_trees():
    kind = tf.RandomForestRegressor
    forest = make(kind, warm_start=True).fit(*make_data(kind))
    X, y = make_data(kind, n_rows=50, seed=1)
    with pytest.warns(UserWarning, match="only the 30 new trees"):
        forest.set_params(n_estimators=38, oob_score=True).fit(X, y)
    new_trees = make(kind, n_estimators=38).fit(X, y)
    unseen = [
        t.predict(X[:1])
        for t, rows in zip(new_trees[8:], new_trees.estimators_samples_[8:], strict=True)
        if 0 not in rows
    ]
    assert forest.oob_prediction_[0] == pytest.approx(np.mean(unseen))


@pytest.mark.parametrize(
    ("X", "y", "difference"),
    [
        ([[0, 0], [1, 1]], [0, 1], "number of features"),
        ([[0], [1]], [0, 7], "classes, of which 7 is new"),
        ([[0], [1]], [[0, 0], [1, 1]], "number of outputs"),
        ([[0], [5]], [0, 1], "levels"),
    ],
)
def test_a_warm_start_on_data_of_another_form_is_refused(X, y, difference):
    forest = make(tf.RandomForestClassifier, warm_start=True, categorical_features=[0]).fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match=f"warm_start.*{difference}"):
        forest.set_params(n_estimators=9).fit(X, y)
    assert len(forest) == 8


@pytest.mark.parametrize(
    "other",
    [
        pd.Categorical(["S", "L"], ["L", "S"], ordered=True),
        pd.Categorical(["S", "L"]),
        pd.to_datetime(["2020-01-01", "2021-01-01"]),
        [0, 1],
    ],
)
def test_a_warm_start_on_a_column_that_would_be_read_differently_is_refused(other):
    X = pd.DataFrame({"size": pd.Categorical(["S", "L"], ["S", "L"], ordered=True)})
    forest = make(tf.RandomForestRegressor, warm_start=True).fit(X, [0, 1])
    forest.set_params(n_estimators=9).fit(X.copy(), [0, 1])
    with pytest.raises(ValueError, match="type or levels of feature 'size'"):
        forest.set_params(n_estimators=10).fit(pd.DataFrame({"size": other}), [0, 1])


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample"])
def test_class_weights_that_underflow_over_many_outputs_are_refused(class_weight):
    rng = np.random.default_rng(0)
    X, y = rng.random((200, 2)), rng.choice(3, size=(200, 2000), p=[0.9, 0.05, 0.05])
    with pytest.raises(ValueError, match="class_weight makes the weight of some rows too small"):
        tf.RandomForestClassifier(2, class_weight=class_weight).fit(X, y)


def test_a_class_weight_may_drop_a_class_but_not_lose_a_row_to_rounding():
    X, y = [[0], [1], [2]], [0, 1, 1]
    assert tf.DecisionTreeClassifier(class_weight={0: 0}).fit(X, y).predict([[0]]) == 1
    with pytest.raises(ValueError, match="too small for float64"):
        tf.DecisionTreeClassifier(class_weight={0: 1e-200}).fit(X, y, [1e-200, 1, 1])
