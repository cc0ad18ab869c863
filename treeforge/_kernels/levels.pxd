from libc.stdint cimport int32_t, int64_t, uint64_t

from treeforge._kernels.criteria.base cimport Criterion
from treeforge._kernels.vectors cimport Span
from treeforge._kernels.workspace cimport Workspace


cdef struct RankedGroup:
    double mean
    int32_t group


cdef class Levels(Workspace):
    # A group is a level's number plus one; group zero holds the gaps.
    cdef int n, n_present
    cdef bint has_gaps
    cdef int32_t* groups  # of each position
    cdef int32_t* present
    cdef int32_t* code_of  # each group; -1 for those not present
    cdef int64_t* sums
    cdef int64_t* weights
    cdef RankedGroup* ranked

    cdef void load(self, const double* values, int n) noexcept nogil
    cdef Span order_by_target(self, Criterion criterion, int view, int32_t* codes) noexcept nogil
    cdef Span shuffle(self, uint64_t salt, int32_t n_levels, bint gaps_apart, int32_t* codes) noexcept nogil
    cdef int list_side(self, const int32_t* codes, int32_t cut, bint left, int32_t* levels) noexcept nogil
