/* Builds the table of routines named TABLE from the lane operations defined so far. */

INLINE mask first_lanes(int count) { return below(counting_from(0), splat(count)); }
INLINE mask first_doubles(int count) { return below(counting_from(0) >> 1, splat(count)); }
INLINE ints only_rows(ints v, int count) { return pick(first_lanes(count), v, splat(0)); }

/* Runs the body for each vector of `n` rows. Only the last pays for `is_row`. */
#define FOR_EACH_VECTOR(i, n, is_row, ...) { \
    ptrdiff_t i = 0; \
    for (const mask is_row = equal(splat(0), splat(0)); i + LANES < (n); i += LANES) __VA_ARGS__ \
    const mask is_row = first_lanes((n) - i); \
    __VA_ARGS__ \
}

/* Makes `start` the lowest integer. Whatever lies below it wraps round to the top. */
INLINE ints counted_from(ints v, int32_t start) { return (ints)((wrapping)v + (INT32_MIN - (uint32_t)start)); }

INLINE mask between(ints v, int32_t from, int32_t to) {
    return below(counted_from(v, from), splat(INT32_MIN + (to > from ? to - from : 0)));
}

/* Floats that are not negative order as their bits do. */
INLINE floats higher(floats a, floats b) { return (floats)larger((ints)a, (ints)b); }

/* Each file may use those before it. */
#include "logarithms.h"
#include "bins.h"
#include "classes.h"
#include "fixed_point.h"
#include "coarse.h"
#include "packed.h"
#include "rows.h"
#include "swaps.h"
#include "values.h"
#include "sketch_classes.h"
#include "sketch_responses.h"
#include "queue.h"
#include "pairs.h"
#include "gains.h"
#include "screen.h"
#include "batch.h"
#include "batch_sketch.h"
#include "batch_screen.h"
#include "batch_draws.h"
#include "batch_features.h"

const tf_routines TABLE = {
    LANES, sizeof(batch_room), sizeof(batch_word),
    gather, unpack, select_between, find_neighbours, partition, count_smaller,
    find_swaps, swap_items,
    list_classes, weigh_classes,
    read_doubles, extent, offset_integers, compare,
    read_weights, fix_weights, sum_distances, find_nearest, fix_targets, weigh_terms, weigh_class,
    coarsen_weights, make_quads, bound_coarse_bins,
    pack_outputs, weigh_packed, add_packed_to_bins,
    sketch_classes, count_others,
    sketch_targets, sketch_indicators,
    queue_features,
    screen,
    sketch_batch_classes, sketch_batch_targets,
    try_batch_codes, try_batch_sides, close_batch,
    draw_batch_features,
    read_batch_codes, read_batch_sides,
    add_to_bins, join_copies, bound_gini, bound_entropy,
};
