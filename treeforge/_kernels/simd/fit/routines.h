/* The vector routines of tree growing. They are written once, over the lane operations that portable.c, neon.c, avx2.c
 * and avx512.c each supply, and give the same trees on all. Every buffer has TF_PADDING spare items at its end. */
#ifndef TREEFORGE_ROUTINES_H
#define TREEFORGE_ROUTINES_H

#include <stddef.h>
#include <stdint.h>

#include "../cpu.h"
#include "../random.h"

enum { TF_PADDING = 32, TF_COPIES = 4, TF_COARSE_RESPONSES = 64, TF_FEW_CLASSES = 8, TF_BYTE_WEIGHT = 255, TF_TARGET_BITS = 39 };

typedef struct { int32_t low, high; } tf_span;
typedef struct { int32_t start, stop; } tf_stretch; /* of the tree's rows */
typedef struct { int32_t rows; int64_t weight; } tf_taken; /* what a pass has moved to the left */
typedef struct { double low, high; int has_missing; } tf_extent;

/* Where a feature's code lies in a subtree's lists of words. It starts in `word`, and may run on into `next_word`.
 * A feature is unusual where its codes are not simply the one ordering to try: always, or only beside a missing value. */
enum { TF_WHERE_MISSING = 1, TF_ALWAYS };
typedef struct { ptrdiff_t word, next_word; int32_t shift, next_shift, mask, is_unusual; } tf_field;

/* The features of a node: its place in the first of those lists, and the nodes in which they were last found constant. */
typedef struct { const int32_t *words; const tf_field *fields; tf_stretch *constant_in, node; } tf_features;

/* A node's rows, with their whole weights or else the real weights of the table's rows. */
typedef struct { const int32_t *rows, *counts; const double *weights; } tf_rows;

enum { TF_SCREEN_ROWS = 255, TF_ROW_PITCH = 272, TF_SKETCH_RESPONSES = 64 };
enum { TF_SCREEN_ORDERINGS = 32, TF_CUT_PITCH = 256 * TF_SCREEN_ORDERINGS + 48 };
enum { TF_GINI, TF_ENTROPY, TF_SQUARES, TF_DEVIANCE };
enum { TF_PURE, TF_SKETCHED, TF_NOT_SKETCHED };

/* A small node as a few words for each row, which add up to what a cut takes. The lowest byte counts the rows.
 * For gini and entropy, each further byte has the weight of one of `n_sums` classes. For the other kinds the first word has
 * the weight too, and each of `n_sums` responses has a word; or one response is packed above a byte of weight. */
typedef struct {
    int32_t kind, n, min_rows, n_outputs, n_sums, n_words, is_packed, needs_positive_sums;
    int32_t *words; /* TF_ROW_PITCH apart, and zero from the last row to the end of its vector */
    int32_t weight, weight_error;
    float unsplit, slack; /* a gain is off by at most `slack` */
    const int32_t *slots;
    size_t pitch;              /* between the slots of the outputs */
    int32_t n_cuts, commonest; /* if `n_cuts` is below `n`, only the cuts beside the rows of other classes are tried */
    int32_t totals[TF_SKETCH_RESPONSES + 1];
    float origins[TF_SKETCH_RESPONSES];
} tf_sketch;

typedef struct { int32_t feature, number; } tf_draw;

/* An ordering that waits for the screen. The cuts above `span.low`, and up to `span.high`, are allowed. */
typedef struct { tf_draw draw; tf_span span; int64_t missing; double threshold; } tf_queued;

/* The cuts of all those orderings. The sums of each word follow the last, TF_CUT_PITCH apart. */
typedef struct { int32_t codes[TF_CUT_PITCH], orderings[TF_CUT_PITCH], gains[TF_CUT_PITCH], open[TF_CUT_PITCH], sums[]; } tf_cuts;

typedef struct {
    int32_t count, has_single_cuts, n_open;
    float lowest_open; /* it carries over to the node's next orderings */
    int32_t is_left_heavier, is_pure[2];
    int32_t (*codes)[TF_ROW_PITCH];
    tf_cuts *cuts;
    tf_queued queue[TF_SCREEN_ORDERINGS];
} tf_screen;

