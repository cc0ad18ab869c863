from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy

from treeforge._kernels.common.sorting cimport Sorter


cdef struct Ranking:
    int32_t highest  # codes run from zero to this
    bint has_missing  # if so, they have code zero


cdef int rank(const double* values, int n, int32_t* codes, Sorter sorter, Ranking* ranking) except -1 nogil


cdef inline uint32_t single_order(double value) noexcept nogil:
    """Bits that order as the number does. Adding zero turns -0.0 into 0.0."""
    cdef float single = <float>(value + 0.0)
    cdef int32_t bits
    memcpy(&bits, &single, sizeof(bits))
    return <uint32_t>bits ^ (<uint32_t>(bits >> 31) | 0x80000000U)
