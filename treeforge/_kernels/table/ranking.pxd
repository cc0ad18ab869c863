from libc.stdint cimport int32_t

from treeforge._kernels.common.sorting cimport Sorter


cdef struct Ranking:
    int32_t highest  # codes run from zero to this
    bint has_missing  # if so, they have code zero


cdef int rank(const double* values, int n, int32_t* codes, Sorter sorter, Ranking* ranking) except -1 nogil
