"""The quick way to read a few rows at predict: cell by cell, since numpy's overhead for a column exceeds a prediction.

It settles only the cells that need no warning and no error. A column with any other cell is read as that of a large
table is, so the two ways cannot disagree about what is wrong.
"""

import datetime as dt
import sys
from collections.abc import Callable, Sequence
from decimal import Decimal
from functools import cache
from math import nan
from typing import Any, NamedTuple

import numpy as np

from treeforge._data.distinct import LARGEST_EXACT_INTEGER
from treeforge._data.frames import as_frame, unregistered_extension
from treeforge._data.kinds import READABLE_AS
from treeforge._data.schema import NUMBER, Feature, Schema, apply_feature
from treeforge._data.series import is_instance
from treeforge._data.text import parse_duration, parse_number, parse_time
from treeforge._data.times import PER_SECOND, nanoseconds_of
from treeforge._kernels.table.layout import Dense
from treeforge._kernels.table.python_rows import read_plain_cells

_MOST_ROWS, _MOST_CELLS = 16, 2048  # the limit on cells does not hold for one row
_NUMBERS = frozenset([float, int, bool, *(np.dtype(code).type for code in "?bhilqBHILQefd")])
_SECOND = 10**9
_DAY = 86_400 * _SECOND

_INTEGERS = [f"{sign}Int{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
_PLAIN_IN_POLARS = [*_INTEGERS, "Float32", "Float64", "Decimal", "Boolean", "String", "Categorical", "Enum", "Null"]
_PLAIN_IN_ARROW = [*map(str.lower, _INTEGERS), "float32", "float64", "bool_", "string", "large_string", "null"]

# The rows, and for each feature the key of its cell in a row. `...` stands for a cell that Python cannot hold.
Cells = tuple[Sequence[Any], tuple[Any, ...] | None]


class _Time(NamedTuple):
    """A cell of Polars or Arrow. Python's own types would lose nanoseconds and far years."""

    kind: str
    nanoseconds: int


def read_few_rows(X: Any, schema: Schema) -> Dense | None:
    """None unless X has a few rows and all the features."""
    sort: type = type(X)
    take_cells = _take_objects if sort is np.ndarray and X.dtype == object and X.ndim == 2 else _find_library(sort)
    if take_cells is None or not (sort is dict or _are_few(len(X), schema.n_features)):
        return None
    try:
        rows, keys = take_cells(X, schema)
        if keys is None:
            return None
        block = np.empty((len(rows), len(keys)))
        unsettled = set()
        for row, position, cell in read_plain_cells(rows, keys, schema.text_indexes, block):
            number = _read_cell(cell, feature := schema.encoded.get(position, NUMBER))
            if number is ... or (feature.marks_unseen and number != number):
                unsettled.add(position)
            else:
                block[row, position] = number
    except (KeyError, OverflowError, ValueError):  # the way for large tables says what is wrong
        return None
    if unsettled:
        frame = as_frame(X, "X")
        for position in sorted(unsettled):
            place = frame.columns.index(schema.columns[position]) if frame.columns and schema.columns else position
            block[:, position] = apply_feature(frame.column(place), schema.encoded.get(position, NUMBER))
    return Dense((block,), block.shape)


def _are_few(n_rows: int, n_features: int) -> bool:
    return n_rows == 1 or (0 < n_rows <= _MOST_ROWS and n_rows * n_features <= _MOST_CELLS)


@cache
def _find_library(sort: type) -> Callable[[Any, Schema], Cells] | None:
    if sort in (dict, list, tuple):
        return _take_python
    readers = {"pandas.DataFrame": _take_pandas, "polars.DataFrame": _take_polars}
    readers |= {"pyarrow.Table": _take_arrow, "pyarrow.RecordBatch": _take_arrow}
    return readers.get(f"{sort.__module__.partition('.')[0]}.{sort.__name__}")


def _take_python(X: Any, schema: Schema) -> Cells:
    if type(X) is dict:
        return [X], schema.columns
    if all(type(row) is dict for row in X):
        return X, schema.columns
    if all(type(row) in (list, tuple) and len(row) == schema.n_features for row in X):
        return X, schema.positions
    return X, None


def _take_objects(X: Any, schema: Schema) -> Cells:
    return (X.tolist(), schema.positions) if X.shape[1] == schema.n_features else (X, None)


def _take_pandas(X: Any, schema: Schema) -> Cells:
    rows = [X.iloc[0].tolist()] if len(X) == 1 else X.to_numpy(object).tolist()
    return rows, _locate(X.columns.tolist(), schema)


def _take_polars(X: Any, schema: Schema) -> Cells:
    dtypes, labels, plain = X.dtypes, X.columns, _plain_in_polars()
    if plain.issuperset(map(type, dtypes)):
        return X.rows(), _locate(labels, schema)
    rest, special = X.clone(), {}
    for label, dtype in zip(labels, dtypes, strict=True):
        if type(dtype) not in plain:
            series, kind = rest.drop_in_place(label), type(dtype).__name__.lower()
            is_time = kind in ("date", "datetime", "duration")
            kind, unit = "instant" if getattr(dtype, "time_zone", None) else kind, getattr(dtype, "time_unit", "s")
            special[label] = _as_times(series.cast(int).to_list(), kind, unit) if is_time else [...] * len(X)
    rows = rest.rows() if rest.width else [()] * len(X)
    rows = [row + more for row, more in zip(rows, zip(*special.values(), strict=True), strict=True)]
    return rows, _locate([*rest.columns, *special], schema) if schema.columns else None


def _take_arrow(X: Any, schema: Schema) -> Cells:
    plain, columns = _plain_in_arrow(), []
    for array, field in zip(X.columns, X.schema, strict=True):
        dtype = field.type
        if getattr(dtype, "value_type", dtype).id in plain and not unregistered_extension(field):
            columns.append(array.to_pylist())
        elif kind := {"date32": "date", "timestamp": "datetime", "duration": "duration"}.get(str(dtype).split("[")[0]):
            kind = "instant" if getattr(dtype, "tz", None) else kind
            columns.append(_as_times([cell.value for cell in array], kind, getattr(dtype, "unit", "s")))
        else:
            columns.append([...] * len(X))
    return list(zip(*columns, strict=True)), _locate(X.schema.names, schema)


@cache
def _plain_in_polars() -> frozenset[type]:
    return frozenset(getattr(sys.modules["polars"], name) for name in _PLAIN_IN_POLARS)


@cache
def _plain_in_arrow() -> frozenset[int]:
    return frozenset(getattr(sys.modules["pyarrow"], name)().id for name in _PLAIN_IN_ARROW)


def _as_times(counts: list[int | None], kind: str, unit: str) -> list[Any]:
    scale = _DAY if kind == "date" else _SECOND // PER_SECOND[unit]
    return [None if count is None else _Time(kind, count * scale) for count in counts]


def _locate(labels: list[Any], schema: Schema) -> tuple[int, ...] | None:
    """The position of each feature among distinct labels."""
    if tuple(labels) == schema.columns:
        return schema.positions
    position_of = dict(zip(map(str, labels), range(len(labels)), strict=True))
    if schema.columns is None or len(position_of) < len(labels):
        return schema.positions if len(position_of) == len(labels) == schema.n_features else None
    return tuple(map(position_of.__getitem__, schema.columns))


def _read_cell(cell: Any, feature: Feature) -> Any:
    """The number of a cell, or `...` if it is not settled here."""
    if type(cell) is str:
        if feature.kind == "text":
            if (number := feature.index.get(cell)) is not None:
                return number
            return ... if feature.spellings.resembling(cell) else nan
        if not cell.strip() or feature.kind == "empty":
            return nan
        if feature.kind == "duration":
            return ... if (ticks := parse_duration(cell)) is None else _read_time("duration", ticks, feature)
        if (cell := parse_number(cell) if feature.kind == "number" else parse_time(cell)) is None:
            return ...
    if type(cell) in _NUMBERS:
        return _read_number(cell, feature)
    if type(cell) is Decimal and feature is NUMBER:
        return float(cell)
    if type(cell) is _Time:
        return _read_time(cell.kind, cell.nanoseconds, feature)
    if cell is None or is_instance(cell, "pandas.api.typing", "NAType", "NaTType"):
        return nan
    zoned = getattr(cell, "tzinfo", None) is not None
    if isinstance(cell, dt.date):
        return _read_time("instant" if zoned else "datetime", nanoseconds_of(cell), feature)
    if isinstance(cell, dt.time | dt.timedelta) and not zoned:
        return _read_time("time" if isinstance(cell, dt.time) else "duration", nanoseconds_of(cell), feature)
    return ...


def _read_number(number: Any, feature: Feature) -> Any:
    if number != number or feature.kind == "empty":
        return nan
    if feature.levels is None:
        return number if feature.kind == "number" else ...
    if not -LARGEST_EXACT_INTEGER < (key := number if type(number) is int else float(number)) < LARGEST_EXACT_INTEGER:
        return ...
    if feature.kind == "number":
        return feature.index.get(key, ... if key % 1 else nan)  # a fraction may be a level at another precision
    if feature.kind != "text" or isinstance(number, bool | np.bool_):
        return ...
    found = feature.spellings.meaning(("number", key))
    if found is None or len(found) > 1:
        return ...
    return found[0] if found else nan


def _read_time(kind: str, nanoseconds: int, feature: Feature) -> Any:
    if kind not in READABLE_AS.get(feature.kind, ()):
        return ...
    if feature.kind == "date":
        nanoseconds -= nanoseconds % _DAY
    if feature.levels is not None:
        return feature.index.get(nanoseconds, nan)
    whole, fraction = divmod(abs(nanoseconds), _SECOND)  # as `to_seconds` rounds
    return (whole + fraction / _SECOND) * (-1 if nanoseconds < 0 else 1)
