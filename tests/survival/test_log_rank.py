"""Every split and leaf against the definitions."""

import pickle
from functools import partial

import numpy as np
import pytest
from scipy import sparse
from survival_oracle import check, cohort, every_split, log_rank, outcomes

from treeforge import ExtraSurvivalTrees, RandomSurvivalForest, SurvivalTree
from treeforge._kernels.grow.settings import Settings, Strategy
from treeforge._training import settings

TIES = [{}, {"n_times": 6}, {"n_values": 4}, {"n_times": 12, "n_values": 5, "missing": 0.2}]
SMALLEST = {"min_samples_leaf": 1, "min_samples_split": 2}


def draw_weights(kind, seed, n_rows):
    rng = np.random.default_rng(seed)
    return {
        "none": None,
        "whole": rng.integers(4, size=n_rows) * 1.0,
        "real": rng.lognormal(size=n_rows),
        "tenths": rng.integers(1, 4, size=n_rows) / 10,
    }[kind]


def test_the_oracle_gives_the_published_statistic():
    """Freireich's leukaemia trial, with 21 patients in each arm, has a chi-squared of 16.79."""
    treated = [6, 6, 6, 7, 10, 13, 16, 22, 23], [6, 9, 10, 11, 17, 19, 20, 25, 32, 32, 34, 35]
    placebo = [1, 1, 2, 2, 3, 4, 4, 5, 5, 8, 8, 8, 8, 11, 11, 12, 12, 15, 17, 22, 23]
    y = outcomes([True] * 9 + [False] * 12 + [True] * 21, [*treated[0], *treated[1], *placebo])
    assert log_rank(y, np.ones(42), np.arange(42)[None] < 21) == pytest.approx(16.79, abs=0.005)


@pytest.mark.parametrize("kind", ["none", "whole", "real", "tenths"])
@pytest.mark.parametrize("ties", TIES)
@pytest.mark.parametrize("limits", [{}, SMALLEST, {"max_leaf_nodes": 5, "min_weight_fraction_leaf": 0.1}])
def test_every_split_is_the_best(kind, ties, limits):
    for seed in range(2):
        (X, y), weights = cohort(seed, **ties), draw_weights(kind, seed, 60)
        tree = SurvivalTree(random_state=seed, **limits).fit(X, y, weights)
        assert tree.get_n_leaves() > 2
        check(tree, X, y, weights)


@pytest.mark.parametrize("kind", ["none", "real"])
def test_a_node_of_many_times(kind):
    (X, y), weights = cohort(0, 500, 2, missing=0.05), draw_weights(kind, 0, 500)
    check(SurvivalTree(max_depth=3, random_state=0).fit(X, y, weights), X, y, weights)


@pytest.mark.parametrize("heavy", [2.0**28, 1e9 + 0.5])
@pytest.mark.parametrize("seed", range(3))
def test_a_few_rows_that_outweigh_the_others_do_not_blur_them(heavy, seed):
    X, y = cohort(seed, 20, 2)
    weights = np.where(np.arange(20) <= seed % 3, heavy, 1)
    check(SurvivalTree(random_state=0, **SMALLEST).fit(X, y, weights), X, y, weights, exact=True)


@pytest.mark.parametrize("n_values", [9, 300, 5000])
@pytest.mark.parametrize("weight", [1, 1000, 0.7])
def test_cuts_that_gain_nothing_halve_the_node(n_values, weight):
    """Each value of x has the same five outcomes."""
    X = np.repeat(np.arange(n_values) - 3.0, 5)[:, None]
    y = outcomes(np.tile([1, 0, 1, 1, 0], n_values), np.tile([1, 2, 3, 4, 5], n_values))
    for table in (X, sparse.csc_array(X)):
        tree = SurvivalTree(**SMALLEST).fit(table, y, np.full(len(y), weight))
        assert tree.get_depth() == np.ceil(np.log2(n_values))


def test_one_event_among_a_billion():
    """The crowd is in the weights. Around the event, neighbouring cuts differ in the fifth digit."""
    X, y = np.arange(41.0)[:, None], outcomes(np.arange(41) == 25, np.ones(41))
    weights = np.array([6e8, *[2e4] * 24, 1, *[2e4] * 14, 4e8])
    check(SurvivalTree(max_depth=1, **SMALLEST).fit(X, y, weights), X, y, weights, exact=True)


@pytest.mark.parametrize("bootstrap", [True, False])
@pytest.mark.parametrize("kind", [RandomSurvivalForest, ExtraSurvivalTrees])
def test_the_trees_of_a_forest(kind, bootstrap):
    (X, y), weights = cohort(1, 90, **TIES[3]), draw_weights("whole", 1, 90)
    forest = kind(4, bootstrap=bootstrap, random_state=0).fit(X, y, weights)
    check(forest, X, y, weights, best=kind is RandomSurvivalForest)


@pytest.mark.parametrize("kind", ["none", "real"])
@pytest.mark.parametrize("ties", TIES)
def test_the_bounds_change_no_tree(kind, ties, monkeypatch):
    (X, y), weights = cohort(3, 3000, **ties), draw_weights(kind, 3, 3000)
    trees = []
    for strategy in Strategy(bin_rows=10**9), Strategy(bin_rows=0), Strategy():
        monkeypatch.setattr(settings, "Settings", partial(Settings, strategy=strategy))
        trees.append(pickle.dumps(SurvivalTree(min_weight_fraction_leaf=0.002, random_state=0).fit(X, y, weights)))
    assert len(set(trees)) == 1


def test_sparse_columns_grow_the_same_tree():
    X, y = cohort(2, 200, 4)
    X = np.where(np.abs(X - 0.5) < 0.25, 0, X - 0.5)
    dense, compressed = (SurvivalTree(random_state=0).fit(form, y).tree_ for form in (X, sparse.csc_array(X)))
    assert np.array_equal(dense.feature, compressed.feature)
    assert np.array_equal(dense.threshold, compressed.threshold)


def test_levels_are_grouped_by_their_hazard():
    rng = np.random.default_rng(0)
    level = rng.integers(6, size=600)
    y = outcomes(rng.random(600) < 0.8, rng.exponential(np.where(level % 2, 1, 5)))
    tree = SurvivalTree(max_depth=1, categorical_features=[0]).fit(level[:, None], y)
    assert set(tree.tree_.root.left_levels) in ({0, 2, 4}, {1, 3, 5})
    found = log_rank(y, np.ones(600), tree.apply(level[:, None])[None] == 1)
    assert found > 3 * log_rank(y, np.ones(600), every_split(level * 1.0)).max()


@pytest.mark.parametrize(
    ("event", "time"), [([1] * 8, [5] * 8), ([0] * 7 + [1], range(8)), ([0] * 4 + [1] * 4, [1] * 4 + [2] * 4)]
)
def test_a_node_where_no_event_is_outlasted_is_a_leaf(event, time):
    assert SurvivalTree(**SMALLEST).fit(np.arange(8)[:, None], outcomes(event, time)).get_n_leaves() == 1
