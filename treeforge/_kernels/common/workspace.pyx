from treeforge._kernels.simd.vectors cimport PADDING

import numpy as np


cdef class Workspace:
    """An owner of scratch buffers. They come from numpy, so a page costs memory only once it is written."""

    def __cinit__(self):
        self.buffers = []

    cdef void* reserve(self, Py_ssize_t count, Py_ssize_t item_size) except NULL:
        """A zeroed buffer that lives as long as its owner, with room for a vector to run over its end."""
        cdef unsigned char[::1] buffer = np.zeros((count + PADDING) * item_size, np.uint8)
        self.buffers.append(buffer)
        return &buffer[0]
