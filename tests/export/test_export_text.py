import datetime as dt

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from sklearn.datasets import load_iris

import treeforge as tf
from treeforge.convert import from_sklearn


def rules(column, y=(0, 0, 1), **arguments):
    """The conditions of a tree grown on one column."""
    tree = tf.DecisionTreeClassifier().fit(pd.DataFrame({"x": column}), list(y))
    lines = tf.export_text(tree, **arguments).splitlines()
    return [line.partition("--- ")[2] for line in lines if "class:" not in line]


@pytest.mark.parametrize("kind", [sklearn.tree.DecisionTreeClassifier, sklearn.tree.DecisionTreeRegressor])
@pytest.mark.parametrize("arguments", [{}, {"show_weights": True, "spacing": 5, "decimals": 3}])
def test_without_the_gaps_the_text_is_scikit_learns(kind, arguments):
    theirs = kind(max_depth=4, random_state=0).fit(*load_iris(return_X_y=True))
    ours = tf.export_text(from_sklearn(theirs), show_missing=False, **arguments)
    assert ours == sklearn.tree.export_text(theirs, **arguments)


@pytest.mark.parametrize(
    ("column", "threshold"),
    [
        ([1, 2, 9], "5.50"),
        ([0, 2e-9, 4e-9], "3e-09"),
        ([0, 1e300, 2e300], "1.5e+300"),
        ([1.7e9, 1.7e9 + 1, 1.7e9 + 2], "1700000001.50"),
        ([dt.date(1960, 1, 1), dt.date(1969, 12, 30), dt.date(1969, 12, 31)], "1969-12-30"),
        (pd.to_datetime(["2024-01-01 00:00", "2024-03-01 10:00", "2024-03-01 11:00"]), "2024-03-01 10:30:00"),
        (pd.to_datetime([0, 1, 2], unit="s", utc=True).tz_convert("Asia/Tokyo"), "1970-01-01 00:00:01.5 UTC"),
        (pd.to_timedelta([1, 24, 30], unit="h"), "1 day 03:00:00"),
        (pd.to_timedelta([-200, -100, -80], unit="s"), "-00:01:30"),
        (pd.to_timedelta([0, 2, 4], unit="us"), "3e-06 s"),
        ([dt.time(1), dt.time(8), dt.time(9)], "08:30:00"),
        (pd.Categorical(["S", "M", "L"], ["S", "M", "L"], ordered=True), "M"),
    ],
)
def test_a_threshold_is_written_as_the_column_was(column, threshold):
    assert rules(column) == [f"x <= {threshold} or missing", f"x >  {threshold}"]


def test_a_converted_threshold_of_zero_is_written_as_zero():
    tree = from_sklearn(sklearn.tree.DecisionTreeClassifier().fit([[-1], [1]], [0, 1]))
    assert tf.export_text(tree).startswith("|--- feature_0 <= 0.00\n")


@pytest.mark.parametrize("dtype", [bool, "boolean", object])
def test_a_boolean_is_true_or_false(dtype):
    assert rules(pd.Series([False, False, True], dtype=dtype)) == ["x is False or missing", "x is True"]


def test_the_side_of_the_gaps_is_marked():
    assert rules([1, 1, 3, np.nan], [0, 0, 1, 1]) == ["x <= 2.00", "x >  2.00 or missing"]
    assert rules([1, 3, 3, np.nan], [0, 1, 1, 0]) == ["x <= 2.00 or missing", "x >  2.00"]
    assert rules([1, 2, np.nan]) == ["x is not missing", "x is missing"]
    assert sorted(rules(["a", "b", None])) == ["x is missing", "x is not missing"]


def test_a_set_is_told_by_its_smaller_side_and_shortened():
    letters, y = list("abcdefghij"), [1, 0, 1, 0, 1, 0, 1, 0, 0, 0]
    assert sorted(rules(letters, y)) == ["x in {a, c, e, g}", "x not in {a, c, e, g} or missing"]
    assert min(rules(letters, y, max_levels=2)) == "x in {a, c, ... 2 more}"
    assert min(rules(pd.Categorical(["", "a, b", "c", "d", "e"]), [1, 1, 0, 0, 0])) == 'x in {"", "a, b"}'


