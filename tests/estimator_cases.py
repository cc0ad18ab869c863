"""The eight estimators, and small data for any of them."""

import numpy as np
import pytest

import treeforge as tf

TREES = [tf.DecisionTreeClassifier, tf.DecisionTreeRegressor, tf.ExtraTreeClassifier, tf.ExtraTreeRegressor]
FORESTS = [tf.RandomForestClassifier, tf.RandomForestRegressor, tf.ExtraTreesClassifier, tf.ExtraTreesRegressor]
ESTIMATORS = TREES + FORESTS
CLASSIFIERS, REGRESSORS = ESTIMATORS[::2], ESTIMATORS[1::2]
REGRESSION_CRITERIA = ["squared_error", "absolute_error", "poisson"]


def each(kinds):
    return pytest.mark.parametrize("kind", kinds)


def each_criterion(kinds):
    pairs = [(k, c) for k in kinds for c in (["gini", "entropy"] if k in CLASSIFIERS else REGRESSION_CRITERIA)]
    return pytest.mark.parametrize(("kind", "criterion"), pairs)


def make(kind, **arguments):
    return kind(**{"random_state": 0, **({"n_estimators": 8} if kind in FORESTS else {}), **arguments})


def make_on_all_rows(kind, **arguments):
    """An estimator whose every tree sees every row, and so can fit its training data exactly."""
    return make(kind, **({"bootstrap": False} if kind in FORESTS else {}), **arguments)


def make_data(kind, n_rows=120, seed=0):
    """Four features, of which the first two decide y: two classes, or positive values."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 4))
    signal = X[:, 0] + X[:, 1] + rng.normal(scale=0.3, size=n_rows)
    return X, (signal > 0).astype(int) if kind in CLASSIFIERS else np.exp(signal / 2)


def outputs(model, X):
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)


def trees_of(model):
    return [member.tree_ for member in getattr(model, "estimators_", [model])]


def assert_same_trees(model, other):
    for ours, theirs in zip(trees_of(model), trees_of(other), strict=True):
        for name in ("feature", "threshold", "missing_go_to_left", "value", "n_node_samples"):
            np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name), err_msg=name)
