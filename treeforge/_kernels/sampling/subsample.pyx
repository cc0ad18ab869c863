"""Drawing without replacement, in time that grows with the draws alone (Floyd's algorithm)."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.random cimport mix, next_below

import numpy as np


def draw(uint32_t n, uint32_t n_draws, uint64_t seed):
    """Distinct numbers below `n`. All choices and all their orders are equally likely."""
    result = np.empty(n_draws, np.int32)
    cdef int32_t[::1] out = result
    cdef uint8_t[::1] taken = np.zeros(n // 8 + 1, np.uint8)
    cdef uint64_t state = mix(~seed)
    cdef uint32_t i, last, number, place
    cdef int64_t unchecked = 0
    with nogil:
        for i in range(n_draws):
            last = n - n_draws + i
            number = next_below(&state, last + 1)
            if taken[number >> 3] >> (number & 7) & 1:
                number = last
            taken[number >> 3] |= 1 << (number & 7)
            place = next_below(&state, i + 1)
            out[i] = number
            out[i], out[place] = out[place], out[i]
            count_work(&unchecked, 4)
    return result
