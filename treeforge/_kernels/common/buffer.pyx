"""Memory that is allocated, cleared and resized without the GIL, which numpy would hold."""

cimport cython
from cpython.buffer cimport PyBuffer_FillInfo
from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree, PyMem_RawMalloc
from libc.string cimport memcpy

import numpy as np

cdef enum:
    LONG_BYTES = 1 << 14  # clearing fewer is quicker than letting go of the GIL

cdef object ndarray = np.ndarray


@cython.final
@cython.no_gc
cdef class Buffer:
    """Scratch memory, or an array to be. It is not resized once it has become one."""

    cdef void* resize(self, Py_ssize_t length) except NULL nogil:
        """Keep the rows that fit. They always move, since `realloc` would leave holes among a forest's arrays."""
        cdef void* start = PyMem_RawMalloc(length * self.row_bytes)
        if not start:
            with gil:
                raise out_of_memory(length * self.row_bytes)
        if self.start:
            memcpy(start, self.start, min(length, self.length) * self.row_bytes)
            PyMem_RawFree(self.start)
        self.start, self.length = start, length
        return start

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, self.start, self.length * self.row_bytes, False, flags)

    def __dealloc__(self):
        PyMem_RawFree(self.start)


cdef Buffer zeroed_buffer(Py_ssize_t n_bytes):
    cdef Buffer buffer = empty_buffer(None, 1, 0)
    if n_bytes < LONG_BYTES:
        buffer.start = PyMem_RawCalloc(n_bytes, 1)
    else:
        with nogil:
            buffer.start = PyMem_RawCalloc(n_bytes, 1)
    if not buffer.start:
        raise out_of_memory(n_bytes)
    buffer.length = n_bytes
    return buffer


cdef out_of_memory(Py_ssize_t n_bytes):
    return MemoryError(f"Unable to allocate {n_bytes} bytes.")


def as_arrays(tuple fields):
    """The same, with an array in place of each buffer, whose memory it uses."""
    return [as_array(field) if type(field) is Buffer else field for field in fields]


cdef as_array(Buffer buffer):
    if buffer.n_columns:
        return ndarray((buffer.length, buffer.n_columns), buffer.dtype, buffer)
    return ndarray(buffer.length, buffer.dtype, buffer)
