"""Sweeping small trees gives the bits that walking them does."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array

import treeforge as tf
from treeforge._kernels.predict.sweep import plan_sweep
from treeforge._model.predictor import MIN_SWEPT_ROWS

rng = np.random.default_rng(0)
X = np.column_stack([rng.normal(size=400), rng.integers(4, size=400), 1.7e9 + rng.integers(50, size=400)])
X[rng.random(X.shape) < 0.1] = np.nan
X[:5, 0] = [np.inf, -np.inf, 0.0, -0.0, 1e300]
Y = rng.integers(3, size=(400, 2))


def is_swept(forest):
    return plan_sweep(forest._fitted.predictor(1)._voting_forest()[0]) is not None


@np.errstate(over="ignore")
def rows_at_thresholds(forest):
    """Each cell is a value of X, a threshold, or the next number on either side of one."""
    rng, columns = np.random.default_rng(1), []
    for feature, own in enumerate(X.T):
        thresholds = np.concatenate([tree.tree_.threshold[tree.tree_.feature == feature] for tree in forest])
        cells = np.concatenate([own, thresholds, np.nextafter(thresholds, np.inf), np.nextafter(thresholds, -np.inf)])
        columns.append(rng.choice(cells, MIN_SWEPT_ROWS + 77))
    return np.column_stack(columns)


@pytest.mark.parametrize(
    ("forest", "y", "method"),
    [
        (tf.RandomForestRegressor(30, max_depth=5), Y, "predict"),
        (tf.RandomForestRegressor(60, max_samples=2), Y[:, 0], "predict"),  # some trees are one leaf
        (tf.ExtraTreesClassifier(30, max_depth=6), Y[:, 0], "predict_proba"),
        (tf.RandomForestClassifier(30, max_leaf_nodes=40), Y[:, 0] > 0, "predict_proba"),
        (tf.IsolationForest(n_estimators=30), None, "score_samples"),
    ],
)
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_many_rows_get_what_a_few_at_a_time_do(forest, y, method, n_jobs):
    predict = getattr(forest.set_params(n_jobs=n_jobs, random_state=0).fit(X, y), method)
    rows = rows_at_thresholds(forest)
    assert is_swept(forest)
    for table in rows, np.asfortranarray(rows.clip(-1e38, 1e38), np.float32):
        assert_array_equal(predict(table), np.concatenate([predict(part) for part in np.array_split(table, 3)]))
    assert_array_equal(predict(csr_array(rows)), predict(rows))


def test_trees_that_do_not_fit_sixteen_bits_or_gain_nothing_are_walked():
    column, y = rng.normal(size=(3000, 1)), rng.integers(600, size=3000)
    assert is_swept(tf.ExtraTreesRegressor(30, max_depth=6).fit(column, y))
    assert not is_swept(tf.ExtraTreesRegressor(1200, max_depth=6).fit(column, y))  # too many thresholds
    assert not is_swept(tf.ExtraTreesRegressor(30).fit(column, y))
    assert not is_swept(tf.ExtraTreesRegressor(30, max_depth=3, categorical_features=[1]).fit(X, Y))

    labels = rng.integers(40_000, size=100_000)
    assert not is_swept(tf.ExtraTreesClassifier(30, max_depth=2).fit(rng.normal(size=(100_000, 1)), labels))
