import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import treeforge as tf
from explained_models import CASES, dense, fit_case
from treeforge.explain import oob_importance
from treeforge.explain._importance import shuffle_out_of_bag


def drops_by_predicting(forest, X, y, weights):
    """Each tree's fall in score, by shuffling whole columns and predicting again."""
    y, weighs = y.reshape(len(y), -1), np.ones(len(y), bool) if weights is None else weights > 0
    classifies = hasattr(forest, "classes_")
    if classifies:
        y = np.column_stack([np.unique(labels, return_inverse=True)[1] for labels in y.T])

    def score(member, table, truth):
        errors = member.predict(table).reshape(truth.shape) - truth
        return np.mean(errors == 0 if classifies else 1 - errors**2 / y[weighs].var(axis=0))

    drops = np.empty((len(forest), X.shape[1]))
    for tree, (member, bag) in enumerate(zip(forest, forest.estimators_samples_, strict=True)):
        rows = shuffle_out_of_bag(forest._fitted.bags.sampler, member.random_state)
        assert sorted(rows) == np.setdiff1d(np.flatnonzero(weighs), bag).tolist()
        for feature in range(X.shape[1]):
            shuffled = X[rows]
            shuffled[:, feature] = np.roll(shuffled[:, feature], -1)
            drops[tree, feature] = score(member, X[rows], y[rows]) - score(member, shuffled, y[rows])
    return drops


def assert_importances(forest, X, y, weights=None):
    found, drops = oob_importance(forest, X, y), drops_by_predicting(forest, dense(X), y, weights)
    assert_allclose(found.importances_mean, drops.mean(axis=0), atol=1e-13)
    assert_allclose(found.importances_std, drops.std(axis=0), atol=1e-13)


@pytest.mark.parametrize(("task", "name"), CASES)
def test_importances_equal_shuffling_and_predicting(task, name):
    assert_importances(*fit_case(task, name, bootstrap=True))


@pytest.mark.parametrize("dtype", [np.float32, np.uint8, np.int64, bool])
def test_many_rows_of_any_type_and_layout(dtype):
    rng = np.random.default_rng(0)
    X, y = rng.integers(9, size=(12, 900)).astype(dtype).T[::-1], rng.integers(3, size=900)
    assert_importances(tf.ExtraTreesClassifier(3, bootstrap=True, random_state=0).fit(X, y), X, y)


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_array])
def test_paths_with_many_features_of_any_density(form):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 40)) * (rng.random((600, 40)) < np.linspace(0, 1, 40))
    X, y = form(X), rng.normal(size=600)
    assert_importances(tf.ExtraTreesRegressor(2, bootstrap=True, max_features=1, random_state=0).fit(X, y), X, y)


def test_rows_with_more_detours_than_are_held_at_once():
    X = np.random.default_rng(0).integers(2, size=(100_000, 24), dtype=np.uint8)
    y = X.sum(axis=1) % 2
    assert_importances(tf.ExtraTreesClassifier(1, bootstrap=True, max_features=1, random_state=0).fit(X, y), X, y)


@pytest.mark.parametrize("kind", [tf.RandomForestClassifier, tf.RandomForestRegressor])
def test_a_noise_column_of_many_values_comes_out_near_zero(kind):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"signal": rng.choice(["low", "high"], 2000), "noise": rng.random(2000), "count": 1})
    y = (frame["signal"] == "high") ^ (rng.random(2000) < 0.2)
    forest = kind(40, random_state=0).fit(frame, y)
    found = oob_importance(forest, frame[["noise", "count", "signal"]], y)
    assert found.feature_names == ["signal", "noise", "count"]
    assert forest.feature_importances_[1] > 0.5
    assert abs(found.importances_mean[1]) < 0.15 * found.importances_mean[0]
    assert found.importances_mean[2] == found.importances_std[2] == 0


def test_same_bits_for_any_threads_and_after_pickling():
    forest, X, y, _ = fit_case("regression", "gaps", n_estimators=20)
    expected = oob_importance(forest, X, y)
    for n_jobs in 2, 7:
        found = oob_importance(pickle.loads(pickle.dumps(forest)).set_params(n_jobs=n_jobs), X, y)
        assert_array_equal(found.importances_mean, expected.importances_mean)
        assert_array_equal(found.importances_std, expected.importances_std)


@pytest.mark.parametrize("unit", [2.0**-900, 2.0**900])
def test_the_unit_of_the_targets_does_not_matter(unit):
    forest, X, y, _ = fit_case("regression", "plain")
    expected = oob_importance(forest, X, y).importances_mean
    assert_allclose(oob_importance(forest.fit(X, y * unit), X, y * unit).importances_mean, expected)
    assert not oob_importance(forest.fit(X, y * 0 + unit), X, y * 0 + unit).importances_mean.any()


def test_rows_of_weight_zero_have_no_effect():
    forest, X, y, weights = fit_case("regression", "weights")
    expected = oob_importance(forest, X, y).importances_mean
    X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
    assert_array_equal(oob_importance(forest.fit(X, y, weights), X, y).importances_mean, expected)


@pytest.mark.parametrize("task", ["regression", "classification"])
@pytest.mark.parametrize("name", ["plain", "sparse"])
def test_other_rows_are_refused(task, name):
    forest, X, y, _ = fit_case(task, name)
    for other in (X[:50], y[:50]), (X[::-1], y[::-1]), (X * 2, y), (X, y[::-1]), (X, y + 1), (X, np.c_[y, y]):
        with pytest.raises(ValueError, match="needs the training data"):
            oob_importance(forest, *other)


def test_models_without_out_of_bag_rows_are_refused():
    forest, X, y, _ = fit_case("regression", "plain", warm_start=True)
    with pytest.raises(TypeError, match="takes a forest"):
        oob_importance(forest[0], X, y)
    with pytest.raises(ValueError, match="rows that each tree drew"):
        oob_importance(forest.set_params(n_estimators=6).fit(X[:50], y[:50]), X[:50], y[:50])
    with pytest.raises(ValueError, match="bootstrap=True"):
        oob_importance(tf.ExtraTreesRegressor(2).fit(X, y), X, y)
    with pytest.raises(ValueError, match="Lower max_samples"):
        oob_importance(tf.RandomForestRegressor(2, max_samples=50.0).fit(X, y), X, y)
