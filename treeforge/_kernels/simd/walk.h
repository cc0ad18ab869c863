/* One step down the trees for eight lanes at a time. walk.pyx has the portable step, and packing.pxd the layout. */
#ifndef TREEFORGE_WALK_H
#define TREEFORGE_WALK_H

#include <stddef.h>
#include <stdint.h>

#include "simd/cpu.h"

enum { TF_MISSING_LEFT = 1, TF_CATEGORICAL = 2, TF_FLAG_BITS = 2, TF_SPLIT_WORDS = 4 };
enum { TF_LANE_BITS = 8, TF_MAX_LANES = 1 << TF_LANE_BITS, TF_LANE_ROOM = TF_MAX_LANES + 16 };
enum { TF_KEY_PAST_BITMAPS = 0x45000000 }; /* 2048.0f */

typedef struct {
    uint32_t place[TF_LANE_ROOM]; /* in words from the first split; after arrival, the payload */
    uint32_t tag[TF_LANE_ROOM];   /* where the row starts in the tile, above the lane's number */
    ptrdiff_t n;
} tf_lanes;

typedef struct {
    const char *next, *end; /* memory to fetch a line at a time while stepping */
} tf_ahead;

#if TF_X86
typedef int32_t i32x8 __attribute__((vector_size(32), aligned(4), may_alias));
typedef uint32_t u32x8 __attribute__((vector_size(32), aligned(4), may_alias));
#define TF_AT(address) (*(u32x8 *)(address))

/* For each mask, the positions of its set bits. */
static u32x8 tf_chosen[256];

static inline void tf_prepare_steps(void) {
    for (int mask = 0; mask < 256; mask++)
        for (int bit = 0, n = 0; bit < 8; bit++)
            if (mask >> bit & 1) tf_chosen[mask][n++] = bit;
}

TF_TARGET_AVX2 static inline unsigned tf_signs(i32x8 v) { return _mm256_movemask_ps((__m256)v); }

TF_TARGET_AVX2 static inline ptrdiff_t tf_append(tf_lanes *lanes, ptrdiff_t n, unsigned mask, u32x8 place, u32x8 tag) {
    TF_AT(lanes->place + n) = (u32x8)_mm256_permutevar8x32_epi32((__m256i)place, (__m256i)tf_chosen[mask]);
    TF_AT(lanes->tag + n) = (u32x8)_mm256_permutevar8x32_epi32((__m256i)tag, (__m256i)tf_chosen[mask]);
    return n + __builtin_popcount(mask);
}

/* Plain loads, because the gather instruction is slow on AMD processors and on many of Intel's. */
TF_TARGET_AVX2 static inline u32x8 tf_gather(const void *words, const uint32_t *at) {
    typedef float __attribute__((may_alias)) word;
    const word *w = words;
    return (u32x8)_mm256_setr_ps(w[at[0]], w[at[1]], w[at[2]], w[at[3]], w[at[4]], w[at[5]], w[at[6]], w[at[7]]);
}

/* Lanes that reach a leaf move to `arrived`. Those that the keys cannot decide move, unchanged, to `unsure`. */
TF_TARGET_AVX2 static inline void tf_step_avx2(const uint32_t *splits, const int32_t *tile, int has_levels,
                                               tf_lanes *walking, tf_lanes *arrived, tf_lanes *unsure,
                                               tf_ahead *ahead) {
    struct {
        i32x8 key, left, right;
        u32x8 test;
        uint32_t cell[8];
    } fetched[TF_MAX_LANES / 8] __attribute__((aligned(32))), *group = fetched;
    ptrdiff_t n = walking->n, n_walking = 0, n_arrived = arrived->n;
    const char *next = ahead->next, *end = ahead->end;
    TF_AT(walking->place + n) = TF_AT(walking->tag + n) = (u32x8){0};

    /* A loop of its own keeps many more of these loads in flight. */
    for (ptrdiff_t i = 0; i < n; i += 8, group++) {
        const uint32_t *place = walking->place + i;
        __m256i pair[4];
        for (int k = 0; k < 4; k++)
            pair[k] = _mm256_loadu2_m128i((const void *)(splits + place[k + 4]), (const void *)(splits + place[k]));
        __m256i heads01 = _mm256_unpacklo_epi32(pair[0], pair[1]), children01 = _mm256_unpackhi_epi32(pair[0], pair[1]);
        __m256i heads23 = _mm256_unpacklo_epi32(pair[2], pair[3]), children23 = _mm256_unpackhi_epi32(pair[2], pair[3]);
        group->key = (i32x8)_mm256_unpacklo_epi64(heads01, heads23);
        group->test = (u32x8)_mm256_unpackhi_epi64(heads01, heads23);
        group->left = (i32x8)_mm256_unpacklo_epi64(children01, children23);
        group->right = (i32x8)_mm256_unpackhi_epi64(children01, children23);
        TF_AT(group->cell) = (TF_AT(walking->tag + i) >> TF_LANE_BITS) + (group->test >> TF_FLAG_BITS);
    }

    group = fetched;
    for (ptrdiff_t i = 0; i < n; i += 8, group++) {
        if (next < end) __builtin_prefetch(next, 0, 2), next += 64;
        unsigned live = n - i < 8 ? (1u << (n - i)) - 1 : 255;
        u32x8 place = TF_AT(walking->place + i), tag = TF_AT(walking->tag + i);
        u32x8 cell = tf_gather(tile, group->cell), missing_left = group->test & TF_MISSING_LEFT;
        i32x8 key = (i32x8)(cell + missing_left), goes_right = key > group->key, is_unsure = key == group->key;
        if (has_levels) {
            i32x8 is_set = (group->test & TF_CATEGORICAL) != 0, is_bitmap = is_set & (group->key > 0);
            __m256i bounded = _mm256_min_epu32((__m256i)cell, _mm256_set1_epi32(TF_KEY_PAST_BITMAPS));
            u32x8 level = (u32x8)_mm256_min_epu32(_mm256_cvttps_epi32((__m256)bounded), (__m256i)group->key);
            TF_AT(group->cell) = place + ((TF_SPLIT_WORDS + (level >> 5)) & (u32x8)is_bitmap);
            u32x8 is_listed = tf_gather(splits, group->cell) >> (level & 31) & 1;
            goes_right = (is_set & (is_listed == missing_left)) | (~is_set & goes_right);
            is_unsure = (is_set | is_unsure) & ~is_bitmap;
        }
        unsigned undecided = tf_signs(is_unsure) & live;
        if (__builtin_expect(undecided, 0)) {
            unsure->n = tf_append(unsure, unsure->n, undecided, place, tag);
            live ^= undecided;
        }
        i32x8 child = (i32x8)_mm256_blendv_epi8((__m256i)group->left, (__m256i)group->right, (__m256i)goes_right);
        unsigned at_leaf = tf_signs(child);
        n_walking = tf_append(walking, n_walking, live & ~at_leaf, place + (u32x8)child * TF_SPLIT_WORDS, tag);
        n_arrived = tf_append(arrived, n_arrived, live & at_leaf, ~(u32x8)child, tag);
    }
    walking->n = n_walking;
    arrived->n = n_arrived;
    ahead->next = next;
}
#else
#define tf_prepare_steps()
#define tf_step_avx2(...)
#endif

#endif
