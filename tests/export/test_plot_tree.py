import inspect
import io
import sys
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import treeforge as tf
from estimator_cases import make_data


@pytest.mark.parametrize("kind", [tf.DecisionTreeClassifier, tf.ExtraTreeRegressor])
@pytest.mark.parametrize("inches", [(12, 4), (5, 8)])
def test_all_text_fits_the_axes_and_none_overlaps(kind, inches):
    tree, ax = kind(max_leaf_nodes=9, random_state=0).fit(*make_data(kind)), Figure(inches).subplots()
    boxes = tf.plot_tree(tree, ax=ax, filled=True, feature_names=["a", "a rather long name", "c", "d"])
    ax.figure.draw_without_rendering()
    extents = [(text.get_bbox_patch() or text).get_window_extent() for text in ax.texts]
    assert len(boxes) == tree.tree_.node_count
    assert not any(one.overlaps(other) for one, other in combinations(extents, 2))
    assert all(ax.bbox.padded(1).contains(*corner) for extent in extents for corner in extent.corners())
    for node in np.flatnonzero(tree.tree_.children_left > 0):
        assert boxes[node + 1].xy[0] < boxes[node].xy[0] < boxes[tree.tree_.children_right[node]].xy[0]


@pytest.mark.parametrize("name", ['a"b\\', "<b>x</b>", "$x^$", r"\$5 or $6"])
def test_names_are_drawn_as_typed(name):
    tree, ax = tf.DecisionTreeClassifier().fit(pd.DataFrame({name: [0, 1]}), [name, "z"]), Figure().subplots()
    with matplotlib.rc_context({"text.usetex": True}):
        tf.plot_tree(tree, ax=ax)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg := io.BytesIO(), format="svg")
    texts = {text.text for text in ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")}
    assert {f"{name} ≤ 0.5", f"class = {name}"} <= texts


def test_a_single_leaf_is_drawn_on_the_current_axes():
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    (box,) = tf.plot_tree(tf.DecisionTreeRegressor().fit([[0]], [[1, 2]]), filled=True, fontsize=9)
    assert (box.get_text(), box.get_fontsize()) == ("squared_error = 0\nsamples = 1\nvalue = [1, 2]", 9)
    assert box.axes is pyplot.gca()
    pyplot.close()


def test_a_tree_deeper_than_the_recursion_limit_is_plotted_whole():
    tree, ax = tf.DecisionTreeClassifier().fit(np.arange(120)[:, None], np.arange(120) % 2), Figure().subplots()
    tf.plot_tree(tree, ax=ax, max_depth=0)  # imports need room on the stack
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(len(inspect.stack(0)) + 80)
    try:
        boxes = tf.plot_tree(tree, ax=ax)
    finally:
        sys.setrecursionlimit(limit)
    assert (tree.get_depth(), len(boxes)) == (119, 239)


@pytest.mark.parametrize("fontsize", [0, np.nan, "large"])
def test_a_font_size_is_a_positive_number(fontsize):
    with pytest.raises(ValueError, match="fontsize"):
        tf.plot_tree(tf.DecisionTreeRegressor().fit([[0]], [1]), fontsize=fontsize)


def test_without_matplotlib_the_error_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ImportError, match=r"pip install 'treeforge\[plot\]'"):
        tf.plot_tree(tf.DecisionTreeRegressor().fit([[0]], [1]))
