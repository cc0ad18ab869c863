"""What onnxruntime predicts."""

import json
import sys
from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
from convert_cases import each_case, fit, make_table, probabilities, rows_at_thresholds, with_strangers
from numpy.testing import assert_array_equal

import treeforge as tf
from treeforge._kernels.tree.arrays import LEAF, ClassLeaves, Routing
from treeforge._model.tree import Tree
from treeforge.convert import _onnx_graph, to_onnx

each_dtype = pytest.mark.parametrize("dtype", [np.float64, np.float32])


def run(converted, matrix):
    onnx.checker.check_model(converted, full_check=True)
    session = onnxruntime.InferenceSession(converted.SerializeToString(), providers=["CPUExecutionProvider"])
    return dict(zip([output.name for output in session.get_outputs()], session.run(None, {"X": matrix}), strict=True))


def assert_same(model, rows, matrix=None):
    matrix = rows if matrix is None else matrix
    found = list(run(to_onnx(model, dtype=matrix.dtype), matrix).values())
    if len(found) == 1:
        assert_array_equal(found[0], model.predict(rows), strict=True)
    else:
        assert_array_equal(np.hstack(found[1::2]), probabilities(model, rows), strict=True)
        assert_array_equal(np.column_stack(found[::2]), model.predict(rows).reshape(len(rows), -1))


def as_matrix(X, converted):
    """The recipe of docs/converting.md."""
    features = json.loads(converted.metadata_props[0].value)
    matrix = np.empty((len(X), len(features)))
    for position, feature in enumerate(features):
        column = X[feature["name"]]
        if "levels" in feature:
            column = np.where(column.isna(), np.nan, pd.Index(feature["levels"]).get_indexer(column.map(str)))
        matrix[:, position] = column
    return matrix


def test_the_recipe_keeps_missing_and_unseen_levels_apart_for_an_isolation_forest():
    forest = tf.IsolationForest(n_estimators=5, random_state=0).fit(pd.DataFrame({"shop": ["a", "b", None] * 9}))
    rows, converted = pd.DataFrame({"shop": ["a", None, "new"]}), to_onnx(forest)
    assert run(converted, as_matrix(rows, converted))["score"] == pytest.approx(forest.score_samples(rows), rel=1e-12)


@each_case
@each_dtype
def test_rows_next_to_thresholds_get_the_same_bits(case, dtype):
    model, X = fit(case, getattr(tf, case[0]))
    extremes = np.random.default_rng(0).choice([-np.inf, np.inf, np.nan, 0], (50, 4)).astype(dtype)
    assert_same(model, np.vstack([rows_at_thresholds(model, X, dtype), extremes]))


@pytest.mark.parametrize("n_outputs", [1, 2])
def test_hard_voting(n_outputs):
    case = ("RandomForestClassifier", {"voting": "hard", "max_depth": 3}, n_outputs)
    assert_same(*fit(case, tf.RandomForestClassifier))


def test_gaps_go_left_at_one_node_and_right_at_another():
    X = np.array([[0, 1], [0, 2], [0, np.nan], [1, 1], [1, 2], [1, np.nan]])
    tree = tf.DecisionTreeRegressor().fit(X, [0, 1, 0, 8, 9, 9])
    assert run(to_onnx(tree), X)["prediction"].tolist() == [0, 1, 0, 8, 9, 9]


def test_branches_that_differ_only_in_their_gaps_stay_apart():
    """onnxruntime is keen to merge the branches of successive sets of one column."""
    tree = tf.DecisionTreeClassifier(categorical_features=[0]).fit([[0, 0], [1, 0], [2, 0]], [0, 1, 1])
    routing = Routing(
        feature=np.int32([0, 1, LEAF, LEAF, 0, 1, LEAF, LEAF, LEAF]),
        threshold=np.array([np.nan, 0.5, np.nan, 0.5]),
        missing_left=np.uint8([0, 0, 0, 1]),
        n_levels=np.int32([1, 1]),
        levels=np.int32([1, 2]),
    )
    ones = np.ones(5, np.int32)
    merged = Tree("gini", routing, ClassLeaves(ones, ones, np.int32([0, 1, 0, 1, 0]), np.ones(5)))
    tree._adopt(replace(tree._fitted, trees=(merged,)))
    assert run(to_onnx(tree), np.array([[1, np.nan], [2, np.nan]]))["label"].tolist() == [1, 0]


