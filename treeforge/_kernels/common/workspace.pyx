from treeforge._kernels.common.addresses cimport address
from treeforge._kernels.simd.vectors cimport PADDING

import numpy as np

cdef object zeros = np.zeros, UINT8 = np.dtype(np.uint8)


cdef class Workspace:
    """An owner of scratch buffers. They come from numpy, so a page costs memory only once it is written."""

    def __cinit__(self):
        self.buffers = []

    cdef void* reserve(self, Py_ssize_t count, Py_ssize_t item_size) except NULL:
        """A zeroed buffer that lives as long as its owner, with room for a vector to run over its end."""
        buffer = zeros((count + PADDING) * item_size, UINT8)
        self.buffers.append(buffer)
        return address(buffer)
