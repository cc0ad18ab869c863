import pickle
import sys
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.tree
from convert_cases import (
    HAS_CATEGORIES,
    each_case,
    fit,
    make_table,
    needs_categories,
    probabilities,
    rows_at_thresholds,
    with_strangers,
)
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.inspection import partial_dependence

import treeforge as tf
from estimator_cases import make_data
from treeforge.convert import from_sklearn, to_sklearn

pytestmark = pytest.mark.filterwarnings("error", "ignore:This model has categories")


@each_case
def test_float32_rows_next_to_thresholds_get_the_same_predictions(case):
    ours, X = fit(case, getattr(tf, case[0]))
    theirs, rows = pickle.loads(pickle.dumps(to_sklearn(ours))), rows_at_thresholds(ours, X, np.float32)
    assert (type(theirs).__name__, type(theirs).__module__.split(".")[0]) == (case[0], "sklearn")
    assert_array_equal(theirs.predict(rows), ours.predict(rows), strict=True)
    assert_array_equal(probabilities(theirs, rows), probabilities(ours, rows))
    assert_array_equal(theirs.apply(rows), ours.apply(rows))
    assert_allclose(theirs.feature_importances_, ours.feature_importances_, atol=1e-12)


@pytest.mark.parametrize("n_outputs", [1, 2])
def test_hard_voting_becomes_leaves_of_one_class(n_outputs):
    ours, X = fit(("RandomForestClassifier", {"voting": "hard", "max_depth": 3}, n_outputs), tf.RandomForestClassifier)
    rows = X.astype(np.float32)
    assert_array_equal(probabilities(to_sklearn(ours), rows), probabilities(ours, rows))


@pytest.mark.parametrize("kind", [tf.DecisionTreeClassifier, partial(tf.ExtraTreesClassifier, 2)])
@pytest.mark.parametrize("first", [[True, False], [3, 10], ["a", "b"], np.uint8([1, 2])])
@pytest.mark.parametrize("second", [["long", "longer"], [-1, 1000]])
def test_each_output_keeps_the_type_of_its_labels(kind, first, second):
    ours = kind(random_state=0).fit([[0], [1]], pd.DataFrame({"first": first, "second": second}))
    assert to_sklearn(ours).predict([[0], [1]]).T.tolist() == [list(first), second]


def test_scikit_learns_tools_take_it():
    X, y = make_data(tf.RandomForestRegressor)
    X = pd.DataFrame(X, columns=list("abcd"))
    forest = tf.RandomForestRegressor(4, criterion="friedman_mse", random_state=np.random.default_rng(0)).fit(X, y)
    del forest.estimators_[0]
    theirs = to_sklearn(forest)
    assert theirs.feature_names_in_.tolist() == list("abcd")
    assert sklearn.tree.export_text(theirs[0]).count("value:") > 20
    (curve,) = partial_dependence(theirs, X, ["a"], method="recursion", grid_resolution=3)["average"]
    assert curve[0] < curve[2]
    assert len(clone(theirs).fit(X, y)) == 3
    assert len(theirs.set_params(warm_start=True, n_estimators=5).fit(X, y)) == 5


def test_a_tree_of_depth_1499_goes_there_and_back():
    X, y = np.arange(1500)[:, None], np.arange(1500) % 2
    assert_array_equal(from_sklearn(to_sklearn(tf.DecisionTreeClassifier().fit(X, y))).predict(X), y)


@pytest.mark.parametrize("x", [1.7e9 + np.arange(1, 4), 1 + np.arange(1, 4) * 1e-12, [1, 1e39, 1e40], [-1e300, 0, 1]])
def test_a_split_that_float32_cannot_make_is_refused(x):
    with pytest.raises(ValueError, match=r"split of feature 'when' at .* float32"):
        to_sklearn(tf.DecisionTreeClassifier().fit(pd.DataFrame({"when": x}), [0, 1, 0]))


