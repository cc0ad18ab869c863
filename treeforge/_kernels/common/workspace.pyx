from libc.stdint cimport uintptr_t

from treeforge._kernels.common.addresses cimport address
from treeforge._kernels.common.buffer cimport zeroed_buffer
from treeforge._kernels.simd.compiler cimport CACHE_LINE
from treeforge._kernels.simd.vectors cimport PADDING

from treeforge._kernels.common import pages

cdef Py_ssize_t MAPPED_BYTES = pages.MAPPED_BYTES


cdef class Workspace:
    """An owner of scratch buffers."""

    def __cinit__(self):
        self.buffers = []

    cdef void* reserve(self, Py_ssize_t count, Py_ssize_t item_size) except NULL:
        """A zeroed buffer that lives as long as its owner, with room for a vector to run over its end.

        It starts a cache line, or every wide vector would straddle two.
        """
        cdef Py_ssize_t n_bytes = (count + PADDING) * item_size + CACHE_LINE - 1
        buffer = zeroed_buffer(n_bytes) if n_bytes < MAPPED_BYTES else pages.zeroed(n_bytes)
        self.buffers.append(buffer)
        cdef char* start = <char*>address(buffer)
        return start + (-<uintptr_t>start & (CACHE_LINE - 1))
