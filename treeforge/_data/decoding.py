"""The way back, from a feature's numbers to the levels and times that they stand for."""

import datetime as dt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.distinct import object_array
from treeforge._data.kinds import Kind
from treeforge._data.schema import NUMBER, Schema

TIME_TYPES: dict[Kind, str] = {"date": "M8", "datetime": "M8", "instant": "M8", "duration": "m8", "time": "m8"}


def get_kind(schema: Schema, position: int) -> Kind:
    return schema.encoded.get(position, NUMBER).kind


def get_levels(schema: Schema, position: int) -> NDArray[Any] | None:
    """Those of a category, ordered or not, or False and True. A level's number is its position."""
    return np.array([False, True]) if position in schema.booleans else schema.encoded.get(position, NUMBER).levels


def to_times(seconds: NDArray[np.float64], kind: Kind) -> NDArray[Any]:
    """In whole days for dates, and otherwise to the microsecond."""
    unit, ticks = ("D", np.floor(seconds / 86_400)) if kind == "date" else ("us", np.round(seconds * 1e6))
    return ticks.astype(f"{TIME_TYPES[kind]}[{unit}]")


def to_values(numbers: NDArray[np.float64], schema: Schema, position: int) -> NDArray[Any]:
    """What a table would hold for these numbers of one feature."""
    kind, levels = get_kind(schema, position), get_levels(schema, position)
    if levels is None and kind not in TIME_TYPES:
        return numbers
    known = is_known(numbers, levels)
    values = to_times(numbers[known], kind) if levels is None else levels[numbers[known].astype(np.intp)]
    if kind in ("instant", "time"):  # numpy has no type for these
        moments = (values if kind == "instant" else np.datetime64(0, "us") + values).astype("M8[us]").tolist()
        values = object_array([each.replace(tzinfo=dt.UTC) if kind == "instant" else each.time() for each in moments])
    if known.all():
        return values
    with_missing = np.full(len(numbers), None, values.dtype if values.dtype.kind in "mM" else object)
    with_missing[known] = values
    return with_missing


def is_known(numbers: NDArray[np.float64], levels: NDArray[Any] | None) -> NDArray[np.bool_]:
    """A column that had booleans at fit may hold any number later."""
    return np.isfinite(numbers) if levels is None else np.isin(numbers, np.arange(len(levels)))
