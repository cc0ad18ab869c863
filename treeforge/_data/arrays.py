"""Arrays, and whatever numpy makes an array of, as blocks that the kernels read in place."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.distinct import is_missing

KERNEL_DTYPES = frozenset(map(np.dtype, ("f4", "f8", "?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8")))
LARGEST_EXACT_INTEGER = 2**53


def as_array(data: Any, name: str) -> NDArray[Any]:
    """An array of the user's values as they are. A masked array stays one if it hides anything."""
    if np.ma.is_masked(data):
        return np.ma.MaskedArray(np.asarray(data), data.mask)
    try:
        array = np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{name} is not rectangular: its rows must all have the same length.") from error
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must hold real numbers.")
    return array


def as_numbers(array: NDArray[Any], name: str) -> NDArray[Any]:
    """The array itself if the kernels can read it, or else the narrowest copy that they can, with NaN in the gaps."""
    if isinstance(array, np.ma.MaskedArray):
        return with_gaps(as_numbers(array.filled(0), name), np.ma.getmaskarray(array))
    if array.dtype.kind == "O":
        return _objects_as_floats(array, name)
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold numbers, not {'text' if array.dtype.kind in 'SUT' else array.dtype}.")
    dtype = array.dtype.newbyteorder("=")
    if dtype not in KERNEL_DTYPES:
        dtype = np.dtype(np.float32 if dtype.itemsize < 4 else np.float64)
    return array if array.dtype == dtype and array.flags.aligned else array.astype(dtype)


def with_gaps(numbers: NDArray[Any], gaps: NDArray[np.bool_]) -> NDArray[Any]:
    """A copy in the narrowest float type that holds the numbers, with NaN at `gaps`."""
    floats = numbers.astype(np.promote_types(numbers.dtype, np.float32))
    floats[gaps] = np.nan
    return floats


def _objects_as_floats(array: NDArray[Any], name: str) -> NDArray[np.float64]:
    types = set(map(type, array.flat))
    if any(issubclass(kind, str | bytes) for kind in types):
        raise ValueError(f"{name} must hold numbers, not text.")
    if not types <= {float, int, bool, type(None)}:
        array = np.where(np.frompyfunc(is_missing, 1, 1)(array).astype(bool), np.nan, array)
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{name} holds a value that cannot be read as a number: {error}.") from error
