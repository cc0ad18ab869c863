"""Columns of categories, as the numbers of their levels."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.column import Column
from treeforge._data.distinct import Codes, recode, sorted_distinct
from treeforge._data.kinds import exact_numbers
from treeforge._data.times import to_nanoseconds


def find_levels(column: Column, weights: NDArray[np.float64] | None) -> tuple[NDArray[Any], NDArray[Any]]:
    """The sorted values that occur in rows of positive weight, and each row's level number."""
    levels, codes = replace(column, values=_plain(column.values)).distinct()
    if weights is not None:
        counted = np.bincount(codes + 1, weights, len(levels) + 1)[1:] > 0
        levels, codes = levels[counted], recode(codes, np.where(counted, np.cumsum(counted) - 1, -1))
    return levels, _level_numbers(np.arange(len(levels)), codes)


def declared_levels(column: Column) -> NDArray[Any]:
    """The levels of ordered categories in their order, whether they occur or not."""
    if column.declared == "conflicting":
        raise ValueError(f"{column.name} is ordered, but its chunks list different levels. Give them one dictionary.")
    values = _plain(column.values)
    distinct, codes = sorted_distinct(values)
    first = np.unique(codes, return_index=True)[1]
    return values[np.sort(first[len(first) - len(distinct) :])]


def index_levels(levels: NDArray[Any]) -> dict[Any, int]:
    """What `match_levels` looks values up in."""
    keys = _keys(levels)
    index = dict(zip(keys, range(len(keys)), strict=True))
    if levels.dtype == np.float64:  # 0.1 is the same level after a passage through float32
        index = {float(np.float32(key)): number for key, number in index.items() if _is_fraction(key)} | index
    return index


def match_levels(column: Column, levels: NDArray[Any], index: dict[Any, int]) -> NDArray[Any]:
    """Each row's level number, NaN where its value is missing or is no level."""
    values, codes = column.distinct() if column.codes is None else (column.values, column.codes)
    keys = _keys(_plain(values))
    if levels.dtype == np.float32:
        keys = [float(np.float32(key)) if _is_fraction(key) else key for key in keys]
    return _level_numbers(np.array([index.get(key, np.nan) for key in keys]), codes, len(levels))


def _level_numbers(numbers: NDArray[Any], codes: Codes, n_levels: int = 0) -> NDArray[Any]:
    dtype = np.float32 if max(n_levels, len(numbers)) <= 2**24 else np.float64
    return np.append(numbers, np.nan).astype(dtype).take(codes)


def _plain(values: NDArray[Any]) -> NDArray[Any]:
    """Decimals and fractions as the integers or floats that a later table may hold in their place."""
    if values.dtype != object or isinstance(values[0], str | bytes):
        return values
    return exact_numbers(
        [int(value) if abs(value) < np.inf and value == int(value) else float(value) for value in values]
    )


def _keys(values: NDArray[Any]) -> list[Any]:
    """Python's numbers are equal across types exactly when their values are, so 3.0 finds the level 3."""
    return to_nanoseconds(values) if values.dtype.kind in "mM" else list(values.tolist())


def _is_fraction(key: Any) -> bool:
    return isinstance(key, float) and abs(key) < 2**23 and not key.is_integer()
