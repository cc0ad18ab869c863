/* The vector routines of tree growing. They are written once, over the lane operations that portable.c, neon.c, avx2.c
 * and avx512.c each supply, and give the same trees on all. Every buffer has TF_PADDING spare items at its end. */
#ifndef TREEFORGE_ROUTINES_H
#define TREEFORGE_ROUTINES_H

#include <stddef.h>
#include <stdint.h>

#include "../cpu.h"

enum { TF_PADDING = 32, TF_FEW_CLASSES = 8, TF_MAX_PAIR_ROWS = 128, TF_MAX_PAIR_WEIGHT = 255, TF_TARGET_BITS = 39 };

typedef struct { int32_t low, high; } tf_span;
typedef struct { int32_t rows, weight; } tf_taken; /* what a pass has moved to the left */
typedef struct { double low, high; int has_missing; } tf_extent;

/* Where a feature's code lies among the words of a row. It may run on into the next word. */
typedef struct { int32_t word, mask; uint8_t shift, runs_on, has_missing, is_categorical; } tf_field;

/* The features to bound in a node whose rows' words are in lists, `pitch` apart. A bound is a float's bits, or one of these. */
enum { TF_CONSTANT = -3, TF_UNBOUNDED = -2, TF_NO_CUT = -1 };
typedef struct {
    const int32_t *words, *features;
    size_t pitch;
    const tf_field *fields;
    int32_t count, min_rows, *bounds;
} tf_screen;

/* Rows whose code is below `code` go left. */
typedef struct { double gain; int32_t code; int64_t left_weight; } tf_cut;

/* Bins of 2**shift codes, counted down from the highest code, which has bin 0 to itself. The lowest has none.
 * A cut must leave `min_rows` of the node's `n` on each side; if that is more than one, `rows` counts those in each bin. */
typedef struct { tf_span span; int32_t shift, count, stride, n, min_rows; int32_t *rows; float *upper_bounds; } tf_bins;

/* The best gain at the end of any bin, and the highest upper bound. */
typedef struct { float reached, upper_bound; } tf_bounds;

/* A node as its classes. `words` holds each row's weight in its class's byte, four classes to a word.
 * The first `n_first_classes` are those of the first output; the slots of the outputs are `pitch` apart.
 * If `n_cuts` is below `n`, pairs try only the two cuts around each row that is not of the class `commonest`. */
typedef struct {
    int32_t n, n_classes, n_first_classes, n_outputs, weight, n_cuts, commonest;
    size_t pitch;
    const int32_t *slots, *counts, *classes;
    const int64_t *totals;
    int32_t *words;
    double unsplit;
} tf_class_node;

/* A small node as its targets in fixed point. */
typedef struct { int32_t weight; int64_t sum; int32_t *words; } tf_sum_node;

/* The same for any outputs, whose terms are `pitch` apart. `origins` are for Poisson's gain, and NULL for squared error.
 * The last four hold figures of `count` cuts; the sums of the outputs are TF_CUT_PITCH apart. */
enum { TF_CUT_PITCH = TF_MAX_PAIR_ROWS + 8 };
typedef struct {
    int32_t n, n_outputs, weight, count;
    size_t pitch;
    const int32_t *counts;
    const int64_t *terms, *totals;
    const double *origins;
    int32_t *codes;
    int64_t *weights, *sums;
    double *gains;
} tf_cuts;

/* A node of several outputs as 16 bits for each row and slot, eight to a quad. `cells` is room for the bins of the quads. */
typedef struct { int32_t n_quads; uint16_t *fields; int32_t *cells; } tf_packed_node;

/* One response of a coarse node. All four are for one unit of weight. */
typedef struct {
    float mean;  /* of the response itself */
    float drift; /* the mean of its residuals, which only rounding keeps from zero */
    float largest_rise, largest_fall;
} tf_response;

/* A node in 32 bits: each row's weight, and its weighted residual from the mean of each response. */
typedef struct {
    int32_t n, n_responses, weight;
    int is_deviance; /* the gain is the sum of the responses' Poisson deviances, and not of their squared errors */
    float least_sum; /* a cut is sure to be allowed only if each response has a greater sum on each side */
    const int32_t *weights;
    int32_t *residuals, *quads; /* for each response, and for each two after the first, `pitch` rows apart */
    size_t pitch;
    tf_response *responses;
} tf_coarse_node;