def test_hard_numbers():
    x = np.array([-np.inf, -1e308, 0, 5e-324, 1, np.nextafter(1, 2), 1.7e9, 1.7e9 + 1, 1.79e308, np.inf, np.nan])
    assert_same(tf.DecisionTreeClassifier().fit(x[:, None], np.arange(11)), x[:, None])
    assert_same(tf.ExtraTreesRegressor(3).fit([[0], [1]], [1.7e308, -1.7e308]), x[:, None])


def test_a_tree_of_depth_1499():
    X = np.arange(1500.0)[:, None]
    assert_same(tf.DecisionTreeClassifier().fit(X, np.arange(1500) % 2), X)


def chain(depth):
    """A tree that peels off one whole number at each level, and predicts whether it is odd."""
    tree, ones = tf.DecisionTreeClassifier().fit([[0], [1]], [0, 1]), np.ones(depth + 1, np.int32)
    features, no_sets = np.int32([0, LEAF] * depth + [LEAF]), np.int32([])
    routing = Routing(features, np.arange(depth) + 0.5, np.zeros(depth, np.uint8), no_sets, no_sets)
    leaves = ClassLeaves(ones, ones, np.arange(depth + 1, dtype=np.int32) % 2, np.ones(depth + 1))
    tree._adopt(replace(tree._fitted, trees=(Tree("gini", routing, leaves),)))
    return tree


@pytest.mark.skipif(sys.platform == "win32", reason="the stack is smaller there")
def test_the_deepest_tree_that_is_converted_runs():
    assert run(to_onnx(chain(10_000)), np.array([[9_999.0], [10_000]]))["label"].tolist() == [1, 0]


def test_a_tree_that_would_crash_onnxruntime_is_refused():
    with pytest.raises(ValueError, match=r"tree of depth 12,000: .* deeper than 10,000"):
        to_onnx(chain(12_000))


@pytest.mark.parametrize("categorical_features", [None, [0]])
def test_trees_of_one_leaf_among_others(categorical_features):
    X = np.random.default_rng(0).integers(20, size=(300, 3)).astype(float)
    forest = tf.RandomForestClassifier(30, categorical_features=categorical_features, random_state=0)
    forest.fit(X, np.arange(300) < 2)
    assert 1 < sum(tree.get_n_leaves() == 1 for tree in forest) < 29
    assert_same(forest, np.vstack([X, np.full((3, 3), [[np.nan], [np.inf], [-np.inf]])]))


def test_many_tiny_trees():
    X = np.arange(4.0)[:, None]
    for seed in range(8):
        assert_same(tf.RandomForestRegressor(9, random_state=seed).fit(X, [0, 1, 3, 30]), X)


@each_dtype
@pytest.mark.parametrize("n_levels", [3, 31, 70, 2000])
@pytest.mark.parametrize("kind", [tf.RandomForestClassifier, tf.ExtraTreesClassifier])
def test_text_is_passed_as_positions_and_numbers_as_they_are(kind, n_levels, dtype):
    X, y = make_table(n_levels)
    X["grade"] = pd.Categorical.from_codes(np.arange(len(X)) % 4 - 1, ["low", "medium", "high"], ordered=True)
    X["rank"] = pd.Categorical.from_codes(np.arange(len(X)) % 4 - 1, [3, 1, 2], ordered=True)
    X["band"] = pd.cut(X["size"], [0, 1, 2, 4])
    model, rows = kind(5, random_state=0).fit(X, y), with_strangers(X)
    matrix = as_matrix(rows, to_onnx(model)).astype(dtype)
    assert_same(model, rows, matrix)
    matrix[matrix[:, 0] < 0, 0] = np.nan
    assert_same(model, rows, matrix)


