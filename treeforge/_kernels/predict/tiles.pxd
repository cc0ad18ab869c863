from libc.stdint cimport int32_t


cdef class Rows:
    cdef readonly Py_ssize_t n_rows, n_features, n_cells

    cdef int32_t* new_tile(self, Py_ssize_t n_rows) noexcept nogil
    cdef void load(self, Py_ssize_t start, Py_ssize_t stop, int32_t* tile) noexcept nogil
    cdef void unload(self, Py_ssize_t start, Py_ssize_t stop, int32_t* tile) noexcept nogil
    cdef double read(self, Py_ssize_t row, Py_ssize_t feature) noexcept nogil
