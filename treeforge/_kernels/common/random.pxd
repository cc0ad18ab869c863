"""SplitMix64: the same stream on every platform, from a state that costs nothing to seed."""

from libc.stdint cimport uint32_t, uint64_t

from treeforge._kernels.simd.compiler cimport multiply_high


cdef inline uint64_t mix(uint64_t bits) noexcept nogil:
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline uint64_t next_bits(uint64_t* state) noexcept nogil:
    state[0] += 0x9E3779B97F4A7C15ULL
    return mix(state[0])


cdef inline uint64_t next_scaled(uint64_t* state, uint32_t n) noexcept nogil:
    """Uniform in [0, n), with 32 bits after the binary point."""
    cdef uint64_t bits = next_bits(state)
    return (bits >> 32) * n + ((bits & 0xFFFFFFFFULL) * n >> 32)


cdef inline uint32_t next_below(uint64_t* state, uint32_t n) noexcept nogil:
    return multiply_high(next_bits(state), n)


cdef inline double next_fraction(uint64_t* state) noexcept nogil:
    return <double>(next_bits(state) >> 11) / 9007199254740992.0
