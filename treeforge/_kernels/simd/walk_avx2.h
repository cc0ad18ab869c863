/* The lane operations of walk_vectors.h, on 8 lanes of AVX2. */

#define WIDTH 8
#define TARGET TF_TARGET_AVX2
#include "simd/walk_vectors.h"

#define M(v) ((__m256i)(v))

/* For each set of lanes, their numbers. */
static words lane_numbers[256] TF_ALIGNED(32);

static void prepare(void) {
    for (int bits = 0; bits < 256; bits++)
        for (int lane = 0, n = 0; lane < WIDTH; lane++)
            if (bits >> lane & 1) lane_numbers[bits][n++] = lane;
}

INLINE unsigned lane_bits(mask m) { return _mm256_movemask_ps((__m256)m); }
INLINE words pick(mask m, words a, words b) { return (words)_mm256_blendv_ps((__m256)b, (__m256)a, (__m256)m); }
INLINE words smaller(words a, words b) { return (words)_mm256_min_epu32(M(a), M(b)); }
INLINE words positive_part(words v) { return (words)_mm256_max_epi32(M(v), M(splat(0))); }
INLINE words permute(words v, words index) { return (words)_mm256_permutevar8x32_epi32(M(v), M(index)); }

INLINE words look_up(const uint32_t *table, words index) {
    mask is_high = (mask)(index << 28); /* the blend reads only the sign */
    return pick(is_high, permute(AT(table + WIDTH), index), permute(AT(table), index));
}

INLINE int store_chosen(uint32_t *out, unsigned bits, words v) {
    AT(out) = permute(v, lane_numbers[bits]);
    return tf_count_ones(bits);
}

/* indices[lane]. Loads are what a step is short of, and this way two lanes share one. */
INLINE uint32_t index_of(const uint32_t *indices, int lane) {
    typedef uint64_t two_words TF_ALIGNED(4) TF_MAY_ALIAS;
    return ((const two_words *)indices)[lane / 2] >> lane % 2 * 32;
}

/* The gather instruction is slow on many processors, and inserting a lane is slower than a broadcast and a blend. */
INLINE words gather(const void *table, const uint32_t *at) {
    __m256 all[WIDTH];
    for (int lane = 0; lane < WIDTH; lane++) all[lane] = _mm256_set1_ps(((const any_word *)table)[index_of(at, lane)]);
    for (int lane = 0; lane < WIDTH; lane += 2) all[lane] = _mm256_blend_ps(all[lane], all[lane + 1], 0xAA);
    for (int lane = 0; lane < WIDTH; lane += 4) all[lane] = _mm256_blend_ps(all[lane], all[lane + 2], 0xCC);
    return (words)_mm256_blend_ps(all[0], all[4], 0xF0);
}

INLINE splits read_splits(const uint32_t *records, const uint32_t *place) {
    __m256i pair[4];
    for (int lane = 0; lane < 4; lane++) {
        const void *low = records + index_of(place, lane), *high = records + index_of(place, lane + 4);
        pair[lane] = _mm256_loadu2_m128i(high, low);
    }
    __m256i heads01 = _mm256_unpacklo_epi32(pair[0], pair[1]), children01 = _mm256_unpackhi_epi32(pair[0], pair[1]);
    __m256i heads23 = _mm256_unpacklo_epi32(pair[2], pair[3]), children23 = _mm256_unpackhi_epi32(pair[2], pair[3]);
    return (splits){
        (words)_mm256_unpacklo_epi64(heads01, heads23), (words)_mm256_unpackhi_epi64(heads01, heads23),
        (words)_mm256_unpacklo_epi64(children01, children23), (words)_mm256_unpackhi_epi64(children01, children23),
    };
}
