from libc.stdint cimport int32_t, int64_t, uint8_t

from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.grow.constant_features cimport Stretch


cdef class Survey(Workspace):
    cdef const int32_t[::1] row_features
    cdef const int64_t[::1] row_starts
    cdef Py_ssize_t n_features
    cdef int most_rows  # of a node that is worth surveying
    cdef Stretch surveyed
    cdef uint8_t* stamps  # of each feature, from the last survey that met it
    cdef uint8_t stamp
    cdef uint8_t lowest_stamp  # a feature with a lower one has no entries in the node

    cdef void start_tree(self) noexcept nogil
    cdef void visit(self, const int32_t* rows, Stretch node) noexcept nogil
