from libc.stdint cimport int32_t, uint8_t

from treeforge._kernels.packing cimport PackedForest
from treeforge._kernels.tiles cimport Rows

cdef enum:
    SKIPPED = -1


cdef struct Batch:
    Py_ssize_t first_row, n_rows, first_tree, n_trees


cdef class Sink:
    cdef void take(self, Batch batch, const int32_t* payloads) noexcept nogil
