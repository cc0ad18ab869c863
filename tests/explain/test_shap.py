import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
import shapley_oracle as oracle
from numpy.testing import assert_allclose, assert_array_equal

import treeforge as tf
from estimator_cases import ESTIMATORS, each, make, make_data, outputs
from explained_models import CASES, dense, fit_case
from treeforge.explain import shap_interaction_values, shap_values
from treeforge.explain._quadrature import gauss_legendre


def explain_in_all_ways(model, X, background):
    return shap_values(model, X), shap_values(model, X, background), shap_interaction_values(model, X)


def assert_adds_up(explained, predicted, atol):
    total = explained.values.sum(axis=tuple(range(1, explained.values.ndim - predicted.ndim + 1)))
    assert_allclose(total + explained.base_values, predicted, rtol=0, atol=atol)


@pytest.mark.parametrize(("task", "name"), CASES)
@pytest.mark.parametrize(
    ("explain", "define"), [(shap_values, oracle.shapley_values), (shap_interaction_values, oracle.interaction_values)]
)
def test_values_equal_the_definition(task, name, explain, define):
    forest, X, _, _ = fit_case(task, name, n_estimators=2)
    explained = explain(forest, X[:3])
    for i, row in enumerate(dense(X[:3])):
        worth = oracle.worth_by_paths(forest, row)
        values, base = define(worth), worth[frozenset()]
        if isinstance(explained, list):
            for output, (part, n_classes) in enumerate(zip(explained, forest.n_classes_, strict=True)):
                assert_allclose(part.values[i], values[..., output, :n_classes], atol=1e-13)
                assert_allclose(part.base_values[i], base[output, :n_classes], atol=1e-13)
        else:
            assert_allclose(explained.values[i], values.squeeze(), atol=1e-13)
            assert_allclose(explained.base_values[i], base.squeeze(), atol=1e-13)


@pytest.mark.parametrize(("task", "name"), CASES)
@pytest.mark.parametrize("n_background", [1, 64, 70])
def test_values_against_a_background_equal_the_definition(task, name, n_background):
    forest, X, _, _ = fit_case(task, name)
    background = X[-n_background:]
    explained = shap_values(forest, X[:3], background=background)
    for output, part in enumerate(explained) if isinstance(explained, list) else [(..., explained)]:
        for i, row in enumerate(dense(X[:3])):
            worth = oracle.worth_against(lambda rows, at=output: outputs(forest, rows)[at], row, dense(background))
            assert_allclose(part.values[i], oracle.shapley_values(worth), atol=1e-13)
            assert_allclose(part.base_values[i], worth[frozenset()], atol=1e-13)


@pytest.mark.parametrize(("task", "name"), [case for case in CASES if case != ("classification", "several outputs")])
def test_values_add_up_to_the_prediction(task, name):
    forest, X, _, _ = fit_case(task, name)
    for explained in explain_in_all_ways(forest, X, X[:9]):
        assert_adds_up(explained, outputs(forest, X), 1e-13)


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
    theirs, ours = shap.TreeExplainer(oracle.describe_for_shap(forest)), shap_values(forest, X[:70])
    assert_allclose(ours.values, theirs.shap_values(X[:70]), atol=1e-10)
    assert_allclose(ours.base_values[0], theirs.expected_value, atol=1e-10)
    assert_allclose(shap_interaction_values(forest, X[:3]).values, theirs.shap_interaction_values(X[:3]), atol=1e-10)
    theirs = shap.TreeExplainer(oracle.describe_for_shap(forest), X[-80:], feature_perturbation="interventional")
    ours = shap_values(forest, X[:10], background=X[-80:])
    assert_allclose(ours.values, theirs.shap_values(X[:10]), atol=1e-6)  # shap has these in float32
    assert_allclose(ours.base_values[0], theirs.expected_value, atol=1e-10)


@pytest.mark.parametrize("depth", [128, 600])
def test_a_deep_tree_with_a_new_feature_at_every_step(depth):
    X, y = np.eye(depth + 1, depth), np.append(1 + np.random.default_rng(0).random(depth), 0)
    tree = tf.DecisionTreeRegressor(random_state=0).fit(X, y)
    assert tree.get_depth() == depth
    rows = np.vstack([X[:2], X[-1], np.ones(depth), np.arange(depth) % 2])
    for explained in explain_in_all_ways(tree, rows, rows):
        assert_adds_up(explained, tree.predict(rows), 1e-11)


