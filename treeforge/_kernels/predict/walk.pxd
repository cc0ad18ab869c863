from libc.stdint cimport int32_t

cdef enum:
    SKIPPED = -1  # the payload of a row that is in the tree's bag


cdef struct Batch:
    Py_ssize_t first_row, n_rows, first_tree, n_trees


cdef class Sink:
    cdef void take(self, Batch batch, const int32_t* payloads) noexcept nogil
