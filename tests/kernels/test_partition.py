"""A node's size alone decides how its rows are partitioned, and each way parts all their lists alike."""

import numpy as np
import pytest
from growing_cases import Case
from numpy.testing import assert_allclose, assert_array_equal
from test_strategies import PLAIN

from treeforge import DecisionTreeClassifier, DecisionTreeRegressor
from treeforge._kernels.grow.settings import Strategy

LIMITS = [16, 17, 2**15, 2**15 + 1, 2**16]  # swaps serve the sizes from the second to the third


def make_rows(n_rows):
    rng = np.random.default_rng(n_rows)
    X = rng.normal(size=(n_rows, 3))
    return X, X[:, 0] ** 3 + rng.normal(size=n_rows), rng.integers(1, 4, n_rows)


@pytest.mark.parametrize("n_rows", LIMITS)
@pytest.mark.parametrize("splitter", ["best", "random"])
def test_a_leaf_has_the_mean_of_the_rows_that_reach_it(n_rows, splitter):
    X, y, weights = make_rows(n_rows)
    tree = DecisionTreeRegressor(splitter=splitter, max_depth=3, random_state=0).fit(X, y, weights)
    leaf = np.unique(tree.apply(X), return_inverse=True)[1]
    assert_allclose(tree.predict(X), (np.bincount(leaf, weights * y) / np.bincount(leaf, weights))[leaf])


@pytest.mark.parametrize("n_rows", LIMITS)
def test_the_labels_of_many_outputs_stay_with_their_rows(n_rows):
    X, y, weights = make_rows(n_rows)
    labels = y[:, None] > np.linspace(-1, 1, 7)
    assert_array_equal(DecisionTreeClassifier(random_state=0).fit(X, labels, weights).predict(X), labels)


@pytest.mark.parametrize("random_thresholds", [False, True])
def test_sums_of_floats_have_one_order_whichever_way_a_large_tree_is_grown(random_thresholds):
    case = Case("squared_error", LIMITS[-1], ["continuous", "few values"])
    problem, settings = case.make(), {"min_samples_leaf": 9, "random_thresholds": random_thresholds}
    copying_all = Strategy(subtree_bytes=2**30)
    is_same = case.grow(*problem, strategy=copying_all, **settings) == case.grow(*problem, strategy=PLAIN, **settings)
    assert is_same
