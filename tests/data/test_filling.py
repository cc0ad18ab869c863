"""The imputer gives back the kind of table that it was given. Each column follows `key`, so its fills are exact."""

import datetime as dt
import enum
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import treeforge as tf

pytestmark = pytest.mark.filterwarnings("error")

KEY = np.arange(40) % 2
HIDDEN = np.isin(np.arange(40), [0, 7, 12])
Plan = enum.Enum("Plan", "BASIC GOLD")
DAYS = pd.to_datetime(["2024-02-01", "2025-06-01"])
COMMON = {
    "float32": pd.Series([0.5, 2.5], dtype="float32"),
    "int": pd.Series([-3, 100], dtype="Int8"),
    "boolean": pd.Series([False, True], dtype="boolean"),
    "text": pd.Series(["north", "south"]),
    "numbers as text": pd.Series(["0.5", "2.25"]),
    "dates as text": pd.Series(["2024-02-01", "2025-06-01"]),
    "bytes": pd.Series([b"a", b"bc"]),
    "category": pd.Series(pd.Categorical(["b", "a"], ["z", "b", "a"])),
    "ordered": pd.Series(pd.Categorical(["low", "high"], ["low", "mid", "high"], ordered=True)),
    "date": pd.Series(DAYS.date),
    "datetime": pd.Series(DAYS + pd.Timedelta(seconds=61)).astype("M8[ns]"),
    "instant": pd.Series(DAYS.tz_localize("Europe/Prague")),
    "duration": pd.Series(pd.to_timedelta([5, 90_000], unit="s")),
    "time": pd.Series([dt.time(8), dt.time(17, 30)]),
    "decimal": pd.Series([Decimal("0.50"), Decimal("2.25")]),
}
PANDAS_ONLY = {
    "object text": pd.Series(["north", "south"], dtype=object),
    "object numbers": pd.Series([1, 2], dtype=object),
    "arrow": pd.Series(DAYS.date, dtype="date32[pyarrow]"),
    "enum": pd.Series(list(Plan)),
    "bins": pd.Series(pd.cut([5, 30], [0, 18, 65, 120])),
    "coded": pd.Series(pd.Categorical([7, 3])),
    "days": pd.Series(pd.Categorical(DAYS)),
    "period": pd.Series(DAYS.to_period("M")),
    "sparse": pd.Series([0.5, 2.5], dtype="Sparse[float]"),
}


def make_imputer(**arguments):
    return tf.ForestImputer(3, n_rounds=1, random_state=0, **arguments)


def make_tables(pair):
    whole = pd.DataFrame({"key": KEY, "value": pair.take(KEY).reset_index(drop=True)})
    whole["value"] = whole["value"].astype(pair.dtype)
    with_missing = whole.copy()
    with_missing["value"] = whole["value"][~HIDDEN].reindex(whole.index)
    return whole, with_missing


@pytest.mark.parametrize("name", COMMON | PANDAS_ONLY)
def test_pandas_keeps_types_and_index(name):
    whole, X = (table.set_axis(KEY + 5) for table in make_tables((COMMON | PANDAS_ONLY)[name]))
    before = X.copy()
    pd.testing.assert_frame_equal(make_imputer().fit_transform(X), whole)
    pd.testing.assert_frame_equal(X, before)


@pytest.mark.parametrize("name", COMMON)
def test_polars_and_arrow_keep_types(name):
    whole, X = map(pa.Table.from_pandas, make_tables(COMMON[name]))
    assert make_imputer().fit_transform(pa.concat_tables([X[:9], X[9:]])).equals(whole)
    assert make_imputer().fit_transform(X.to_batches()[0]).equals(whole.to_batches()[0])
    filled = make_imputer().fit_transform(pl.from_arrow(X))
    polars.testing.assert_frame_equal(filled, pl.from_arrow(whole), categorical_as_str=True)


@pytest.mark.parametrize("dtype", [pl.Enum(["south", "north"]), pl.Categorical, pl.String])
def test_polars_text_also_as_the_views_that_it_exports(dtype):
    tables = (pl.from_pandas(table).cast({"value": dtype}) for table in make_tables(COMMON["text"]))
    whole, X = (table.rename({"value": "^x$"}) for table in tables)
    filled = make_imputer().fit_transform(X)
    assert (filled.schema, filled.rows()) == (whole.schema, whole.rows())
    filled = make_imputer().fit_transform(pa.table(X))
    assert (filled.schema, filled.to_pydict()) == (pa.table(X).schema, whole.to_dict(as_series=False))


@pytest.mark.parametrize("name", ["float32", "int", "boolean", "text", "category", "date", "instant", "duration"])
@pytest.mark.parametrize("nothing", [None, np.nan])
def test_one_row_whose_type_was_guessed_gets_the_right_one(name, nothing):
    imputer, row = make_imputer().fit(make_tables(COMMON[name])[0]), {"value": nothing, "other": "x", "key": 1}
    expected = row | {"value": COMMON[name][1]}
    assert imputer.transform(row) == expected
    assert imputer.transform([row]) == [expected]
    assert imputer.transform(pd.DataFrame([row])).to_dict("records") == [expected]
    assert imputer.transform(pl.DataFrame([row])).to_dicts() == [expected]
    assert imputer.transform(pa.Table.from_pylist([row])).to_pylist() == [expected]


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_a_type_that_cannot_hold_the_fill_grows_and_unknown_levels_stay(convert):
    def transform(name, cells, dtype):
        new = convert(pd.DataFrame({"key": [0, 1], "value": pd.Series(cells, dtype=dtype)}))
        return pa.table(make_imputer().fit(make_tables(COMMON[name])[0]).transform(new))["value"].to_pylist()

    assert transform("float32", [1, None], "Int64") == [1, 2.5]
    assert transform("text", ["east", None], "category") == ["east", "south"]
    assert transform("text", ["east", " "], object) == ["east", "south"]


def test_arrays_keep_their_dtype():
    whole = np.column_stack([KEY, 10 * KEY + 3])
    mask = np.column_stack([np.zeros(40, bool), HIDDEN])
    for X in np.where(mask, np.nan, whole).astype("f4"), np.ma.MaskedArray(whole, mask), np.where(mask, None, whole):
        filled = make_imputer().fit_transform(X)
        assert (type(filled), filled.dtype, filled.tolist()) == (type(X), X.dtype, whole.tolist())
    imputer = make_imputer(categorical_features=[0, 1]).fit(np.array([["a", "short"], ["b", "much longer"]] * 20))
    assert_array_equal(imputer.transform(np.array([["b", ""]])), [["b", "much longer"]])


def test_whole_numbers_and_whole_days_stay_whole():
    rng = np.random.default_rng(0)
    counts = rng.integers(100, size=40)
    X = pd.DataFrame({"count": counts, "day": DAYS[0] + pd.to_timedelta(counts, unit="D"), "half": counts / 2})
    filled = make_imputer().fit_transform(X[~HIDDEN].reindex(X.index).assign(noise=rng.random(40)))[HIDDEN]
    assert (filled["count"] % 1 == 0).all()
    assert (filled["day"] == filled["day"].dt.normalize()).all()
    assert (filled["half"] % 1 != 0).any()


def test_periods_in_arrow_are_refused_by_name():
    with pytest.raises(TypeError, match="Column 'value' of X holds pandas' periods"):
        make_imputer().fit_transform(pa.Table.from_pandas(make_tables(PANDAS_ONLY["period"])[1]))
