"""The distinct values of a one-dimensional array, be they class labels or the levels of a column."""

import heapq
from collections.abc import Callable, Iterable, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._parallel import cut_rows

LARGEST_EXACT_INTEGER = 2**53  # in a float64
ITEMS_PER_CALL = 2**16
Codes = NDArray[np.signedinteger[Any]]  # positions in an array of values, -1 for a missing value


def object_array(items: list[Any]) -> NDArray[np.object_]:
    """An array of exactly these items; `numpy.array` would unpack tuples."""
    return np.fromiter(items, dtype=object, count=len(items))


def recode(codes: Codes, new_codes: Codes) -> Codes:
    """`new_codes[codes]`, with missing values staying missing."""
    return np.append(new_codes, np.int32(-1)).astype(np.int32).take(codes)


def distinct_objects(items: list[Any]) -> tuple[NDArray[np.object_], Codes]:
    """The items that are not missing, in order of first appearance, and each row's code. They must be hashable."""
    return _number(items, lambda found: (item for item in found if type(item) is str or not _is_missing(item)))


def sorted_distinct(values: NDArray[Any]) -> tuple[NDArray[Any], Codes]:
    """The distinct values other than NaN and NaT, ascending, and each row's code."""
    if values.dtype.kind in "fmM" and (missing := np.isnan(values)).any():
        codes = np.full(len(values), -1, np.int32)
        distinct, codes[~missing] = sorted_distinct(values[~missing])
        return distinct, codes
    if values.dtype.kind in "biuf" and len(values):
        low, high = values.min().item(), values.max().item()
        if max(-low, high) < LARGEST_EXACT_INTEGER and high - low < len(values):
            whole = values.astype(np.int64, copy=False)
            if values.dtype.kind != "f" or (whole == values).all():  # counting is several times as fast as sorting
                offsets = whole - int(low)
                if high - low < 2:  # both ends are present
                    return np.arange(int(low), int(high) + 1).astype(values.dtype), offsets.astype(np.int32)
                present = np.bincount(offsets) > 0
                distinct = (np.flatnonzero(present) + int(low)).astype(values.dtype)
                return distinct, (np.cumsum(present, dtype=np.int32) - 1).take(offsets)
    if values.dtype.kind in "SU":
        # A sample finds nearly every label, so the text is searched rather than sorted.
        sample = np.unique(values[::64])
        positions = sample.searchsorted(values)
        unseen = sample.take(positions, mode="clip") != values
        if not unseen.any():
            return sample, positions
        distinct = np.union1d(sample, values[unseen])
        return distinct, distinct.searchsorted(values)
    if values.dtype == object:  # Python sorts its own objects several times as fast as numpy does
        return _number(values.tolist(), lambda found: heapq.merge(*(sorted(found[run]) for run in cut_runs(found))))
    return np.unique(values, return_inverse=True)


def cut_runs(items: Sized) -> list[slice]:
    """Ctrl-C is heard only between two calls into C, so none may cover a whole column of Python objects."""
    return cut_rows(len(items), ITEMS_PER_CALL)


def _number(items: list[Any], arrange: Callable[[list[Any]], Iterable[Any]]) -> tuple[NDArray[np.object_], Codes]:
    """The distinct items as `arrange` lists them, and each row's code. Those that it leaves out are missing."""
    code_of: dict[Any, int] = {}
    for run in cut_runs(items):
        code_of |= dict.fromkeys(items[run], -1)
    distinct, codes = [], np.empty(len(items), np.int32)
    for code, item in enumerate(arrange(list(code_of))):
        code_of[item] = code
        distinct.append(item)
    for run in cut_runs(items):
        codes[run] = np.fromiter(map(code_of.__getitem__, items[run]), np.int32)
    return object_array(distinct), codes


def _is_missing(value: Any) -> bool:
    """None; a NaN or NaT, which is unequal to itself; or pandas' NA, which answers any comparison with itself."""
    unequal = value != value
    return value is None or (bool(unequal) if isinstance(unequal, bool | np.bool_) else unequal is value)
