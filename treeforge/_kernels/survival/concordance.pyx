"""The pairs of rows that the concordance index counts, in n log n."""

from libc.stdint cimport int64_t, uint8_t

from treeforge._kernels.common.interrupt cimport count_work

import numpy as np

cdef enum:
    ROW_WORK = 64


def weigh_pairs(
    const double[::1] time,
    const uint8_t[::1] event,
    const double[::1] weight,
    const Py_ssize_t[::1] rank,
    const Py_ssize_t[::1] first_tied,
    const Py_ssize_t[::1] first_higher,
):
    """The weight of the concordant pairs, with half that of the tied ones, and the weight of all comparable pairs.

    The rows come latest first and, within a time, censored first. An event is thus comparable with the rows before it,
    except for the events at its own time. `rank` orders the risks, and the last two arguments are ranks too.
    """
    cdef Py_ssize_t row, entry, n_added = 0, n = time.shape[0]
    cdef double[::1] fenwick = np.zeros(n + 1)  # the weight of the added rows, by rank
    cdef double concordant = 0, comparable = 0
    cdef int64_t work = 0
    with nogil:
        for row in range(n):
            if not event[row]:
                continue
            while not event[n_added] or time[n_added] > time[row]:
                entry = rank[n_added] + 1
                while entry <= n:
                    fenwick[entry] += weight[n_added]
                    entry += entry & -entry
                n_added += 1
                count_work(&work, ROW_WORK)
            concordant += weight[row] * (below(&fenwick[0], first_tied[row]) + below(&fenwick[0], first_higher[row]))
            comparable += weight[row] * below(&fenwick[0], n)
            count_work(&work, ROW_WORK)
    return concordant / 2, comparable


cdef inline double below(const double* fenwick, Py_ssize_t rank) noexcept nogil:
    cdef double total = 0
    while rank:
        total += fenwick[rank]
        rank &= rank - 1
    return total
