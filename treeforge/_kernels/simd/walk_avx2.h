/* The lane operations of walk.h, in AVX2. */

/* For each set of lanes, their numbers. */
static tf_uints tf_chosen[256];

static inline void tf_prepare_steps(void) {
    for (int bits = 0; bits < 256; bits++)
        for (int lane = 0, n = 0; lane < 8; lane++)
            if (bits >> lane & 1) tf_chosen[bits][n++] = lane;
}

/* A bit for each lane that is negative. */
TF_STEP unsigned tf_signs(tf_ints v) { return _mm256_movemask_ps((__m256)v); }
TF_STEP int tf_count_lanes(unsigned bits) { return tf_count_ones(bits); }

/* Moves the chosen lanes to the front. */
TF_STEP tf_uints tf_compress(unsigned bits, tf_uints v) {
    return (tf_uints)_mm256_permutevar8x32_epi32((__m256i)v, (__m256i)tf_chosen[bits]);
}

TF_STEP tf_uints tf_smaller(tf_uints a, tf_uints b) { return (tf_uints)_mm256_min_epu32((__m256i)a, (__m256i)b); }

TF_STEP tf_ints tf_pick(tf_ints mask, tf_ints a, tf_ints b) {
    return (tf_ints)_mm256_blendv_epi8((__m256i)b, (__m256i)a, (__m256i)mask);
}

/* Plain loads, because the gather instruction is slow on AMD processors and on many of Intel's. */
TF_STEP tf_uints tf_gather(const tf_word *w, const uint32_t *at) {
    return (tf_uints)_mm256_setr_ps(w[at[0]], w[at[1]], w[at[2]], w[at[3]], w[at[4]], w[at[5]], w[at[6]], w[at[7]]);
}

/* Reads each lane's split, and turns the records into a vector for each field. */
TF_STEP void tf_read_splits(const uint32_t *splits, const uint32_t *place, tf_group *group) {
    __m256i pair[4];
    for (int k = 0; k < 4; k++)
        pair[k] = _mm256_loadu2_m128i((const void *)(splits + place[k + 4]), (const void *)(splits + place[k]));
    __m256i heads01 = _mm256_unpacklo_epi32(pair[0], pair[1]), children01 = _mm256_unpackhi_epi32(pair[0], pair[1]);
    __m256i heads23 = _mm256_unpacklo_epi32(pair[2], pair[3]), children23 = _mm256_unpackhi_epi32(pair[2], pair[3]);
    group->key = (tf_ints)_mm256_unpacklo_epi64(heads01, heads23);
    group->test = (tf_uints)_mm256_unpackhi_epi64(heads01, heads23);
    group->left = (tf_ints)_mm256_unpacklo_epi64(children01, children23);
    group->right = (tf_ints)_mm256_unpackhi_epi64(children01, children23);
}
