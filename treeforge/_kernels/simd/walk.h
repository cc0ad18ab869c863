/* What walk.pyx asks of vector code. walk_steps.h has the routines, and packing.pxd the layout of the trees. */
#ifndef TREEFORGE_WALK_H
#define TREEFORGE_WALK_H

#include <stddef.h>
#include <stdint.h>

#include "simd/cpu.h"

enum { TF_MISSING_LEFT = 1, TF_CATEGORICAL = 2, TF_FLAG_BITS = 2, TF_SPLIT_WORDS = 4 };
enum { TF_KEY_PAST_BITMAPS = 0x45000000 }; /* 2048.0f */
enum { TF_LANE_BITS = 12, TF_BATCH_LANES = 1 << TF_LANE_BITS };
enum { TF_MAX_WALKING = 128, TF_LANE_ROOM = TF_MAX_WALKING + 8 };
enum { TF_TOP_LEVELS = 5 }; /* the last has 16 nodes, which a few registers hold */

typedef struct {
    uint32_t place[TF_LANE_ROOM]; /* in words from the batch's first split */
    uint32_t tag[TF_LANE_ROOM];   /* where the row starts in the tile, above the lane's number */
    ptrdiff_t n;
} TF_ALIGNED(64) tf_lanes;

/* The first levels of a tree. The root is node 1, and the children of node i are 2i and 2i + 1. */
typedef struct {
    uint32_t key[1 << TF_TOP_LEVELS], test[1 << TF_TOP_LEVELS];
    uint32_t place[2 << TF_TOP_LEVELS]; /* for one level more */
    int n_levels;
} tf_top;

typedef struct {
    const uint32_t *splits;        /* from the batch's first tree */
    const int32_t *tile;           /* from the batch's first row */
    const char *ahead, *ahead_end; /* memory to fetch a line at a time while stepping */
    int has_levels;
    tf_lanes walking, unsure;
    int32_t payloads[TF_BATCH_LANES];
} tf_walk;

typedef struct {
    void (*prepare)(void); /* once, before the others */
    /* Moves the walking lanes from `first` on, which are at the root, through the top. */
    void (*descend)(tf_walk *, const tf_top *, ptrdiff_t first);
    /* Moves the walking lanes. Those that reach a leaf leave its payload, and those that the keys cannot decide become
     * the unsure ones. */
    void (*advance)(tf_walk *, int n_steps);
} tf_steps;

extern const tf_steps tf_steps_portable, tf_steps_native;

static inline const tf_steps *tf_steps_for(int level) {
#if TF_X86 || TF_ARM
    if (level != TF_PORTABLE) return &tf_steps_native;
#endif
    return &tf_steps_portable;
}

#endif
