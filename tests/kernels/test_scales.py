"""The unit of the weights or targets changes no tree, out to the ends of float64."""

import numpy as np
import pytest

from problems import CRITERIA, make_features, make_model, make_targets


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("exponent", [-1060, -1000, 1000])
@pytest.mark.parametrize(
    "limit", [{}, {"max_leaf_nodes": 8}, {"min_impurity_decrease": 0.005}, {"min_weight_fraction_leaf": 0.1}], ids=str
)
def test_the_scale_of_real_weights_changes_no_split(criterion, exponent, limit):
    rng = np.random.default_rng(0)
    X = make_features(rng, 100, ["continuous", "heavy ties"])
    y, weights = (
        make_targets(rng, X, criterion),
        rng.integers(1, 40, len(X)) / 8,
    )  # few bits, so even subnormals are exact
    plain, scaled = (
        make_model("DecisionTree", criterion, **limit).fit(X, y, sample_weight=np.ldexp(weights, power)).tree_
        for power in (0, exponent)
    )
    assert plain.n_leaves > 2
    assert np.array_equal(scaled.threshold, plain.threshold)


def test_the_absolute_error_of_huge_targets_is_finite():
    x = np.arange(100.0)
    tree = make_model("DecisionTree", "absolute_error").fit(x[:, None], 1.7e308 * (x >= 30))
    assert tree.tree_.impurity == pytest.approx([0.3 * 1.7e308, 0, 0])
    assert tree.feature_importances_ == [1]


def test_no_vector_reads_the_targets_of_a_row_past_the_last():
    """The targets are so wide that such a row lies outside the process's memory."""
    rng = np.random.default_rng(0)
    X, y = rng.random((17, 2)), rng.random((17, 300_000))
    predicted = make_model("DecisionTree", "squared_error", max_depth=1).fit(X, y).predict(X)
    assert np.allclose(predicted.mean(axis=0), y.mean(axis=0))
