from libc.stdint cimport int32_t, int64_t, uint8_t

from treeforge._kernels.common.workspace cimport Workspace

cdef enum:
    TIMES_PER_BLOCK = 8
    MAX_GROUPS = 256


cdef struct Period:  # consecutive times, as if nobody outlasted them
    double left, right  # the weight of each side's rows that are last at risk in it
    double c, c_left, c_right, variance  # the sums of c, c Y_L, c Y_R and c Y_L Y_R


cdef struct Group:  # of consecutive times
    int64_t leaving, leaving_left
    double c


cdef class RiskSets(Workspace):
    # For each time. The owner fills the first two, then calls `start`.
    cdef double* c
    cdef int64_t* leaving  # the weight of the rows that are last at risk then
    cdef int64_t* leaving_left
    cdef Py_ssize_t n_times

    # A binary tree in heap order. Entry 1 is all times, and the blocks stand from `first_block` on.
    cdef Period* periods
    cdef Py_ssize_t first_block, n_blocks
    cdef uint8_t* is_stale
    cdef int32_t* stale
    cdef Py_ssize_t n_stale

    cdef Group groups[MAX_GROUPS]
    cdef int n_groups, group_bits

    cdef void start(self, Py_ssize_t n_times) noexcept nogil
    cdef void clear(self) noexcept nogil
    cdef void swap_sides(self) noexcept nogil
    cdef double variance(self) noexcept nogil
    cdef double least_variance(self) noexcept nogil


cdef inline void mark_stale(RiskSets sets, Py_ssize_t entry) noexcept nogil:
    cdef Py_ssize_t n_stale = sets.n_stale
    sets.stale[n_stale] = entry
    sets.n_stale = n_stale + 1 - sets.is_stale[entry]
    sets.is_stale[entry] = True


cdef inline void add_left(RiskSets sets, Py_ssize_t time, int64_t weight) noexcept nogil:
    """Move to the left a row that is last at risk at this time."""
    sets.leaving_left[time] += weight
    sets.groups[time >> sets.group_bits].leaving_left += weight
    if sets.n_stale < sets.n_blocks:
        mark_stale(sets, sets.first_block + <size_t>time // TIMES_PER_BLOCK)
