from libc.stdint cimport int32_t

from treeforge._kernels.grow.exact_search cimport ExactSearch
from treeforge._kernels.grow.ordering cimport Ordering
from treeforge._kernels.simd.vectors cimport Screen


cdef class SplitSearch(ExactSearch):
    cdef bint needs_gain  # of the best cut; otherwise the screen may leave it at zero
    cdef bint is_loaded, is_screened
    cdef Screen screen
    cdef Ordering in_queue  # `next` in a screened node; its codes are those of the queue's next place
    cdef Ordering* spare  # the exact search's own `next`, meanwhile

    # Of the best cut, once the node is finished. A side may be pure without being known to be.
    cdef bint is_left_heavier
    cdef bint is_pure[2]

    cdef int open_node(self, bint may_screen) except -1 nogil
    cdef int load(self) except -1 nogil
    cdef int try_cut(self, int32_t cut) except -1 nogil
