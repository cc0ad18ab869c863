/* The lane operations in AVX2. portable.c says what each does. */
#include "routines.h"
#if TF_X86

#define LANES 8
#define TARGET TF_TARGET_AVX2
#define TABLE tf_avx2
#define HAS_SHUFFLES 1
#include "lanes.h"

typedef ints mask;
#define M(v) ((__m256i)(v))
#define FOLD(combine, v) \
    __m256i x = combine(M(v), _mm256_permute2x128_si256(M(v), M(v), 1)); \
    x = combine(x, _mm256_shuffle_epi32(x, 0x4E)); \
    return ((ints)combine(x, _mm256_shuffle_epi32(x, 0xB1)))[0]

INLINE mask below(ints a, ints b) { return a < b; }
INLINE mask equal(ints a, ints b) { return a == b; }
INLINE unsigned lane_bits(mask m) { return _mm256_movemask_ps((__m256)m); }
INLINE ints pick(mask m, ints a, ints b) { return (ints)_mm256_blendv_epi8(M(b), M(a), M(m)); }
INLINE ints add_where(mask m, ints a, ints b) { return (ints)((wrapping)a + (wrapping)(m & b)); }
INLINE ints smaller(ints a, ints b) { return (ints)_mm256_min_epi32(M(a), M(b)); }
INLINE ints larger(ints a, ints b) { return (ints)_mm256_max_epi32(M(a), M(b)); }
INLINE int32_t smallest(ints v) { FOLD(_mm256_min_epi32, v); }
INLINE int32_t largest(ints v) { FOLD(_mm256_max_epi32, v); }
INLINE int32_t total(ints v) { FOLD(_mm256_add_epi32, v); }
INLINE uint32_t all_bits(ints v) { FOLD(_mm256_or_si256, v); }
INLINE ints last_lane(ints v) { return (ints)_mm256_permutevar8x32_epi32(M(v), M(splat(7))); }

INLINE ints running_sum(ints v) {
    v += (ints)_mm256_slli_si256(M(v), 4);
    v += (ints)_mm256_slli_si256(M(v), 8);
    return v + (ints)_mm256_shuffle_epi32(_mm256_permute2x128_si256(M(v), M(v), 0x08), 0xFF);
}

/* For each mask, the numbers of its lanes, four bits each. */
#define PUSH(m, lane, rest) ((m) >> (lane) & 1 ? (rest) << 4 | (lane) : (rest))
#define PUSH4(m, lane, rest) PUSH(m, lane, PUSH(m, lane + 1, PUSH(m, lane + 2, PUSH(m, lane + 3, rest))))
#define KEPT1(m) (PUSH4(m, 0, 0) | PUSH4(m, 4, 0) << 4 * tf_count_ones((m) & 15))
#define KEPT4(m) KEPT1(m), KEPT1(m + 1), KEPT1(m + 2), KEPT1(m + 3)
#define KEPT16(m) KEPT4(m), KEPT4(m + 4), KEPT4(m + 8), KEPT4(m + 12)
#define KEPT64(m) KEPT16(m), KEPT16(m + 16), KEPT16(m + 32), KEPT16(m + 48)
static const int32_t KEPT_LANES[256] = {KEPT64(0), KEPT64(64), KEPT64(128), KEPT64(192)};

INLINE int keep(mask m, ints v, int32_t *to) {
    unsigned bits = lane_bits(m);
    store(to, (ints)_mm256_permutevar8x32_epi32(M(v), M(splat(KEPT_LANES[bits]) >> 4 * counting_from(0))));
    return tf_count_ones(bits);
}

INLINE ints chosen_first(mask m) {
    const unsigned bits = lane_bits(m);
    return splat(KEPT_LANES[bits] | (uint64_t)KEPT_LANES[bits ^ 255] << 4 * tf_count_ones(bits)) >> 4 * counting_from(0) & 7;
}

INLINE ints permute(const int32_t *items, ints order) { return (ints)_mm256_permutevar8x32_epi32(M(load(items)), M(order)); }

