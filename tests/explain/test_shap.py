from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import treeforge as tf
from estimator_cases import ESTIMATORS, each, make, make_data, outputs
from explained_models import CASES, dense, fit_case, goes_left
from treeforge.explain import shap_values
from treeforge.explain._quadrature import gauss_legendre


def expectation(tree, values, row, known, node=0):
    """Follow the row at splits on the known features, and both sides by their weight at the others."""
    left, right, weight = tree.children_left[node], tree.children_right[node], tree.weighted_n_node_samples
    if left < 0:
        return values[node]
    if tree.feature[node] in known:
        return expectation(tree, values, row, known, left if goes_left(tree, node, row) else right)
    return sum(weight[child] / weight[node] * expectation(tree, values, row, known, child) for child in (left, right))


def shapley_by_definition(forest, row):
    """The values, of shape (features, outputs, classes), and the base."""
    n = len(row)
    subsets = [frozenset(known) for size in range(n + 1) for known in combinations(range(n), size)]
    worth = dict.fromkeys(subsets, 0)
    for member in forest:
        values = member.tree_.value
        if getattr(forest, "voting", None) == "hard":
            values = np.eye(values.shape[2])[values.argmax(axis=2)]
        for known in subsets:
            worth[known] += expectation(member.tree_, values, row, known) / len(forest)
    gains = [
        sum((worth[known | {i}] - worth[known]) / (n * comb(n - 1, len(known))) for known in subsets if i not in known)
        for i in range(n)
    ]
    return np.array(gains), worth[frozenset()]


@pytest.mark.parametrize(("task", "name"), CASES)
def test_values_equal_the_definition(task, name):
    forest, X, _, _ = fit_case(task, name, n_estimators=2)
    explained = shap_values(forest, X[:4])
    for i, row in enumerate(dense(X[:4])):
        values, base = shapley_by_definition(forest, row)
        if isinstance(explained, list):
            for output, (part, n_classes) in enumerate(zip(explained, forest.n_classes_, strict=True)):
                assert_allclose(part.values[i], values[:, output, :n_classes], atol=1e-13)
                assert_allclose(part.base_values[i], base[output, :n_classes], atol=1e-13)
        else:
            assert_allclose(explained.values[i], values.squeeze(), atol=1e-13)
            assert_allclose(explained.base_values[i], base.squeeze(), atol=1e-13)


@pytest.mark.parametrize(("task", "name"), [case for case in CASES if case != ("classification", "several outputs")])
def test_values_add_up_to_the_prediction(task, name):
    forest, X, _, _ = fit_case(task, name)
    explained = shap_values(forest, X)
    assert_allclose(explained.values.sum(axis=1) + explained.base_values, outputs(forest, X), atol=1e-13)


@each(ESTIMATORS)
def test_every_estimator_is_explained(kind):
    X, y = make_data(kind)
    model = make(kind).fit(X, y)
    explained = shap_values(model, X.astype(np.float32))
    assert explained.values.shape == X.shape + outputs(model, X).shape[1:]
    assert explained.feature_names == ["x0", "x1", "x2", "x3"]
    total = explained.values.sum(axis=1) + explained.base_values
    assert_allclose(total, outputs(model, X.astype(np.float32)), atol=1e-13)


@pytest.mark.parametrize("n_classes", [None, 5])
def test_values_equal_those_of_the_shap_package(n_classes):
    shap = pytest.importorskip("shap")
    rng = np.random.default_rng(0)
    X = rng.integers(50, size=(600, 14)).astype(float)
    y = np.sin(X / 9) @ rng.normal(size=14)
    X[rng.random(X.shape) < 0.1] = np.nan
    kind = tf.RandomForestClassifier if n_classes else tf.RandomForestRegressor
    forest = make(kind).fit(X, y.astype(int) % n_classes if n_classes else y)
    trees = [
        {
            "children_left": tree.children_left,
            "children_right": tree.children_right,
            "children_default": np.where(tree.missing_go_to_left, tree.children_left, tree.children_right),
            "features": tree.feature,
            "thresholds": tree.threshold,
            "values": tree.value[:, 0] / len(forest),
            "node_sample_weight": tree.weighted_n_node_samples.copy(),
        }
        for tree in (member.tree_ for member in forest)
    ]
    theirs, ours = shap.TreeExplainer({"trees": trees}), shap_values(forest, X[:70])
    assert_allclose(ours.values, theirs.shap_values(X[:70]), atol=1e-10)
    assert_allclose(ours.base_values[0], theirs.expected_value, atol=1e-10)


