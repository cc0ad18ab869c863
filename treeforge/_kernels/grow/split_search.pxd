from libc.stdint cimport int32_t

from treeforge._kernels.common.numbers cimport FloatBits
from treeforge._kernels.common.sorting cimport Sorter
from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.grow.criteria.base cimport Criterion
from treeforge._kernels.grow.limits cimport Limits
from treeforge._kernels.simd.vectors cimport Bins, Cut, Screen, Span

cdef enum MissingSide:
    NO_MISSING, MISSING_RIGHT, MISSING_LEFT


cdef struct Ordering:  # one way to order the node's rows
    int32_t feature
    int draw  # when the feature was drawn; the earlier wins a tie
    int direction  # of the feature's monotonic constraint
    MissingSide missing
    double threshold  # if it was drawn at random

    int32_t* codes
    Span span
    int32_t first_cut  # lower ones are not tried

    Bins bins
    double upper_bound
    Cut cut
    double middle


cdef class SplitSearch(Workspace):
    cdef Criterion criterion
    cdef Limits limits
    cdef Sorter sorter
    cdef int32_t* positions
    cdef int32_t* bin_rows
    cdef int32_t* open  # the bins whose bounds have not ruled them out

    cdef Ordering orderings[3]
    cdef Ordering* next  # fill this, then call `try_next` or `try_cut`
    cdef Ordering* deferred  # bounded, but not yet scanned
    cdef Ordering* best
    cdef bint has_deferred
    cdef double known_gain  # some cut is known to gain this much
    cdef bint needs_gain  # of the best cut; otherwise the screen may leave it at zero

    cdef bint is_loaded, is_screened
    cdef Screen screen
    cdef Ordering in_queue  # its codes are those of a place in the queue

    # Of the best cut, once the node is finished. A side may be pure without being known to be.
    cdef bint is_left_heavier
    cdef bint is_pure[2]

    cdef int open_node(self, bint may_screen) except -1 nogil
    cdef int load(self) except -1 nogil
    cdef void start_node(self) noexcept nogil
    cdef int try_next(self) except -1 nogil
    cdef int try_cut(self, int32_t cut) except -1 nogil
    cdef int finish_node(self) except -1 nogil


cdef inline int32_t float_bits(float number) noexcept nogil:
    """Floats that are not negative order as their bits do."""
    cdef FloatBits x
    x.number = number
    return x.bits
