cdef class Workspace:
    cdef list buffers

    cdef void* reserve(self, Py_ssize_t count, Py_ssize_t item_size) except NULL
