"""Arrays, and whatever numpy makes an array of, as blocks that the kernels read in place."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.distinct import LARGEST_EXACT_INTEGER, cut_runs
from treeforge._data.times import to_seconds
from treeforge._exceptions import warn_about_data

KERNEL_DTYPES = frozenset(map(np.dtype, ("f4", "f8", "?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8")))


def as_array(data: Any, name: str) -> NDArray[Any]:
    """An array of the user's values as they are. A masked array stays one if it hides anything."""
    try:
        if isinstance(data, list | tuple) and _has_masks(data):
            data = np.ma.stack([np.ma.asarray(row, object if _has_text(row) else None) for row in data])
        array = _join_rows(data) if isinstance(data, list | tuple) else np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} is not rectangular: its rows must all have the same length.") from error
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must hold real numbers.")
    if array.dtype.kind == "V":
        raise TypeError(f"{name} is a structured array. Pass a plain array or a data frame.")
    if array.dtype.kind in "SU" and isinstance(data, list | tuple):
        return np.array(data, dtype=object)  # numpy has spelt out any number or NaN that stood among the text
    if type(data) is not np.ndarray and isinstance(data, np.ndarray) and np.ma.is_masked(data):
        return np.ma.MaskedArray(array, np.ma.getmaskarray(data))
    return array


def _join_rows(rows: list[Any] | tuple[Any, ...]) -> NDArray[Any]:
    parts = [np.asarray(rows[run]) for run in cut_runs(rows)]
    return np.concatenate(parts) if len({part.dtype for part in parts}) == 1 else np.asarray(rows)


def _has_masks(rows: list[Any] | tuple[Any, ...]) -> bool:
    masked = sys.modules.get("numpy.ma")  # numpy loads it on first use
    return masked is not None and any(issubclass(sort, masked.MaskedArray) for sort in set(map(type, rows)))


def _has_text(row: Any) -> bool:
    return np.asarray(row).dtype.kind in "SU"


def is_numeric(array: NDArray[Any]) -> bool:
    return array.dtype.kind in "biuf"


def as_block(numbers: NDArray[Any]) -> NDArray[Any]:
    """The numeric array itself if the kernels can read it, or else the narrowest copy that they can."""
    dtype = numbers.dtype.newbyteorder("=")
    if dtype not in KERNEL_DTYPES:
        dtype = np.dtype(np.float32 if dtype.itemsize < 4 else np.float64)
    if type(numbers) is not np.ndarray:
        floats = np.asarray(numbers).astype(np.promote_types(dtype, np.float32))
        floats[np.ma.getmaskarray(numbers)] = np.nan
        return floats
    return numbers if numbers.dtype == dtype and numbers.flags.aligned else numbers.astype(dtype)


def may_merge(values: NDArray[Any]) -> bool:
    """Whether float64 could round two of these to one value. Only 64-bit integers and times cost a pass."""
    kind = values.dtype.kind
    if kind in "mM":  # below 2**52 ticks, a double's step is less than a tick
        return bool((abs(values[~np.isnat(values)].astype(np.int64)) >= LARGEST_EXACT_INTEGER // 2).any())
    if kind in "iu" and values.itemsize == 8 and values.size:
        numbers = np.asarray(values)  # a masked array's minimum may itself be masked
        return max(-int(numbers.min()), int(numbers.max())) > LARGEST_EXACT_INTEGER
    return kind == "O" or (kind == "f" and values.itemsize > 8)


def warn_if_merged(values: NDArray[Any], name: str) -> None:
    """Warn if a column has two values that are one float64, as the kernels compare them."""
    if not may_merge(values):
        return
    exact = np.sort(values if type(values) is np.ndarray else np.ma.compressed(values))
    rounded = to_seconds(exact) if exact.dtype.kind in "mM" else exact.astype(np.float64)
    if ((rounded[1:] == rounded[:-1]) & (exact[1:] != exact[:-1])).any():
        warn_about_data(
            f"{name} has distinct values that float64 merges, so no split can separate them. "
            "Subtract an offset from the column if the differences matter."
        )
