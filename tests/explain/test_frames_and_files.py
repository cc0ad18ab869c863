"""Every explanation, on a table as users have it and on a model that has been stored."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import treeforge as tf
from estimator_cases import outputs
from treeforge.convert import from_sklearn
from treeforge.explain import neighbors, oob_importance, shap_values

N_ROWS = 300
NAMES = ["town", "grade", "age", "member", "joined", "<b>$x^$"]
MODELS = {
    "regressor": (tf.RandomForestRegressor, {"keep_targets": True, "min_samples_leaf": 3}),
    "classifier": (tf.RandomForestClassifier, {"class_weight": {"fair": 2}}),  # heavier, it is never out of bag
    "hard voting": (tf.ExtraTreesClassifier, {"voting": "hard", "bootstrap": True, "min_samples_leaf": 3}),
}


def make_frame():
    rng = np.random.default_rng(0)
    columns = [
        pd.Series(rng.choice(list("abcdefgh"), N_ROWS)).mask(rng.random(N_ROWS) < 0.1),
        pd.Categorical(rng.choice(["low", "mid", "high"], N_ROWS), ["low", "mid", "high"], ordered=True),
        pd.Series(rng.integers(90, size=N_ROWS), dtype="Int16").mask(rng.random(N_ROWS) < 0.1),
        rng.random(N_ROWS) < 0.5,
        pd.to_datetime(rng.integers(10**9, size=N_ROWS), unit="s").as_unit("us"),
        rng.random(N_ROWS, np.float32),
    ]
    frame = pd.DataFrame(dict(zip(NAMES, columns, strict=True)))
    return frame, 3 * frame["town"].isin(["b", "e", "g"]) + frame["age"].isna() + rng.normal(0, 0.2, N_ROWS)


def explain_everything(forest, X, y):
    explained, importances = shap_values(forest, X), oob_importance(forest, X, y)
    assert explained.feature_names == importances.feature_names == NAMES
    found = [explained.values, explained.base_values, importances.importances_mean, importances.importances_std]
    found += neighbors(forest, X, X, 3)
    return [*found, forest.predict_quantiles(X, [0.1, 0.9])] if hasattr(forest, "keep_targets") else found


@pytest.fixture(scope="module", params=MODELS)
def case(request):
    (kind, arguments), (X, y) = MODELS[request.param], make_frame()
    y = y if request.param == "regressor" else pd.cut(y, [-9, 0.5, 2, 9], labels=["poor", "fair", "good"])
    forest = kind(40, random_state=0, **arguments).fit(X, y)
    return forest, X, y, explain_everything(forest, X, y)


def assert_same(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        assert_array_equal(ours, theirs)


def test_the_telling_columns_stand_out(case):
    forest, X, _, (values, base_values, importances, *_) = case
    assert_allclose(values.sum(axis=1) + base_values, outputs(forest, X), atol=1e-13)
    sizes = np.abs(values).reshape(N_ROWS, len(NAMES), -1).mean(axis=(0, 2))
    for measure in sizes, importances:
        assert [NAMES[i] for i in np.argsort(-measure)[:2]] == ["town", "age"]


def test_other_forms_of_the_table_give_the_same_bits(case):
    forest, X, y, expected = case
    recoded = X.astype({"town": pd.CategoricalDtype(list("zhgfedcba")), "age": "Float64", "joined": "datetime64[ns]"})
    for table in X[NAMES[::-1]], recoded, pl.from_pandas(X):
        assert_same(explain_everything(forest, table, y.tolist()), expected)


@pytest.mark.parametrize("n_jobs", [1, 2, 7])
def test_a_loaded_model_gives_the_same_bits_on_any_threads(case, n_jobs, tmp_path):
    forest, X, y, expected = case
    forest.save(tmp_path / "model")
    assert_same(explain_everything(tf.load(tmp_path / "model").set_params(n_jobs=n_jobs), X, y), expected)


def test_a_missing_column_is_named(case):
    forest, X, y, _ = case
    short = X.drop(columns="age")
    for call, arguments in (shap_values, [short]), (oob_importance, [short, y]), (neighbors, [X, short, 1]):
        with pytest.raises(ValueError, match="age"):
            call(forest, *arguments)


def test_a_level_seen_only_in_rows_of_weight_zero_does_not_hide_the_training_data():
    X, y = make_frame()
    forest = tf.RandomForestRegressor(4, random_state=0).fit(X, y, X["town"] != "a")
    assert oob_importance(forest, X, y).importances_mean.argmax() == 0


def test_a_converted_model_has_shap_values_but_no_bags():
    ensemble = pytest.importorskip("sklearn.ensemble")
    X = np.random.default_rng(0).normal(size=(60, 3))
    theirs = ensemble.RandomForestRegressor(3, random_state=0).fit(X, X[:, 0])
    explained = shap_values(from_sklearn(theirs), X)
    assert_allclose(explained.values.sum(axis=1) + explained.base_values, theirs.predict(X), atol=1e-13)
    with pytest.raises(ValueError, match="converted"):
        oob_importance(from_sklearn(theirs), X, X[:, 0])
