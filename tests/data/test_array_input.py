from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from reading import NAN, cells, fitted

from treeforge import DataWarning
from treeforge._data.schema import Schema
from treeforge._data.tables import count_rows, read_table, read_training_table

X = np.arange(12.0).reshape(4, 3)


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


@pytest.mark.parametrize(
    "form",
    [X.tolist(), X.view(np.matrix), unaligned(X), np.ma.array(X), [tuple(row) for row in X]]
    + [X.astype(dtype) for dtype in (">f8", ">i2", np.float16, np.longdouble, object)],
)
def test_any_form_of_an_array_gives_the_same_numbers(form):
    numbers, schema = fitted(form)
    assert_array_equal(numbers, X)
    assert_array_equal(cells(read_table(form, schema)), X)
    assert count_rows(form) == 4
    assert (schema.names, schema.levels, schema.n_levels) == (None, None, None)


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "i8", "f4", "f8"])
def test_an_array_is_read_where_it_lies(dtype, tmp_path):
    np.save(tmp_path / "X.npy", X.astype(dtype))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    for form in (mapped, mapped[::-2, ::2], np.asfortranarray(mapped)):
        table, schema = read_training_table(form)
        for (block,) in (table.blocks, read_table(form, schema).blocks):
            assert np.shares_memory(block, form)
            assert_array_equal(block, form, strict=True)


def test_a_copy_is_no_wider_than_it_must_be():
    for dtype, wanted in ((">u2", "u2"), ("f2", "f4")):
        assert read_training_table(X.astype(dtype))[0].blocks[0].dtype == wanted


@pytest.mark.parametrize("missing", [None, NAN, pd.NA, pd.NaT, np.float32("nan"), Decimal("nan")])
def test_every_kind_of_missing_value_in_a_list_is_missing(missing):
    assert_array_equal(fitted([[1, -np.inf], [missing, Decimal("0.1")]])[0], [[1, -np.inf], [NAN, 0.1]])


@pytest.mark.parametrize("dtype", ["u1", "i8", "f8", object])
def test_masked_cells_are_missing(dtype):
    masked = np.ma.array(X.astype(dtype), mask=X == 4)
    assert_array_equal(fitted(masked)[0], np.where(X == 4, NAN, X))
    assert_array_equal(fitted(masked, [1])[0][:, 1], [0, NAN, 1, 2])
    assert masked.data[1, 1] == 4


@pytest.mark.parametrize("dtype", ["u1", "f8", object])
def test_a_list_of_masked_rows_keeps_its_masks(dtype):
    rows = list(np.ma.array(X.astype(dtype), mask=X == 4))
    expected = np.where(X == 4, NAN, X)
    assert_array_equal(fitted(rows)[0], expected)
    assert_array_equal(cells(read_table((X[0].tolist(), *rows[1:]), Schema(3))), expected)


@pytest.mark.parametrize("dtype", [np.int64, np.uint64, object])
def test_integers_that_float64_merges_are_warned_of_by_column(dtype):
    big = np.array([[2**60, 2**60], [2**61, 2**60 + 1]], dtype)
    with pytest.warns(DataWarning, match="merges") as caught:
        fitted(big)
    assert [str(warning.message)[:13] for warning in caught] == ["Column 1 of X"]


def test_a_wholly_masked_column_of_large_integers_is_missing():
    masked = np.ma.array([[2**60, 1], [2**61, 2]], mask=[[False, True]] * 2)
    assert_array_equal(fitted(masked)[0], [[2.0**60, NAN], [2.0**61, NAN]])


@pytest.mark.parametrize(
    ("bad", "error", "message"),
    [
        ([[1, 2], [3]], ValueError, "not rectangular"),
        ([1, 2], ValueError, "Reshape your data"),
        (None, ValueError, "two dimensions"),
        (np.zeros((2, 2, 2)), ValueError, "two dimensions"),
        (np.zeros((0, 2)), ValueError, "0 sample"),
        (np.zeros((2, 0)), ValueError, "0 feature"),
        (X * 1j, ValueError, "Complex"),
        (np.zeros(3, "f4,f4"), TypeError, "structured"),
        ([[1, "a"]], ValueError, "Column 1 of X holds text.*categorical_features"),
        (X.astype(str), ValueError, "Column 0 of X holds text"),
        (np.array([[1, {}]]), TypeError, "Column 1 of X.*dict"),
        ([[10**400]], ValueError, "Column 0 of X.*too large"),
        (np.broadcast_to(np.float16(0), (2**30 + 1, 2**20)), ValueError, "limit"),
        (np.broadcast_to(np.float16(0), (2**20, 2**30 + 1)), ValueError, "limit"),
    ],
)
def test_a_bad_array_is_refused_with_its_cause(bad, error, message):
    with pytest.raises(error, match=message):
        read_training_table(bad)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (X[:, :2], "X has 2 features.*expecting 3"),
        (X[0], "Reshape"),
        (X[:0], "0 sample"),
        (np.full((1, 3), "a"), "text"),
    ],
)
def test_a_bad_array_is_refused_at_predict(bad, message):
    with pytest.raises(ValueError, match=message):
        read_table(bad, Schema(3))


@pytest.mark.parametrize("wanted", [[1], np.array([1]), [False, True, False], np.array([0, 1, 0], bool), {1}])
def test_categorical_features_picks_columns_of_an_array(wanted):
    table, schema = read_training_table(X, wanted)
    assert_array_equal(cells(table), np.c_[X[:, 0], range(4), X[:, 2]])
    assert np.shares_memory(table.blocks[2], X)
    assert_array_equal(schema.n_levels, [0, 4, 0])
    assert_array_equal(cells(read_table(np.array([[5, 7, 5], [5, 5, 5]]), schema)), [[5, 2, 5], [5, NAN, 5]])


def test_text_in_an_array_is_converted_at_predict():
    assert_array_equal(cells(read_table(X.astype(str), Schema(3))), X)


def test_text_in_a_list_of_rows_can_be_named_as_categorical():
    numbers, schema = fitted([[1.5, "b"], [2, "a"], [NAN, NAN]], [1])
    assert_array_equal(numbers, [[1.5, 1], [2, 0], [NAN, NAN]])
    assert_array_equal(fitted(np.array([["b"], ["a"]]), [0])[0], [[1], [0]])
    assert schema.levels[1].tolist() == ["a", "b"]


@pytest.mark.parametrize("wanted", [None, "from_dtype", [], [False] * 3])
def test_categorical_features_may_pick_nothing(wanted):
    assert fitted(X, wanted)[1].levels is None


@pytest.mark.parametrize("wanted", ["a", 1, [3], [-1], [True], [0.5], ["a"], [0, "a"], [[0]], np.array(1)])
def test_bad_categorical_features_are_refused(wanted):
    with pytest.raises(ValueError, match="categorical_features"):
        fitted(X, wanted)