enum { TF_MOST_LANES = 16, TF_BATCH_ROWS = 128, TF_BATCH_PITCH = TF_BATCH_ROWS + 4, TF_BATCH_DRAWS = 64 };
typedef enum { TF_NO_MISSING, TF_MISSING_RIGHT, TF_MISSING_LEFT } tf_missing_side;

/* Where a feature's code lies in a row of the table. */
typedef struct { int32_t byte, shift, mask, has_missing; } tf_code_place;

/* What a batch reads. The lists by feature have an item at -1. */
typedef struct {
    const uint8_t *by_row;
    uint32_t row_pitch;
    tf_code_place *places;
    uint8_t *differences; /* where features are often constant, room for a row for each node */
    const void **columns; /* for random thresholds: the values of each code, or else of each row */
    int32_t by_code, has_singles;
    ptrdiff_t value_stride;
} tf_batch_table;

/* Small nodes that are searched together, one in each lane. An `unsigned` has a bit for each. */
typedef struct {
    tf_batch_table table;
    int32_t min_rows, n_outputs, max_features;

    /* The tree. It has no counts if its weights are real, and no `drawable` if it may draw any feature. */
    const int32_t *rows, *counts, *drawable;
    const double *real_weights;
    int32_t n_drawable, counts_are_ones;

    /* The nodes, of which the largest has `n` rows. */
    int32_t count, n, starts[TF_MOST_LANES], sizes[TF_MOST_LANES];
    uint64_t seeds[TF_MOST_LANES];

    /* In each round a node tries one feature, or none (-1). Its codes and its values go row by row, each with all lanes. */
    int32_t features[TF_BATCH_DRAWS][TF_MOST_LANES], draws[TF_BATCH_DRAWS][TF_MOST_LANES];
    int32_t *codes, varies[TF_MOST_LANES];
    int32_t may_be_missing[TF_MOST_LANES], missing[TF_MOST_LANES]; /* whether code zero is; the side that those go to */
    double *values, thresholds[TF_BATCH_DRAWS][TF_MOST_LANES];
    unsigned unfinished; /* those that must draw more, since nothing has varied */

    /* The best cuts, once the batch is closed. `missing` then has theirs, and `codes` go node by node. */
    unsigned with_cuts, decided, left_heavier, pure_sides[2];
    int32_t rounds[TF_MOST_LANES], cuts[TF_MOST_LANES], neighbours[2][TF_MOST_LANES];
    void *room; /* `batch_bytes`, and `batch_word_bytes` for each word of a sketch */
} tf_batch;

/* The first `count` places trade their items with the next `count`. */
typedef struct { int32_t *places, count; } tf_swaps;

/* Rows whose code is below `code` go left. */
typedef struct { double gain; int32_t code; int64_t left_weight; } tf_cut;

/* Bins of 2**shift codes, counted down from the highest code, which has bin 0 to itself. The lowest has none.
 * A cut must leave `min_rows` of the node's `n` on each side; if that is more than one, `rows` counts those in each bin.
 * While it is filled, a series of `stride` cells may hold TF_COPIES copies of the bins. */
typedef struct { tf_span span; int32_t shift, count, n_copies, stride, n, min_rows; int32_t *rows; float *upper_bounds; } tf_bins;

/* The best gain at the end of any bin, and the highest upper bound. */
typedef struct { float reached, upper_bound; } tf_bounds;

/* A node as its classes. The first `n_first_classes` are those of the first output; the outputs' slots are `pitch` apart. */
typedef struct {
    int32_t n, n_classes, n_first_classes, n_outputs, weight;
    int32_t largest_count; /* of the tree, if there are at most TF_FEW_CLASSES slots and the weights are whole; otherwise zero */
    size_t pitch;
    const int32_t *slots, *counts, *classes;
    const int64_t *totals;
} tf_class_node;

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
    int32_t *quads; /* for the first response, and for each two after it, `pitch` rows apart */
    size_t pitch;
    tf_response *responses;
} tf_coarse_node;

