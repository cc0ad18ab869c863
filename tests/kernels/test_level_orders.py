"""A forest learns what the levels of a column tell, and nothing from levels that tell nothing."""

import numpy as np
import pytest
from sklearn.metrics import r2_score

from treeforge import (
    ExtraTreeClassifier,
    ExtraTreeRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)

N_HELD_OUT = 1000
REGRESSORS = [RandomForestRegressor, ExtraTreesRegressor]


def make_shops(n_levels, n_rows, n_effects=1):
    """A column of levels and three of noise, and the levels' effects in each row."""
    rng = np.random.default_rng(0)
    shop = rng.integers(n_levels, size=n_rows + N_HELD_OUT)
    return np.c_[shop, rng.normal(size=(len(shop), 3))], rng.normal(size=(n_levels, n_effects))[shop]


def with_noise(y):
    return y + np.random.default_rng(1).normal(scale=0.5, size=y.shape)


def fit(kind, X, y, **arguments):
    arguments = {"n_estimators": 30, "categorical_features": [0], "random_state": 0} | arguments
    return kind(**arguments).fit(X[N_HELD_OUT:], y[N_HELD_OUT:])


def score(kind, X, y, **arguments):
    return fit(kind, X, y, **arguments).score(X[:N_HELD_OUT], y[:N_HELD_OUT])


def score_knowing(effects, kind, X, y, **arguments):
    """With the true effects in place of the levels, which no encoding can beat."""
    return score(kind, np.c_[effects, X[:, 1:]], y, categorical_features=None, **arguments)


@pytest.mark.parametrize("kind", REGRESSORS)
@pytest.mark.parametrize(
    "limit", [{"max_depth": 4}, {"min_samples_leaf": 40}, {"max_leaf_nodes": 12}, {"max_features": 2}], ids=str
)
def test_levels_are_learnt_under_any_limit(kind, limit):
    X, effects = make_shops(100, 2500)
    y = with_noise(effects[:, 0])
    assert score(kind, X, y, **limit) > score_knowing(effects, kind, X, y, **limit) - 0.04


@pytest.mark.parametrize("criterion", ["poisson", "absolute_error"])
def test_levels_are_learnt_by_any_criterion_and_with_real_weights(criterion):
    X, effects = make_shops(60, 900)
    y, weights = with_noise(effects[:, 0]) + 6, np.random.default_rng(2).uniform(0.1, 1, len(X))
    forest = RandomForestRegressor(10, criterion=criterion, max_depth=4, bootstrap=False, categorical_features=[0])
    forest.set_params(random_state=0).fit(X[N_HELD_OUT:], y[N_HELD_OUT:], weights[N_HELD_OUT:])
    assert r2_score(effects[:N_HELD_OUT, 0] + 6, forest.predict(X[:N_HELD_OUT])) > 0.9


@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesClassifier])
@pytest.mark.parametrize("n_classes", [2, 5, 30])
def test_levels_that_decide_the_class_are_learnt_by_shallow_trees(kind, n_classes):
    X, _ = make_shops(240, 3000)
    y = X[:, 0].astype(int) % n_classes
    assert score(kind, X, y, max_depth=5, max_features=None) > 0.97


@pytest.mark.parametrize("kind", REGRESSORS)
def test_each_of_several_unrelated_outputs_is_learnt(kind):
    X, effects = make_shops(100, 2500, n_effects=3)
    y = with_noise(effects)
    assert score(kind, X, y, max_depth=6) > score_knowing(effects, kind, X, y, max_depth=6) - 0.05


@pytest.mark.parametrize("rows_per_level", [25, 250])
def test_the_last_of_many_outputs_is_learnt(rows_per_level):
    X, effects = make_shops(40, 40 * rows_per_level)
    y = with_noise(np.c_[np.zeros((len(X), 11)), effects])
    predicted = fit(RandomForestRegressor, X, y, max_depth=3).predict(X[:N_HELD_OUT])
    assert r2_score(effects[:N_HELD_OUT, 0], predicted[:, -1]) > 0.9


