import datetime as dt
import enum
import json
from decimal import Decimal
from fractions import Fraction
from uuid import UUID

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from reading import cells, fitted

from treeforge._data.distinct import object_array
from treeforge._data.stored import describe_schema, describe_values, restore_schema, restore_values
from treeforge._data.tables import read_table

FRAME = pd.DataFrame(
    {
        "flag": [True, False],
        "text": pd.Series(["a\0", "\ud800"], dtype=object),
        "ordered": pd.Categorical(["s", "l"], ["s", "m", "l"], ordered=True),
        "huge": pd.Categorical([2**70, 1]),
        "fraction": pd.Categorical([0.1, 0.2]),
        "days": pd.Categorical(pd.to_datetime(["2020-01-01", "2020-01-02"], utc=True)),
        "wait": pd.to_timedelta([1, 2], "s"),
        "empty": [None, None],
    }
)


def through_a_file(description):
    arrays = []

    def set_aside(array):
        assert array.dtype != object
        arrays.append(array.copy())
        return {"array": len(arrays) - 1}

    text = json.dumps(description, default=set_aside, allow_nan=False)
    return json.loads(text, object_hook=lambda entry: arrays[entry["array"]] if "array" in entry else entry)


@pytest.mark.parametrize("X", [FRAME, np.eye(2), pd.DataFrame(np.eye(2))])
def test_a_restored_schema_reads_tables_as_before(X):
    numbers, schema = fitted(X)
    restored = restore_schema(through_a_file(describe_schema(schema)))
    assert_array_equal(cells(read_table(X, restored)), numbers)
    assert repr(restored) == repr(schema)


def test_labels_come_back_with_their_types():
    labels = [
        "1",
        1,
        2**70,
        False,
        0.1,
        np.inf,
        b"\xff\0",
        Decimal("1.10"),
        Fraction(1, 3),
        UUID(int=5),
        (1, ("a", None)),
    ]
    labels += [dt.date(1, 1, 1), dt.time(1), dt.datetime(2020, 1, 1, tzinfo=dt.UTC), dt.timedelta(-1, 0, 1)]
    restored = restore_values(through_a_file(describe_values(object_array(labels))))
    assert repr(restored.tolist()) == repr(labels)
    for typed in (np.array(["a", "bc"]), np.array([1], "u1"), np.array([1], "M8[D]")):
        assert_array_equal(restore_values(through_a_file(describe_values(typed))), typed, strict=True)


def test_labels_that_need_a_pickle_are_refused():
    with pytest.raises(TypeError, match="Colour"):
        describe_values(object_array(list(enum.Enum("Colour", "RED BLUE"))))


@pytest.mark.parametrize("bad", [None, [["eval", "1"]], [["date", 1]], [["Fraction", [1, 0]]], ["a", "a"], np.eye(2)])
def test_malformed_labels_are_refused(bad):
    with pytest.raises(ValueError, match="stored labels"):
        restore_values(bad)


@pytest.mark.parametrize(
    "change",
    [{"n_features": value} for value in (0, 7, "8", 2**40)]
    + [{"columns": ["a"] * 8}, {"has_names": None}, {"encoded": None}, {"encoded": [{}]}]
    + [{"booleans": value} for value in (None, {}, [8], [-1], [1], [False], [[0]])]
    + [{"feature": 8}, {"kind": "other"}, {"kind": "date"}, {"ordered": 1}]
    + [{"levels": value} for value in (None, [], ["a", 1], np.arange(2))],
)
def test_a_malformed_schema_is_refused(change):
    description = describe_schema(fitted(FRAME)[1])
    (description if change.keys() <= description.keys() else description["encoded"][0]).update(change)
    with pytest.raises(ValueError, match="stored schema"):
        restore_schema(description)
