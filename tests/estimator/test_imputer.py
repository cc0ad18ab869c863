import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import treeforge as tf


def make(n_estimators=10, **arguments):
    return tf.ForestImputer(n_estimators, **{"random_state": 0, **arguments})


def make_data(n_rows, seed=0, share=0.2):
    """Three numbers and a category, which all tell one hidden number; and the same with missing values."""
    rng = np.random.default_rng(seed)
    hidden = rng.uniform(-2, 2, n_rows)
    numbers = np.column_stack([hidden, -hidden, hidden**3]) + rng.normal(scale=0.05, size=(n_rows, 3))
    whole = np.column_stack([numbers, np.digitize(hidden, [-1, 0, 1]) * 7 % 4])
    return whole, np.where(rng.random(whole.shape) < share, np.nan, whole)


@pytest.mark.filterwarnings("ignore:.*does not inherit from")
def test_scikit_learns_estimator_checks_pass():
    results = estimator_checks.check_estimator(make(3, n_rounds=2), on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert sum(r["status"] == "passed" for r in results) > 40


@pytest.mark.parametrize(
    "check",
    [
        "transformer_get_feature_names_out",
        "transformer_get_feature_names_out_pandas",
        "set_output_transform",
        "set_output_transform_polars",
    ],
)
def test_names_and_containers_are_as_scikit_learn_expects(check):
    getattr(estimator_checks, f"check_{check}")("ForestImputer", make(2, n_rounds=1))


def test_a_table_that_scikit_learn_asks_for_has_the_columns_of_the_fit():
    X = pd.DataFrame(make_data(30)[1], np.arange(30) + 7, list("abcd"))
    imputer = make(2).fit(X)
    filled = imputer.transform(X)
    with sklearn.config_context(transform_output="pandas"):
        pd.testing.assert_frame_equal(imputer.transform(X[list("dcba")].assign(e=1)), filled)
        for other in X.to_numpy(), X.to_dict("records"):
            pd.testing.assert_frame_equal(imputer.transform(other), filled.reset_index(drop=True))


def test_the_rounds_equal_a_loop_over_forests():
    X = make_data(150)[1]
    missing, filled, seeds = np.isnan(X), X.copy(), np.random.RandomState(0)
    for source in X, filled, filled:
        for at in missing.sum(axis=0).argsort(kind="stable"):
            kind = tf.RandomForestClassifier if at == 3 else tf.RandomForestRegressor
            forest = kind(10, min_samples_split=5, max_features="sqrt", random_state=seeds)
            others, rows = np.delete(source, at, axis=1), missing[:, at]
            forest.set_params(categorical_features=None if at == 3 else [2])
            filled[rows, at] = forest.fit(others[~rows], X[~rows, at]).predict(others[rows])
    assert_array_equal(make(categorical_features=[3]).fit_transform(X), filled)


@pytest.mark.parametrize("share_at_fit", [0, 0.2])
def test_new_rows_are_filled_near_the_truth(share_at_fit):
    truth, X = make_data(400, seed=1)
    filled = make(20, categorical_features=[3]).fit(make_data(600, share=share_at_fit)[1]).transform(X)
    missing = np.isnan(X)
    assert_array_equal(filled[~missing], X[~missing])
    assert (np.sqrt(np.mean((filled - truth) ** 2, axis=0, where=missing)) < 0.5 * truth.std(axis=0))[:3].all()
    assert np.mean(filled == truth, axis=0, where=missing)[3] > 0.8


def test_same_bits_for_any_threads_company_of_rows_and_after_pickling():
    X = make_data(200)[1]
    X[:, 1] = np.nan_to_num(X[:, 1])
    imputer, new = make(), make_data(30, seed=1)[1]
    assert_array_equal(imputer.fit_transform(X), imputer.transform(X))
    filled, pickled = imputer.transform(new), pickle.dumps(imputer)
    assert b"treeforge._" not in pickled
    for other in pickle.loads(pickled), make(n_jobs=2).fit(X):
        assert_array_equal(other.transform(new), filled)
    assert_array_equal(np.vstack([imputer.transform(row[None]) for row in new]), filled)


def test_a_column_without_a_forest_gets_its_median_or_commonest_level():
    X = pd.DataFrame({"size": [1.5, 2.5, 90.0, 3.5, 4.5], "town": list("abbba")})
    new = {"size": None, "town": None}
    assert make(skip_complete=True).fit(X).transform(new) == {"size": 3.5, "town": "b"}
    assert make().fit_transform([[1.5], [None], [2.5], [9.0]]).tolist() == [[1.5], [2.5], [2.5], [9.0]]


def test_a_column_without_values_stays_missing_with_a_warning():
    X = pd.DataFrame({"size": [1.5, None, 1.5], "note": None, "gone": np.nan})
    with pytest.warns(tf.DataWarning, match="no value to learn from for feature 'note', nor for 1 more") as caught:
        pd.testing.assert_frame_equal(make().fit_transform(X), X.assign(size=1.5))
    assert caught[0].filename == __file__


def test_infinities_stay_and_fill_nothing():
    X = make_data(100)[1]
    X[:10, 0] = np.inf
    filled = make().fit_transform(X)
    assert_array_equal(np.isfinite(filled), ~np.isinf(X))


def test_a_pipeline_routes_weights_past_it_and_clones_its_output():
    X, weights = make_data(60)[1], np.arange(60.0)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(make(), LinearRegression().set_fit_request(sample_weight=True))
        pipeline = clone(pipeline.set_output(transform="pandas")).fit(X, weights, sample_weight=weights)
    assert pipeline[-1].feature_names_in_.tolist() == ["x0", "x1", "x2", "x3"]


def test_a_failed_fit_names_its_cause_and_keeps_the_earlier_one():
    X = make_data(60)[1]
    with pytest.raises(tf.NotFittedError):
        make().transform(X)
    imputer = make().fit(X)
    filled = imputer.transform(X)
    with pytest.raises(ValueError, match="n_rounds must be an int of at least 1"):
        imputer.set_params(n_rounds=0).fit(X)
    assert_array_equal(imputer.transform(X), filled)
