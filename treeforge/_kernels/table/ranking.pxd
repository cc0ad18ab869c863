from libc.stdint cimport int32_t, uint32_t

from treeforge._kernels.common.numbers cimport FloatBits
from treeforge._kernels.common.sorting cimport Sorter


cdef struct Ranking:
    int32_t highest  # codes run from zero to this
    bint has_missing  # if so, they have code zero


cdef int rank(const double* values, int n, int32_t* codes, Sorter sorter, Ranking* ranking) except -1 nogil
cdef int rank_singles(const float* values, int n, int32_t* codes, Sorter sorter, Ranking* ranking) except -1 nogil


cdef inline uint32_t single_order(double value) noexcept nogil:
    """Bits that order as the number does in float32, and zero for NaN. Adding zero turns -0.0 into 0.0."""
    cdef FloatBits x
    x.number = <float>(value + 0.0)
    return (<uint32_t>x.bits ^ (<uint32_t>(x.bits >> 31) | 0x80000000U)) & -<uint32_t>(x.number == x.number)
