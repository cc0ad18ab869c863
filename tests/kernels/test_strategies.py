"""No shortcut changes a tree. The yardstick is the plain way: sort every node by every feature, and scan."""

import dataclasses

import numpy as np
import pytest
from growing_cases import LABELS, VALUES, WEIGHTS, Case, cases
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from problems import CLASSIFYING, CRITERIA
from treeforge._kernels.grow.settings import ONE_CUT, Strategy
from treeforge._sampling.all_rows import AllRows

ALWAYS = 2**31 - 1
PLAIN = Strategy(
    bin_rows=ALWAYS,
    screen_rows=0,
    batch_rows=0,
    skip_runs=False,
    subtree_bytes=0,
    counting_rows=0,
    by_row_bias=0,
    stop_early=False,
    chi_squared_bound=False,
    median_lists=False,
    packed_outputs=False,
    sparse_bound=False,
)
STRATEGIES = {
    "default": Strategy(),
    "screens, counting sort, codes by row": dataclasses.replace(
        PLAIN, screen_rows=ALWAYS, counting_rows=ALWAYS, by_row_bias=ALWAYS
    ),
    "screens, copied codes": Strategy(screen_rows=ALWAYS, batch_rows=0, subtree_bytes=ALWAYS),
    "large batches": Strategy(screen_rows=ALWAYS, batch_rows=ALWAYS),
    "small subtrees": Strategy(subtree_bytes=400),
    "histograms": dataclasses.replace(PLAIN, bin_rows=0),
}

MANY_COLUMNS = ("continuous", "few values", "binary") * 25
SHAPES = {
    "noise": {"signal": 0},
    "clear signal": {"signal": 100, "bootstrap": True},
    "gaps": {"gaps": 0.2, "bootstrap": True},
    "large leaves": {"gaps": 0.05, "settings": {"min_samples_leaf": 25}},
    "light leaves forbidden": {"weights": "whole", "settings": {"min_weight_fraction_leaf": 0.01}},
    "monotonic": {"settings": {"monotonic": np.array([1, 0, -1, 0, 0], np.int8)}},
    "all monotonic, gaps": {"gaps": 0.1, "n_rows": 600, "settings": {"monotonic": np.int8([1, -1, 1, -1, 1])}},
    "more features than a screen holds": {"n_rows": 300, "columns": MANY_COLUMNS, "gaps": 0.02, "bootstrap": True},
    "the same, monotonic": {
        "n_rows": 300,
        "columns": MANY_COLUMNS,
        "settings": {"monotonic": np.resize(np.int8([0, 1, 0, 0, -1]), len(MANY_COLUMNS))},
    },
    "seven values": {"n_values": 7, "bootstrap": True},
    "more classes than a mask has bits": {"n_values": 40, "n_rows": 1500},
    "most classes that are binned": {"n_values": 1024, "n_rows": 1500, "settings": {"max_depth": 4}},
    "several outputs": {"n_outputs": 3, "n_values": 4, "n_rows": 1000},
    "many labels": {"n_outputs": 9, "n_values": 2, "n_rows": 600, "gaps": 0.05, "bootstrap": True},
    "two outputs, large leaves": {"n_outputs": 2, "n_rows": 1000, "settings": {"min_samples_leaf": 4}},
    "real weights, large leaves": {"weights": "real", "gaps": 0.05, "settings": {"min_samples_leaf": 3}},
    "real weights, several outputs": {"weights": "real", "n_outputs": 4, "n_values": 3, "n_rows": 700},
    "three-byte codes": {"n_rows": 70_000, "columns": ["continuous", "sorted"], "settings": {"max_depth": 3}},
}


def check_strategies(case, X, targets, sampling, **settings):
    plain = case.grow(X, targets, sampling, strategy=PLAIN, **settings)
    for name, strategy in STRATEGIES.items():
        is_same = case.grow(X, targets, sampling, strategy=strategy, **settings) == plain
        assert is_same, name


def test_every_setting_of_the_strategy_is_forced_both_ways():
    for field in dataclasses.fields(Strategy):
        values = [getattr(strategy, field.name) for strategy in (PLAIN, *STRATEGIES.values())]
        is_switch = field.type is bool
        assert set(values) == {False, True} if is_switch else min(values) < field.default < max(values), field.name


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("shape", SHAPES)
def test_every_strategy_grows_the_same_trees(criterion, shape):
    case = Case(criterion, **SHAPES[shape])
    check_strategies(case, *case.make())


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("weights", WEIGHTS)
def test_no_weights_overflow_a_shortcut(criterion, weights):
    case = Case(criterion, n_rows=1000, n_values=3 if criterion == "gini" else None, weights=weights)
    check_strategies(case, *case.make(), max_depth=20)


