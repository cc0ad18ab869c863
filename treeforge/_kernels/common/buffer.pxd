cimport cython


@cython.final
@cython.no_gc
cdef class Buffer:
    cdef object dtype
    cdef void* start
    cdef Py_ssize_t length, row_bytes
    cdef Py_ssize_t n_columns  # zero for one dimension

    cdef void* resize(self, Py_ssize_t length) except NULL nogil


cdef Buffer zeroed_buffer(Py_ssize_t n_bytes)


cdef inline Buffer empty_buffer(dtype, Py_ssize_t item_size, Py_ssize_t n_columns):
    cdef Buffer buffer = Buffer.__new__(Buffer)
    buffer.dtype, buffer.row_bytes, buffer.n_columns = dtype, item_size * max(n_columns, 1), n_columns
    return buffer
