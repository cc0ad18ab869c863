from libc.stdint cimport int32_t, int64_t

from treeforge._kernels.criteria.base cimport Criterion


cdef class ClassCounts(Criterion):
    cdef const int32_t[:, ::1] labels  # as slots
    cdef Py_ssize_t n_slots

    cdef int32_t* slots  # of each position and output
    cdef int32_t* present  # the slots that occur in the node
    cdef int n_present
    cdef int64_t* totals  # of each slot
    cdef int64_t* left
