"""A sparse table grows the trees of its dense form, however its entries are found and searched."""

import numpy as np
import pytest
from growing_cases import LABELS, VALUES, WEIGHTS, Case
from scipy import sparse

import problems
from treeforge._data.sparse import read_by_column
from treeforge._kernels.table.layout import BLOCK_ROWS
from treeforge._training.sparse_index import index_sparse

BOUNDED = ["gini", "entropy", "squared_error"]
COLUMNS = ["continuous", "binary", "few values"] * 20
SHAPES = {
    "two values": {"n_values": 2, "bootstrap": True},
    "many values": {"n_values": 9, "weights": "real"},
    "several outputs": {"n_outputs": 3, "n_values": 3, "bootstrap": True},
    "many gaps": {"gaps": 0.4, "signal": 0},
    "many gaps, large leaves": {"gaps": 0.4, "settings": {"min_samples_leaf": 4}},
    "light leaves forbidden": {"weights": "whole", "settings": {"min_weight_fraction_leaf": 0.01}},
    "monotonic": {"gaps": 0.1, "settings": {"monotonic": np.resize(np.int8([1, 0, -1, 1]), len(COLUMNS))}},
    "best first": {"settings": {"max_leaf_nodes": 30}},
    "one feature": {"settings": {"max_features": 1}},
    "features drawn for the tree": {"settings": {"max_features_per_tree": True}},
}


def thin_out(X, seed=0):
    """From full columns to nearly empty ones. Some zeros stay as entries."""
    is_stored = np.random.default_rng(seed).random(X.shape) < 2 / np.arange(1, X.shape[1] + 1) ** 1.2
    return sparse.csc_array((X[is_stored], np.nonzero(is_stored)), X.shape)


def grows_as_if_dense(case, **settings):
    X, targets, sampler = case.make()
    X, settings = thin_out(X, case.seed), {"max_features": 12} | case.settings | settings
    return case.grow(X, targets, sampler, **settings) == case.grow(X.toarray(), targets, sampler, **settings)


@pytest.mark.parametrize("criterion", problems.CRITERIA)
@pytest.mark.parametrize("random_thresholds", [False, True])
@pytest.mark.parametrize("shape", SHAPES)
def test_any_settings(criterion, random_thresholds, shape):
    assert grows_as_if_dense(Case(criterion, 400, COLUMNS, **SHAPES[shape]), random_thresholds=random_thresholds)


@pytest.mark.parametrize("shape", SHAPES)
def test_entries_ranked_within_each_node(shape):
    assert grows_as_if_dense(Case("gini", 400, COLUMNS, **SHAPES[shape]), n_trees=0)


@pytest.mark.parametrize("criterion", BOUNDED)
@pytest.mark.parametrize("weights", WEIGHTS)
def test_no_weights_or_targets_make_a_bound_rule_out_the_winner(criterion, weights):
    for seed, targets in enumerate(LABELS if criterion in problems.CLASSIFYING else VALUES):
        assert grows_as_if_dense(Case(criterion, 300, COLUMNS, targets=targets, weights=weights, seed=seed))


@pytest.mark.parametrize("criterion", BOUNDED)
def test_columns_with_more_entries_than_are_bounded_at_once(criterion):
    assert grows_as_if_dense(Case(criterion, 20_000, COLUMNS[:15], settings={"max_depth": 5}))


@pytest.mark.parametrize("max_features", [1, 33, 512, 513, 900])
def test_draws_that_span_several_batches(max_features):
    assert grows_as_if_dense(Case("gini", 200, COLUMNS * 15, signal=0), max_features=max_features)


@pytest.mark.parametrize("random_thresholds", [False, True])
def test_a_table_without_entries_grows_a_leaf(random_thresholds):
    case = Case("gini", 50, settings={"random_thresholds": random_thresholds})
    X, targets, sampler = case.make()
    assert case.grow(sparse.csc_array(X.shape), targets, sampler) == case.grow(np.zeros(X.shape), targets, sampler)


@pytest.mark.parametrize("n_threads", [1, 3])
def test_the_index_describes_the_table(n_threads):
    X = thin_out(problems.make_features(np.random.default_rng(0), 30_000, COLUMNS[:20], 0.1))
    index = index_sparse(read_by_column(X), n_threads, with_codes=True, with_values=True)

    by_row = X.tocsr()
    assert np.array_equal(index.row_features, by_row.indices)
    assert np.array_equal(index.row_starts, by_row.indptr)
    assert np.array_equal(index.row_values, by_row.data, equal_nan=True)
    assert 0 < index.bitmaps.nbytes <= 2 * X.nnz
    for feature, bitmap in enumerate(index.bitmap_of):
        start, stop = X.indptr[feature : feature + 2]
        values, codes = np.append(X.data[start:stop], 0), index.codes[start + feature : stop + feature + 1]
        is_missing = np.isnan(values)
        assert not codes[is_missing].any()
        assert np.array_equal(codes[~is_missing], 1 + np.unique(values[~is_missing], return_inverse=True)[1])
        if bitmap >= 0:
            bits, firsts = index.bitmaps[bitmap].T
            assert np.array_equal(np.flatnonzero(bits[:, None] >> np.arange(BLOCK_ROWS) & 1), X.indices[start:stop])
            assert np.array_equal(firsts[bits > 0], np.unique(X.indices[start:stop] // BLOCK_ROWS, True)[1])
