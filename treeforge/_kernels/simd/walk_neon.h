/* The lane operations of walk.h, in NEON. walk_avx2.h says what each does. */
#include "neon.h"

static inline void tf_prepare_steps(void) {}

TF_STEP unsigned tf_signs(tf_ints v) { return tf_neon_lane_bits((uint32x4_t)(v < 0)); }
TF_STEP int tf_count_lanes(unsigned bits) { return TF_NEON_COUNTS[bits]; }
TF_STEP tf_uints tf_compress(unsigned bits, tf_uints v) { return (tf_uints)tf_neon_compress(bits, (uint32x4_t)v); }
TF_STEP tf_uints tf_smaller(tf_uints a, tf_uints b) { return (tf_uints)vminq_u32((uint32x4_t)a, (uint32x4_t)b); }

TF_STEP tf_ints tf_pick(tf_ints mask, tf_ints a, tf_ints b) {
    return (tf_ints)vbslq_s32((uint32x4_t)mask, (int32x4_t)a, (int32x4_t)b);
}

TF_STEP tf_uints tf_gather(const tf_word *w, const uint32_t *at) {
    return (tf_uints)(tf_floats){w[at[0]], w[at[1]], w[at[2]], w[at[3]]};
}

TF_STEP void tf_read_splits(const uint32_t *splits, const uint32_t *place, tf_group *group) {
    uint32x4_t split[4];
    for (int k = 0; k < 4; k++) split[k] = vld1q_u32(splits + place[k]);
    uint32x4_t heads02 = vzip1q_u32(split[0], split[2]), children02 = vzip2q_u32(split[0], split[2]);
    uint32x4_t heads13 = vzip1q_u32(split[1], split[3]), children13 = vzip2q_u32(split[1], split[3]);
    group->key = (tf_ints)vzip1q_u32(heads02, heads13);
    group->test = (tf_uints)vzip2q_u32(heads02, heads13);
    group->left = (tf_ints)vzip1q_u32(children02, children13);
    group->right = (tf_ints)vzip2q_u32(children02, children13);
}
