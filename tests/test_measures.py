import numpy as np
import pytest

from treeforge import DecisionTreeClassifier, entropy, gini, information_gain


@pytest.mark.parametrize(
    ("y", "expected_gini", "expected_entropy"),
    [([7], 0, 0), ([0, 1], 0.5, 1), (["a", "a", "b", "c"], 0.625, 1.5), (range(8), 0.875, 3)],
)
def test_measuring_labels_of_any_type(y, expected_gini, expected_entropy):
    assert (gini(y), entropy(y)) == (expected_gini, expected_entropy)


@pytest.mark.parametrize(("threshold", "gain"), [(2, 1), (2.5, 1), (0, 0), (9, 0), (1, 1.5 - 0.75 * np.log2(3))])
def test_the_gain_of_a_threshold(threshold, gain):
    assert information_gain([1, 2, 3, 4], list("aabb"), threshold) == pytest.approx(gain)


def test_gaps_join_the_side_where_they_gain_more():
    assert information_gain([1, np.nan, 3, 4], list("aabb"), 2) == 1
    assert information_gain([1, 2, np.nan, 4], list("aabb"), 2) == 1


def test_the_gain_is_the_one_a_tree_finds():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=60), rng.integers(3, size=60)
    tree = DecisionTreeClassifier(criterion="entropy", max_depth=1).fit(x[:, None], y).tree_
    gain = tree.impurity[0] - tree.impurity[1:] @ tree.n_node_samples[1:] / 60
    assert information_gain(x, y, tree.threshold[0]) == pytest.approx(gain)
    assert max(information_gain(x, y, threshold) for threshold in x) == pytest.approx(gain)


@pytest.mark.parametrize(
    ("measure", "arguments", "message"),
    [
        (gini, ([],), "one or more labels"),
        (entropy, ([[0, 1], [1, 0]],), "shape"),
        (gini, ([0, None],), "missing"),
        (information_gain, ([1, 2, 3], [0, 1], 1), "each of the 2 labels"),
        (information_gain, ([1, 2], [0, 1], np.nan), "threshold"),
    ],
)
def test_bad_input_is_refused(measure, arguments, message):
    with pytest.raises(ValueError, match=message):
        measure(*arguments)
