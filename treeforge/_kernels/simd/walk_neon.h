/* The lane operations of walk_vectors.h, on 4 lanes of NEON. */
#include "simd/neon.h"

#define WIDTH 4
#define TARGET
#include "simd/walk_vectors.h"

#define M(v) ((uint32x4_t)(v))

static void prepare(void) {}

INLINE unsigned lane_bits(mask m) { return tf_neon_lane_bits(M(m)); }
INLINE words pick(mask m, words a, words b) { return (words)vbslq_u32(M(m), M(a), M(b)); }
INLINE words smaller(words a, words b) { return (words)vminq_u32(M(a), M(b)); }
INLINE words positive_part(words v) { return (words)vmaxq_s32((int32x4_t)v, vdupq_n_s32(0)); }

INLINE words look_up(const uint32_t *table, words index) {
    words bytes = index * (TF_LANE1 - TF_LANE0) + TF_LANE0;
    return (words)vqtbl4q_u8(vld1q_u8_x4((const uint8_t *)table), (uint8x16_t)bytes);
}

INLINE int store_chosen(uint32_t *out, unsigned bits, words v) {
    AT(out) = (words)tf_neon_compress(bits, M(v));
    return TF_NEON_COUNTS[bits];
}

INLINE words gather(const void *table, const uint32_t *at) {
    const any_word *w = table;
    return (words)(floats){w[at[0]], w[at[1]], w[at[2]], w[at[3]]};
}

INLINE splits read_splits(const uint32_t *records, const uint32_t *place) {
    uint32x4_t split[WIDTH];
    for (int lane = 0; lane < WIDTH; lane++) split[lane] = vld1q_u32(records + place[lane]);
    uint32x4_t heads02 = vzip1q_u32(split[0], split[2]), children02 = vzip2q_u32(split[0], split[2]);
    uint32x4_t heads13 = vzip1q_u32(split[1], split[3]), children13 = vzip2q_u32(split[1], split[3]);
    return (splits){
        (words)vzip1q_u32(heads02, heads13), (words)vzip2q_u32(heads02, heads13),
        (words)vzip1q_u32(children02, children13), (words)vzip2q_u32(children02, children13),
    };
}
