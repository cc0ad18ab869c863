/* The lane operations in NEON. portable.c says what each does. */
#include "routines.h"
#if TF_ARM
#include "../neon.h"

#define LANES 4
#define TARGET
#define TABLE tf_neon
#define HAS_SHUFFLES 1
#include "lanes.h"

typedef ints mask;
#define S(v) ((int32x4_t)(v))
#define U(v) ((uint32x4_t)(v))
#define D(v) ((float64x2_t)(v))

INLINE mask below(ints a, ints b) { return a < b; }
INLINE mask equal(ints a, ints b) { return a == b; }
INLINE unsigned lane_bits(mask m) { return tf_neon_lane_bits(U(m)); }
INLINE ints pick(mask m, ints a, ints b) { return (ints)vbslq_s32(U(m), S(a), S(b)); }
INLINE ints add_where(mask m, ints a, ints b) { return (ints)((wrapping)a + (wrapping)(m & b)); }
INLINE ints smaller(ints a, ints b) { return (ints)vminq_s32(S(a), S(b)); }
INLINE ints larger(ints a, ints b) { return (ints)vmaxq_s32(S(a), S(b)); }
INLINE int32_t smallest(ints v) { return vminvq_s32(S(v)); }
INLINE int32_t largest(ints v) { return vmaxvq_s32(S(v)); }
INLINE int32_t total(ints v) { return vaddvq_s32(S(v)); }
INLINE uint32_t all_bits(ints v) { uint64_t pair = ((longs)v)[0] | ((longs)v)[1]; return pair | pair >> 32; }
INLINE ints last_lane(ints v) { return (ints)vdupq_laneq_s32(S(v), 3); }

INLINE ints running_sum(ints v) {
    v += (ints)vextq_s32(S(splat(0)), S(v), 3);
    return v + (ints)vextq_s32(S(splat(0)), S(v), 2);
}

INLINE int keep(mask m, ints v, int32_t *to) {
    unsigned bits = lane_bits(m);
    store(to, (ints)tf_neon_compress(bits, U(v)));
    return TF_NEON_COUNTS[bits];
}

INLINE ints chosen_first(mask m) { return CHOSEN_FIRST[lane_bits(m)]; }

INLINE ints permute(const int32_t *items, ints order) {
    return (ints)vqtbl1q_u8((uint8x16_t)load(items), (uint8x16_t)(order * 0x04040404 + TF_LANE0));
}

INLINE ints fetch(const uint8_t *column, size_t stride, const int32_t *rows, int count) {
#define AT(lane) code_at(column + (uint32_t)rows[lane] * stride)
    return (ints){AT(0), AT(1), AT(2), AT(3)};
}

INLINE void split_quads(const int32_t *quads, ints *series) {
    int32x4x4_t split = vld4q_s32(quads);
    for (int s = 0; s < 4; s++) series[s] = (ints)split.val[s];
}

INLINE void join_quads(const ints *series, int32_t *quads) {
    vst4q_s32(quads, ((int32x4x4_t){{S(series[0]), S(series[1]), S(series[2]), S(series[3])}}));
}

INLINE longs add_chosen(longs sum, mask m, const int64_t *terms) {
    return sum + (longs)((ints)vzip1q_s32(S(m), S(m)) & load(terms)) + (longs)((ints)vzip2q_s32(S(m), S(m)) & load(terms + HALF));
}

INLINE mask join_halves(longs low, longs high) { return (mask)vuzp1q_s32(S(low), S(high)); }
INLINE longs to_longs(doubles v) { return tf_convert(v, longs); }
INLINE doubles low_half(ints v) { return (doubles)vcvtq_f64_s64(vmovl_s32(vget_low_s32(S(v)))); }
INLINE doubles high_half(ints v) { return (doubles)vcvtq_f64_s64(vmovl_high_s32(S(v))); }

INLINE ints truncated(doubles low, doubles high) {
    return (ints)vcombine_s32(vmovn_s64(vcvtq_s64_f64(D(low))), vmovn_s64(vcvtq_s64_f64(D(high))));
}

/* Not fmaxnm and fminnm, which pass a signalling NaN on and tell the two zeros apart. */
INLINE doubles raise_to(doubles top, doubles v) { return (doubles)vbslq_f64(vcgtq_f64(D(v), D(top)), D(v), D(top)); }
INLINE doubles lower_to(doubles bottom, doubles v) { return (doubles)vbslq_f64(vcltq_f64(D(v), D(bottom)), D(v), D(bottom)); }
INLINE double largest_double(doubles v) { return v[0] > v[1] ? v[0] : v[1]; }
INLINE unsigned reaching(doubles v, double bar) { return vaddvq_u64(vcgeq_f64(D(v), vdupq_n_f64(bar)) & (uint64x2_t){1, 2}); }

#include "all.h"
#endif
