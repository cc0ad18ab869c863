import datetime as dt
import enum
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from reading import NAN, every_library

from treeforge._data.targets import read_labels, read_values

Colour = enum.Enum("Colour", "RED BLUE")


@pytest.mark.parametrize(
    ("low", "high"),
    [
        (3, 10),
        (-(2**63), 2**63 - 1),
        (2**70, 2**70 + 1),
        (False, True),
        (-1.0, 1.0),
        ("1", "2"),
        (b"a", b"b"),
        (dt.date(2020, 1, 1), dt.date(2021, 1, 1)),
        (pd.Timestamp(0, tz="Asia/Tokyo"), pd.Timestamp(10**9, tz="Asia/Tokyo")),
        (pd.Interval(2, 10), pd.Interval(10, 20)),
    ],
)
@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical, lambda y: np.array(y, object)])
def test_labels_of_any_type_come_back_sorted(low, high, container):
    labels, (classes,) = read_labels(container([high, low, high]), 3)
    assert_array_equal(labels, np.array([[1], [0], [1]], np.int32), strict=True)
    assert classes.tolist() == [low, high]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.integers(-128, 127), min_size=1, max_size=40), st.sampled_from(["i1", "u8", "f2", "?", "U4", ">i4"]))
def test_labels_are_numbered_as_by_numpy(values, dtype):
    y = np.array(values * 7).astype(dtype)
    labels, (classes,) = read_labels(y, len(y))
    assert_array_equal(classes, np.unique(y), strict=True)
    assert_array_equal(classes[labels[:, 0]], y)


def test_classes_have_the_dtype_that_metrics_expect():
    for y, dtype in (
        (["a"], "U1"),
        (pd.Series(["a"]), object),
        (np.array([1], object), int),
        (pd.array([1], "Int8"), "i1"),
    ):
        assert read_labels(y, 1)[1][0].dtype == dtype


def test_labels_without_an_order_keep_that_of_their_appearance():
    assert read_labels([Colour.BLUE, Colour.RED], 2)[1][0].tolist() == [Colour.BLUE, Colour.RED]


def test_an_unused_category_is_no_class():
    assert read_labels(pd.Categorical(["z", "a"], ["z", "m", "a"], ordered=True), 2)[1][0].tolist() == ["a", "z"]


@every_library
def test_each_column_of_a_frame_is_an_output_of_its_own_type(convert):
    frame = convert(pa.table({"a": ["y", "x", "y"], "b": [5, 6, 7]}))
    labels, classes = read_labels(frame, 3)
    assert_array_equal(labels, [[1, 0], [0, 1], [1, 2]])
    assert [known.tolist() for known in classes] == [["x", "y"], [5, 6, 7]]
    assert_array_equal(read_values(frame["b"], 3), [[5], [6], [7]])


@pytest.mark.parametrize(
    "y",
    [
        [1, NAN, NAN],
        ["a", NAN, None],
        [[1, 1], [1, None], [None, 1]],
        pd.array([1, pd.NA, 2]),
        pd.Series(["a", None, "b"]),
        pd.Categorical(["a", None, "b"]),
        pl.Series([True, None, False]),
        pa.array([1, None, 2]),
        np.ma.array([1, 2, 3], mask=[0, 1, 0]),
        np.array([1, "NaT", 2], "M8[D]"),
    ],
)
def test_a_missing_label_is_refused_with_its_row(y):
    with pytest.raises(ValueError, match=r"y has a missing label.* row 1\b"):
        read_labels(y, 3)


@pytest.mark.parametrize("y", [[0, 0.5], [0, np.inf], np.array([0, 0.5], object), [Decimal(0), Decimal("0.5")]])
def test_a_continuous_target_is_refused_for_a_classifier(y):
    with pytest.raises(ValueError, match="continuous"):
        read_labels(y, 2)


def test_mixed_labels_are_refused():
    with pytest.raises(TypeError, match="y mixes labels of the types int, str"):
        read_labels([1, "1"], 2)


def test_too_many_classes_are_refused():
    y = np.arange(2**19 + 1)
    with pytest.raises(ValueError, match="limit is 1,048,576"):
        read_labels(np.c_[y, y], len(y))


@pytest.mark.parametrize("read", [read_labels, read_values])
@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "y is None"),
        ([1], "2 rows but y has 1"),
        ([], "2 rows but y has 0"),
        (1, "shape"),
        (np.zeros((2, 0)), "shape"),
        (np.zeros((2, 1, 1)), "shape"),
        ([[1], [1, 2]], "rectangular"),
        ([1j, 1], "Complex"),
    ],
)
def test_a_y_of_the_wrong_form_is_refused(read, y, message):
    with pytest.raises(ValueError, match=message):
        read(y, 2)


@pytest.mark.parametrize("read", [read_labels, read_values])
@pytest.mark.parametrize("caught", [ValueError, TypeError])
@pytest.mark.parametrize(("y", "message"), [(sp.eye(2), "y cannot be sparse"), (np.array(1), r"its shape is \(\)")])
def test_a_sparse_or_scalar_y_is_refused_with_either_error(read, caught, y, message):
    with pytest.raises(caught, match=message):
        read(y, 2)


def test_values_come_as_c_ordered_doubles():
    y = np.arange(6).reshape(2, 3)
    for form in (np.asfortranarray(y), y.tolist(), y.astype(">f4"), y.astype(object), pd.DataFrame(y)):
        values = read_values(form, 2)
        assert_array_equal(values, y.astype(float), strict=True)
        assert values.flags.c_contiguous


@pytest.mark.parametrize(
    ("y", "message"),
    [([1, NAN], "row 1"), ([1, -np.inf], "row 1"), (pl.Series([1, None]), "row 1"), (["1", "b"], "numbers, not text")],
)
def test_values_that_are_not_finite_numbers_are_refused(y, message):
    with pytest.raises(ValueError, match=f"y .*{message}"):
        read_values(y, 2)