def test_features_far_down_a_path_get_their_own_credit():
    """One path has all 150 features, and only four of them differ between the rows."""
    tree = tf.DecisionTreeRegressor(random_state=0).fit(np.eye(151, 150), np.append(1 + np.arange(150), 0))
    differing = tree.tree_.feature[[3, 63, 64, 140]]
    row, background = np.zeros((1, 150)), np.zeros((2, 150))
    row[0, differing], background[:, differing] = [0, 0, 1, 0], [[1, 0, 0, 1], [0, 1, 0, 1]]

    def predict(values):
        rows = background.copy()
        rows[:, differing] = values
        return tree.predict(rows)

    expected = np.zeros(150)
    expected[differing] = oracle.shapley_values(
        oracle.worth_against(predict, row[0, differing], background[:, differing])
    )
    assert expected[differing].all()
    assert_allclose(shap_values(tree, row, background).values[0], expected, rtol=1e-12)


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
    against = shap_values(forest, [[1, 0, 7]], X)
    assert_allclose(against.values, explained.values, rtol=1e-13)
    assert_allclose(against.base_values, explained.base_values, rtol=1e-13)
    assert_allclose(shap_interaction_values(forest, [[1, 0, 7]]).values[0] / unit, np.diag([4, -1, 0]), atol=1e-13)


def test_more_classes_and_rows_than_one_pass_takes():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 3)), rng.integers(70, size=300)
    forest = tf.RandomForestClassifier(2, min_samples_leaf=4, random_state=0).fit(X, y)
    by_paths, against, pairs = (each.values[-1] for each in explain_in_all_ways(forest, X, X[:5]))
    worth = oracle.worth_by_paths(forest, X[-1])
    assert_allclose(by_paths, oracle.shapley_values(worth)[:, 0], atol=1e-14)
    assert_allclose(pairs, oracle.interaction_values(worth)[:, :, 0], atol=1e-14)
    assert_allclose(
        against, oracle.shapley_values(oracle.worth_against(forest.predict_proba, X[-1], X[:5])), atol=1e-14
    )


def test_classes_that_some_trees_never_saw():
    X = np.arange(12)[:, None]
    for y in (X[:, 0] == 0, X[:, 0] > 0, X[:, 0] * 0, X[:, 0]):
        forest = tf.RandomForestClassifier(10, random_state=0).fit(X, y)
        explained = shap_values(forest, X)
        assert_allclose(explained.values[:, 0] + explained.base_values, forest.predict_proba(X), atol=1e-14)


@pytest.mark.parametrize("name", ["gaps", "sparse"])
@pytest.mark.parametrize("way", ["paths", "background", "pairs"])
def test_same_bits_for_any_threads_and_any_company_of_rows(name, way, monkeypatch):
    forest, X, _, _ = fit_case("classification", name, n_estimators=20)
    ways = {"paths": shap_values, "background": partial(shap_values, background=X), "pairs": shap_interaction_values}
    monkeypatch.setattr("treeforge.explain._shap.NODES_PER_TASK", 200)
    monkeypatch.setattr("treeforge.explain._shap.VALUES_PER_TASK", 400)
    expected = ways[way](forest, X).values
    assert_array_equal(ways[way](forest, X[70:71]).values, expected[70:71])
    for n_jobs in (2, 7):
        assert_array_equal(ways[way](forest.set_params(n_jobs=n_jobs), X).values, expected)


def test_a_frame_is_matched_by_name_and_level():
    frame = pd.DataFrame({"size": np.arange(60) % 7, "town": list("abc") * 20, "noise": 0.5})
    forest = make(tf.RandomForestRegressor).fit(frame, frame["size"] + 10 * (frame["town"] == "b"))
    later = pd.DataFrame({"noise": 1.0, "town": ["b", "new", None], "size": 3})
    explained = shap_values(forest, later)
    assert explained.feature_names == ["size", "town", "noise"]
    assert explained.values[0, 1] > 5
    assert_array_equal(explained.values[1], explained.values[2])
    assert_allclose(explained.values.sum(axis=1) + explained.base_values, forest.predict(later))


def test_a_fault_in_the_background_is_laid_there():
    forest, X, _, _ = fit_case("regression", "plain")
    with pytest.raises(ValueError, match=r"(?s)3 features.*`background`"):
        shap_values(forest, X, X[:, :3])


def test_a_thread_that_outlives_the_main_one_can_explain():
    code = """
import threading, numpy as np, treeforge as tf

X = np.random.default_rng(0).random((2000, 4))
forest = tf.RandomForestRegressor(20, keep_targets=True, n_jobs=2).fit(X, X[:, 0])

def explain():
    threading.main_thread().join()
    shapes = [tf.explain.shap_values(forest, X[:9], background).values.shape for background in (None, X[:5])]
    print(*shapes, forest.predict_quantiles(X, [0.5]).shape, tf.explain.partial_dependence(forest, X, 0).average.shape)

threading.Thread(target=explain).start()
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "(9, 4) (9, 4) (2000, 1) (100,)\n", result.stderr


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
