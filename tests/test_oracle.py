"""Every node of every kind of tree, against the brute-force oracle."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import oracle
from problems import CLASSIFYING, COLUMNS, CRITERIA, WEIGHTS, make_features, make_model, make_targets, model_bits

each_criterion = pytest.mark.parametrize("criterion", CRITERIA)
generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)
limits = st.fixed_dictionaries(
    {},
    optional={
        "max_depth": st.integers(1, 6),
        "min_samples_split": st.integers(2, 12),
        "min_samples_leaf": st.integers(1, 6),
        "min_weight_fraction_leaf": st.sampled_from([0.02, 0.125, 0.25, 0.5]),
        "min_impurity_decrease": st.sampled_from([0.001, 0.01, 0.1]),
    },
)


@st.composite
def problems(draw, criterion, max_rows=40, outputs=(1, 1, 2, 3)):
    """X, y and weights."""
    rng, n_rows = draw(generators), draw(st.integers(1, max_rows))
    columns = draw(st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=4))
    X = make_features(rng, n_rows, columns, gaps=draw(st.sampled_from([0, 0, 0.1, 0.6])))
    y = make_targets(rng, X, criterion, draw(st.sampled_from([None, 2, 3, 9])), draw(st.sampled_from(outputs)))
    if criterion in ("squared_error", "absolute_error"):
        scale, offset = draw(st.sampled_from([(1, 0), (1, 0), (1e-8, 0), (1, 1e9), (-1e30, 0)]))
        y = y * scale + offset
    return X, y, WEIGHTS[draw(st.sampled_from(list(WEIGHTS)))](rng, n_rows)


def fit_and_check(model, X, y, weights=None, **options):
    oracle.check(model.fit(X, y, sample_weight=weights), X, y, weights, **options)
    return model


@each_criterion
@given(data=st.data())
def test_a_full_tree_takes_a_best_split_at_every_node(criterion, data):
    fit_and_check(make_model("DecisionTree", criterion), *data.draw(problems(criterion)))


@each_criterion
@given(data=st.data(), limits=limits)
def test_a_limited_tree_takes_the_best_legal_split_and_stops_only_where_it_must(criterion, data, limits):
    fit_and_check(make_model("DecisionTree", criterion, **limits), *data.draw(problems(criterion, max_rows=150)))


@each_criterion
@given(data=st.data(), limits=limits, bootstrap=st.booleans(), max_features=st.sampled_from([None, None, 1]))
def test_forest_members_are_right_for_the_rows_they_drew(criterion, data, limits, bootstrap, max_features):
    X, y, weights = data.draw(problems(criterion))
    if criterion == "poisson":
        y = y + 1  # any bag must have a positive total
    arguments = {"n_estimators": 2, "bootstrap": bootstrap, "max_features": max_features, **limits}
    fit_and_check(make_model("RandomForest", criterion, **arguments), X, y, weights)


@each_criterion
@given(data=st.data(), limits=limits)
def test_random_thresholds_keep_to_the_limits_and_get_the_right_values(criterion, data, limits):
    fit_and_check(make_model("ExtraTree", criterion, **limits), *data.draw(problems(criterion)), best=False)


@each_criterion
@given(data=st.data(), max_leaf_nodes=st.integers(2, 10))
def test_a_tree_with_a_leaf_budget_takes_best_splits_until_it_is_spent(criterion, data, max_leaf_nodes):
    model = make_model("DecisionTree", criterion, max_leaf_nodes=max_leaf_nodes)
    assert fit_and_check(model, *data.draw(problems(criterion))).get_n_leaves() <= max_leaf_nodes


@each_criterion
@pytest.mark.parametrize("gaps", [0, 0.2])
@given(rng=generators, n_rows=st.integers(3, 16) | st.integers(60, 90), mirrored=st.booleans())
def test_the_lowest_threshold_wins_a_tie_unless_nothing_is_gained(criterion, gaps, rng, n_rows, mirrored):
    x, y, weights = rng.integers([[1], [0], [1]], [[rng.choice([4, 30])], [3], [rng.choice([2, 4])]], (3, n_rows))
    x, y[0] = np.where(rng.random(n_rows) < gaps, np.nan, x), 1
    if mirrored:  # then each split of the root has an equal twin
        x, y, weights = np.append(x, -x), np.tile(y, 2), np.tile(weights, 2)
    tree = make_model("DecisionTree", criterion, max_depth=3).fit(x[:, None], y, sample_weight=weights)

    for number, _, rows, goes_left in oracle.walk(tree, x[:, None], np.arange(len(x))):
        if goes_left is not None:
            node_x, node_y = np.repeat(x[rows], weights[rows]), np.repeat(y[rows], weights[rows])
            values = np.unique(node_x[~np.isnan(node_x)])
            unsplit = oracle.exact_cost(criterion, [node_y])
            ranked = [
                (cost, abs(2 * left.sum() - len(left)) if cost == unsplit else 0, threshold)
                for threshold in [*(values[:-1] + values[1:]) / 2, np.inf]
                for left in (node_x <= threshold, ~(node_x > threshold))
                if not left.all()
                for cost in [oracle.exact_cost(criterion, [node_y[left], node_y[~left]])]
            ]
            assert tree.tree_.threshold[number] == min(ranked)[-1]


@each_criterion
@given(data=st.data(), family=st.sampled_from(["DecisionTree", "ExtraTree", "RandomForest", "ExtraTrees"]))
def test_sparse_and_dense_input_give_the_same_bits(criterion, data, family):
    X, y, weights = data.draw(problems(criterion, max_rows=300))
    X[data.draw(generators).random(X.shape) < data.draw(st.sampled_from([0, 0.5, 0.95]))] = 0
    X += 0.0  # a sparse matrix has no negative zero
    arguments = data.draw(limits) | ({} if family.endswith("Tree") else {"n_estimators": 3})
    stored = data.draw(st.sampled_from([sparse.csr_array, sparse.csc_array, sparse.coo_array]))(X)
    dense_model = make_model(family, criterion, **arguments).fit(X, y, sample_weight=weights)
    sparse_model = make_model(family, criterion, **arguments).fit(stored, y, sample_weight=weights)
    assert model_bits(sparse_model, stored) == model_bits(dense_model, X)


def with_levels_first(data, X):
    """X after a column of up to seven levels, perhaps with gaps."""
    rng, levels = data.draw(generators), np.array([0, 1, 2, 5, 6, 40, 300])[: data.draw(st.integers(2, 7))]
    column = np.where(rng.random(len(X)) < data.draw(st.sampled_from([0, 0.2])), np.nan, rng.choice(levels, len(X)))
    return np.column_stack([column, X[:, 1:]])


@pytest.mark.parametrize("criterion", [*CLASSIFYING, "squared_error"])
@given(data=st.data())
def test_a_tree_finds_the_best_set_of_levels_for_two_classes_or_one_target(criterion, data):
    X, y, weights = data.draw(problems(criterion, max_rows=120, outputs=[1]))
    model = make_model("DecisionTree", criterion, categorical_features=[0], max_depth=4)
    fit_and_check(model, with_levels_first(data, X), y % 2 if criterion in CLASSIFYING else y, weights)


@each_criterion
@given(data=st.data(), limits=limits, family=st.sampled_from(["DecisionTree", "ExtraTree"]))
def test_other_sets_of_levels_keep_to_the_limits_and_get_the_right_values(criterion, data, limits, family):
    X, y, weights = data.draw(problems(criterion))
    model = make_model(family, criterion, categorical_features=[0], **limits)
    fit_and_check(model, with_levels_first(data, X), y, weights, best=False)


# The kernels choose their method by the size of the node and the number of distinct values in the column.
LARGE = {
    "noise": {"columns": ["continuous"] * 3, "signal": 0},
    "ties": {"columns": ["binary", "few values", "heavy ties", "constant"], "n_values": 3, "weights": "whole"},
    "zero-inflated": {"columns": ["mostly zero"] * 3, "weights": "some zero", "min_samples_leaf": 7},
    "outliers": {"columns": ["outliers", "extremes", "sorted"], "gaps": 0.2, "weights": "real", "heavy_tail": True},
    "many classes": {"columns": ["continuous", "few values", "heavy ties"], "n_values": 60, "signal": 5},
    "gaps": {"columns": ["continuous", "binary", "heavy ties"], "gaps": 0.3, "n_outputs": 2},
}


def check_large(model, n_rows, columns, gaps=0, weights="equal", heavy_tail=False, min_samples_leaf=1, **targets):
    rng = np.random.default_rng(0)
    X = make_features(rng, n_rows, columns, gaps)
    y = make_targets(rng, X, model.criterion, **targets)
    if heavy_tail and model.criterion not in CLASSIFYING:
        y *= np.abs(rng.standard_cauchy(y.shape))
    fit_and_check(model.set_params(min_samples_leaf=min_samples_leaf), X, y, WEIGHTS[weights](rng, n_rows))


@each_criterion
@pytest.mark.parametrize("shape", LARGE)
def test_a_tree_on_thousands_of_rows_is_exact(criterion, shape):
    n_rows = 300 if criterion == "absolute_error" else 3000  # its oracle takes quadratic time
    check_large(make_model("DecisionTree", criterion, min_samples_split=30), n_rows, **LARGE[shape])


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
@pytest.mark.parametrize("shape", ["noise", "ties", "outliers"])
def test_a_shallow_forest_on_many_rows_is_exact(criterion, shape):
    forest = make_model("RandomForest", criterion, n_estimators=1, max_features=None, max_depth=3)
    check_large(forest, 70_000, **LARGE[shape])  # more distinct values than two bytes can rank
