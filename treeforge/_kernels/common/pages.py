"""Zeroed memory that is sized for the worst case, and costs only as much as is written."""

import mmap
import sys
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

MAPPED_BYTES = 1 << 21  # below, fresh pages for every fit cost more time than their memory is worth
HUGE_BYTES = 1 << 22  # from here on huge pages repay their waste, as in numpy


def zeroed(n_bytes: int, huge_pages: bool = True) -> NDArray[np.uint8]:
    """Map fresh pages, since `calloc` may hand out used ones, and then writes to them all.

    Huge pages are quicker, but one byte written costs a whole one.
    """
    if sys.platform == "win32" or n_bytes < MAPPED_BYTES:  # the allocator of Windows maps large buffers by itself
        return np.zeros(n_bytes, np.uint8)
    try:
        pages = mmap.mmap(-1, n_bytes, mmap.MAP_PRIVATE)
    except OSError as error:
        raise MemoryError(f"Unable to allocate {n_bytes} bytes.") from error
    if sys.platform == "linux" and huge_pages and n_bytes >= HUGE_BYTES:
        with suppress(AttributeError, OSError):  # Python or the kernel may have been built without them
            pages.madvise(mmap.MADV_HUGEPAGE)
    return np.frombuffer(memoryview(pages), np.uint8)  # joblib would take a bare mapping for that of a file
