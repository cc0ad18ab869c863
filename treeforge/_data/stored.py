"""Schemas, levels and class labels as plain data for the model file, and back.

Plain data is what JSON holds, and numpy arrays of any dtype but `object`. The way back trusts nothing: whatever
`describe_*` could not have written is a ValueError.
"""

import datetime as dt
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from treeforge._data.distinct import object_array
from treeforge._data.kinds import IN_WORDS
from treeforge._data.schema import Feature, Schema
from treeforge._kernels.table.layout import MAX_FEATURES

_MALFORMED = (TypeError, ValueError, LookupError, ArithmeticError, AttributeError, RecursionError)

# JSON holds str, int and bool. Any other object is [its type's name, what the first function makes of it].
_CODECS: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    float: (float.hex, float.fromhex),
    bytes: (bytes.hex, bytes.fromhex),
    Decimal: (str, lambda text: Decimal(str.__str__(text))),
    Fraction: (lambda value: list(value.as_integer_ratio()), lambda pair: Fraction(pair[0], pair[1])),
    UUID: (str, UUID),
    dt.date: (dt.date.isoformat, dt.date.fromisoformat),
    dt.time: (dt.time.isoformat, dt.time.fromisoformat),
    dt.datetime: (dt.datetime.isoformat, dt.datetime.fromisoformat),
    dt.timedelta: (lambda value: value // dt.timedelta.resolution, lambda count: dt.timedelta(microseconds=count)),
    tuple: (lambda items: list(map(_describe_object, items)), lambda items: tuple(map(_restore_object, items))),
}
_DECODERS = {kind.__name__: decode for kind, (_, decode) in _CODECS.items()}

# The dtype kinds that levels of each kind have; objects are checked one by one.
_LEVEL_DTYPES = {"number": "biuf", "date": "M", "datetime": "M", "instant": "M", "duration": "m", "time": "m"}
_LEVEL_OBJECTS = {"number": (int, float), "text": (str,), "bytes": (bytes,)}


def describe_values(values: NDArray[Any]) -> NDArray[Any] | list[Any]:
    """Levels or class labels. Raises TypeError for objects that only a pickle could hold."""
    return list(map(_describe_object, values)) if values.dtype == object else values


def restore_values(description: Any) -> NDArray[Any]:
    if isinstance(description, np.ndarray) and description.ndim == 1 and description.dtype.kind in "biufmMSU":
        return description
    if not isinstance(description, list):
        raise ValueError("The stored labels or levels are neither a list nor a one-dimensional array.")
    try:
        values = list(map(_restore_object, description))
        if len(set(values)) < len(values):
            raise ValueError("one of them is repeated")
    except _MALFORMED as error:
        raise ValueError(f"The stored labels or levels are malformed: {error}.") from error
    return object_array(values)


def describe_schema(schema: Schema) -> dict[str, Any]:
    return {
        "n_features": schema.n_features,
        "columns": None if schema.columns is None else list(schema.columns),
        "has_names": schema.has_names,
        "encoded": [
            {
                "feature": position,
                "kind": feature.kind,
                "levels": None if feature.levels is None else describe_values(feature.levels),
                "ordered": feature.ordered,
                "marks_unseen": feature.marks_unseen,
            }
            for position, feature in sorted(schema.encoded.items())
        ],
        "booleans": sorted(schema.booleans),
    }


def restore_schema(description: Any) -> Schema:
    try:
        n_features, columns, has_names = description["n_features"], description["columns"], description["has_names"]
        _require(type(n_features) is int and 0 < n_features <= MAX_FEATURES, "the number of features")
        if columns is not None:
            _require(type(columns) is list and all(type(label) is str for label in columns), "the column names")
            _require(len(set(columns)) == len(columns) == n_features, "the column names")
        _require(type(has_names) is bool, "has_names")
        encoded = {entry["feature"]: _restore_feature(entry) for entry in description["encoded"]}
        booleans = description["booleans"]
        _require(type(booleans) is list and encoded.keys().isdisjoint(booleans), "the booleans")
        _require(all(type(at) is int and 0 <= at < n_features for at in [*encoded, *booleans]), "a feature's position")
    except _MALFORMED as error:
        raise ValueError(f"The stored schema is malformed: {error}") from error
    return Schema(n_features, None if columns is None else tuple(columns), has_names, encoded, frozenset(booleans))


def _restore_feature(entry: Any) -> Feature:
    kind, ordered = entry["kind"], entry["ordered"]
    _require(kind in IN_WORDS and type(ordered) is bool, "a feature's kind")
    if entry["levels"] is None:
        _require(kind not in ("text", "bytes") and not ordered, "a feature's levels")
        return Feature(kind)
    levels = restore_values(entry["levels"])
    if levels.dtype == object:
        _require(all(type(level) in _LEVEL_OBJECTS.get(kind, ()) for level in levels), "a feature's levels")
    else:
        _require(levels.dtype.kind in _LEVEL_DTYPES.get(kind, ""), "a feature's levels")
    feature = Feature(kind, levels, ordered, entry.get("marks_unseen", False))  # version 1 has no such key
    _require(type(feature.marks_unseen) is bool and not (ordered and feature.marks_unseen), "a feature's kind")
    _require(0 < len(levels) == len(set(feature.index.values())), "a feature's levels")
    return feature


def _require(condition: bool, what: str) -> None:
    if not condition:
        raise ValueError(f"something is wrong with {what}.")


def _describe_object(value: Any) -> Any:
    if isinstance(value, np.number | np.bool_ | np.str_ | np.bytes_) and not isinstance(value, np.timedelta64):
        value = value.item()
    if value is None or type(value) in (str, int, bool):
        return value
    if type(value) not in _CODECS:
        raise TypeError(f"A label of type {type(value).__name__} cannot be stored. Use text or numbers as labels.")
    return [type(value).__name__, _CODECS[type(value)][0](value)]


def _restore_object(description: Any) -> Any:
    if description is None or type(description) in (str, int, bool):
        return description
    name, content = description
    return _DECODERS[name](content)
