"""A column of numbers as byte planes: the lowest byte of every number, then the next byte, and so on.

Most planes of a tree are nearly all zero: the high bytes of counts, the low bytes of thresholds, the impurities of
pure leaves. Leaving out zeros is many times as fast as deflate, and cannot hide a decompression bomb.
"""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from treeforge._checks import require

Scalar = TypeVar("Scalar", bound=np.generic)

_TYPE_OF_WIDTH = {1: "u1", 4: "<i4", 8: "<f8"}


def pack(numbers: NDArray[Any]) -> list[bytes]:
    """Return the planes of a one-dimensional array of uint8, int32 or float64."""
    if numbers.dtype == np.float64:
        with np.errstate(invalid="ignore"):
            whole = numbers.astype(np.int32)
        if np.array_equal(whole.astype(np.float64).view(np.int64), numbers.view(np.int64)):
            numbers = whole
    table = np.ascontiguousarray(numbers, _TYPE_OF_WIDTH[numbers.itemsize])[:, None].view(np.uint8)
    planes = [_pack_plane(np.ascontiguousarray(plane)) for plane in table.T]
    if not any(planes):
        planes[0] = bytes(_bitmap_size(len(numbers)))
    return planes


def unpack(planes: Any, count: int, dtype: type[Scalar], what: str) -> NDArray[Scalar]:
    """Return the `count` numbers. Each must have cost at least one bit, which bounds the memory taken."""
    require(all(type(plane) is bytes for plane in planes), f"the planes of {what} are not bytes")
    require(np.can_cast(_TYPE_OF_WIDTH.get(len(planes), object), dtype), f"{what} has a wrong number of planes")
    require(0 <= count <= 8 * max(map(len, planes)), f"{what} should have {count} entries, more than it can hold")
    table = np.zeros((count, len(planes)), np.uint8)
    for plane, out in zip(planes, table.T, strict=True):
        if plane:
            _unpack_plane(np.frombuffer(plane, np.uint8), out, what)
    return table.view(_TYPE_OF_WIDTH[len(planes)])[:, 0].astype(dtype, copy=False)


def _pack_plane(plane: NDArray[np.uint8]) -> bytes:
    highest = plane.max(initial=0)
    if highest == 0:
        return b""
    if highest == 1 and len(plane) > 1:
        return np.packbits(plane).tobytes()
    if _bitmap_size(len(plane)) + np.count_nonzero(plane) >= len(plane):
        return plane.tobytes()
    return np.packbits(plane).tobytes() + plane.compress(plane != 0).tobytes()


def _unpack_plane(stored: NDArray[np.uint8], out: NDArray[np.uint8], what: str) -> None:
    """The length tells the form: every byte; a bitmap of ones; or a bitmap and then the bytes that it marks."""
    count, size = len(out), _bitmap_size(len(out))
    require(size <= len(stored) <= count, f"{what} does not have {count} entries")
    if len(stored) == count:
        out[:] = stored
    elif len(stored) == size:
        out[:] = np.unpackbits(stored, count=count)
    else:
        marked = np.flatnonzero(np.unpackbits(stored[:size], count=count).view(bool))
        require(len(marked) == len(stored) - size, f"{what} does not have {count} entries")
        out[marked] = stored[size:]


def _bitmap_size(count: int) -> int:
    return (count + 7) // 8
