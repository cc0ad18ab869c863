from libc.stdint cimport INT32_MAX, int32_t, int64_t

from treeforge._kernels.common.sorting cimport Sorter
from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.grow.criteria.base cimport Criterion
from treeforge._kernels.simd.vectors cimport Span


cdef struct RankedGroup:
    double mean
    int32_t group


cdef class Levels(Workspace):
    # A group is a level, or the missing values, by any number from zero to the number of levels.
    cdef Sorter sorter
    cdef int n, n_present
    cdef int32_t* groups  # of each position
    cdef int32_t* cells  # where each position is added up
    cdef int32_t* present
    cdef int32_t* code_of  # each group; -1 for those not present
    cdef int64_t* sums
    cdef int64_t* weights
    cdef RankedGroup* ranked

    cdef bint load(self, const int32_t* groups, int n, Span span, int most_present) noexcept nogil
    cdef Span order_by_target(self, Criterion criterion, int response, int32_t* codes) noexcept nogil
    cdef int list_levels(self, const double* values, int n, int32_t* levels) except -1 nogil


cdef inline Span look_up(const int32_t* table, const int32_t* keys, int n, int32_t* codes) noexcept nogil:
    cdef int32_t code, low = INT32_MAX, high = 0
    cdef int i
    for i in range(n):
        code = codes[i] = table[keys[i]]
        low, high = min(low, code), max(high, code)
    return Span(low, high)