@pytest.mark.parametrize("kind", REGRESSORS)
def test_missing_values_are_a_level_with_an_effect_of_its_own(kind):
    X, effects = make_shops(100, 2500)
    X[X[:, 0] < 5, 0] = np.nan
    effects[np.isnan(X[:, 0])] = 0.5
    forest = fit(kind, X, with_noise(effects[:, 0]), max_depth=5)
    assert forest.predict(X[np.isnan(X[:, 0])]).mean() == pytest.approx(0.5, abs=0.15)


def test_a_level_may_change_the_effect_of_another_feature():
    X, effects = make_shops(50, 3000, n_effects=2)
    y = with_noise(effects[:, 0] + effects[:, 1] * X[:, 1])
    assert score(RandomForestRegressor, X, y) > score_knowing(effects[:, 0], RandomForestRegressor, X, y)


@pytest.mark.parametrize("kind", REGRESSORS)
@pytest.mark.parametrize("levels", ["identifiers", "identifiers with duplicate records", "three rows each"])
def test_meaningless_levels_do_no_more_harm_than_random_numbers(kind, levels):
    X, _ = make_shops(1000, 2000)
    y = with_noise(X[:, 1] + X[:, 2] ** 2 / 2)
    if levels.startswith("identifiers"):
        X[:, 0] = np.random.default_rng(2).permutation(len(X))
    if levels.endswith("records"):
        X[-40:], y[-40:] = X[-80:-40], y[-80:-40]
    assert score(kind, X, y) > score(kind, X, y, categorical_features=None) - 0.01


@pytest.mark.parametrize("kind", REGRESSORS)
@pytest.mark.parametrize("strength", [0, 1])
def test_the_score_out_of_bag_is_no_higher_than_on_new_rows(kind, strength):
    X, effects = make_shops(500, 2000)
    y = with_noise(strength * effects[:, 0])
    forest = fit(kind, X, y, n_estimators=60, bootstrap=True, oob_score=True)
    assert forest.oob_score_ < forest.score(X[:N_HELD_OUT], y[:N_HELD_OUT]) + 0.03


@pytest.mark.parametrize(("rows_per_level", "trusted"), [(98, False), (100, True)])
def test_a_node_orders_levels_of_no_overall_effect_only_if_they_have_enough_rows(rows_per_level, trusted):
    """The levels' effects cancel between the two halves of the table, which the root parts."""
    level, half = np.arange(40).repeat(2 * rows_per_level), np.arange(80 * rows_per_level) % 2
    y = 10 * half + (level + half) % 2
    forest = RandomForestRegressor(6, max_depth=2, bootstrap=False, categorical_features=[0], random_state=0)
    assert (forest.fit(np.c_[level, half], y).score(np.c_[level, half], y) == 1) == trusted


def test_trees_see_meaningless_levels_in_different_orders():
    X = np.arange(40)[:, None]
    forest = RandomForestRegressor(6, max_depth=1, bootstrap=False, categorical_features=[0], random_state=0)
    forest.fit(X, np.random.default_rng(0).normal(size=40))
    assert len({frozenset(tree.tree_.root.left_levels) for tree in forest}) == 6


@pytest.mark.parametrize("kind", [ExtraTreeClassifier, ExtraTreeRegressor])
def test_a_random_cut_keeps_telling_levels_in_their_order(kind):
    X = np.arange(30).repeat(10)[:, None]
    for seed in range(5):
        root = kind(max_depth=1, categorical_features=[0], random_state=seed).fit(X, X[:, 0] % 2).tree_.root
        left = set(root.left_levels)
        assert 1 in {len({level % 2 for level in side}) for side in (left, set(range(30)) - left)}


def test_a_random_cut_mostly_falls_in_a_wide_gap_between_the_levels_effects():
    X = np.arange(30).repeat(10)[:, None]
    forest = ExtraTreesRegressor(20, max_depth=1, categorical_features=[0], random_state=0).fit(X, X[:, 0] % 2)
    assert sum(len(tree.tree_.root.left_levels) == 15 for tree in forest) >= 17
