"""What real Graphviz draws."""

import io
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import treeforge as tf

NAMES = ['a"b\\', "<b>x</b>", "$x^$", r"\N \l\n", "&lt; & &#65;", "]>{|}", "größe 温度"]


def draw(source):
    """The lines of text and the fill of each node and edge, by its title."""
    if not shutil.which("dot"):
        pytest.skip("Graphviz is not installed")
    run = subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True, check=True)
    assert not run.stderr
    groups = [g for g in ElementTree.fromstring(run.stdout).findall(".//{*}g") if g.get("class") in ("node", "edge")]
    texts = {g.findtext("{*}title"): [text.text.strip() for text in g.findall("{*}text")] for g in groups}
    return texts, {g.findtext("{*}title"): g[1].get("fill") for g in groups}


@pytest.fixture
def tree():
    X = pd.DataFrame({"dose": [1, 1, 1, 1, 3, np.nan]})
    return tf.DecisionTreeClassifier().fit(X, ["ill", "ill", "ill", "well", "well", "well"])


def test_boxes_and_arrows_say_what_the_tree_does(tree):
    assert draw(tf.export_graphviz(tree))[0] == {
        "0": ["dose <= 2", "gini = 0.5", "samples = 6", "value = [3, 3]", "class = ill"],
        "1": ["gini = 0.375", "samples = 4", "value = [3, 1]", "class = ill"],
        "2": ["gini = 0", "samples = 2", "value = [0, 2]", "class = well"],
        "0->1": ["yes"],
        "0->2": ["no or missing"],
    }


def test_the_arguments_choose_what_is_shown(tree):
    shown = {"proportion": True, "impurity": False, "node_ids": True, "label": "root", "show_missing": False}
    layout = {"rotate": True, "rounded": True, "leaves_parallel": True}
    texts, _ = draw(tf.export_graphviz(tree, class_names=["A", "B"], precision=1, **shown, **layout))
    assert texts["0"] == ["dose <= 2", "node #0", "samples = 100.0%", "value = [0.5, 0.5]", "class = A"]
    assert texts["1"] == ["#1", "66.7%", "[0.8, 0.2]", "A"]
    assert texts["0->2"] == ["no"]
    assert draw(tf.export_graphviz(tree, max_depth=0))[0]["1"] == ["... 1 leaf"]
    assert "class" not in tf.export_graphviz(tree, class_names=False)
    with pytest.raises(ValueError, match="label"):
        tf.export_graphviz(tree, label="some")


@pytest.mark.parametrize("html", [False, True])
@pytest.mark.parametrize("name", NAMES)
def test_names_levels_and_labels_are_shown_as_typed(name, html):
    X = pd.DataFrame({name: pd.Categorical([name, "z"], [name, "z"], ordered=True)})
    tree = tf.DecisionTreeClassifier().fit(X, [name, "other"])
    texts, _ = draw(tf.export_graphviz(tree, special_characters=html))
    assert texts["0"][0].startswith(f"{name} {'≤' if html else '<='} ")
    assert texts["0"][0].count(name) == 2
    assert texts["1"][-1] == f"class = {name}"


def test_a_font_name_is_only_a_name(tree):
    assert tf.export_graphviz(tree, fontname="DejaVu Sans").count('fontname="DejaVu Sans"') == 2
    with pytest.raises(ValueError, match="fontname"):
        tf.export_graphviz(tree, fontname='x"]')


def test_a_fill_is_as_strong_as_its_class_leads(tree):
    _, fills = draw(tf.export_graphviz(tree, filled=True, fill_colors=["red", (0, 0, 1)]))
    assert [fills[node] for node in "012"] == ["#ffffff", "#ff5555", "#0000ff"]
    with pytest.raises(ValueError, match="fill_colors"):
        tf.export_graphviz(tree, filled=True, fill_colors=["red"])


@pytest.mark.filterwarnings("error")
def test_a_regressors_fill_follows_its_value():
    tree = tf.DecisionTreeRegressor().fit([[0], [1]], [-1.5e308, 1.5e308])
    _, fills = draw(tf.export_graphviz(tree, filled=True, fill_colors=["black"]))
    assert [fills[node] for node in "102"] == ["#ffffff", "#808080", "#000000"]


def test_hidden_nodes_do_not_make_the_fills_pale():
    tree = tf.DecisionTreeRegressor().fit([[0], [1], [1], [1], [2]], [-400, 0, 0, 0, 100])
    _, fills = draw(tf.export_graphviz(tree, max_depth=0, filled=True, fill_colors=["black"]))
    assert [fills[node] for node in "12"] == ["#ffffff", "#000000"]


@pytest.mark.parametrize("html", [False, True])
@pytest.mark.parametrize("name", ["How often, if ever, " + "and why " * 20 + "do you walk?", "x" * 20_000], ids=len)
def test_long_text_is_folded_and_none_of_it_is_lost(name, html):
    """Graphviz cannot read a line of more than 16,384 bytes."""
    tree = tf.DecisionTreeRegressor().fit(pd.DataFrame({name: [0, 1]}), [0, 1])
    lines = draw(tf.export_graphviz(tree, special_characters=html))[0]["0"]
    assert max(map(len, lines)) <= 72
    assert "".join(lines).replace(" ", "").startswith(name.replace(" ", ""))


def test_of_many_classes_the_heaviest_are_listed():
    tree = tf.DecisionTreeClassifier().fit(np.zeros((32, 1)), [*range(30), 7, 7])
    texts, _ = draw(tf.export_graphviz(tree, filled=True))
    assert " ".join(texts["0"][2:-1]) == "value = {7: 3, 0: 1, 1: 1, ... 27 more}"


def test_writing_to_a_path_or_a_file(tree, tmp_path):
    source, file = tf.export_graphviz(tree, special_characters=True), io.StringIO()
    for target in (file, tmp_path / "a.dot", str(tmp_path / "b.dot")):
        assert tf.export_graphviz(tree, target, special_characters=True) is None
    assert [file.getvalue(), *(path.read_text("utf-8") for path in tmp_path.iterdir())] == [source] * 3


def test_a_tree_of_depth_1499_is_exported_whole():
    tree = tf.DecisionTreeClassifier().fit(np.arange(1500)[:, None], np.arange(1500) % 2)
    assert tf.export_graphviz(tree, filled=True).count("->") == 2998
