from libc.stdint cimport int32_t

from treeforge._kernels.common.sorting cimport Sorter
from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.grow.criteria.base cimport Criterion
from treeforge._kernels.grow.limits cimport Limits
from treeforge._kernels.grow.ordering cimport Ordering


cdef class ExactSearch(Workspace):
    cdef Criterion criterion
    cdef Limits limits
    cdef Sorter sorter
    cdef int32_t* positions
    cdef int32_t* bin_rows
    cdef int32_t* open  # the bins whose bounds have not ruled them out

    cdef Ordering orderings[3]
    cdef Ordering* next  # fill this, then call one of the methods that try it
    cdef Ordering* deferred  # bounded, but not yet scanned
    cdef Ordering* best
    cdef bint has_deferred
    cdef double known_gain  # some cut is known to gain this much

    cdef void start_node(self) noexcept nogil
    cdef int try_next(self) except -1 nogil
    cdef int try_cuts(self, int32_t first, int32_t last) except -1 nogil
    cdef int finish_node(self) except -1 nogil
