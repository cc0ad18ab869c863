from libc.stdint cimport int32_t

from treeforge._kernels.grow.criteria.base cimport Criterion
from treeforge._kernels.common.sorting cimport Sorter
from treeforge._kernels.simd.vectors cimport Bins, Cut, Span
from treeforge._kernels.common.workspace cimport Workspace

cdef enum Gaps:
    NO_GAPS, GAPS_RIGHT, GAPS_LEFT


cdef struct Entry:  # one way to order the node's rows
    int32_t feature
    int draw  # when the feature was drawn; the earlier wins a tie
    int direction  # of the feature's monotonic constraint
    Gaps gaps
    double threshold  # if it was drawn at random

    int32_t* codes
    Span span
    int32_t first_cut  # lower ones are not tried
    int n_coded  # below the node's size for a sparse column: one more code then stands for the other rows
    const int32_t* positions  # of a sparse column's coded rows

    Bins bins
    double ceiling
    Cut cut
    double middle


cdef class SplitSearch(Workspace):
    cdef Criterion criterion
    cdef Sorter sorter
    cdef int32_t* positions
    cdef int32_t* bin_rows

    cdef Entry entries[3]
    cdef Entry* next  # fill this, then call `enter`
    cdef Entry* waiting
    cdef Entry* best
    cdef bint is_waiting
    cdef double bar  # some cut is known to gain this much

    cdef void open(self) noexcept nogil
    cdef void enter(self) noexcept nogil
    cdef bint close(self) noexcept nogil