@pytest.mark.parametrize("kind", [tf.DecisionTreeClassifier, tf.ExtraTreeClassifier])
def test_following_the_text_gives_the_prediction(kind):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"n": rng.choice([1, 2, 3, 4, np.nan], 150), "c": rng.choice([*"abcdefg", None], 150)})
    tree = kind(random_state=0).fit(X, rng.choice(["u", "v", "w"], 150))
    lines = [line.partition("|--- ") for line in tf.export_text(tree, max_depth=None, decimals=9).splitlines()]

    def holds(condition, row):
        cell, rest = row[condition[0]], condition[2:]
        if pd.isna(cell):
            return rest.endswith(("is missing", "or missing"))
        rest = rest.removesuffix(" or missing")
        if "{" in rest:
            return (cell in rest.partition("{")[2]) == rest.startswith("in")
        return rest == "is not missing" if rest[0] == "i" else (cell <= float(rest[2:])) == (rest[0] == "<")

    for row, predicted in zip(X.to_dict("records"), tree.predict(X), strict=True):
        depth, reached = 0, []
        for indent, _, text in lines:
            if len(indent) // 4 <= depth:
                depth = len(indent) // 4
                if text.startswith("class: "):
                    reached.append(text[7:])
                else:
                    depth += holds(text, row)
        assert reached == [predicted]


def test_a_depth_limit_counts_what_it_leaves_out():
    tree = tf.DecisionTreeRegressor().fit([[0], [1], [2], [3]], [0, 1, 2, 90])
    assert tf.export_text(tree, max_depth=0, show_missing=False).splitlines() == [
        "|--- feature_0 <= 2.50",
        "|   |--- ... 3 leaves",
        "|--- feature_0 >  2.50",
        "|   |--- value: [90.00]",
    ]


def test_a_forests_tree_shows_the_forests_labels_and_names():
    X = pd.DataFrame({"dose": [1, 2]})
    text = tf.export_text(tf.ExtraTreesClassifier(2).fit(X, ["low", "high"])[0])
    assert all(word in text for word in ("dose <=", "class: low", "class: high"))


def test_a_single_leaf_with_several_outputs():
    tree = tf.DecisionTreeClassifier().fit([[0]] * 3, [["a", "x"], ["b", "x"], ["b", "x"]])
    assert tf.export_text(tree, show_weights=True, decimals=0) == "|--- weights: [1, 2] [3] class: [b, x]\n"
    with pytest.raises(ValueError, match="several outputs"):
        tf.export_text(tree, class_names=["A", "B"])


def test_a_name_cannot_start_a_line_of_its_own():
    assert rules([1, 2, 9], feature_names=["a\n|--- b\x00"])[1] == r"a\n|--- b\x00 >  5.50"


def test_a_tree_of_depth_1499_is_written_whole():
    tree = tf.DecisionTreeClassifier().fit(np.arange(1500)[:, None], np.arange(1500) % 2)
    assert tree.get_depth() == 1499
    assert tf.export_text(tree, max_depth=None).count("class:") == 1500


@pytest.mark.parametrize("export", [tf.export_text, tf.export_graphviz, tf.plot_tree])
def test_bad_arguments_are_named(export):
    tree = tf.DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    for name, value in [("feature_names", ["a", "b"]), ("class_names", ["a"]), ("max_depth", -1), ("max_levels", 0)]:
        with pytest.raises(ValueError, match=name):
            export(tree, **{name: value})
    with pytest.raises(TypeError, match="feature_names"):
        export(tree, feature_names="a")
    with pytest.raises(TypeError, match=r"forest\[0\]"):
        export(tf.RandomForestClassifier())
    with pytest.raises(tf.NotFittedError):
        export(tf.DecisionTreeClassifier())
