"""The random numbers of simd/random.h."""

from libc.stdint cimport uint32_t, uint64_t

from treeforge._kernels.simd.compiler cimport multiply_high

cdef extern from "simd/random.h" nogil:
    uint64_t mix "tf_mix"(uint64_t bits)
    uint64_t next_bits "tf_next_bits"(uint64_t* state)
    uint64_t next_scaled "tf_next_scaled"(uint64_t* state, uint32_t n)
    double next_fraction "tf_next_fraction"(uint64_t* state)
    double threshold_at "tf_threshold_at"(double fraction, double low, double high)


cdef inline uint32_t next_below(uint64_t* state, uint32_t n) noexcept nogil:
    return multiply_high(next_bits(state), n)
