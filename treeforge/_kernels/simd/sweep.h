/* Tries all splits of a small tree on a block of rows, from the last one up. Each picks between its children's payloads.
 * The loops are plain, and the compiler widens them for each instruction set. sweep.pyx has the method. */
#ifndef TREEFORGE_SWEEP_H
#define TREEFORGE_SWEEP_H

#include "simd/cpu.h"

enum { TF_SWEEP_ROWS = 256 };

/* A row goes right if its rank in `column` exceeds `rank`. A child is a leaf's payload, or negative for a split. */
typedef struct { int16_t column, rank, left, right; } tf_swept_split;

/* A child that is a split has left its payloads on the stack, from `top` on, the right child first. */
TF_ALWAYS_INLINE void tf_pick_payloads(tf_swept_split split, const int16_t *restrict ranks, const int has_left,
                                       const int has_right, int16_t *restrict top) {
    for (int i = 0; i < TF_SWEEP_ROWS; i++) {
        int16_t right = has_right ? top[i] : split.right, left = has_left ? top[has_right * TF_SWEEP_ROWS + i] : split.left;
        top[i] = left ^ ((left ^ right) & -(ranks[i] > split.rank));
    }
}

TF_ALWAYS_INLINE void tf_sweep_splits(const tf_swept_split *splits, int n_splits, const int16_t *columns, int16_t *top) {
    while (n_splits--) {
        const tf_swept_split split = splits[n_splits];
        const int16_t *ranks = columns + split.column * TF_SWEEP_ROWS;
        const int has_left = split.left < 0, has_right = split.right < 0;
        top -= (has_left + has_right) * TF_SWEEP_ROWS;
        if (has_left && has_right) tf_pick_payloads(split, ranks, 1, 1, top);
        else if (has_left) tf_pick_payloads(split, ranks, 1, 0, top);
        else if (has_right) tf_pick_payloads(split, ranks, 0, 1, top);
        else tf_pick_payloads(split, ranks, 0, 0, top);
        top += TF_SWEEP_ROWS;
    }
}

#define TF_SWEEP(name, target) \
    target static void name(const tf_swept_split *splits, int n_splits, const int16_t *columns, int16_t *stack) { \
        tf_sweep_splits(splits, n_splits, columns, stack); \
    }

TF_SWEEP(tf_sweep_portable, )
#if TF_X86
TF_SWEEP(tf_sweep_avx2, TF_TARGET_AVX2)
TF_SWEEP(tf_sweep_avx512, TF_TARGET_AVX512)
#endif

/* The rows' payloads end at the bottom of the stack. */
static inline void tf_sweep(int level, const tf_swept_split *splits, int n_splits, const int16_t *columns, int16_t *stack) {
#if TF_X86
    if (level != TF_PORTABLE) {
        (level == TF_AVX512 ? tf_sweep_avx512 : tf_sweep_avx2)(splits, n_splits, columns, stack);
        return;
    }
#endif
    tf_sweep_portable(splits, n_splits, columns, stack);
}

#endif
