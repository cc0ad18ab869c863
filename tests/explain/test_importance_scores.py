import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

import treeforge as tf
from treeforge.explain import oob_importance
from treeforge.explain._importance import shuffle_out_of_bag

RNG = np.random.default_rng(0)
X = RNG.normal(size=(4000, 3))
RARE = RNG.random(4000) < 0.05 * (X[:, 1] > 0.8)


def mean_drops(forest, X, score):
    """By shuffling whole columns. `score` takes a member, a table and the rows that it stands for."""
    drops = np.empty((len(forest), X.shape[1]))
    for tree, member in enumerate(forest):
        rows = shuffle_out_of_bag(forest._fitted.bags.sampler, member.random_state)
        for feature in range(X.shape[1]):
            shuffled = X[rows]
            shuffled[:, feature] = np.roll(shuffled[:, feature], -1)
            drops[tree, feature] = score(member, X[rows], rows) - score(member, shuffled, rows)
    return drops.mean(axis=0)


@pytest.mark.parametrize(
    ("scoring", "n_classes"),
    [("neg_brier_score", 2), ("neg_brier_score", 3), ("roc_auc", 2), ("balanced_accuracy", 3), ("r2", None)],
)
def test_scores_equal_scikit_learns_on_shuffled_columns(scoring, n_classes):
    if (scoring, n_classes) == ("neg_brier_score", 3):
        pytest.importorskip("sklearn", "1.7")  # before, its Brier score knows only two classes
    table, y = X[:300], X[:300, 0] + X[300:600, 0]
    kind = tf.RandomForestClassifier if n_classes else tf.RandomForestRegressor
    y = np.digitize(y, [0, 1][: n_classes - 1]) if n_classes else y
    forest, scorer = kind(3, min_samples_leaf=3, random_state=0, n_jobs=2).fit(table, y), metrics.get_scorer(scoring)
    expected = mean_drops(forest, table, lambda member, shuffled, rows: scorer(member, shuffled, y[rows]))
    assert_allclose(oob_importance(forest, table, y, scoring).importances_mean, expected, atol=1e-13)


def test_log_loss_gives_each_leaf_one_more_row():
    table, y = X[:300], np.column_stack([np.digitize(X[:300, 0] + X[300:600, 0], [0, 1]), X[:300, 1] > 0])
    forest = tf.RandomForestClassifier(3, random_state=0).fit(table, y)

    def score(member, shuffled, rows):
        n, total = member.tree_.n_node_samples[member.apply(shuffled)], 0
        for shares, labels in zip(member.predict_proba(shuffled), y.T, strict=True):
            right, prior = shares[np.arange(len(rows)), labels[rows]], np.bincount(labels)[labels[rows]] / 300
            total += np.log((n * right + prior) / (n + 1)).mean() / 2
        return total

    assert_allclose(oob_importance(forest, table, y, "neg_log_loss").importances_mean, mean_drops(forest, table, score))


def test_more_detours_than_are_held_at_once_are_all_recorded():
    table = np.random.default_rng(0).integers(2, size=(100_000, 24), dtype=np.uint8)
    y = table.sum(axis=1) % 2
    forest = tf.ExtraTreesClassifier(1, bootstrap=True, max_features=1, random_state=0).fit(table, y)
    found = oob_importance(forest, table, y, lambda truth, predicted: np.mean(truth == predicted))
    assert_allclose(found.importances_mean, oob_importance(forest, table, y).importances_mean, atol=1e-13)


def test_probabilities_see_a_rare_class_and_accuracy_says_that_it_cannot():
    forest = tf.RandomForestClassifier(20, min_samples_leaf=40, random_state=0).fit(X, RARE)
    for scoring in None, "recall":
        with pytest.warns(UserWarning, match="never predict class True.*neg_brier_score") as caught:
            assert not oob_importance(forest, X, RARE, scoring).importances_mean.any()
        assert caught[0].filename == __file__
    for scoring in "neg_brier_score", "neg_log_loss":
        with warnings.catch_warnings(action="error"):
            found = oob_importance(forest, X, RARE, scoring).importances_mean
        assert found[1] > 3 * abs(found[[0, 2]]).max()


def test_a_class_that_is_in_every_bag_is_named():
    forest = tf.RandomForestClassifier(10, max_depth=2, class_weight="balanced", random_state=0).fit(X, RARE)
    with pytest.warns(UserWarning, match="No row of class True is ever out of bag. Heavy rows"):
        oob_importance(forest, X, RARE, "neg_brier_score")
