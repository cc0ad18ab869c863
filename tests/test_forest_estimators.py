import joblib
import numpy as np
import pytest
import sklearn.ensemble
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.model_selection import train_test_split

import treeforge as tf
from estimator_cases import FORESTS, assert_same_trees, each, each_criterion, make, make_data, outputs
from treeforge._kernels.common.pages import MAPPED_BYTES


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
@pytest.mark.parametrize(
    ("ours", "theirs", "arguments", "margin"),
    [
        (tf.DecisionTreeClassifier, sklearn.tree.DecisionTreeClassifier, {}, 0.025),
        (tf.RandomForestClassifier, sklearn.ensemble.RandomForestClassifier, {"n_estimators": 25}, 0.015),
    ],
)
def test_accuracy_on_real_data_is_level_with_scikit_learns(load, ours, theirs, arguments, margin):
    data = load(return_X_y=True)
    splits = [train_test_split(*data, test_size=0.3, random_state=seed) for seed in range(12)]

    def mean_accuracy(kind):
        scores = []
        for seed, (X, X_test, y, y_test) in enumerate(splits):
            scores.append(kind(criterion="entropy", random_state=seed, **arguments).fit(X, y).score(X_test, y_test))
        return np.mean(scores)

    assert mean_accuracy(ours) >= mean_accuracy(theirs) - margin


def test_learning_a_diagonal_from_200_rows():
    X, X_new = np.split(np.random.default_rng(0).normal(size=(2200, 2)), [200])
    y, y_new = X.sum(axis=1) > 0, X_new.sum(axis=1) > 0
    tree = tf.DecisionTreeClassifier(max_depth=5, random_state=0).fit(X, y)
    forest = tf.RandomForestClassifier(n_estimators=100, random_state=0).fit(X, y)
    assert 0.9 < tree.score(X_new, y_new) < forest.score(X_new, y_new)
    assert_allclose(forest.feature_importances_, 0.5, atol=0.1)


def results(forest, X):
    return outputs(forest, X).tobytes(), forest.feature_importances_.tobytes(), forest.oob_score_


@each_criterion(FORESTS)
@pytest.mark.filterwarnings("ignore:.*drawn by every tree")
def test_any_number_of_jobs_gives_the_same_bits(kind, criterion):
    X, y = make_data(kind)
    X_new, weights = make_data(kind, n_rows=4000, seed=1)[0], np.linspace(0.1, 1, len(y))
    forest = make(kind, criterion=criterion, bootstrap=True, oob_score=True)
    assert len({results(forest.set_params(n_jobs=n).fit(X, y, weights), X_new) for n in (1, 2, 7, -1)}) == 1


@each(FORESTS)
def test_worker_processes_give_the_same_bits_as_threads(kind):
    X, y = make_data(kind)
    forest = make(kind, n_estimators=30, bootstrap=True, oob_score=True)
    expected = results(forest.fit(X, y), X)
    with joblib.parallel_config(backend="loky", n_jobs=2, max_nbytes=1):  # all arrays arrive as read-only maps
        assert results(forest.fit(X, y), X) == expected


def test_mapped_codes_reach_worker_processes():
    """joblib takes an array whose base is a mapping for one that has a file."""
    X = np.random.default_rng(0).random((MAPPED_BYTES // 100, 60))
    forest = tf.RandomForestRegressor(2, max_depth=2, n_jobs=2, random_state=0)
    expected = forest.fit(X, X[:, 0]).predict(X[:50])
    with joblib.parallel_config(backend="loky"):
        forest.fit(X, X[:, 0])
    assert np.array_equal(forest.predict(X[:50]), expected)


@each(FORESTS)
def test_seeding_in_each_way_that_numpy_offers(kind):
    X, y = make_data(kind)

    def grown(random_state):
        return make(kind, random_state=random_state).fit(X, y)

    assert_same_trees(grown(5), grown(np.random.RandomState(5)))
    assert_same_trees(grown(np.random.default_rng(5)), grown(np.random.default_rng(5)))
    np.random.seed(5)  # noqa: NPY002
    assert_same_trees(grown(None), grown(5))
    assert not np.array_equal(grown(None).feature_importances_, grown(5).feature_importances_)


@each(FORESTS)
def test_drawing_the_features_once_for_each_tree(kind):
    X, y = make_data(kind)

    def features_used(per):
        forest = make(kind, max_features=2, max_features_per=per).fit(X, y)
        return {frozenset(member.tree_.feature) - {-2} for member in forest}

    assert {len(features) for features in features_used("tree")} == {2}
    assert len(features_used("tree")) > 1
    assert max(map(len, features_used("node"))) == 4


@each(FORESTS[::2])
def test_hard_voting_counts_one_vote_a_tree(kind):
    X, y = make_data(kind)
    hard = make(kind, max_depth=2, voting="hard").fit(X, y)
    votes = np.mean([member.predict(X) for member in hard], axis=0)
    assert_array_equal(hard.predict_proba(X), np.column_stack([1 - votes, votes]))
    assert_array_equal(hard.predict(X), votes > 0.5)
    soft = hard.set_params(voting="soft").predict_proba(X)
    assert_allclose(soft, np.mean([member.predict_proba(X) for member in hard], axis=0))
    assert not np.allclose(soft[:, 1], votes)


def test_watching_the_progress_of_a_fit(capsys):
    X, y = make_data(tf.RandomForestRegressor)
    make(tf.RandomForestRegressor, n_jobs=2).fit(X, y)
    assert capsys.readouterr().err == ""
    make(tf.RandomForestRegressor, n_jobs=2, verbose=1).fit(X, y)
    assert "8/8" in capsys.readouterr().err
