import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
import sklearn.tree
from convert_cases import (
    each_case,
    fit,
    make_table,
    needs_categories,
    probabilities,
    rows_at_thresholds,
    with_strangers,
)
from numpy.testing import assert_allclose, assert_array_equal

import treeforge as tf
from estimator_cases import trees_of
from treeforge.convert import from_sklearn, to_sklearn

# scikit-learn's forests say this of their own encoded categories.
pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")


def their(name):
    return getattr(sklearn.tree, name, None) or getattr(sklearn.ensemble, name)


@each_case
def test_rows_next_to_thresholds_get_the_same_predictions(case):
    theirs, X = fit(case, their(case[0]))
    ours, rows = from_sklearn(theirs), rows_at_thresholds(theirs, X)
    assert type(ours) is getattr(tf, case[0])
    assert_array_equal(ours.predict(rows), theirs.predict(rows), strict=True)
    # Shares are divided anew from weights, which come back exactly if they were whole numbers.
    rounding = 1e-15 if {"class_weight", "monotonic_cst"} & set(case[1]) else 0
    assert_allclose(probabilities(ours, rows), probabilities(theirs, rows), rtol=0, atol=rounding)
    assert_array_equal(probabilities(to_sklearn(ours), rows), probabilities(ours, rows))


@each_case
def test_the_nodes_and_the_arguments_carry_over(case):
    theirs, _ = fit(case, their(case[0]))
    ours = pickle.loads(pickle.dumps(from_sklearn(theirs)))
    assert theirs.get_params().items() <= ours.get_params().items()
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-12)
    for one, other in zip(trees_of(ours), trees_of(theirs), strict=True):
        for name in ("n_node_samples", "weighted_n_node_samples", "impurity", "value"):
            assert_allclose(np.sort(getattr(one, name), axis=0), np.sort(getattr(other, name), axis=0), atol=1e-12)


@pytest.mark.parametrize("threshold", [0.0, -1e-45, 1e-45, 1.0, -2.0, 0.1, 16777217.0, 3e38, -3.4e38])
def test_the_rounding_is_followed_where_float32_changes_its_step(threshold):
    theirs = sklearn.tree.DecisionTreeRegressor().fit([[0], [1]], [0, 1])
    theirs.tree_.threshold[0] = threshold
    rows = rows_at_thresholds(theirs, np.zeros((1, 1)))
    with np.errstate(over="ignore"):  # scikit-learn sums X to look for infinities
        assert_array_equal(from_sklearn(theirs).predict(rows), theirs.predict(rows))


def test_infinities_go_where_the_largest_values_go():
    theirs = sklearn.tree.DecisionTreeRegressor().fit([[0], [1], [np.nan]], [0, 1, 9])
    assert from_sklearn(theirs).predict([[-np.inf], [np.inf], [np.nan]]).tolist() == [0, 1, 9]


def test_a_class_that_leads_by_the_last_bit_still_wins():
    rng = np.random.default_rng(0)
    weights = np.repeat(rng.uniform(1, 2, (300, 1)), 3, axis=1)
    weights[:, 1] = np.nextafter(weights[:, 1], 2)
    weights[:, 2] = rng.uniform(0.1, 1, 300)
    X = np.repeat(np.arange(300), 3)[:, None]
    theirs = sklearn.tree.DecisionTreeClassifier().fit(X, np.tile([0, 1, 2], 300), weights.ravel())
    assert_array_equal(from_sklearn(theirs).predict(X), theirs.predict(X))


@each_case
def test_a_converted_model_is_saved_and_explained_like_any_other(case, tmp_path):
    theirs, X = fit(case, their(case[0]))
    converted = from_sklearn(theirs)
    converted.save(tmp_path / "model")
    loaded = tf.load(tmp_path / "model")
    assert_array_equal(probabilities(loaded, X), probabilities(converted, X))
    found = tf.explain.shap_values(loaded, X[:9])
    sums = [part.values.sum(axis=1) + part.base_values for part in (found if isinstance(found, list) else [found])]
    assert_allclose(np.hstack(sums), probabilities(theirs, X[:9]), atol=1e-9)


def test_a_monotonic_tree_of_one_class():
    ours = from_sklearn(sklearn.tree.DecisionTreeClassifier(monotonic_cst=[1]).fit([[0], [1]], [7, 7]))
    assert ours.tree_.value.tolist() == [[[1]]]


def test_names_and_labels_carry_over_and_bags_do_not():
    X = pd.DataFrame({"a": [1, 2, 3, 4], "b": [9, 9, 0, 0]})
    theirs = sklearn.ensemble.RandomForestClassifier(3, random_state=0).fit(X, pd.Series(["x", "x", "y", "y"]))
    ours = from_sklearn(theirs)
    assert_array_equal(ours.predict(X[["b", "a"]]), theirs.predict(X))
    with pytest.raises(ValueError, match="converted"):
        _ = ours.estimators_samples_
    assert len(ours.set_params(warm_start=True, n_estimators=5).fit(X, ["x", "x", "y", "y"])) == 5


@needs_categories
@pytest.mark.parametrize(
    ("name", "n_levels"),
    [("DecisionTreeClassifier", 200), ("RandomForestClassifier", 40), ("ExtraTreesClassifier", 999)],
)
def test_sets_and_hashes_of_categories(name, n_levels):
    X, y = make_table(n_levels, 600)
    size = {} if name.startswith("Decision") else {"n_estimators": 3}
    theirs = their(name)(categorical_features=["town", "code"], random_state=0, **size).fit(X, y)
    rows = with_strangers(X)
    assert_array_equal(from_sklearn(theirs).predict_proba(rows), theirs.predict_proba(rows))


@needs_categories
def test_a_member_of_a_forest_takes_the_numbers_of_the_categories():
    X, y = make_table()
    forest = sklearn.ensemble.RandomForestClassifier(1, categorical_features=[0, 2], random_state=0).fit(X, y)
    numbers = forest._preprocess_X(X, reset=False)
    assert_array_equal(from_sklearn(forest[0]).predict_proba(numbers), forest.predict_proba(X))


@needs_categories
def test_none_as_a_category_is_refused():
    theirs = sklearn.tree.DecisionTreeClassifier(categorical_features=[0]).fit(np.array([["a"], [None]]), [0, 1])
    with pytest.raises(ValueError, match="feature 0: it has the category None"):
        from_sklearn(theirs)


def test_what_is_no_fitted_tree_or_forest_is_refused():
    class Doubling(sklearn.tree.DecisionTreeRegressor):
        def predict(self, X):
            return 2 * super().predict(X)

    X, y = [[0], [0], [1]], [0, 1, 1]
    with pytest.raises(TypeError, match="GradientBoostingClassifier"):
        from_sklearn(sklearn.ensemble.GradientBoostingClassifier(n_estimators=1).fit(X, y))
    with pytest.raises(TypeError, match="predict method of its own"):
        from_sklearn(Doubling().fit(X, y))
    with pytest.raises(tf.NotFittedError):
        from_sklearn(sklearn.ensemble.RandomForestRegressor())
    with pytest.raises(ValueError, match="negative weights"):
        from_sklearn(sklearn.tree.DecisionTreeClassifier().fit(X, y, [3, -1, 3]))
    forest = sklearn.ensemble.RandomForestClassifier(1).fit(X, y)
    forest.estimators_.append(sklearn.tree.DecisionTreeClassifier().fit(X, [0, 1, 2]))
    with pytest.raises(ValueError, match=r"estimators_\[1\]"):
        from_sklearn(forest)
