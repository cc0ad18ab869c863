"""What holds for every way of showing a tree."""

import numpy as np
import pytest

import treeforge as tf
from treeforge._model import view
from treeforge._tasks.classification import Classification


@pytest.mark.parametrize(
    ("values", "shown"),
    [((0.011, 0.013), "0.012"), ((-0.01235, -0.01225), "-0.0123"), ((1.23e-7, 1.25e-7), "1.24e-07"), ((0, 1), "0.5")],
)
def test_a_small_threshold_keeps_three_significant_digits(values, shown):
    tree = tf.DecisionTreeClassifier().fit(np.array(values)[:, None], [0, 1])
    assert f"rate <= {shown}" in tf.export_text(tree, feature_names=["rate"])
    assert f"rate <= {shown}\\n" in tf.export_graphviz(tree, feature_names=["rate"])


def test_only_the_values_of_nodes_near_those_shown_are_made(monkeypatch):
    rng = np.random.default_rng(0)
    X, y, weights = rng.random((600, 2)), rng.integers(50, size=600), rng.random(600)
    whole, lean = (tf.DecisionTreeClassifier(random_state=0).fit(X, y, weights) for _ in range(2))

    def show(tree):
        pictures = tf.export_graphviz(tree, max_depth=1, filled=True), tf.export_text(tree, max_depth=1)
        return pictures, tree.tree_.root.right.value.tolist(), tree.tree_.predict(X[:3]).tolist()

    expected, made, values_at = show(whole), [], Classification.values_at
    assert expected[1] == whole.tree_.value[whole.tree_.children_right[0]].tolist()
    monkeypatch.setattr(view, "VALUES_AT_ONCE", 200)
    monkeypatch.setattr(Classification, "values_at", lambda *given: made.append(len(given[2])) or values_at(*given))
    assert show(lean) == expected
    assert max(made) == 4
