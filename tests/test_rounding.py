"""Rounding does not pick the split, and ties do not make trees deep."""

import numpy as np
import pytest
from scipy import sparse

import exact_oracle
from problems import CLASSIFYING, CRITERIA, make_model

REGRESSING = [name for name in CRITERIA if name not in CLASSIFYING]
WEIGHTS = {
    "equal": lambda rng, n: None,
    "heavy": lambda rng, n: rng.integers(1, 2**30 // n, n),
    "real": lambda rng, n: rng.lognormal(size=n),
}
each_weights = pytest.mark.parametrize("weights", WEIGHTS)


def fit_and_check(criterion, X, y, weights=None, **limits):
    tree = make_model("DecisionTree", criterion, **limits).fit(X, y, sample_weight=weights)
    exact_oracle.check(tree, X, y, weights)
    return tree


@pytest.mark.parametrize("criterion", REGRESSING)
@pytest.mark.parametrize("outliers", [[1e12], [1e30, 1e15], [1e300, -1e200, 1e100]], ids=str)
@each_weights
def test_outliers_do_not_blur_the_other_targets(criterion, outliers, weights):
    rng = np.random.default_rng(0)
    X = rng.integers(12, size=(60, 2)) / 12
    y = 0.5 * (X[:, 0] > 0.5) + 0.1 * rng.random(60)
    y[: len(outliers)] = np.abs(outliers) if criterion == "poisson" else outliers
    fit_and_check(criterion, X, y, WEIGHTS[weights](rng, 60), max_depth=3, min_samples_leaf=2)


@pytest.mark.parametrize("criterion", REGRESSING)
@each_weights
def test_targets_far_from_zero_keep_their_differences(criterion, weights):
    rng = np.random.default_rng(1)
    X = rng.integers(12, size=(60, 2)) / 12
    fit_and_check(criterion, X, 1e15 + rng.integers(9, size=60), WEIGHTS[weights](rng, 60), max_depth=3)


@pytest.mark.parametrize("criterion", CRITERIA)
@each_weights
def test_targets_that_are_mostly_one_value(criterion, weights):
    rng = np.random.default_rng(2)
    X = rng.integers(15, size=(90, 2)) / 15
    y = 1 + rng.integers(1, 4, 90) * (rng.random(90) < 0.1)
    fit_and_check(criterion, X, y, WEIGHTS[weights](rng, 90), max_depth=4)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("unit", [1, 0.3])
def test_one_rare_row_among_a_billion(criterion, unit):
    """The crowd is in the weights. Around the rare row, neighbouring cuts differ in the fifth digit."""
    x, y = np.arange(41.0), 1 + (np.arange(41) == 25)
    weights = np.array([6 * 10**8, *[20_000] * 24, 1, *[20_000] * 14, 4 * 10**8]) * unit
    fit_and_check(criterion, x[:, None], y, weights, max_depth=1)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_a_stump_cuts_next_to_one_rare_row_among_millions(criterion):
    x = np.arange(2_000_000.0)
    stump = make_model("DecisionTree", criterion, max_depth=1).fit(x[:, None], x == 1_200_000)
    assert stump.tree_.threshold[0] == 1_199_999.5


@pytest.mark.parametrize("outlier", [1e12, 1e30, -1e300])
def test_a_median_stump_ignores_an_outlier(outlier):
    rng = np.random.default_rng(0)
    X = rng.random((3000, 3))
    y = 0.5 * (X[:, 0] > 0.5) + 0.1 * rng.random(3000)
    y[7] = outlier
    stump = make_model("DecisionTree", "absolute_error", max_depth=1).fit(X, y).tree_
    assert (stump.feature[0], stump.threshold[0]) == (0, pytest.approx(0.5, abs=0.005))


@pytest.mark.parametrize("criterion", ["squared_error", "poisson"])
def test_an_outlier_of_little_weight_does_not_set_the_scale(criterion):
    rng = np.random.default_rng(3)
    X = rng.integers(12, size=(60, 2)) / 12
    y, weights = 1 + X[:, 0] + rng.random(60), np.full(60, 0.5)
    y[0], weights[0] = 1e9, 1e-9
    fit_and_check(criterion, X, y, weights, max_depth=2)


@pytest.mark.parametrize("criterion", REGRESSING)
def test_a_huge_constant_output_does_not_disturb_a_tiny_one(criterion):
    x = np.arange(100.0)
    y = np.column_stack([np.full(100, 1e300), 1e-20 * (1 + (x >= 30))])
    assert make_model("DecisionTree", criterion).fit(x[:, None], y).tree_.threshold[0] == 29.5


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("n_values", [9, 300, 5000])
@pytest.mark.parametrize("weight", [1, 1000, 0.1])
def test_cuts_that_gain_nothing_halve_the_node(criterion, n_values, weight):
    """Each value of x has the same three targets."""
    X = np.repeat(np.arange(n_values) - 3.0, 3)[:, None]
    y = np.tile([1, 2, 2] if criterion in CLASSIFYING else [0.1, 0.7, 1.3], n_values)
    for table in (X, sparse.csc_array(X)):
        tree = make_model("DecisionTree", criterion).fit(table, y, sample_weight=np.full(len(y), weight))
        assert tree.get_depth() == np.ceil(np.log2(n_values))


def test_a_median_tree_on_mostly_zeros_is_shallow():
    rng = np.random.default_rng(0)
    X, y = rng.random((6000, 3)), rng.random(6000) * (rng.random(6000) < 0.05)
    assert make_model("DecisionTree", "absolute_error").fit(X, y).get_depth() < 100
