"""A key is a number rounded up to float32, as an integer of the same order. Zero's is 0, and NaN's the largest."""

from libc.stdint cimport INT32_MAX, int32_t

from treeforge._kernels.common.numbers cimport FloatBits


cdef inline int32_t float_key(float number) noexcept nogil:
    cdef FloatBits both
    both.number = number
    cdef int32_t size = both.bits & INT32_MAX
    cdef int32_t key = -size if both.bits < 0 else size
    return INT32_MAX if size > 0x7F800000 else key


cdef inline int32_t double_key(double number) noexcept nogil:
    cdef float nearest = <float>number
    return float_key(nearest) + (nearest < number)


cdef inline int32_t key_above(double threshold) noexcept nogil:
    """Numbers of a smaller key are at most `threshold`, and those of a larger key exceed it. This key may be either."""
    return 1 - double_key(-threshold)
