"""Nodes that are split together get the splits that each would get alone, however their table is read."""

import dataclasses

import numpy as np
import pytest
from growing_cases import Case
from test_strategies import PLAIN

from treeforge._kernels.grow.settings import ONE_CUT

SCREENED = ["gini", "entropy", "squared_error", "poisson"]
BATCHES = dataclasses.replace(ONE_CUT, batch_rows=128)
COLUMNS = {
    "fine": ["continuous"] * 6,
    "coarse, in a few bytes": ["few values", "binary", "binary", "few values"],
    "coarse, in more than a vector": ["few values", "binary", "mostly zero"] * 12,
    "constant for more draws than a batch makes": ["constant"] * 150 + ["continuous", "binary"],
}


def check_batches(case, X, targets, sampler, n_trees=10**6, **settings):
    alone = case.grow(X, targets, sampler, strategy=PLAIN, **settings)
    is_same = case.grow(X, targets, sampler, n_trees, strategy=BATCHES, **settings) == alone
    assert is_same


@pytest.mark.parametrize("criterion", SCREENED)
@pytest.mark.parametrize("columns", COLUMNS)
@pytest.mark.parametrize("random_thresholds", [False, True])
@pytest.mark.parametrize("per_tree", [False, True])
def test_a_batch_draws_the_features_that_each_node_would(criterion, columns, random_thresholds, per_tree):
    case = Case(criterion, 900, COLUMNS[columns], gaps=0 if per_tree else 0.02, n_values=5, bootstrap=True)
    settings = {"max_features": 3, "max_features_per_tree": per_tree, "random_thresholds": random_thresholds}
    check_batches(case, *case.make(), **settings)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("unit", [1, 1000], ids=["few values", "many values"])
@pytest.mark.parametrize("n_trees", [1, 10**6], ids=["not ranked", "ranked"])
def test_random_thresholds_are_the_same_from_any_layout(dtype, order, unit, n_trees):
    case = Case("gini", 2100, ["continuous"] * 4)
    X, targets, sampler = case.make()
    X = np.round(X * unit).astype(dtype, order)[::-1]
    check_batches(case, X, targets, sampler, n_trees, random_thresholds=True)


@pytest.mark.parametrize("criterion", SCREENED)
@pytest.mark.parametrize("random_thresholds", [False, True])
@pytest.mark.parametrize("n_trees", [1, 10**6], ids=["not ranked", "ranked"])
def test_a_batch_orders_levels_as_each_node_would(criterion, random_thresholds, n_trees):
    case = Case(criterion, 1200, ["binary", "heavy ties", "few values", "continuous"], gaps=0.05, n_values=3)
    X, targets, sampler = case.make()
    n_levels = np.array([2, np.nanmax(X[:, 1]) + 1, 0, 0], np.int32)
    settings = {"max_features": 2, "shuffle_rare_levels": True, "random_thresholds": random_thresholds}
    check_batches(case, X, targets, sampler, n_trees, n_levels=n_levels, **settings)


@pytest.mark.parametrize("limit", [{"max_depth": 7}, {"min_samples_split": 11}, {"min_samples_leaf": 4}], ids=str)
@pytest.mark.parametrize("random_thresholds", [False, True])
def test_a_batch_keeps_the_limits_of_growth(limit, random_thresholds):
    case = Case("squared_error", 1000, gaps=0.1)
    check_batches(case, *case.make(), random_thresholds=random_thresholds, **limit)
