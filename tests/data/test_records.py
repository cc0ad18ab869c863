"""Lists of dicts as tables, and the quick way to read a few rows."""

import datetime as dt
import json
import warnings
from collections import defaultdict
from decimal import Decimal
from types import MappingProxyType
from unittest import mock

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from reading import LIBRARIES, NAN, cells, fitted

from treeforge import RandomForestRegressor, explain
from treeforge._data import tables
from treeforge._data.column import Column

FLATS = json.loads("""[
    {"area": 80, "town": "Brno", "sold": "1970-01-02", "lift": true},
    {"lift": null, "sold": null, "town": "Graz", "area": 41.5},
    {"area": null, "town": null, "sold": "1970-01-01", "lift": false}
]""")
NUMBERS = np.array([[80, 0, 86400, 1], [41.5, 1, NAN, NAN], [NAN, NAN, 0, 0]])
SCHEMA = fitted(FLATS)[1]


def test_records_are_read_as_their_data_frame_is():
    numbers, schema = fitted(FLATS)
    assert_array_equal(numbers, NUMBERS)
    assert repr(schema) == repr(fitted(pd.DataFrame(FLATS))[1])
    assert tables.count_rows(FLATS[0]) == 1


@pytest.mark.parametrize("copies", [1, 10])
@pytest.mark.parametrize("mapping", [dict, MappingProxyType])
def test_other_keys_are_ignored_at_predict(copies, mapping):
    records = [mapping({"tags": [1], **FLATS[0]}), mapping(FLATS[1]), mapping({**FLATS[2], 7: {}})] * copies
    assert_array_equal(cells(tables.read_table(tuple(records), SCHEMA)), np.tile(NUMBERS, (copies, 1)))
    assert_array_equal(cells(tables.read_table(records[0], SCHEMA)), NUMBERS[:1])


@pytest.mark.parametrize("mapping", [dict, lambda record: defaultdict(int, record)])
def test_a_missing_key_is_named(mapping):
    lacking = mapping({key: value for key, value in FLATS[0].items() if key != "town"})
    for records in (lacking, {}, [*FLATS, lacking], [lacking, *FLATS * 10]):
        with pytest.raises(ValueError, match=r"lacks.*'town'"):
            tables.read_table(records, SCHEMA)
    with pytest.raises(ValueError, match="Row 0 of X lacks the key 'town'"):
        fitted([lacking, *FLATS])


@pytest.mark.parametrize(
    ("bad", "message"),
    [([FLATS[0], [1, 2, 3, 4]], "row 1 is of type list"), ({**FLATS[0], "area": [1, 2]}, "Column 'area'.*list")],
)
def test_what_is_not_a_record_of_single_values_is_refused(bad, message):
    for read in (fitted, lambda X: tables.read_table(X, SCHEMA)):
        with pytest.raises(TypeError, match=message):
            read(bad)


def test_a_dict_of_columns_and_an_empty_list_are_refused_as_what_they_are():
    model, y = RandomForestRegressor(2), [1, 2]
    model.fit([{"area": 1}, {"area": 2}], y)
    for use in (model.predict, lambda X: model.fit(X, y)):
        with pytest.raises(TypeError, match="X is a dict of columns"):
            use({"area": [1, 2]})
        with pytest.raises(ValueError, match="X is empty"):
            use([])


def test_the_order_of_keys_never_stands_in_for_names():
    with pytest.raises(ValueError, match="without column names"):
        tables.read_table({"a": 1, "b": 2}, fitted(np.eye(2))[1])
    numbered = fitted(pd.DataFrame(np.eye(2)))[1]
    with pytest.raises(ValueError, match="lacks"):
        tables.read_table({"a": 1, "b": 2}, numbered)
    for record in ({"1": 5, "0": 4}, {1: 5, 0: 4}):
        assert_array_equal(cells(tables.read_table(record, numbered)), [[4, 5]])


def test_records_serve_wherever_a_table_does():
    records, y, frame = FLATS * 4, np.arange(12.0), pd.DataFrame(FLATS * 4)
    ours, theirs = (
        RandomForestRegressor(30, oob_score=True, keep_targets=True, random_state=0).fit(X, y) for X in (records, frame)
    )
    for use in (
        lambda model, X: model.predict(X),
        lambda model, X: model.apply(X),
        lambda model, X: model.score(X, y),
        lambda model, X: model.predict_quantiles(X, [0.5]),
        lambda model, X: model.decision_path(X)[0].toarray(),
        lambda model, X: explain.shap_values(model, X).values,
        lambda model, X: explain.oob_importance(model, X, y).importances_mean,
    ):
        assert_array_equal(use(ours, records), use(theirs, frame))


