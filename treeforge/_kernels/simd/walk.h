/* One step down the trees for a vector of lanes at a time. walk.pyx has the portable step, and packing.pxd the layout. */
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
#define TF_WIDTH 8
#define TF_STEP_TARGET TF_TARGET_AVX2
#elif TF_ARM
#define TF_WIDTH 4
#define TF_STEP_TARGET
#endif

#ifdef TF_WIDTH
#define TF_STEP TF_STEP_TARGET TF_ALWAYS_INLINE
typedef int32_t tf_ints TF_VECTOR(4 * TF_WIDTH) TF_ALIGNED(4) TF_MAY_ALIAS;
typedef uint32_t tf_uints TF_VECTOR(4 * TF_WIDTH) TF_ALIGNED(4) TF_MAY_ALIAS;
typedef float tf_floats TF_VECTOR(4 * TF_WIDTH);
typedef float tf_word TF_MAY_ALIAS; /* any 32 bits, loaded straight into a vector register */
#define TF_AT(address) (*(tf_uints *)(address))

/* The splits that a vector of lanes has reached, and where in the tile their cells are. */
typedef struct {
    tf_ints key, left, right;
    tf_uints test;
    uint32_t cell[TF_WIDTH];
} tf_group;

#if TF_X86
#include "walk_avx2.h"
#else
#include "walk_neon.h"
#endif

TF_STEP ptrdiff_t tf_append(tf_lanes *lanes, ptrdiff_t n, unsigned bits, tf_uints place, tf_uints tag) {
    tf_uints kept_place = tf_compress(bits, place), kept_tag = tf_compress(bits, tag);
    TF_AT(lanes->place + n) = kept_place;
    TF_AT(lanes->tag + n) = kept_tag;
    return n + tf_count_lanes(bits);
}

/* Lanes that reach a leaf move to `arrived`. Those that the keys cannot decide move, unchanged, to `unsure`. */
TF_STEP_TARGET static inline void tf_step_vectors(const uint32_t *splits, const int32_t *tile, int has_levels,
                                                  tf_lanes *walking, tf_lanes *arrived, tf_lanes *unsure,
                                                  tf_ahead *ahead) {
    tf_group fetched[TF_MAX_LANES / TF_WIDTH] TF_ALIGNED(32), *group = fetched;
    ptrdiff_t n = walking->n, n_walking = 0, n_arrived = arrived->n;
    const char *next = ahead->next, *end = ahead->end;
    TF_AT(walking->place + n) = TF_AT(walking->tag + n) = (tf_uints){0};

    /* A loop of its own keeps many more of these loads in flight. */
    for (ptrdiff_t i = 0; i < n; i += TF_WIDTH, group++) {
        tf_read_splits(splits, walking->place + i, group);
        TF_AT(group->cell) = (TF_AT(walking->tag + i) >> TF_LANE_BITS) + (group->test >> TF_FLAG_BITS);
    }

    group = fetched;
    for (ptrdiff_t i = 0; i < n; i += TF_WIDTH, group++) {
        if (next < end) tf_prefetch_far(next), next += 64;
        unsigned live = n - i < TF_WIDTH ? (1u << (n - i)) - 1 : (1u << TF_WIDTH) - 1;
        tf_uints place = TF_AT(walking->place + i), tag = TF_AT(walking->tag + i);
        tf_uints cell = tf_gather((const tf_word *)tile, group->cell), missing_left = group->test & TF_MISSING_LEFT;
        tf_ints key = (tf_ints)(cell + missing_left), goes_right = key > group->key, is_unsure = key == group->key;
        if (has_levels) {
            tf_ints is_set = (group->test & TF_CATEGORICAL) != 0, is_bitmap = is_set & (group->key > 0);
            tf_floats bounded = (tf_floats)tf_smaller(cell, (tf_uints){0} + TF_KEY_PAST_BITMAPS);
            tf_uints level = tf_smaller((tf_uints)tf_convert(bounded, tf_ints), (tf_uints)group->key);
            TF_AT(group->cell) = place + ((TF_SPLIT_WORDS + (level >> 5)) & (tf_uints)is_bitmap);
            tf_uints is_listed = tf_gather((const tf_word *)splits, group->cell) >> (level & 31) & 1;
            goes_right = (is_set & (is_listed == missing_left)) | (~is_set & goes_right);
            is_unsure = (is_set | is_unsure) & ~is_bitmap;
        }
        unsigned undecided = tf_signs(is_unsure) & live;
        if (tf_rarely(undecided)) {
            unsure->n = tf_append(unsure, unsure->n, undecided, place, tag);
            live ^= undecided;
        }
        tf_ints child = tf_pick(goes_right, group->right, group->left);
        unsigned at_leaf = tf_signs(child);
        n_walking = tf_append(walking, n_walking, live & ~at_leaf, place + (tf_uints)child * TF_SPLIT_WORDS, tag);
        n_arrived = tf_append(arrived, n_arrived, live & at_leaf, ~(tf_uints)child, tag);
    }
    walking->n = n_walking;
    arrived->n = n_arrived;
    ahead->next = next;
}
#else
#define tf_prepare_steps()
#define tf_step_vectors(...)
#endif

#endif
