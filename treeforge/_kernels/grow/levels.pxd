from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint64_t

from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.grow.criteria.base cimport Criterion
from treeforge._kernels.simd.vectors cimport Span


cdef struct RankedGroup:
    double mean
    int32_t group


cdef struct Shuffle:
    int32_t* code_of  # each group
    int32_t n_levels
    uint64_t tree_seed  # that it was drawn for; no tree's is zero


cdef class Levels(Workspace):
    # A group is a level's number plus one; group zero holds the missing values.
    cdef int n, n_present
    cdef bint has_missing
    cdef int32_t* groups  # of each position
    cdef int32_t* present
    cdef int32_t* code_of  # each group; -1 for those not present
    cdef int64_t* sums
    cdef int64_t* weights
    cdef RankedGroup* ranked
    cdef Shuffle* shuffles  # of each feature

    cdef void load(self, const double* values, int n) noexcept nogil
    cdef void load_ranks(self, const int32_t* ranks, int n, int32_t first_group) noexcept nogil
    cdef Span order_by_target(self, Criterion criterion, int response, int32_t* codes) noexcept nogil
    cdef const int32_t* shuffle(self, int32_t feature, uint64_t tree_seed) noexcept nogil
    cdef Span toss(self, uint64_t random, int32_t* codes) noexcept nogil
    cdef int list_side(self, const int32_t* codes, int32_t cut, bint left, int32_t* levels) noexcept nogil


cdef inline Span look_up(const int32_t* table, const int32_t* keys, int n, int32_t* codes) noexcept nogil:
    cdef int32_t code, low = INT32_MAX, high = 0
    cdef int i
    for i in range(n):
        code = codes[i] = table[keys[i]]
        low, high = min(low, code), max(high, code)
    return Span(low, high)
