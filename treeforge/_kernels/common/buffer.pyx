"""The memory of a tree's arrays, which is allocated and resized without the GIL."""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from libc.string cimport memcpy

import numpy as np

cdef object frombuffer = np.frombuffer


@cython.final
@cython.no_gc
cdef class Buffer:
    """An array to be. It is not resized once it has become one."""

    cdef void* resize(self, Py_ssize_t length) except NULL nogil:
        """Keep the rows that fit. They always move, since `realloc` would leave holes among a forest's arrays."""
        cdef void* start = PyMem_RawMalloc(length * self.row_bytes)
        if not start:
            with gil:
                raise MemoryError(f"Unable to allocate {length * self.row_bytes} bytes.")
        if self.start:
            memcpy(start, self.start, min(length, self.length) * self.row_bytes)
            PyMem_RawFree(self.start)
        self.start, self.length = start, length
        return start

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.start, self.length * self.row_bytes, False, flags)

    def __dealloc__(self):
        PyMem_RawFree(self.start)


def as_arrays(tuple fields):
    """The same, with an array in place of each buffer, whose memory it uses."""
    return [as_array(field) if type(field) is Buffer else field for field in fields]


cdef as_array(Buffer buffer):
    array = frombuffer(buffer, buffer.dtype)
    return array.reshape(buffer.length, buffer.n_columns) if buffer.n_columns else array