@pytest.mark.parametrize("total", [2**16 - 1, 2**16])
def test_no_weight_overflows_a_packed_field(total):
    case = Case("gini", n_rows=300, n_outputs=3)
    X, targets, _ = case.make()
    targets[:, 1] = 0
    check_strategies(case, X, targets, AllRows(300, np.r_[np.full(299, 200.0), total - 299 * 200]))


@pytest.mark.parametrize("criterion", ["squared_error", "poisson", "absolute_error"])
@pytest.mark.parametrize("unit", [0, 1e-300, 1e-170, 1e-30])
def test_an_output_that_vanishes_beside_another_misleads_no_shortcut(criterion, unit):
    case = Case(criterion, n_rows=300, n_outputs=2, bootstrap=True)
    X, targets, sampling = case.make()
    check_strategies(case, X, (targets + 1) * [1, unit], sampling)


@pytest.mark.parametrize("unit", [1e-300, 1e-30])
def test_an_output_that_vanishes_leaves_the_poisson_splits_to_the_other(unit):
    case = Case("poisson", n_rows=300, n_outputs=2, settings={"max_depth": 3})
    X, targets, sampling = case.make()
    both = case.grow(X, (targets + 1) * [1, unit], sampling)
    alone = dataclasses.replace(case, n_outputs=1).grow(X, targets[:, :1] + 1, sampling)
    assert [tree["threshold"] for tree in both] == [tree["threshold"] for tree in alone]


@pytest.mark.parametrize(
    ("criterion", "targets"),
    [(criterion, name) for criterion in CRITERIA for name in (LABELS if criterion in CLASSIFYING else VALUES)],
)
def test_no_targets_mislead_a_bound(criterion, targets):
    case = Case(criterion, n_rows=2000, targets=targets, bootstrap=True)
    check_strategies(case, *case.make(), max_depth=20)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("shuffle_rare_levels", [False, True])
def test_every_strategy_finds_the_same_sets_of_levels(criterion, shuffle_rare_levels):
    case = Case(criterion, columns=["heavy ties", "binary", "continuous"], gaps=0.05, n_values=5, n_rows=1500)
    X, targets, sampling = case.make()
    n_levels = np.array([np.nanmax(X[:, 0]) + 1, 2, 0], np.int32)
    check_strategies(case, X, targets, sampling, n_levels=n_levels, shuffle_rare_levels=shuffle_rare_levels)


@pytest.mark.parametrize("criterion", CRITERIA)
@given(data=st.data())
def test_every_strategy_grows_the_same_trees_on_any_mixture(criterion, data):
    case = data.draw(cases(criterion))
    check_strategies(case, *case.make(), max_depth=30)


@pytest.mark.parametrize("criterion", CRITERIA)
@given(data=st.data())
def test_random_thresholds_are_the_same_from_ranks_as_from_values(criterion, data):
    case = data.draw(cases(criterion))
    problem, settings = case.make(), {"max_depth": 30, "random_thresholds": True}
    from_values = case.grow(*problem, n_trees=0, strategy=PLAIN, **settings)
    for strategy in ONE_CUT, Strategy(subtree_bytes=400, batch_rows=0):
        is_same = case.grow(*problem, strategy=strategy, **settings) == from_values
        assert is_same


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("random_thresholds", [False, True])
@pytest.mark.parametrize("weights", ["equal", "uneven", "real"])
def test_a_wide_sparse_table_grows_the_same_trees_as_its_dense_form(criterion, random_thresholds, weights):
    """Its columns run from nearly full to empty, so some are passed over, some bisected and some never opened."""
    columns = ["continuous", "binary", "few values"] * 40
    case = Case(criterion, 800, columns, gaps=0.01, n_values=4, weights=weights, bootstrap=weights == "equal")
    X, targets, sampling = case.make()
    X[np.random.default_rng(0).random(X.shape) > 0.9 / np.arange(1, len(columns) + 1) ** 1.3] = 0
    settings = {"max_features": 11, "random_thresholds": random_thresholds}
    dense = case.grow(X, targets, sampling, strategy=PLAIN, **settings)
    is_same = case.grow(sparse.csc_array(X), targets, sampling, **settings) == dense
    assert is_same


def test_a_categorical_feature_may_follow_a_full_word_of_codes():
    case = Case("squared_error", 3000)
    _, targets, sampling = case.make()
    X = np.random.default_rng(0).integers([200, 200, 200, 200, 3], size=(3000, 5)).astype(float)  # 4 x 8 bits
    settings = {"n_levels": np.int32([0, 0, 0, 0, 3]), "random_thresholds": True}
    from_values = case.grow(X, targets, sampling, n_trees=0, strategy=PLAIN, **settings)
    is_same = case.grow(X, targets, sampling, strategy=ONE_CUT, **settings) == from_values
    assert is_same
