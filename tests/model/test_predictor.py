import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from random_trees import (
    CATEGORICAL,
    CRITERIA,
    altered,
    chain,
    find_leaves,
    grow,
    make_rows,
    predictor_of,
    stump,
    to_slots,
    visits,
)
from scipy.sparse import csr_array

from treeforge._kernels.table.layout import Dense, Sparse

TRAIN = make_rows(150)
X = np.vstack([TRAIN, make_rows(1000, seed=1)])


def dense(X):
    X = np.asarray(X)
    return Dense((X,), X.shape)


def by_column(X):
    return Dense(tuple(column.copy()[:, None] for column in X.T), X.shape)


def sparse(X):
    X = csr_array(X)
    return Sparse(X.data.astype(np.float64), X.indices.astype(np.int32), X.indptr.astype(np.int64), X.shape)


def grow_forest(criterion="gini", n_trees=4, rows=TRAIN, categorical=CATEGORICAL, **options):
    grown = [grow(rows, criterion, seed=seed, categorical=categorical, **options) for seed in range(n_trees)]
    return [tree for tree, _ in grown], [nodes for _, nodes in grown]


def each_prediction(trees, plain, X):
    values = [np.array([node.value for node in nodes])[find_leaves(nodes, X)] for nodes in plain]
    return np.array([to_slots(value, trees[0].n_classes) for value in values])


@pytest.mark.parametrize("categorical", [(), CATEGORICAL])
@pytest.mark.parametrize(
    "layout",
    [
        dense,
        by_column,
        sparse,
        lambda X: dense(np.asfortranarray(X)),
        lambda X: dense(np.repeat(X[::-1], 2, axis=1)[::-1, ::2]),
        lambda X: Dense((X[:, :3], np.asfortranarray(X[:, 3:5]), X[:, 5:]), X.shape),
    ],
)
def test_rows_reach_their_leaves_in_any_layout(layout, categorical):
    trees, plain = grow_forest(categorical=categorical)
    expected = np.column_stack([find_leaves(nodes, X) for nodes in plain])
    assert_array_equal(predictor_of(trees).apply(layout(X), 1), expected)
    assert_array_equal(predictor_of(trees).apply(layout(X[:3]), 1), expected[:3])


@pytest.mark.parametrize("categorical", [(), CATEGORICAL])
@pytest.mark.parametrize("n_rows", [4, 7, 8, 9, 63, 64, 65, 127, 128, 129, 257, 2049, 4096, 4097, 12_000])
def test_rows_reach_their_leaves_in_batches_of_any_shape(n_rows, categorical):
    """Trees of every depth follow each other, so lanes of several are under way together."""
    grown = [
        grow(TRAIN, seed=seed, categorical=categorical, min_rows=min_rows)
        for seed, min_rows in enumerate([2, 1000, 150, 2, 100, 60, 30, 10])
    ]
    rows = np.resize(X, (n_rows, X.shape[1]))
    expected = np.column_stack([find_leaves(nodes, rows) for _, nodes in grown])
    assert_array_equal(predictor_of([tree for tree, _ in grown] * 5).apply(dense(rows), 1), np.tile(expected, 5))


@pytest.mark.parametrize("depth", range(1, 10))
def test_cells_next_to_a_threshold_at_every_level(depth):
    cuts = np.arange(depth) + 0.5
    cells = np.tile(np.concatenate([cuts, np.nextafter(cuts, np.inf), cuts + 0.25, [np.nan]]), 50)
    predicted = predictor_of([chain(depth)]).predict(dense(cells[:, None]), 1)
    assert_array_equal(predicted[:, 0], np.searchsorted(cuts, cells))


def test_a_large_tree_with_several_tiles():
    rows = np.tile(np.arange(20.0), 4000)[:, None]
    assert_array_equal(predictor_of([chain(60_000)]).predict(dense(rows), 1), rows)


@pytest.mark.parametrize("dtype", ["?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"])
def test_any_type_of_number(dtype):
    rng = np.random.default_rng(0)
    rows = (rng.integers(-(2**40), 2**40, (100, 40)) * rng.integers(2, size=(100, 40))).astype(dtype)
    tree, nodes = grow(rows)
    for layout in (dense, by_column):
        assert_array_equal(predictor_of([tree]).apply(layout(rows), 1)[:, 0], find_leaves(nodes, rows))