@each_dtype
@pytest.mark.parametrize("at_fit", [np.float64, np.float32])
def test_fractions_are_their_levels_in_either_precision(at_fit, dtype):
    X = np.array([[0.1], [0.2], [1], [0], [np.nan], [1.5], [-0.0], [np.inf]])
    model = tf.DecisionTreeRegressor(categorical_features=[0]).fit(X[:5].astype(at_fit), [1, 2, 3, 4, 5])
    assert run(to_onnx(model, dtype=dtype), X.astype(dtype))["prediction"].tolist() == [1, 2, 3, 4, 5, 5, 4, 5]


def test_a_level_that_the_input_cannot_hold_is_refused():
    model = tf.DecisionTreeRegressor(categorical_features=[0]).fit([[1], [2**24 + 1]], [0, 1])
    assert_same(model, np.array([[1.0], [2**24 + 1]]))
    with pytest.raises(ValueError, match="feature 0: an input of float32 cannot hold its level 16777217"):
        to_onnx(model, dtype="float32")


def test_times_are_passed_as_seconds():
    X = pd.DataFrame({"when": pd.date_range("2024-01-01", periods=9, freq="s")})
    seconds = (X["when"] - pd.Timestamp(0)).dt.total_seconds().to_numpy()[:, None]
    assert_same(tf.DecisionTreeRegressor().fit(X, np.arange(9)), X, seconds)


@pytest.mark.parametrize(
    "y", [["größe", "b"], [True, False], [2.0, -1.0], np.uint8([3, 10]), pd.Series(["a", "b"]), [2**62 + 1, 2**62]]
)
def test_labels_come_back_as_they_were(y):
    found = run(to_onnx(tf.DecisionTreeClassifier().fit([[0], [1]], y)), np.array([[0.0], [1.0]]))
    assert list(found) == ["label", "probabilities"]
    assert found["label"].tolist() == list(y)


def test_what_onnx_cannot_hold_is_refused():
    with pytest.raises(ValueError, match="labels such as"):
        to_onnx(tf.DecisionTreeClassifier().fit([[0], [1]], np.array(["2020-01-01", "2021-01-01"], "M8[D]")))
    tree = tf.DecisionTreeRegressor().fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="float64 or float32"):
        to_onnx(tree, dtype=np.float16)


@pytest.mark.parametrize("bulk", ["numbers", "sets", "numeric levels", "long levels", "long labels"])
def test_a_model_is_refused_just_before_it_is_too_large(bulk, monkeypatch):
    rng = np.random.default_rng(0)
    codes, y = rng.integers(4, size=(3_000, 12)), rng.integers(2, size=3_000)
    words = np.array([letter * 50_000 for letter in "aßc€"], object)
    X, y, depth = {
        "numbers": lambda: (rng.random((3_000, 300)), y, None),
        "sets": lambda: (pd.DataFrame(codes).astype("category"), y, None),
        "numeric levels": lambda: (pd.DataFrame(rng.random(codes.shape)).astype("category"), y, 1),
        "long levels": lambda: (pd.DataFrame(words[codes[:40, :1]]), y[:40], 1),
        "long labels": lambda: (codes[:40], words[codes[:40, 0]], 1),
    }[bulk]()
    forest = tf.ExtraTreesClassifier(8, max_depth=depth, max_features=1, random_state=0).fit(X, y)
    size = to_onnx(forest).ByteSize()
    monkeypatch.setattr(_onnx_graph, "MAX_BYTES", size + 12_000)
    assert to_onnx(forest).ByteSize() == size > 300_000
    monkeypatch.setattr(_onnx_graph, "MAX_BYTES", size - 1)
    with pytest.raises(ValueError, match="2 GB"):
        to_onnx(forest)


def test_without_onnx_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"pip install 'treeforge\[onnx\]'"):
        to_onnx(tf.DecisionTreeRegressor().fit([[0]], [1]))
