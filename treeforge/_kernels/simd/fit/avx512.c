/* The lane operations in AVX-512. portable.c says what each does. */
#include "routines.h"
#if TF_X86

#define LANES 16
#define TARGET TF_TARGET_AVX512
#define TABLE tf_avx512
#define HAS_SHUFFLES 1
#include "lanes.h"

typedef __mmask16 mask;
#define M(v) ((__m512i)(v))

INLINE mask below(ints a, ints b) { return _mm512_cmplt_epi32_mask(M(a), M(b)); }
INLINE mask equal(ints a, ints b) { return _mm512_cmpeq_epi32_mask(M(a), M(b)); }
INLINE unsigned lane_bits(mask m) { return m; }
INLINE ints pick(mask m, ints a, ints b) { return (ints)_mm512_mask_blend_epi32(m, M(b), M(a)); }
INLINE ints add_where(mask m, ints a, ints b) { return (ints)_mm512_mask_add_epi32(M(a), m, M(a), M(b)); }
INLINE ints smaller(ints a, ints b) { return (ints)_mm512_min_epi32(M(a), M(b)); }
INLINE ints larger(ints a, ints b) { return (ints)_mm512_max_epi32(M(a), M(b)); }
INLINE int32_t smallest(ints v) { return _mm512_reduce_min_epi32(M(v)); }
INLINE int32_t largest(ints v) { return _mm512_reduce_max_epi32(M(v)); }
INLINE uint32_t all_bits(ints v) { return _mm512_reduce_or_epi32(M(v)); }
INLINE ints last_lane(ints v) { return (ints)_mm512_permutexvar_epi32(M(splat(15)), M(v)); }

INLINE int32_t total(ints v) { /* the intrinsic's additions may not wrap */
    __m256i half = _mm256_add_epi32(_mm512_castsi512_si256(M(v)), _mm512_extracti64x4_epi64(M(v), 1));
    __m128i x = _mm_add_epi32(_mm256_castsi256_si128(half), _mm256_extracti128_si256(half, 1));
    x = _mm_add_epi32(x, _mm_shuffle_epi32(x, 0x4E));
    return _mm_cvtsi128_si32(_mm_add_epi32(x, _mm_shuffle_epi32(x, 0xB1)));
}

INLINE ints running_sum(ints v) {
    v += (ints)_mm512_alignr_epi32(M(v), M(splat(0)), 15);
    v += (ints)_mm512_alignr_epi32(M(v), M(splat(0)), 14);
    v += (ints)_mm512_alignr_epi32(M(v), M(splat(0)), 12);
    return v + (ints)_mm512_alignr_epi32(M(v), M(splat(0)), 8);
}

INLINE int keep(mask m, ints v, int32_t *to) {
    store(to, (ints)_mm512_mask_compress_epi32(M(v), m, M(v))); /* compressing straight to memory is slow on Zen 4 */
    return tf_count_ones(m);
}

INLINE ints chosen_first(mask m) {
    const __m512i lanes = M(counting_from(0)), chosen = _mm512_mask_compress_epi32(lanes, m, lanes);
    return (ints)_mm512_mask_expand_epi32(chosen, ~0u << tf_count_ones(m), _mm512_mask_compress_epi32(lanes, ~m, lanes));
}

INLINE ints permute(const int32_t *items, ints order) { return (ints)_mm512_permutexvar_epi32(M(order), M(load(items))); }

INLINE ints fetch(const uint8_t *column, size_t stride, const int32_t *rows, int count) {
#define AT(lane) code_at(column + (uint32_t)rows[lane] * stride)
    __m512i c = _mm512_zextsi256_si512(_mm256_setr_epi32(AT(0), AT(1), AT(2), AT(3), AT(4), AT(5), AT(6), AT(7)));
    return (ints)(count > HALF ? _mm512_inserti64x4(c, _mm256_setr_epi32(AT(8), AT(9), AT(10), AT(11), AT(12), AT(13), AT(14), AT(15)), 1) : c);
}

INLINE ints every_other(ints a, ints b, int first) { return (ints)_mm512_permutex2var_epi32(M(a), M(2 * counting_from(0) + first), M(b)); }

INLINE void split_quads(const int32_t *quads, ints *series) {
    for (int s = 0; s < 2; s++) {
        ints front = every_other(load(quads), load(quads + 16), s), back = every_other(load(quads + 32), load(quads + 48), s);
        series[s] = every_other(front, back, 0), series[s + 2] = every_other(front, back, 1);
    }
}

INLINE ints in_turns(ints a, ints b, int half) {
    return (ints)_mm512_permutex2var_epi32(M(a), M((counting_from(16 * half) >> 1) + (counting_from(0) & 1) * 16), M(b));
}

INLINE void join_quads(const ints *series, int32_t *quads) {
    for (int half = 0; half < 2; half++) {
        ints even = in_turns(series[0], series[2], half), odd = in_turns(series[1], series[3], half);
        store(quads + 32 * half, in_turns(even, odd, 0)), store(quads + 32 * half + 16, in_turns(even, odd, 1));
    }
}

INLINE longs add_chosen(longs sum, mask m, const int64_t *terms) {
    __m512i low = _mm512_maskz_mov_epi64(m, M(load(terms)));
    return sum + (longs)_mm512_mask_add_epi64(low, m >> HALF, low, M(load(terms + HALF)));
}

INLINE mask join_halves(longs low, longs high) { return below(every_other((ints)low, (ints)high, 0), splat(0)); }
INLINE longs to_longs(doubles v) { return tf_convert(v, longs); }
INLINE doubles low_half(ints v) { return _mm512_cvtepi32_pd(_mm512_castsi512_si256(M(v))); }
INLINE doubles high_half(ints v) { return _mm512_cvtepi32_pd(_mm512_extracti64x4_epi64(M(v), 1)); }

INLINE ints truncated(doubles low, doubles high) {
    return (ints)_mm512_inserti64x4(_mm512_castsi256_si512(_mm512_cvttpd_epi32(low)), _mm512_cvttpd_epi32(high), 1);
}

INLINE doubles raise_to(doubles top, doubles v) { return _mm512_max_pd(v, top); }
INLINE doubles lower_to(doubles bottom, doubles v) { return _mm512_min_pd(v, bottom); }
INLINE double largest_double(doubles v) { return _mm512_reduce_max_pd(v); }
INLINE unsigned reaching(doubles v, double bar) { return _mm512_cmp_pd_mask(v, _mm512_set1_pd(bar), _CMP_GE_OQ); }

#include "all.h"
#endif
