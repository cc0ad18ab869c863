cimport cython

from treeforge._kernels.grow.criteria.sums cimport Sums


cdef class SquaredError(Sums):
    # These compile into the scan.
    @cython.final
    cdef void start_scan(self) noexcept nogil

    @cython.final
    cdef void move_left(self, Py_ssize_t position) noexcept nogil

    @cython.final
    cdef double gain(self, double to_beat) noexcept nogil
