"""Causal trees against plain numpy: their splits, their leaves and what they predict."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import treeforge as tf
from treeforge._kernels.grow.settings import Strategy
from treeforge._sampling.all_rows import AllRows
from treeforge._sampling.honest import Honest
from treeforge._tasks.causal import Causal
from treeforge._training.builder import TrainingSet, TreeBuilder, plan_trees
from treeforge._training.fitting import read_training_set

N_ROWS = 1600
WAYS = {
    "default": Strategy(),
    "scan": Strategy(screen_rows=0, bin_rows=2**31 - 1),
    "screens": Strategy(screen_rows=255, bin_rows=2**31 - 1),
    "bounds": Strategy(screen_rows=0, bin_rows=2),
}


def make_problem(treatment, weighted):
    rng = np.random.default_rng(0)
    X = np.column_stack(
        [rng.random(N_ROWS), rng.integers(9, size=N_ROWS), rng.random(N_ROWS), rng.random(N_ROWS) < 0.3]
    )
    X[rng.random(N_ROWS) < 0.15, 2] = np.nan
    w = (rng.random(N_ROWS) < 0.3) - 0.3 if treatment == "binary" else rng.normal(size=N_ROWS)
    y = w * (3 * X[:, 0] + X[:, 1] / 4) + rng.normal(size=N_ROWS)
    return X, np.column_stack([y, w]), rng.lognormal(size=N_ROWS) if weighted else None


def build(X, residuals, sampler, side_rows=5, strategy=WAYS["default"], seed=0):
    arguments = replace(tf.DecisionTreeRegressor()._plan_fit(), is_forest=True)
    data = read_training_set(arguments, X, residuals, None)
    arguments = replace(arguments, tree=replace(arguments.tree, criterion="treatment_effect"))
    plan = plan_trees(
        arguments, TrainingSet(data.table, data.schema, Causal(min_side_rows=side_rows), residuals, sampler), 1
    )
    return TreeBuilder(replace(plan, settings=replace(plan.settings, strategy=strategy))).build(seed)


def rows_of_nodes(tree, X):
    """Which rows reach each node."""
    reach, right, splits = {0: np.ones(len(X), bool)}, tree.right_children(), tree.split_nodes()
    for node, threshold, missing_left in zip(splits, tree.routing.threshold, tree.routing.missing_left, strict=True):
        column = X[:, tree.routing.feature[node]]
        left = np.where(np.isnan(column), missing_left > 0, column <= threshold)
        reach[node + 1], reach[right[node]] = reach[node] & left, reach[node] & ~left
    return reach


def gains_of(sides, residuals, weights, side_rows):
    """For each row of `sides`, the drop in the squared error of the pseudo-outcomes; -inf where it is not allowed."""
    y, w = (residuals - np.average(residuals, axis=0, weights=weights)).T
    pseudo = w * (y - w * (weights @ (w * y)) / (weights @ (w * w)))
    fewest = np.min([(side & kind).sum(axis=1) for side in (sides, ~sides) for kind in (w < 0, w >= 0)], axis=0)
    with np.errstate(all="ignore"):
        gains = sum((side @ (weights * pseudo)) ** 2 / (side @ weights) for side in (sides, ~sides))
    return np.where(fewest >= side_rows, gains, -np.inf)


def all_cuts(X):
    for column in X.T:
        below = column <= np.unique(column[~np.isnan(column)])[:, None]
        yield from (below, below | np.isnan(column))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("treatment", "weighted", "side_rows"),
    [("binary", False, 5), ("binary", True, 2), ("continuous", False, 1), ("continuous", False, 30)],
)
def test_every_split_is_the_best_that_leaves_enough_rows_on_both_sides_of_the_mean(way, treatment, weighted, side_rows):
    X, residuals, weights = (None if part is None else part[:500] for part in make_problem(treatment, weighted))
    tree = build(X, residuals, AllRows(len(X), weights), side_rows, WAYS[way])
    weights, reach = np.ones(len(X)) if weights is None else weights, rows_of_nodes(tree, X)
    assert tree.n_leaves > 2
    for node, rows in reach.items():
        best = gains_of(np.vstack(list(all_cuts(X[rows]))), residuals[rows], weights[rows], side_rows).max()
        if tree.routing.feature[node] < 0:
            assert best == -np.inf
        else:
            chosen = gains_of(reach[node + 1][None, rows], residuals[rows], weights[rows], side_rows)
            assert chosen == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("weighted", [False, True])
def test_one_part_of_the_bag_chooses_the_splits_and_the_other_fills_the_leaves(weighted):
    X, residuals, weights = make_problem("continuous", weighted)
    sampler = Honest(N_ROWS, weights)
    splitting, filling = sampler.draw(0)
    assert not (splitting * filling).any()
    assert np.count_nonzero(splitting) == np.count_nonzero(filling) == N_ROWS // 4
    tree, unpruned = build(X, residuals, sampler, 1), build(X, residuals, AllRows(N_ROWS, splitting * 1.0), 1)

    reach, expected = rows_of_nodes(unpruned, X), []
    for leaf in unpruned.leaf_nodes():
        if (own := reach[leaf] * filling).any():
            y, w = residuals.T
            expected.append(np.average([y, w, y * w, w * w], axis=1, weights=own))
    assert len(expected) < unpruned.n_leaves
    assert_allclose(tree.leaves.value, expected, atol=1e-12)
    reach = rows_of_nodes(tree, X)
    assert_array_equal(tree.leaves.n_rows, [np.count_nonzero(reach[leaf] * filling) for leaf in tree.leaf_nodes()])


def test_pairs_of_trees_share_a_half_sample_of_whole_groups():
    groups = np.arange(N_ROWS, dtype=np.int32) % 40
    sampler = Honest(N_ROWS, (groups > 3) * 1.0, groups)
    first, second, third = map(sampler.draw, (6, 7, 8))
    assert [len(set(groups[part > 0])) for part in first] == [9, 9]
    assert [np.count_nonzero(part) for part in first] == [360, 360]
    assert_array_equal(sum(first), sum(second))
    assert (first.splitting != second.splitting).any()
    assert (sum(first) != sum(third)).any()
    assert not sum(first)[groups <= 3].any()


def test_predictions_average_the_leaves_before_they_divide():
    X, residuals, _ = make_problem("binary", False)
    forest = tf.CausalForest(20, random_state=0).fit(X, residuals[:, 0], treatment=residuals[:, 1] > 0)
    fitted = forest._fitted
    votes, is_out = np.zeros((20, N_ROWS, 4)), np.array([~fitted.bags.sampler.mark_bag(s) for s in fitted.seeds])
    for tree, own in zip(fitted.trees, votes, strict=True):
        reach = rows_of_nodes(tree, X)
        for leaf, value in zip(tree.leaf_nodes(), tree.leaves.value, strict=True):
            own[reach[leaf]] = value

    def solve(y, w, yw, ww):
        return (yw - y * w) / (ww - w * w) * np.ptp(residuals[:, 0])

    assert_allclose(forest.predict(X), solve(*votes.mean(axis=0).T))
    assert_array_equal(is_out[::2], is_out[1::2])
    with np.errstate(invalid="ignore"):
        assert_allclose(forest.oob_prediction_, solve(*(votes * is_out[..., None]).sum(axis=0).T / is_out.sum(axis=0)))


def test_the_standard_error_is_the_spread_between_pairs_less_the_noise_within():
    """With no variance in w's means, a tree's effect is its yw. Pairs differ by 2, and their trees by 1 from them."""
    rng = np.random.default_rng(0)
    effects = 5 + 2 * rng.normal(size=(20_000, 1)).repeat(2, axis=0) + rng.normal(size=(40_000, 1))
    votes = np.stack([0 * effects, 0 * effects, effects, 1 + 0 * effects], axis=2)
    assert_allclose(Causal().estimate_errors(votes), [[5], [2]], rtol=0.02)
    votes[..., 2] = 5 + rng.normal(size=(40_000, 1))
    assert 0 < Causal().estimate_errors(votes)[1] < 0.15


def test_a_category_that_moves_the_effect_is_found():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.random(3000), "shop": rng.choice(list("abcdefgh"), 3000)})
    treated, effect = rng.random(3000) < 0.5, 4.0 * X.shop.isin(list("adeh"))
    forest = tf.CausalForest(40, random_state=0).fit(X, effect * treated + rng.normal(size=3000), treatment=treated)
    assert np.abs(forest.predict(X) - effect).mean() < 0.4
    assert forest.feature_importances_[1] > 0.6
