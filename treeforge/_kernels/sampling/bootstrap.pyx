"""Drawing rows with replacement, in constant time a draw whatever the weights (Walker's alias method)."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset

from treeforge._kernels.common.addresses cimport address
from treeforge._kernels.common.interrupt cimport WORK_BETWEEN_CHECKS, count_work
from treeforge._kernels.common.random cimport mix, next_scaled

import numpy as np

cdef enum:
    OWN_SHARE, OWN_ROW, OTHER_ROW, BUCKET_SIZE

cdef object empty = np.empty, INT32 = np.dtype(np.int32)


def alias_table(const double[::1] shares, const int32_t[::1] rows):
    """For each of `rows` a bucket, which it shares with at most one other. `shares` average one."""
    cdef Py_ssize_t n = shares.shape[0], i, n_light = 0, first_heavy = n
    table = np.empty((n, BUCKET_SIZE), np.uint32)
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


def draw(buckets, Py_ssize_t n_rows, Py_ssize_t n_draws, uint64_t seed, bint counted):
    """The drawn rows, or if `counted` how often each was drawn. `buckets` are None for equal chances."""
    result = empty(n_rows if counted else n_draws, INT32)
    cdef int32_t* out = <int32_t*>address(result)
    cdef const uint32_t* table = NULL if buckets is None else <uint32_t*>address(buckets)
    cdef uint32_t n_buckets = n_rows if buckets is None else len(buckets)
    cdef uint64_t point, state = mix(~seed)
    cdef Py_ssize_t i, row, start = 0, stop
    cdef int64_t work = 0
    with nogil:
        if counted:
            memset(out, 0, n_rows * sizeof(int32_t))
        while start < n_draws:
            stop = min(start + WORK_BETWEEN_CHECKS, n_draws)
            count_work(&work, stop - start)
            for i in range(start, stop):
                point = next_scaled(&state, n_buckets)
                row = point >> 32
                if table:
                    row = pick_row(table + BUCKET_SIZE * row, <uint32_t>point)
                if counted:
                    out[row] += 1
                else:
                    out[i] = row
            start = stop
    return result


cdef inline uint32_t pick_row(const uint32_t* bucket, uint32_t fraction) noexcept nogil:
    return bucket[OWN_ROW + (fraction >= bucket[OWN_SHARE])]