@pytest.mark.parametrize("missing_left", [False, True])
def test_the_threshold_goes_left_and_the_next_double_right(missing_left):
    largest, smallest = float(np.finfo("f4").max), float(np.finfo("f4").smallest_subnormal)
    sizes = np.array([0, 5e-324, 1e-60, smallest, 0.2, 1, 1 + 2**-23, 1.7e9 + 0.5, largest, 1e39, 1.7e308, np.inf])
    edges = np.concatenate([sizes, -sizes])
    edges = np.concatenate([edges, np.nextafter(edges, np.inf), np.nextafter(edges, -np.inf)])
    predictor = predictor_of([stump(threshold, missing_left=missing_left) for threshold in edges])
    for dtype in ("f8", "f4"):
        with np.errstate(over="ignore"):
            cells = np.append(edges, [np.nan, -np.nan]).astype(dtype)[:, None]
        left = np.where(np.isnan(cells), missing_left, cells.astype("f8") <= edges)
        for layout in (dense, sparse):
            assert_array_equal(predictor.apply(layout(cells), 1), np.where(left, 1, 2))


@pytest.mark.parametrize("missing_left", [False, True])
@pytest.mark.parametrize("highest", [None, 0, 30, 31, 32, 126, 127, 128, 1023, 1024, 2048, 2**24 + 1])
def test_levels_that_a_split_does_not_list_go_with_the_gaps(highest, missing_left):
    listed = [] if highest is None else sorted({highest // 2, highest})
    tree = stump(np.nan, missing_left=missing_left, listed=listed)
    cells = np.concatenate([np.arange(2100), 2**24 + np.arange(4), [2**30, np.nan]])[:, None]
    expected = np.where(np.isin(cells, listed) != missing_left, 1, 2)
    assert_array_equal(predictor_of([tree]).apply(dense(cells), 1), expected)
    for row in (*np.flatnonzero(np.isin(cells, listed)), -2, -1):  # alone, a row takes the scalar step
        assert_array_equal(predictor_of([tree]).apply(dense(cells[[row]]), 1), expected[[row]])


@pytest.mark.parametrize("n_outputs", [1, 3])
@pytest.mark.parametrize("criterion", CRITERIA[1:])
def test_a_forest_predicts_the_mean_of_its_trees(criterion, n_outputs):
    trees, plain = grow_forest(criterion, n_trees=3, n_outputs=n_outputs)
    assert_allclose(predictor_of(trees).predict(dense(X), 1), each_prediction(trees, plain, X).mean(axis=0))


@pytest.mark.parametrize("n_classes", [1, 2, 40])
def test_any_number_of_classes(n_classes):
    trees, plain = grow_forest(y=np.arange(len(TRAIN))[:, None] % n_classes)
    assert_allclose(predictor_of(trees).predict(dense(X), 1), each_prediction(trees, plain, X).mean(axis=0))


@pytest.mark.parametrize("n_classes", [(2,), (3,), (1, 1), (3, 2, 11)])
def test_hard_voting_gives_each_tree_one_vote(n_classes):
    trees, _ = grow_forest(y=np.arange(len(TRAIN))[:, None] % n_classes, min_rows=10)
    leaves = predictor_of(trees).apply(dense(X), 1)
    winners = [tree.value[leaves[:, i]].argmax(axis=2) for i, tree in enumerate(trees)]
    expected = to_slots(np.eye(11)[np.array(winners)].mean(axis=0), trees[0].n_classes)
    assert_array_equal(predictor_of(trees, hard_voting=True).predict(dense(X), 1), expected)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_clipped_values_are_what_a_tree_predicts(criterion):
    free, nodes = grow(TRAIN, criterion, y=np.arange(len(TRAIN))[:, None] % 2)
    tree = altered(free, node_value=free.value[:, :, -1].clip(0.3, 0.6))
    assert_array_equal(predictor_of([tree]).predict(dense(X), 1), tree.value[find_leaves(nodes, X), 0])


def test_trees_of_one_leaf_among_others():
    trees, plain = zip(*(grow(TRAIN, min_rows=min_rows) for min_rows in (1000, 3, 1000)), strict=True)
    assert_allclose(predictor_of(trees).predict(dense(X), 1), each_prediction(trees, plain, X).mean(axis=0))


def test_the_mean_of_huge_targets_is_finite():
    predictor = predictor_of([stump(0.5, (-1.7e308, 1.7e308))] * 7)
    assert_allclose(predictor.predict(dense([[0.0], [1.0]]), 1), [[-1.7e308], [1.7e308]])


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_same_bits_for_any_threads_and_batches(criterion):
    predictor = predictor_of(grow_forest(criterion)[0] * 300, n_threads=2)
    rows = X[:700]
    with ThreadPoolExecutor(3) as pool:  # the first calls, which pack the trees, run at once
        expected, *others = pool.map(lambda n_threads: predictor.predict(dense(rows), n_threads), [1, 2, 7])
    for other in others:
        assert_array_equal(other, expected)
    for n_rows in (0, 1, 2, 17, 300):
        assert_array_equal(predictor.predict(dense(rows[:n_rows]), 1), expected[:n_rows])


def test_many_rows_need_no_copy_and_no_array_of_rows_by_trees():
    trees, plain = grow_forest("squared_error", n_trees=2)
    predictor, rows = predictor_of(trees * 10), np.tile(X, (400, 1))  # enough to dwarf what a thread itself takes
    tracemalloc.start()
    predicted = predictor.predict(dense(rows), 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * predicted.nbytes
    assert_allclose(predicted, np.tile(each_prediction(trees, plain, X).mean(axis=0), (400, 1)))


def test_a_million_sparse_columns():
    n_rows, n_features = 20_000, 1_000_000
    columns = n_features - 1 - np.arange(n_rows) % 3
    table = sparse(csr_array((np.ones(n_rows), (np.arange(n_rows), columns)), (n_rows, n_features)))
    tree = stump(0.5, n_features=n_features)
    assert_array_equal(predictor_of([tree]).predict(table, 2)[:, 0], columns == n_features - 1)


def test_a_very_deep_tree():
    rows = np.arange(1500.0)[:, None]
    assert_array_equal(predictor_of([chain(1499)]).predict(dense(rows), 2), rows)


def test_a_table_of_another_width_is_refused():
    with pytest.raises(ValueError, match="6 features"):
        predictor_of(grow_forest(n_trees=1)[0]).predict(dense(X[:, :6]), 1)


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
@pytest.mark.parametrize("repeats", [1, 75])
def test_out_of_bag_rows_hear_only_from_trees_that_did_not_draw_them(criterion, repeats):
    trees, plain = grow_forest(criterion)
    bags = np.random.default_rng(0).integers(len(X), size=(4 * repeats, len(X)), dtype=np.int32)
    bags[:, 0] = 5
    is_out = np.array([~np.isin(np.arange(len(X)), bag) for bag in bags])[:, :, None]
    with np.errstate(invalid="ignore"):
        expected = (np.tile(each_prediction(trees, plain, X), (repeats, 1, 1)) * is_out).sum(0) / is_out.sum(0)
    predicted = predictor_of(trees * repeats).predict_out_of_bag(
        dense(X), lambda tree: np.isin(np.arange(len(X)), bags[tree]), 3
    )
    assert_allclose(predicted, expected)
    assert np.isnan(predicted[5]).all()


def test_out_of_bag_rows_in_several_batches_with_long_runs_in_the_bag():
    trees, plain = grow_forest("squared_error", n_trees=2)
    rows = np.tile(X, (8, 1))
    is_out = np.arange(len(rows)) % 1000 >= np.array([[700], [999]])
    with np.errstate(invalid="ignore"):
        expected = (each_prediction(trees, plain, rows)[:, :, 0] * is_out).sum(0) / is_out.sum(0)
    assert_allclose(predictor_of(trees).predict_out_of_bag(dense(rows), lambda tree: ~is_out[tree], 1)[:, 0], expected)


def test_decision_paths_list_the_nodes_passed():
    trees, plain = grow_forest()
    paths, offsets = predictor_of(trees).trace_paths(dense(X), 2)
    indices, indptr = paths.indices, paths.indptr
    expected = csr_array(np.hstack([visits(nodes, X) for nodes in plain]))
    assert_array_equal(indices, expected.indices)
    assert_array_equal(indptr, expected.indptr)
    assert_array_equal(offsets, np.cumsum([0, *map(len, plain)]))
