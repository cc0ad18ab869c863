/* SplitMix64: the same stream on every platform, from a state that costs nothing to seed. */
#ifndef TREEFORGE_RANDOM_H
#define TREEFORGE_RANDOM_H

#include <float.h>

#include "compiler.h"

TF_ALWAYS_INLINE uint64_t tf_mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

TF_ALWAYS_INLINE uint64_t tf_next_bits(uint64_t *state) { return tf_mix(*state += 0x9E3779B97F4A7C15); }

/* Uniform in [0, 1). It is made from a double of [1, 2), since few vectors can convert 64 bits. */
TF_ALWAYS_INLINE double tf_next_fraction(uint64_t *state) {
    const union { uint64_t bits; double value; } number = {tf_next_bits(state) >> 12 | 0x3FF0000000000000};
    return number.value - 1;
}

/* Uniform in [0, n), with 32 bits after the binary point. */
TF_ALWAYS_INLINE uint64_t tf_next_scaled(uint64_t *state, uint32_t n) {
    const uint64_t bits = tf_next_bits(state);
    return (bits >> 32) * n + ((bits & UINT32_MAX) * n >> 32);
}

/* From `low` to below `high`, or else `low`. An infinity is split off first, since no draw is uniform up to it. */
TF_ALWAYS_INLINE double tf_threshold_at(double fraction, double low, double high) {
    const double between = low * (1 - fraction) + high * fraction;
    const double threshold = high > DBL_MAX ? DBL_MAX : between;
    const int is_inside = (low <= threshold) & (threshold < high);
    return (is_inside ? threshold : low) + 0.0; /* the sign of a lowest zero depends on the lanes */
}

#endif
