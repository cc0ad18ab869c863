import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal

from treeforge._data.schema import Schema
from treeforge._data.sparse import by_row
from treeforge._data.tables import read_table, read_training_table

X = np.array([[0, 2, 0, 1], [0, 0, 0, 0], [3, 4, 0, 0]])


def assert_holds(table, layout, dense):
    expected = layout(dense)
    assert table.shape == dense.shape
    for part, dtype in (("data", np.float64), ("indices", np.int32), ("indptr", np.int64)):
        assert_array_equal(getattr(table, part), getattr(expected, part).astype(dtype), strict=True)


def assert_reads_as(matrix, dense):
    before = pickle.dumps(matrix)
    table, schema = read_training_table(matrix)
    assert_holds(table, sp.csc_array, dense)
    assert_holds(by_row(table), sp.csr_array, dense)
    assert_holds(read_table(matrix, schema), sp.csr_array, dense)
    assert pickle.dumps(matrix) == before


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"])
@pytest.mark.parametrize("container", [sp.csr_array, sp.csr_matrix])
def test_every_sparse_format_is_read(layout, container):
    assert_reads_as(container(X).asformat(layout), X)
    assert_reads_as(container(X * 0).asformat(layout), X * 0)


@pytest.mark.parametrize("layout", [sp.csr_array, sp.csc_array])
def test_unsorted_repeated_and_64_bit_indices_are_put_right_in_a_copy(layout):
    matrix = layout((np.array([1.0, 2, 3]), np.array([1, 0, 1], np.int64), np.array([0, 3, 3], np.int64)), (2, 2))
    dense = matrix.toarray()
    matrix.has_canonical_format = True
    assert_reads_as(matrix, dense)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.float32])
def test_repeated_entries_add_up_as_in_the_dense_matrix(dtype):
    matrix = sp.coo_array((np.array([100.1, 100.2]).astype(dtype), ([0, 0], [1, 1])), (2, 2))
    assert_reads_as(matrix, matrix.toarray())


def test_only_the_indices_of_a_tidy_matrix_are_copied():
    matrix = sp.csc_array(X.astype(float))
    table, _ = read_training_table(matrix)
    assert np.shares_memory(table.data, matrix.data)
    assert not np.shares_memory(table.indices, matrix.indices)  # a change to them during a fit could crash it


@pytest.mark.parametrize("value", [-1, 2**31 - 1])
@pytest.mark.parametrize(
    ("layout", "part"),
    [(layout, part) for layout in ("csr", "csc", "bsr") for part in ("indices", "indptr")] + [("coo", "col")],
)
def test_corrupt_indices_are_refused(layout, part, value):
    matrix = sp.csr_array(X).asformat(layout)
    getattr(matrix, part)[1] = value
    with pytest.raises(ValueError, match="corrupt"):
        read_training_table(matrix)
    with pytest.raises(ValueError, match="corrupt"):
        read_table(matrix, Schema(4))


def test_integers_that_float64_merges_are_warned_of_in_a_sparse_matrix():
    with pytest.warns(UserWarning, match="Column 1 of X"):
        read_training_table(sp.csr_array(np.array([[1, 2**60], [2, 2**60 + 1]])))


@pytest.mark.parametrize(
    ("bad", "message"),
    [(sp.csr_array(X * 1j), "Complex"), (sp.coo_array((2**30 + 1, 2)), "limit"), (sp.coo_array((2, 0)), "0 feature")],
)
def test_a_bad_sparse_matrix_is_refused(bad, message):
    with pytest.raises(ValueError, match=message):
        read_training_table(bad)


@pytest.mark.parametrize("error", [ValueError, NotImplementedError])
def test_sparse_input_and_categories_do_not_go_together(error):
    with pytest.raises(error, match=r"categorical_features.*sparse"):
        read_training_table(sp.csr_array(X), [0])
    with pytest.raises(error, match=r"sparse.*categories"):
        read_table(sp.csr_array(X), read_training_table(X, [0])[1])
