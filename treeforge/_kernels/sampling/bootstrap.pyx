"""Drawing rows with replacement, in constant time a draw whatever the weights (Walker's alias method)."""

from libc.stdint cimport int32_t, uint32_t, uint64_t

from treeforge._kernels.common.interrupt cimport WORK_BETWEEN_CHECKS, check_interrupt
from treeforge._kernels.common.random cimport mix, next_scaled

import numpy as np

cdef enum:
    OWN_SHARE, OWN_ROW, OTHER_ROW


def alias_table(const double[::1] shares, const int32_t[::1] rows):
    """For each of `rows` a bucket, which it shares with at most one other. `shares` average one."""
    cdef Py_ssize_t n = shares.shape[0], i, n_light = 0, first_heavy = n
    table = np.empty((n, 3), np.uint32)
    cdef uint32_t[:, ::1] buckets = table
    cdef double[::1] rest = np.array(shares)
    cdef int32_t[::1] queue = np.empty(n, np.int32)  # the light rows from the front, the heavy ones from the back
    cdef int32_t light, heavy
    with nogil:
        for i in range(n):
            buckets[i, OWN_SHARE], buckets[i, OWN_ROW], buckets[i, OTHER_ROW] = 0, rows[i], rows[i]
            if rest[i] < 1:
                queue[n_light] = i
                n_light += 1
            else:
                first_heavy -= 1
                queue[first_heavy] = i
        while n_light and first_heavy < n:
            light, heavy = queue[n_light - 1], queue[first_heavy]
            buckets[light, OWN_SHARE], buckets[light, OTHER_ROW] = <uint32_t>(rest[light] * 4294967296.0), rows[heavy]
            rest[heavy] = max(rest[heavy] - (1 - rest[light]), 0.0)
            if rest[heavy] < 1:
                queue[n_light - 1] = heavy
                first_heavy += 1
            else:
                n_light -= 1
    return table


def draw(const uint32_t[:, ::1] buckets, Py_ssize_t n_rows, Py_ssize_t n_draws, uint64_t seed, bint counted):
    """The drawn rows, or if `counted` how often each was drawn. Without `buckets` all rows are equally likely."""
    result = np.zeros(n_rows, np.int32) if counted else np.empty(n_draws, np.int32)
    cdef int32_t[::1] out = result
    cdef bint is_uniform = buckets is None
    cdef uint32_t n_buckets = n_rows if is_uniform else buckets.shape[0], row
    cdef uint64_t point, state = mix(~seed)
    cdef Py_ssize_t i, start
    for start in range(0, n_draws, WORK_BETWEEN_CHECKS):
        check_interrupt()
        with nogil:
            for i in range(start, min(start + WORK_BETWEEN_CHECKS, n_draws)):
                point = next_scaled(&state, n_buckets)
                row = point >> 32
                if not is_uniform:
                    row = buckets[row, OWN_ROW + (<uint32_t>point >= buckets[row, OWN_SHARE])]
                if counted:
                    out[row] += 1
                else:
                    out[i] = row
    return result
