from libc.stdint cimport int32_t

from treeforge._kernels.common.sorting cimport Sorter


cdef int rank_entries(const double* values, int n, int32_t* codes, Sorter sorter) except -1 nogil