typedef struct {
    int lanes, batch_bytes, batch_word_bytes;
    /* rows.h */
    tf_span (*gather)(const uint8_t *column, size_t stride, int shift, int32_t code_mask, const int32_t *rows, int n, int32_t *codes);
    tf_span (*unpack)(const int32_t *words, const tf_field *, int n, int32_t *codes);
    int (*select)(const int32_t *codes, int n, int32_t from, int32_t to, int32_t *positions);
    void (*find_neighbours)(const int32_t *codes, int n, int32_t cut, const int32_t *rows, int32_t *neighbours);
    int (*partition)(const int32_t *codes, int n, int32_t cut, int32_t *lists, int n_lists, size_t pitch, int32_t *scratch);
    void (*count_smaller)(const int32_t *keys, int n, int32_t *counts);
    /* swaps.h */
    int (*find_swaps)(const int32_t *codes, int n, int32_t cut, tf_swaps *);
    void (*swap_items)(const tf_swaps *, int32_t *lists, int n_lists, size_t pitch);
    /* classes.h */
    int (*list_classes)(const tf_class_node *, int32_t *classes);
    tf_taken (*weigh_classes)(const int32_t *codes, int32_t from, int32_t to, const tf_class_node *, int64_t *weights);
    /* values.h */
    tf_extent (*read_doubles)(const double *column, size_t stride, const int32_t *rows, int n, double *values);
    tf_extent (*extent)(const double *values, int n);
    int (*offset_integers)(const double *values, int n, double low, int32_t first_code, int32_t *codes);
    void (*compare)(const double *values, int n, double threshold, int missing_left, int32_t *codes);
    /* fixed_point.h */
    double (*read_weights)(const double *weights, const int32_t *rows, int n, void *copies);
    int64_t (*fix_weights)(int64_t *weights, int n, double lift, double scale);
    double (*sum_distances)(const double *targets, const int32_t *counts, const int64_t *weights, int n, double scale, double origin);
    tf_extent (*find_nearest)(const double *targets, int n, double scale, double mean);
    int64_t (*fix_targets)(const double *targets, const int32_t *counts, int n, double scale, double origin, int are_small,
                           int64_t *terms);
    tf_taken (*weigh_terms)(const int32_t *codes, int n, int32_t from, int32_t to, const int32_t *counts,
                            const int64_t *terms, int64_t *sum);
    tf_taken (*weigh_class)(const int32_t *codes, int n, int32_t from, int32_t to, const int64_t *weights,
                            const int32_t *slots, int32_t slot, int64_t *sum);
    /* coarse.h */
    int32_t (*coarsen_weights)(const int64_t *weights, int n, int32_t *rounded, int32_t *whole);
    void (*make_quads)(const double *targets, size_t pitch, double scale, const double *means, double coarsening, tf_coarse_node *);
    tf_bounds (*bound_coarse_bins)(const int32_t *codes, const tf_bins *, const tf_coarse_node *, int32_t *cells);
    /* packed.h */
    void (*pack_outputs)(const tf_class_node *, const tf_packed_node *);
    void (*weigh_packed)(const tf_packed_node *, const int32_t *positions, int n, int64_t *weights);
    void (*add_packed_to_bins)(const int32_t *codes, const tf_bins *, const tf_packed_node *, int32_t *histogram);
    /* sketch_classes.h */
    int (*sketch_classes)(const int32_t *counts, const int32_t *classes, tf_sketch *);
    int (*count_others)(const int32_t *slots, int n, int32_t slot);
    /* sketch_responses.h */
    int (*sketch_targets)(const tf_rows *, const double *y, double *room, tf_sketch *);
    int (*sketch_indicators)(const tf_rows *, const int32_t *classes, tf_sketch *);
    /* queue.h */
    int (*queue_features)(tf_screen *, const tf_features *, const tf_draw *, int n_draws);
    /* screen.h */
    int (*screen)(tf_screen *, const tf_sketch *);
    /* batch_sketch.h */
    int (*sketch_batch_classes)(tf_batch *, const int32_t *slots, size_t pitch, int kind);
    int (*sketch_batch_targets)(tf_batch *, const double *y, int kind);
    /* batch_screen.h */
    void (*try_batch_codes)(tf_batch *, int round);
    void (*try_batch_sides)(tf_batch *, int round);
    void (*close_batch)(tf_batch *);
    /* batch_draws.h */
    int (*draw_batch_features)(tf_batch *);
    /* batch_features.h */
    void (*read_batch_codes)(tf_batch *, int round);
    void (*read_batch_sides)(tf_batch *, int round);
    /* bins.h */
    void (*add_to_bins)(const int32_t *codes, int n, const tf_bins *, const int32_t *series, const int32_t *amounts, int32_t *histogram);
    void (*join_copies)(const tf_bins *, int32_t *series);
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
