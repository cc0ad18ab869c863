"""Small models that between them use every part of the stored form, and a way to compare two models."""

import warnings
from dataclasses import fields, is_dataclass
from functools import cache

import numpy as np
import pandas as pd

import treeforge as tf
from estimator_cases import trees_of

N_ROWS = 48


def numbers():
    X = np.random.default_rng(0).normal(size=(N_ROWS, 3))
    X[::7, 1] = np.nan
    X[5, 2] = -np.inf
    return X


def frame():
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "size": numbers()[:, 1],
            "città": rng.choice(["Rome", "Oslo", 'a"b\\', "", "東京"], N_ROWS),
            "grade": pd.Categorical(rng.choice(["low", "high"], N_ROWS), ["low", "high"], ordered=True),
            "seen": pd.to_datetime(rng.integers(10**9, size=N_ROWS), unit="s", utc=True),
            "shop": pd.Categorical(rng.integers(6, size=N_ROWS)),
        }
    )


@cache
def cases():
    """By name: a fitted model, which no test may change, and a table for it."""
    rng = np.random.default_rng(2)
    X, table = numbers(), frame()
    words, flags = rng.choice(["no", "yes", "maybe"], N_ROWS), rng.random(N_ROWS) < 0.5
    values, weights = rng.gamma(2, size=(N_ROWS, 2)), rng.random(N_ROWS).round(1)
    pairs = np.column_stack([flags, rng.integers(3, 7, N_ROWS)])
    forest = {"n_estimators": 3, "random_state": 0}
    plans = {
        "table": (tf.RandomForestClassifier(**forest, oob_score=True, min_samples_leaf=2), table, words, weights),
        "values": (tf.RandomForestRegressor(**forest, oob_score=True, keep_targets=True), table, values, None),
        "outputs": (tf.ExtraTreesClassifier(**forest, voting="hard", max_depth=3), X, pairs, weights),
        "medians": (tf.ExtraTreesRegressor(**forest, criterion="absolute_error", max_depth=3), X, values[:, 0], None),
        "monotonic": (tf.DecisionTreeClassifier(monotonic_cst=[1, 0, -1], random_state=0), X, flags, None),
        "pruned": (tf.DecisionTreeRegressor(criterion="poisson", ccp_alpha=0.01, random_state=0), X, values, weights),
        "one leaf": (tf.ExtraTreeRegressor(random_state=0), X, np.zeros(N_ROWS), None),
        "balanced": (tf.RandomForestClassifier(**forest, class_weight="balanced_subsample"), X, words, None),
    }
    with warnings.catch_warnings(action="ignore"):  # three trees leave some rows in every bag
        fitted = {name: (model.fit(X, y, weights), X) for name, (model, X, y, weights) in plans.items()}
    return fitted | {"member": (fitted["table"][0][1], table)}


def observe(model, X):
    """All that a user can read from a fitted model."""
    names = [name for name in dir(model) if name.endswith("_") and name[0] != "_" and hasattr(model, name)]
    seen = {name: getattr(model, name) for name in names if name not in ("tree_", "estimator_", "estimators_")}
    for method in ("predict", "predict_proba", "apply"):
        seen[method] = getattr(model, method)(X) if hasattr(model, method) else None
    if getattr(model, "keep_targets", False):
        seen["quantiles"] = model.predict_quantiles(X, [0.1, 0.9])
    seen["trees"] = list(map(observe_tree, trees_of(model)))
    seen["arguments"] = [each.get_params() for each in (model, *getattr(model, "estimators_", ()))]
    return seen


def observe_tree(tree):
    return [*stored_arrays(tree), tree.value, tree.impurity, repr(tree.root)]


def stored_arrays(tree):
    parts = [getattr(tree._tree, field.name) for field in fields(tree._tree) if field.name != "criterion"]
    groups = [[getattr(part, field.name) for field in fields(part)] if is_dataclass(part) else [part] for part in parts]
    return [array for group in groups for array in group]


def bits(value):
    """The value in a form that is equal only for equal types and bits."""
    if isinstance(value, dict):
        return [(key, bits(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return type(value), list(map(bits, value))
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, bits(value.tolist()) if value.dtype == object else value.tobytes()
    return repr(value.item() if isinstance(value, np.generic) else value)


def assert_same_model(copy, model, X):
    assert type(copy) is type(model)
    seen, expected = observe(copy, X), observe(model, X)
    assert seen.keys() == expected.keys()
    for name in expected:
        assert bits(seen[name]) == bits(expected[name]), name
