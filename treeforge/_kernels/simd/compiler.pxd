"""The built-ins of compiler.h that Cython code uses."""

from libc.stdint cimport uint32_t, uint64_t

cdef enum:
    CACHE_LINE = 64  # bytes

cdef extern from "simd/compiler.h" nogil:
    void prefetch "tf_prefetch"(const void* address)
    void prefetch_far "tf_prefetch_far"(const void* address)
    int trailing_zeros64 "tf_trailing_zeros64"(uint64_t bits)
    int leading_zeros64 "tf_leading_zeros64"(uint64_t bits)
    uint32_t multiply_high "tf_multiply_high"(uint64_t a, uint32_t b)
