"""The distinct values of a one-dimensional array, be they class labels or the levels of a column."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def is_missing(value: Any) -> bool:
    """Whether this is None, a NaN, a NaT or pandas' NA."""
    if value is None:
        return True
    unequal = value != value
    return (
        unequal is True or unequal is np.True_ or (unequal is value and value is not False and value is not np.False_)
    )


def object_array(values: list[Any]) -> NDArray[np.object_]:
    """An array of exactly these items; `numpy.array` would unpack tuples."""
    return np.fromiter(values, dtype=object, count=len(values))


def number_values(values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """The distinct values, sorted if they have an order, and each row's position among them (-1 where missing)."""
    if values.dtype.kind in "OT":
        return _number_objects(values.tolist())
    if values.dtype.kind in "fmM" and (gaps := np.isnan(values)).any():
        codes = np.full(len(values), -1, np.int32)
        distinct, codes[~gaps] = number_values(values[~gaps])
        return distinct, codes
    if values.dtype.kind in "biuf" and len(values):
        low, high = values.min().item(), values.max().item()
        if low > -(2**53) and high < 2**53 and high - low < len(values):
            whole = values.astype(np.int64, copy=False)
            if values.dtype.kind != "f" or (whole == values).all():
                offsets = whole - int(low)
                present = np.bincount(offsets) > 0
                distinct = (np.flatnonzero(present) + int(low)).astype(values.dtype)
                return distinct, (np.cumsum(present, dtype=np.int32) - 1).take(offsets)
    distinct, inverse = np.unique(values, return_inverse=True)
    return distinct, inverse.astype(np.int32)


def _number_objects(items: list[Any]) -> tuple[NDArray[Any], NDArray[np.int32]]:
    positions = dict.fromkeys(items, -1)
    distinct = [item for item in positions if not is_missing(item)]
    try:
        distinct = sorted(distinct)
    except TypeError:
        if len(kinds := {type(item).__name__ for item in distinct}) > 1:
            raise TypeError(f"it mixes values of the types {', '.join(sorted(kinds))}") from None
    positions.update(zip(distinct, range(len(distinct)), strict=True))
    return object_array(distinct), np.fromiter(map(positions.__getitem__, items), np.int32, len(items))
