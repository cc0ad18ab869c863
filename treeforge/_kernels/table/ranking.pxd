from libc.stdint cimport int32_t

from treeforge._kernels.common.sorting cimport Sorter


cdef struct Ranking:
    int32_t highest  # codes run from zero to this
    bint has_missing  # if so, they have code zero


cdef Ranking rank(const double* values, int n, int32_t* codes, Sorter sorter) noexcept nogil