INLINE ints fetch(const uint8_t *column, size_t stride, const int32_t *rows, int count) {
#define AT(lane) code_at(column + (uint32_t)rows[lane] * stride)
    return (ints){AT(0), AT(1), AT(2), AT(3), AT(4), AT(5), AT(6), AT(7)};
}

INLINE void split_quads(const int32_t *quads, ints *series) {
#define TWO(i) _mm256_set_m128i(_mm_loadu_si128((const __m128i *)quads + i + 4), _mm_loadu_si128((const __m128i *)quads + i))
    __m256i ab_low = _mm256_unpacklo_epi32(TWO(0), TWO(1)), ab_high = _mm256_unpackhi_epi32(TWO(0), TWO(1));
    __m256i cd_low = _mm256_unpacklo_epi32(TWO(2), TWO(3)), cd_high = _mm256_unpackhi_epi32(TWO(2), TWO(3));
    series[0] = (ints)_mm256_unpacklo_epi64(ab_low, cd_low), series[1] = (ints)_mm256_unpackhi_epi64(ab_low, cd_low);
    series[2] = (ints)_mm256_unpacklo_epi64(ab_high, cd_high), series[3] = (ints)_mm256_unpackhi_epi64(ab_high, cd_high);
}

INLINE void join_quads(const ints *series, int32_t *quads) {
    __m256i ab_low = _mm256_unpacklo_epi32(M(series[0]), M(series[1])), ab_high = _mm256_unpackhi_epi32(M(series[0]), M(series[1]));
    __m256i cd_low = _mm256_unpacklo_epi32(M(series[2]), M(series[3])), cd_high = _mm256_unpackhi_epi32(M(series[2]), M(series[3]));
#define PUT(i, two) _mm256_storeu2_m128i((__m128i *)quads + i + 4, (__m128i *)quads + i, two)
    PUT(0, _mm256_unpacklo_epi64(ab_low, cd_low)), PUT(1, _mm256_unpackhi_epi64(ab_low, cd_low));
    PUT(2, _mm256_unpacklo_epi64(ab_high, cd_high)), PUT(3, _mm256_unpackhi_epi64(ab_high, cd_high));
}

INLINE longs add_chosen(longs sum, mask m, const int64_t *terms) {
    sum += (longs)((ints)_mm256_cvtepi32_epi64(_mm256_castsi256_si128(M(m))) & load(terms));
    return sum + (longs)((ints)_mm256_cvtepi32_epi64(_mm256_extracti128_si256(M(m), 1)) & load(terms + HALF));
}

INLINE mask join_halves(longs low, longs high) {
    return (mask)_mm256_permute4x64_pd((doubles)_mm256_shuffle_ps((floats)low, (floats)high, 0x88), 0xD8);
}

INLINE doubles low_half(ints v) { return _mm256_cvtepi32_pd(_mm256_castsi256_si128(M(v))); }
INLINE doubles high_half(ints v) { return _mm256_cvtepi32_pd(_mm256_extracti128_si256(M(v), 1)); }
INLINE ints truncated(doubles low, doubles high) { return (ints)_mm256_set_m128i(_mm256_cvttpd_epi32(high), _mm256_cvttpd_epi32(low)); }

/* There is no instruction for it, so it goes 32 bits at a time. */
INLINE longs to_longs(doubles v) {
    const doubles whole = _mm256_round_pd(v, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC), high = whole + WHOLE * 0x1p32;
    return (longs)_mm256_slli_epi64(M(high), 32) + small_to_longs(whole - (high - WHOLE * 0x1p32));
}

INLINE doubles raise_to(doubles top, doubles v) { return _mm256_max_pd(v, top); }
INLINE doubles lower_to(doubles bottom, doubles v) { return _mm256_min_pd(v, bottom); }
INLINE unsigned reaching(doubles v, double bar) { return _mm256_movemask_pd(_mm256_cmp_pd(v, _mm256_set1_pd(bar), _CMP_GE_OQ)); }

INLINE double largest_double(doubles v) {
    v = raise_to(v, _mm256_permute2f128_pd(v, v, 1));
    return raise_to(v, _mm256_permute_pd(v, 5))[0];
}

#include "all.h"
#endif
