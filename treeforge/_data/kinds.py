"""What a column holds, whatever its library calls the type, and its values in one form for each kind."""

import datetime as dt
from dataclasses import replace
from decimal import Decimal
from enum import Enum
from numbers import Integral, Real
from typing import Any, Literal
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from treeforge._data.arrays import as_block
from treeforge._data.column import Column, unusable
from treeforge._data.distinct import LARGEST_EXACT_INTEGER, object_array
from treeforge._data.series import is_instance
from treeforge._data.text import parse_duration, parse_number, parse_numbers, parse_times, without_blanks
from treeforge._data.times import from_nanoseconds, nanoseconds_of, to_seconds
from treeforge._exceptions import quote

Kind = Literal["number", "text", "bytes", "date", "datetime", "instant", "duration", "time", "empty"]

IN_WORDS: dict[Kind, str] = {
    "number": "numbers",
    "text": "text",
    "bytes": "bytes",
    "date": "dates",
    "datetime": "datetimes without a time zone",
    "instant": "datetimes with a time zone",
    "duration": "durations",
    "time": "times of day",
    "empty": "no values",
}
# For each kind of time at fit, the kinds that may take its place at predict.
READABLE_AS: dict[Kind, tuple[Kind, ...]] = {
    "date": ("date", "datetime"),
    "datetime": ("date", "datetime"),
    "instant": ("instant",),
    "duration": ("duration",),
    "time": ("time",),
}


def classify(column: Column) -> tuple[Kind, Column]:
    """The kind, and the column with Python objects left only for text, bytes and numbers that no dtype holds."""
    values = column.values
    match values.dtype.kind:
        case "M" if column.zoned:
            return "instant", column
        case "M":
            return "date" if np.datetime_data(values.dtype)[0] in ("Y", "M", "W", "D") else "datetime", column
        case "m":
            return "duration", column
        case "U" | "S":
            distinct, codes = column.distinct()
            return classify(replace(column, values=distinct.astype(object), codes=codes))
        case "O":
            items = values.tolist()
            if set(map(type, items)) == {str}:
                return "text", column
            kind = _kind_of_objects(items, column.name)
            return kind, replace(column, values=_standard_form(items, kind))
    return "number", column


def exact_numbers(items: list[Any]) -> NDArray[Any]:
    """Numbers in the plainest dtype that holds them all, which may be `object`."""
    items = [item.item() if isinstance(item, np.generic) else item for item in items]
    types = set(map(type, items))
    if types == {bool}:
        return np.array(items)
    if all(issubclass(kind, Integral) for kind in types):
        if min(items) >= -(2**63) and max(items) < 2**63:
            return np.array(items, np.int64)
    elif all(
        isinstance(item, float | int) and (type(item) is float or abs(item) <= LARGEST_EXACT_INTEGER) for item in items
    ):
        return np.array(items, np.float64)
    return object_array(items)


def _kind_of_objects(items: list[Any], name: str) -> Kind:
    if not items:
        return "empty"
    examples = {(type(item), getattr(item, "tzinfo", None) is not None): item for item in items}
    found = {_kind_of_object(item, zoned, name): item for (_, zoned), item in examples.items()}
    kinds = set(found)
    if kinds == {"date", "datetime"}:
        return "datetime"
    if len(kinds) > 1:
        mixture = " and ".join(sorted(IN_WORDS[kind] for kind in kinds))
        cells = " and ".join(sorted(map(quote, found.values())))
        remedy = "Convert it to one type, with None or NaN for what is missing"
        if kinds == {"number", "text"}:
            remedy += ", or list it in categorical_features if these are codes"
        raise TypeError(f"{name} mixes {mixture}, such as {cells}. {remedy}.")
    return kinds.pop()


def _kind_of_object(item: Any, zoned: bool, name: str) -> Kind:
    if isinstance(item, dt.timedelta | np.timedelta64):  # first, as numpy counts its own among the integers
        return "duration"
    if isinstance(item, Real | Decimal | np.bool_):
        return "number"
    if isinstance(item, str | Enum | UUID) or is_instance(item, "pandas", "Interval"):
        return "text"
    if isinstance(item, bytes):
        return "bytes"
    if isinstance(item, dt.datetime | np.datetime64) or is_instance(item, "pandas", "Period"):
        return "instant" if zoned else "datetime"
    if isinstance(item, dt.date):
        return "date"
    if isinstance(item, dt.time) and not zoned:
        return "time"
    raise unusable(name, item)


def _standard_form(items: list[Any], kind: Kind) -> NDArray[Any]:
    match kind:
        case "empty":
            return np.empty(0)
        case "number":
            return exact_numbers(items)
        case "text":  # a subclass of str may print as something other than its characters
            return object_array([str.__str__(item) if isinstance(item, str) else str(item) for item in items])
        case "bytes":
            return object_array(list(map(bytes, items)))
    return from_nanoseconds(list(map(nanoseconds_of, items)), "m8" if kind in ("duration", "time") else "M8")


def to_numbers(column: Column) -> NDArray[Any]:
    """A number for each row of a classified column, in a dtype that the kernels read."""
    try:
        numbers = _convert(column.values)
    except OverflowError:
        raise ValueError(f"{column.name} holds a number too large for float64.") from None
    if column.codes is None:
        return numbers
    if column.codes.min() < 0:
        dtype = np.promote_types(numbers.dtype, np.float32)
        numbers = np.concatenate([numbers, [np.nan]], dtype=dtype)
    return numbers.take(column.codes)


def require_numbers(column: Column) -> NDArray[Any]:
    """For targets and weights, where nothing else will do."""
    kind, column = classify(without_blanks(column.without_unused()))
    if kind == "text":
        if (parsed := parse_as(column, "number")) is None:
            raise ValueError(
                f"{column.name} must hold numbers, not text such as {quote(find_unparsed(column, 'number'))}."
            )
        kind, column = parsed
    if kind not in ("number", "empty"):
        raise ValueError(f"{column.name} must hold numbers, not {IN_WORDS[kind]}.")
    return to_numbers(column)


def parse_as(column: Column, kind: Kind, *, exact: bool = False) -> tuple[Kind, Column] | None:
    """A column of text, parsed and classified, if every cell can stand for this kind. `exact` keeps long integers."""
    texts = column.values.tolist()
    if kind == "number":
        if not exact and (floats := parse_numbers(texts)) is not None:
            return kind, replace(column, values=floats)
        numbers = list(map(parse_number, texts))
        return None if None in numbers else (kind, replace(column, values=exact_numbers(numbers)))
    if kind == "duration":
        ticks: list[Any] = list(map(parse_duration, texts))
        return None if None in ticks else (kind, replace(column, values=from_nanoseconds(ticks, "m8")))
    if (times := parse_times(texts)) is None:
        return None
    parsed = classify(replace(column, values=times[0], zoned=times[1]))
    return parsed if parsed[0] in READABLE_AS.get(kind, ()) else None


def find_unparsed(column: Column, kind: Kind) -> str:
    """The first text in sorted order that makes `parse_as` fail, found by bisection."""
    texts = np.sort(column.values)
    while len(texts) > 1:
        first, second = np.array_split(texts, 2)
        texts = second if parse_as(Column(column.name, first), kind) else first
    return str(texts[0])


def _convert(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind in "mM":
        return to_seconds(values)
    return values.astype(np.float64) if values.dtype == object else as_block(values)
