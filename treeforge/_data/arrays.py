"""Arrays, and whatever numpy makes an array of, as blocks that the kernels read in place."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.distinct import LARGEST_EXACT_INTEGER

KERNEL_DTYPES = frozenset(map(np.dtype, ("f4", "f8", "?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8")))


def as_array(data: Any, name: str) -> NDArray[Any]:
    """An array of the user's values as they are. A masked array stays one if it hides anything."""
    try:
        array = np.asarray(data)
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


def may_merge(numbers: NDArray[Any]) -> bool:
    """Whether float64 could round two of these to one value. Only 64-bit integers cost a pass."""
    if numbers.dtype.kind in "iu" and numbers.itemsize == 8 and numbers.size:
        return max(-int(numbers.min()), int(numbers.max())) > LARGEST_EXACT_INTEGER
    return numbers.dtype.kind == "O" or (numbers.dtype.kind == "f" and numbers.itemsize > 8)


def warn_if_merged(values: NDArray[Any], to_floats: Callable[[NDArray[Any]], NDArray[Any]], name: str) -> None:
    """Warn if the rounding `to_floats` makes one value of two."""
    exact = np.sort(values if type(values) is np.ndarray else np.ma.compressed(values))
    rounded = to_floats(exact)
    if ((rounded[1:] == rounded[:-1]) & (exact[1:] != exact[:-1])).any():
        warnings.warn(
            f"{name} has distinct values that float64 merges, so no split can separate them. "
            "Subtract an offset from the column if the differences matter.",
            UserWarning,
            stacklevel=2,
        )
