"""Filling a sparse table's index; _training/sparse_index.py lays it out and shares the work among threads."""

from libc.stdint cimport int64_t, uint32_t

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.simd.vectors cimport PADDING
from treeforge._kernels.table.ranking cimport Ranking, rank

import numpy as np


def list_by_row(table, int32_t[::1] row_features, int64_t[::1] row_starts, double[::1] row_values):
    """`row_starts` must be all zero. `row_values` may be empty."""
    cdef const double[::1] data = table.data
    cdef const int32_t[::1] rows = table.indices
    cdef const int64_t[::1] starts = table.indptr
    cdef Py_ssize_t entry, row, feature
    cdef int64_t work = 0
    with nogil:
        for feature in range(starts.shape[0] - 1):
            for entry in range(starts[feature], starts[feature + 1]):
                row_starts[rows[entry]] += 1
            count_work(&work, starts[feature + 1] - starts[feature])
        for row in range(1, row_starts.shape[0]):
            row_starts[row] += row_starts[row - 1]
        for feature in range(starts.shape[0] - 2, -1, -1):  # each row is filled from its end
            for entry in range(starts[feature], starts[feature + 1]):
                row_starts[rows[entry]] -= 1
                row_features[row_starts[rows[entry]]] = feature
                if row_values.shape[0]:
                    row_values[row_starts[rows[entry]]] = data[entry]
            count_work(&work, starts[feature + 1] - starts[feature])


def fill_bitmaps(table, const int32_t[::1] bitmap_of, uint32_t[:, :, ::1] bitmaps):
    """`bitmaps` must be all zero."""
    cdef const int32_t[::1] rows = table.indices
    cdef const int64_t[::1] starts = table.indptr
    cdef Py_ssize_t entry, feature
    cdef uint32_t* block
    cdef int64_t work = 0
    with nogil:
        for feature in range(bitmap_of.shape[0]):
            if bitmap_of[feature] < 0:
                continue
            for entry in range(starts[feature + 1] - 1, starts[feature] - 1, -1):
                block = &bitmaps[bitmap_of[feature], rows[entry] >> 5, 0]
                block[0], block[1] = block[0] | 1U << (rows[entry] & 31), entry - starts[feature]
            count_work(&work, starts[feature + 1] - starts[feature])


def fill_codes(table, int32_t[::1] codes, Py_ssize_t first, Py_ssize_t stop):
    """Give codes to the columns from `first` to `stop`."""
    cdef const double[::1] data = table.data
    cdef const int64_t[::1] starts = table.indptr
    cdef Py_ssize_t capacity = np.diff(table.indptr[first : stop + 1]).max(initial=0) + 1, feature, i, n
    cdef double[::1] values = np.empty(capacity + PADDING)
    cdef int32_t[::1] ranks = np.empty(capacity + PADDING, np.int32)
    cdef Sorter sorter = Sorter(capacity)
    with nogil:
        for feature in range(first, stop):
            n = starts[feature + 1] - starts[feature]
            for i in range(n):
                values[i] = data[starts[feature] + i]
            values[n] = 0
            rank_entries(&values[0], n + 1, &ranks[0], sorter)
            for i in range(n + 1):
                codes[starts[feature] + feature + i] = ranks[i]
            count_work(&sorter.work, n + 1)


cdef int rank_entries(const double* values, int n, int32_t* codes, Sorter sorter) except -1 nogil:
    """Code zero is kept for missing values, whether or not there are any."""
    cdef Ranking ranking
    cdef Py_ssize_t i
    rank(values, n, codes, sorter, &ranking)
    for i in range(0 if ranking.has_missing else n):
        codes[i] += 1
    return 0
