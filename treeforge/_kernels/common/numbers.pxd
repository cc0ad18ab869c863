"""Exponents and logarithms from plain arithmetic. The C library's logarithm differs between platforms."""

from libc.stdint cimport int32_t, int64_t, uint64_t

from treeforge._kernels.simd.compiler cimport leading_zeros64

cdef union DoubleBits:
    double number
    int64_t bits


cdef union FloatBits:
    float number
    int32_t bits


cdef inline int bit_length(uint64_t value) noexcept nogil:
    return 64 - leading_zeros64(value) if value else 0


cdef inline int exponent_above(double positive) noexcept nogil:
    """The least e for which 2**e exceeds the number; -1022 for subnormal ones."""
    cdef DoubleBits x
    x.number = positive
    return (x.bits >> 52) - 1022


cdef inline double power_of_two(int exponent) noexcept nogil:
    """Saturates where the result or its reciprocal would not be a normal number."""
    cdef DoubleBits x
    x.bits = <int64_t>(max(-1022, min(exponent, 1022)) + 1023) << 52
    return x.number


cdef inline double log_near_one(double excess) noexcept nogil:
    """ln(1 + excess) for an excess from -0.3 to 0.42, by the series of 2 artanh(s)."""
    cdef double s = excess / (2 + excess), s2 = s * s, s4 = s2 * s2
    cdef double even = 1 + s4 * (1 / 5.0 + s4 * (1 / 9.0 + s4 * (1 / 13.0 + s4 * (1 / 17.0))))
    cdef double odd = 1 / 3.0 + s4 * (1 / 7.0 + s4 * (1 / 11.0 + s4 * (1 / 15.0 + s4 * (1 / 19.0))))
    return 2 * s * (even + s2 * odd)


cdef inline double log(double positive) noexcept nogil:
    """Finite for zero too, so that zero times its logarithm is zero."""
    cdef DoubleBits x
    x.number = positive
    cdef int64_t exponent = (x.bits - 0x3FE6A09E667F3BCDLL) >> 52  # the bits of the root of a half
    x.bits -= exponent * (1LL << 52)
    return exponent * 0.6931471805599453 + log_near_one(x.number - 1)


cdef inline double deviance(double found, double expected, double excess) noexcept nogil:
    """found * ln(found / expected) - excess, where `excess` is their difference, which the caller knows more exactly.

    Where they are close, the first term of the logarithm's series would cancel, so it is left out.
    """
    if not -expected < 4 * excess < expected:
        return found * log(found / expected) - excess
    cdef double s = excess / (found + expected), s2 = s * s, s4 = s2 * s2
    cdef double even = 1 / 3.0 + s4 * (1 / 7.0 + s4 * (1 / 11.0 + s4 * (1 / 15.0)))
    cdef double odd = 1 / 5.0 + s4 * (1 / 9.0 + s4 * (1 / 13.0 + s4 * (1 / 17.0)))
    return s * (excess + 2 * found * s2 * (even + s2 * odd))
