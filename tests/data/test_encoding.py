import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from reading import NAN, at_predict, fitted, one_column

from treeforge._data.times import to_seconds

SIZES = pd.Categorical(["large", "small", None], ["small", "medium", "large"], ordered=True)
NOON = dt.datetime(2020, 6, 1, 12)


@pytest.mark.parametrize(
    "later",
    [
        ["c", "new", None, "a"],
        pd.Categorical(["c", "new", None, "a"], ["new", "c", "a"]),
        pd.Categorical(["c", "new", None, "a"], ["new", "c", "a"], ordered=True),
        pl.Series(["c", "new", None, "a"], dtype=pl.Categorical),
    ],
)
def test_levels_are_matched_by_value_and_an_unseen_one_is_missing(later):
    assert_array_equal(at_predict(pd.Categorical(["b", "c", "a"], ["c", "new", "b", "a"]), later), [2, NAN, NAN, 0])


@pytest.mark.parametrize("column", [SIZES, pa.array(SIZES)])
def test_ordered_categories_keep_the_order_they_had_at_fit(column):
    numbers, schema = fitted(one_column(column))
    assert_array_equal(numbers[:, 0], [2, 0, NAN])
    assert schema.levels is None
    later = ["medium", "huge", "large"]
    for form in (later, pd.Categorical(later, sorted(later), ordered=True), pl.Series(later)):
        assert_array_equal(at_predict(column, form), [1, NAN, 2])


def test_ordered_categories_can_be_named_as_categorical():
    assert fitted(one_column(SIZES), ["c"])[1].levels[0].tolist() == ["large", "small"]


def test_chunks_that_disagree_about_the_order_are_refused_at_fit_only():
    chunks = pa.chunked_array([pa.array(SIZES.remove_unused_categories()), pa.array(SIZES)])
    with pytest.raises(ValueError, match="Column 'c' of X is ordered"):
        fitted(one_column(chunks))
    assert_array_equal(at_predict(SIZES, chunks), [2, 0, NAN] * 2)


@pytest.mark.parametrize(
    "later",
    [[30.0, NAN, 10.5], pd.array([30, None, 11], "UInt8"), [Decimal(30), None, 0], pd.Categorical([30, None, 7])],
)
def test_integer_levels_are_found_in_any_numeric_type(later):
    assert_array_equal(at_predict(pd.Categorical([10, 20, 30]), later), [2, NAN, NAN])


def test_fractional_levels_are_found_at_either_precision():
    forms = [np.array([0.1, 0.2, 1e300]), np.array([0.1, 0.2], np.float32), [Decimal("0.1"), Decimal("0.2")]]
    for at_fit in forms:
        for later in forms:
            assert_array_equal(at_predict(at_fit, later, ["c"])[:2], [0, 1])


def test_numbers_may_arrive_as_categories():
    assert_array_equal(at_predict([1.0, 2.0], pd.Categorical([30, None, 10])), [30, NAN, 10])


@pytest.mark.parametrize("values", [["a", "b", "c", None], [1, 2, 3, NAN]])
def test_a_value_seen_only_in_rows_of_weight_zero_is_no_level(values):
    numbers, schema = fitted(one_column(values), ["c"], np.array([1, 0, 1e-300, 1]))
    assert_array_equal(numbers[:, 0], [0, NAN, 1, NAN])
    assert schema.levels[0].tolist() == [values[0], values[2]]
    assert fitted(one_column(values), ["c"], np.array([0, 0, 0, 1.0]))[1].levels is None


@pytest.mark.parametrize(
    ("at_fit", "later"),
    [
        ([1.0], ["one"]),
        ([1.0], pd.Categorical(["1,0"])),
        (["a"], [1]),
        (["a"], [b"a"]),
        ([NOON], ["01/06/2020"]),
        ([NOON], [1591012800]),
        ([NOON], [NOON.replace(tzinfo=dt.UTC)]),
        ([NOON.replace(tzinfo=dt.UTC)], [NOON]),
        ([NOON.date()], [NOON.replace(tzinfo=dt.UTC)]),
        ([NOON], [dt.timedelta(1)]),
    ],
)
def test_a_column_of_another_kind_at_predict_is_refused_by_name(at_fit, later):
    with pytest.raises(ValueError, match=r"Column 'c' of X held .* at fit, but now holds"):
        at_predict(at_fit, later)


@pytest.mark.parametrize("at_fit", [[1.0], ["a"], [NOON], SIZES])
@pytest.mark.parametrize(
    "later", [[None], [NAN], [pd.NaT], pd.Categorical([None], ["a"]), pl.Series([None], dtype=int)]
)
def test_a_column_without_values_is_missing_whatever_its_type(at_fit, later):
    assert_array_equal(at_predict(at_fit, later), [NAN])


def test_a_column_without_values_at_fit_may_hold_anything_later():
    for later in (["a"], [1.0], [NOON]):
        assert_array_equal(at_predict(pd.array([None], "string"), later), [NAN])


@pytest.mark.parametrize("categorical_features", [None, ["c"]])
def test_an_instant_is_the_same_in_any_unit_and_zone(categorical_features):
    instants = pd.Series(pd.to_datetime(["2020-03-08 09:59:59", "2020-03-08 10:00:00"], utc=True)).dt.as_unit("s")
    expected, _ = fitted(one_column(instants), categorical_features)
    elsewhere = instants.dt.as_unit("ns").dt.tz_convert("America/Los_Angeles")
    for later in (elsewhere, elsewhere.astype(object), elsewhere.astype("category"), pl.Series(elsewhere)):
        assert_array_equal(at_predict(instants, later, categorical_features), expected[:, 0])


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.integers(-(2**63) // 10**6 + 1, 2**63 // 10**6))
def test_the_unit_never_changes_a_bit(milliseconds):
    time = np.array([milliseconds], "M8[ms]")
    assert to_seconds(time) == to_seconds(time.astype("M8[us]")) == to_seconds(time.astype(">M8[ns]"))
    assert to_seconds(time) == pytest.approx(milliseconds / 1000, rel=1e-15)


def test_dates_beyond_the_range_of_nanoseconds_keep_their_place():
    far = [dt.datetime(1, 1, 1), dt.datetime(9999, 12, 31)]
    seconds = [time.replace(tzinfo=dt.UTC).timestamp() for time in far]
    for later in (np.array(far, "M8[s]"), pd.Series(far, dtype=object), pa.array([time.date() for time in far])):
        assert_array_equal(at_predict(np.array([NOON], "M8[ns]"), later), seconds)


def test_a_datetime_counts_as_its_day_for_a_model_fitted_on_dates():
    midnight = at_predict([NOON], [NOON.date()])
    assert_array_equal(at_predict([NOON.date()], [NOON.replace(hour=23), None]), [*midnight, NAN])