def test_splits_that_float32_just_makes_are_kept():
    x = np.float32([1, 1 + 2**-23, 1 + 2**-22, -np.inf, np.inf, np.nan, -3.4e38, 3.4e38])
    ours, finite = tf.DecisionTreeRegressor().fit(x[:, None], np.arange(8)), ~np.isinf(x)
    assert_array_equal(to_sklearn(ours).predict(x[finite, None]), np.arange(8)[finite])
    # Close thresholds in different branches leave no branch empty.
    X = np.array([[0, 0], [0, 1 + 2e-12], [1, 0], [1, 1 + 4e-12]])
    assert_array_equal(to_sklearn(tf.DecisionTreeRegressor().fit(X, [0, 1, 8, 9])).predict(X), [0, 1, 8, 9])


@needs_categories
@pytest.mark.parametrize("kind", [tf.DecisionTreeClassifier, tf.RandomForestClassifier, tf.ExtraTreesClassifier])
def test_it_takes_the_same_table_of_categories(kind):
    X, y = make_table(256, 3000)
    X["grade"] = pd.Categorical.from_codes(np.arange(len(X)) % 4 - 1, ["low", "medium", "high"], ordered=True)
    X["rank"] = pd.Categorical.from_codes(np.arange(len(X)) % 3, [3, 1, 2], ordered=True)
    X["blank"] = np.nan
    ours = kind(random_state=0, max_depth=8, **({} if kind is tf.DecisionTreeClassifier else {"n_estimators": 3}))
    theirs, rows = pickle.loads(pickle.dumps(to_sklearn(ours.fit(X, y)))), with_strangers(X)
    assert_array_equal(theirs.predict_proba(rows), ours.predict_proba(rows))
    assert_array_equal(theirs.predict_proba(pl.from_pandas(rows)), ours.predict_proba(rows))
    assert_array_equal(from_sklearn(theirs).predict_proba(rows), ours.predict_proba(rows))


@needs_categories
def test_it_takes_the_same_array_of_categories():
    X = np.array([[10.0], [20], [30], [np.nan], [15]])
    ours = tf.DecisionTreeRegressor(categorical_features=[0]).fit(X[:4], [5, 0, 6, 9])
    assert to_sklearn(ours).predict(X).tolist() == [5, 0, 6, 9, 9]


@needs_categories
@pytest.mark.parametrize("ordered", [False, True])
def test_categories_bring_a_warning_of_the_tools_that_misread_them(ordered):
    X = pd.DataFrame({"x": [1, 2], "grade": pd.Categorical(["a", "b"], ordered=ordered)})
    with pytest.warns(UserWarning, match=r"feature 'grade'.*shap and treelite.*explain.shap_values.*enums") as caught:
        to_sklearn(tf.ExtraTreesRegressor(3).fit(X, [0, 1]))
    assert [warning.filename for warning in caught] == [__file__]


def test_columns_that_scikit_learn_cannot_take_are_refused_by_name():
    for column, reason in [
        (pd.date_range("2020-01-01", periods=300), "holds datetimes"),
        (pd.cut(np.arange(300), [-1, 18, 65, np.inf]), "levels are intervals"),
        (pd.qcut(np.arange(300) / 7, 3).as_unordered(), "levels are intervals"),
        (pd.cut(pd.date_range("2020-01-01", periods=300), 3), "levels are intervals"),
        (pd.cut(pd.to_timedelta(np.arange(300), "h"), 3), "levels are intervals"),
        (pd.Categorical(np.arange(300).astype(str)), "has 300 levels" if HAS_CATEGORIES else "needs scikit-learn 1.10"),
    ]:
        with pytest.raises(ValueError, match=f"feature 'x': .*{reason}"):
            to_sklearn(tf.DecisionTreeRegressor().fit(pd.DataFrame({"x": column}), np.arange(300)))


def test_what_is_no_fitted_model_is_refused():
    with pytest.raises(TypeError, match="treeforge tree or forest"):
        to_sklearn(sklearn.tree.DecisionTreeRegressor())
    with pytest.raises(tf.NotFittedError):
        to_sklearn(tf.RandomForestRegressor())


def test_without_scikit_learn_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.tree", None)
    with pytest.raises(ImportError, match="pip install 'scikit-learn'"):
        to_sklearn(tf.DecisionTreeRegressor().fit([[0]], [1]))
