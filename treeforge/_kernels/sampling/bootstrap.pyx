"""Drawing rows with replacement, in constant time a draw whatever the weights (Walker's alias method)."""

from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset

from treeforge._kernels.common.addresses cimport address
from treeforge._kernels.common.interrupt cimport WORK_BETWEEN_CHECKS, count_work
from treeforge._kernels.common.random cimport mix, next_below, next_scaled

import numpy as np

cdef enum:
    OWN_SHARE, OWN_ROW, OTHER_ROW, BUCKET_SIZE

cdef object empty = np.empty, INT32 = np.dtype(np.int32)


cdef struct Chances:
    const uint32_t* buckets  # NULL if they are equal
    uint32_t n_choices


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


def draw(buckets, Py_ssize_t n_rows, Py_ssize_t n_draws, uint64_t seed):
    """The drawn rows. `buckets` are None for equal chances."""
    result = empty(n_draws, INT32)
    cdef int32_t* rows = <int32_t*>address(result)
    cdef Chances chances = chances_of(buckets, n_rows)
    with nogil:
        draw_rows(chances, n_draws, seed, rows, False)
    return result


cdef class Counter:
    """Writes into `counts` how often `draw` gives each row, for one seed after another."""

    cdef object arrays
    cdef Chances chances
    cdef int32_t* counts
    cdef Py_ssize_t n_rows, n_draws

    def __init__(self, buckets, Py_ssize_t n_draws, counts):
        self.arrays, self.counts = (buckets, counts), <int32_t*>address(counts)
        self.n_rows, self.n_draws, self.chances = len(counts), n_draws, chances_of(buckets, len(counts))

    def count(self, uint64_t seed, /):
        with nogil:
            memset(self.counts, 0, self.n_rows * sizeof(int32_t))
            draw_rows(self.chances, self.n_draws, seed, self.counts, True)


cdef Chances chances_of(buckets, Py_ssize_t n_rows):
    return Chances(NULL, n_rows) if buckets is None else Chances(<uint32_t*>address(buckets), len(buckets))


cdef inline int draw_rows(Chances chances, Py_ssize_t n, uint64_t seed, int32_t* out, bint counted) except -1 nogil:
    cdef uint64_t point, state = mix(~seed)
    cdef Py_ssize_t i, row, start = 0, stop
    cdef int64_t work = 0
    while start < n:
        stop = min(start + WORK_BETWEEN_CHECKS, n)
        count_work(&work, stop - start)
        for i in range(start, stop):
            if chances.buckets:
                point = next_scaled(&state, chances.n_choices)
                row = pick_row(chances.buckets + BUCKET_SIZE * (point >> 32), <uint32_t>point)
            else:
                row = next_below(&state, chances.n_choices)
            if counted:
                out[row] += 1
            else:
                out[i] = row
        start = stop
    return 0


cdef inline uint32_t pick_row(const uint32_t* bucket, uint32_t fraction) noexcept nogil:
    return bucket[OWN_ROW + (fraction >= bucket[OWN_SHARE])]
