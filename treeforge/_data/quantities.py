"""Columns whose values have an order of their own, as the numbers that thresholds are set between."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.arrays import as_block
from treeforge._data.column import Column
from treeforge._data.kinds import IN_WORDS, classify
from treeforge._data.times import to_seconds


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
    kind, column = classify(column)
    if kind not in ("number", "empty"):
        raise ValueError(f"{column.name} must hold numbers, not {IN_WORDS[kind]}.")
    return to_numbers(column)


def _convert(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.kind in "mM":
        return to_seconds(values)
    return values.astype(np.float64) if values.dtype == object else as_block(values)