typedef struct {
    int lanes;
    /* rows.h */
    tf_span (*gather)(const uint8_t *column, size_t stride, int shift, int32_t code_mask, const int32_t *rows, int n, int32_t *codes);
    tf_span (*unpack)(const int32_t *words, size_t pitch, const tf_field *, int n, int32_t *codes);
    int (*select)(const int32_t *codes, int n, int32_t from, int32_t to, int32_t *positions);
    void (*find_neighbours)(const int32_t *codes, int n, int32_t cut, const int32_t *rows, int32_t *neighbours);
    int (*partition)(const int32_t *codes, int n, int32_t cut, int32_t *lists, int n_lists, size_t pitch, int32_t *scratch);
    void (*count_smaller)(const int32_t *keys, int n, int32_t *counts);
    /* classes.h */
    int (*list_classes)(const int32_t *slots, int n, int32_t *classes);
    tf_taken (*weigh_classes)(const int32_t *codes, int32_t from, int32_t to, const tf_class_node *, int64_t *weights);
    void (*pack_classes)(const tf_class_node *);
    /* values.h */
    tf_extent (*extent)(const double *values, int n);
    int (*offset_integers)(const double *values, int n, double low, int32_t first_code, int32_t *codes);
    void (*compare)(const double *values, int n, double threshold, int missing_left, int32_t *codes);
    void (*count_lower_values)(const double *values, int n, int32_t *counts);
    int64_t (*fix_targets)(const double *targets, const int32_t *counts, int n, double scale, double origin, int64_t *terms);
    tf_taken (*weigh_terms)(const int32_t *codes, int n, int32_t from, int32_t to, const int32_t *counts, const int64_t *terms, int64_t *sum);
    /* coarse.h */
    double (*sum_distances)(const double *targets, const int32_t *weights, int n, double scale, double mean);
    void (*make_residuals)(const double *targets, double scale, double mean, double coarsening, int response, tf_coarse_node *);
    void (*pack_quads)(const tf_coarse_node *);
    tf_bounds (*bound_coarse_bins)(const int32_t *codes, const tf_bins *, const tf_coarse_node *, int32_t *scratch);
    tf_bounds (*bound_coarse_pairs)(const int32_t *codes, int32_t first_cut, int min_rows, const tf_coarse_node *, float *gains);
    /* cuts.h */
    double (*score_cuts)(const int32_t *codes, int32_t first_cut, int min_rows, tf_cuts *);
    int (*take_best_cut)(const tf_cuts *, double *highest);
    /* packed.h */
    void (*pack_outputs)(const tf_class_node *, const tf_packed_node *);
    void (*weigh_packed)(const tf_packed_node *, const int32_t *positions, int n, int64_t *weights);
    void (*add_packed_to_bins)(const int32_t *codes, const tf_bins *, const tf_packed_node *, int32_t *histogram);
    /* pairs.h */
    void (*pair_classes)(const int32_t *codes, int n, int32_t first_cut, int min_rows, const tf_class_node *, tf_cut *best);
    void (*pair_sums)(const int32_t *codes, int n, int32_t first_cut, int min_rows, const tf_sum_node *, tf_cut *best);
    /* screen.h */
    int (*screen_gini)(const tf_screen *, const tf_class_node *);
    int (*screen_entropy)(const tf_screen *, const tf_class_node *);
    int (*screen_sums)(const tf_screen *, int n, const int32_t *counts, const int64_t *terms, const tf_sum_node *, int shift);
    /* bins.h */
    void (*add_to_bins)(const int32_t *codes, int n, const tf_bins *, const int32_t *series, const int32_t *amounts, int32_t *histogram);
    tf_bounds (*bound_gini)(const tf_bins *, const int32_t *histogram, const tf_class_node *, int32_t *carries);
    tf_bounds (*bound_entropy)(const tf_bins *, const int32_t *histogram, const tf_class_node *, int32_t *carries);
} tf_routines;

extern const tf_routines tf_portable, tf_neon, tf_avx2, tf_avx512;

static inline const tf_routines *tf_routines_for(int level) {
#if TF_X86
    if (level == TF_AVX512) return &tf_avx512;
    if (level == TF_AVX2) return &tf_avx2;
#elif TF_ARM
    if (level == TF_NEON) return &tf_neon;
#endif
    return &tf_portable;
}

#endif