@pytest.mark.parametrize("depth", [128, 600])
def test_a_deep_tree_with_a_new_feature_at_every_step(depth):
    X, y = np.eye(depth + 1, depth), np.append(1 + np.random.default_rng(0).random(depth), 0)
    tree = tf.DecisionTreeRegressor(random_state=0).fit(X, y)
    assert tree.get_depth() == depth
    rows = np.vstack([X[:2], X[-1], np.ones(depth), np.arange(depth) % 2])
    explained = shap_values(tree, rows)
    assert_allclose(explained.values.sum(axis=1) + explained.base_values, tree.predict(rows), rtol=0, atol=1e-11)


def test_a_deep_tree_on_one_feature():
    X, y = np.arange(1500)[:, None], np.arange(1500) % 2
    explained = shap_values(tf.DecisionTreeClassifier().fit(X, y), X[::7])
    assert_allclose(explained.values[:, 0, 1], y[::7] - 0.5, atol=1e-11)


@pytest.mark.parametrize(("offset", "unit"), [(1e12, 1), (0, 1e-300), (0, 1e307)])
def test_extreme_targets_keep_their_digits(offset, unit):
    X, y = [[0, 0, 5], [0, 1, 5], [1, 0, 5], [1, 1, 5]], offset + unit * np.array([0, 2, 8, 10])
    forest = tf.RandomForestRegressor(30, bootstrap=False).fit(X, y)
    explained = shap_values(forest, [[1, 0, 7]])
    assert_allclose(explained.values, unit * np.array([[4, -1, 0]]), rtol=1e-13)
    assert_allclose(explained.base_values, [offset + 5 * unit], rtol=1e-13)


def test_classes_that_some_trees_never_saw():
    X = np.arange(12)[:, None]
    for y in (X[:, 0] == 0, X[:, 0] > 0, X[:, 0] * 0, X[:, 0]):
        forest = tf.RandomForestClassifier(10, random_state=0).fit(X, y)
        explained = shap_values(forest, X)
        assert_allclose(explained.values[:, 0] + explained.base_values, forest.predict_proba(X), atol=1e-14)


@pytest.mark.parametrize("name", ["gaps", "sparse"])
def test_same_bits_for_any_threads_and_any_company_of_rows(name, monkeypatch):
    forest, X, _, _ = fit_case("classification", name, n_estimators=20)
    expected = shap_values(forest, X).values
    assert_array_equal(shap_values(forest, X[70:71]).values, expected[70:71])
    monkeypatch.setattr("treeforge.explain._shap.VALUES_AT_ONCE", 400)
    for n_jobs in (2, 7):
        assert_array_equal(shap_values(forest.set_params(n_jobs=n_jobs), X).values, expected)


def test_a_frame_is_matched_by_name_and_level():
    frame = pd.DataFrame({"size": np.arange(60) % 7, "town": list("abc") * 20, "noise": 0.5})
    forest = make(tf.RandomForestRegressor).fit(frame, frame["size"] + 10 * (frame["town"] == "b"))
    later = pd.DataFrame({"noise": 1.0, "town": ["b", "new", None], "size": 3})
    explained = shap_values(forest, later)
    assert explained.feature_names == ["size", "town", "noise"]
    assert explained.values[0, 1] > 5
    assert_array_equal(explained.values[1], explained.values[2])
    assert_allclose(explained.values.sum(axis=1) + explained.base_values, forest.predict(later))


def test_what_is_no_fitted_model_is_refused():
    with pytest.raises(TypeError, match="takes a fitted treeforge tree or forest"):
        shap_values("forest", [[1]])
    with pytest.raises(tf.NotFittedError):
        shap_values(tf.RandomForestRegressor(), [[1]])
    with pytest.raises(ValueError, match="features"):
        shap_values(fit_case("regression", "plain")[0], [[1]])


@pytest.mark.parametrize("n_points", [2, 4, 30, 500])
def test_the_quadrature_is_exact_for_polynomials(n_points):
    t, rest, weights = gauss_legendre(n_points)
    powers = np.arange(2 * n_points)
    for points in t, rest:
        assert_allclose(points ** powers[:, None] @ weights, 1 / (powers + 1), rtol=1e-12)