NOON = dt.datetime(2025, 6, 1, 12)
AT_FIT = [
    [1.5],
    [True],
    [None],
    ["basic", "gold", "GOLD", "plus"],
    ["102", "07", "7", "1.5", "B7", "true", "2025-06-01", "12:00"],
    pd.Categorical(["", "basic"]),
    pd.Categorical([102, 7, 2**60]),
    pd.Categorical(np.array([0.1, 1.5], np.float32)),
    pd.Categorical([0.1, 1.5]),
    pd.Categorical(["plus"], ["plus", "basic"], ordered=True),
    pd.Categorical([NOON]),
    pd.cut([5], [0, 18]),
    [b"a"],
    [NOON.date()],
    [NOON],
    [NOON.replace(tzinfo=dt.UTC)],
    [NOON.time()],
    [dt.timedelta(1)],
]
SCHEMAS = [fitted(pd.DataFrame({"n": 0.5, "c": column}))[1] for column in AT_FIT]
TEXTS = ["", " ", "basic", " Basic", "gold", "Gold", "new", "102", " 102", "102.0", "7", "0.1", "1_0", "nan", "-inf"]
TEXTS += ["True", "1,5", "9" * 400, str(2**60), "(0.0, 18.0]", "12:00", "12:00:00.1234567", "25:00", "2025-06"]
TEXTS += ["2025-06-01", "0000-01-01", "2025-02-30", "2025-06-01T12:00", "1969-06-01 12:00:00.123456789"]
TEXTS += ["2025-06-01t12:00z", "2025-06-01T14:00+02", "2025-06-01T12:00+25:00", "1969-12-31T23:59:59.3"]
TEXTS += ["P1DT0.000000001S", "-1 days +23:00:00", "P", "P999999999999D"]
CELLS = [
    *(None, NAN, pd.NA, pd.NaT, True, np.False_, 102, 7, 3, 2**60, 2**60 + 1, 10**400, 102.0, 0.1, 2.0**60, np.inf),
    *(np.float32(0.1), np.int8(7), Decimal("0.1"), Decimal("NaN"), 1j, b"a", [1], np.str_("plus")),
    *(NOON, NOON.date(), NOON.time(), NOON.replace(tzinfo=dt.timezone.max), dt.time(1, tzinfo=dt.UTC), dt.date.min),
    *(pd.Timestamp(-(10**9) - 1), pd.Timestamp(1, tz="Asia/Tokyo"), np.datetime64(NOON), pd.Period("2025-06")),
    *(dt.timedelta(-1, 0, 1), pd.Timedelta(1), pd.Interval(0.0, 18.0), *TEXTS),
]


def outcome(X, schema):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = repr(cells(tables.read_table(X, schema)).tolist())
        except (TypeError, ValueError) as error:
            result = repr(error)
    return result, [(warning.category, str(warning.message)) for warning in caught]


def assert_both_ways_agree(X, schema):
    quick = outcome(X, schema)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "read_few_rows", lambda X, schema: None)
        assert quick == outcome(X, schema), X


def in_each_library(column):
    records = [{"c": cell, "extra": "x", "n": 1} for cell in column]
    yield records
    yield [[1, cell] for cell in column]
    frame = pd.DataFrame({"n": 1, "c": pd.Series(column, dtype=object)})
    yield from (frame, frame.to_numpy())
    try:
        table = pa.Table.from_pylist(records)
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        return
    yield from (table, table.to_pandas())
    if not isinstance(table["c"].type, pa.TimestampType) or table["c"].type.tz in (None, "UTC", "Asia/Tokyo"):
        yield pl.from_arrow(table)


@pytest.mark.parametrize("cell", CELLS, ids=lambda cell: repr(cell)[:40])
def test_one_row_is_read_as_a_large_table_is(cell):
    records, *others = in_each_library([cell])
    for schema in SCHEMAS:
        assert_both_ways_agree(records, schema)
    for X in others:
        for schema in (SCHEMAS[0], SCHEMAS[4], SCHEMAS[6], *SCHEMAS[-4:-2]):
            assert_both_ways_agree(X, schema)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(CELLS), min_size=2, max_size=4), st.sampled_from(SCHEMAS))
def test_a_few_rows_are_read_as_a_large_table_is(column, schema):
    for X in in_each_library(column):
        assert_both_ways_agree(X, schema)


@pytest.mark.parametrize("unit", ["ms", "us", "ns"])
def test_times_that_python_cannot_hold_are_read_alike(unit):
    for kind in (pa.timestamp(unit), pa.timestamp(unit, "UTC"), pa.duration(unit)):
        table = pa.table({"c": pa.array([2**62 + 1, -1, None], kind)})
        for convert in (LIBRARIES["arrow"], LIBRARIES["polars"]):
            assert_both_ways_agree(convert(table), fitted(table)[1])


@pytest.mark.parametrize("convert", [*LIBRARIES.values(), pa.Table.to_pylist], ids=[*LIBRARIES, "records"])
def test_plain_cells_need_no_column_to_be_read(convert):
    at_fit = {"n": [0.5], "flag": [True], "town": ["Brno"], "code": ["102"], "day": [NOON.date()], "at": [NOON]}
    row = {"n": ["2.5"], "flag": [None], "town": ["new"], "code": [102], "day": ["1970-01-02"], "at": [dt.datetime.min]}
    schema = fitted(pa.table(at_fit))[1]
    with mock.patch.object(Column, "__init__", side_effect=AssertionError):
        numbers = cells(tables.read_table(convert(pa.table(row)), schema))
    assert_array_equal(numbers, [[2.5, NAN, NAN, 0, 86400, -62135596800]])
