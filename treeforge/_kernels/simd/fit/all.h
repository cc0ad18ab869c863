/* Builds the table of routines named TABLE from the lane operations defined so far. */

INLINE mask first_lanes(int count) { return below(counting_from(0), splat(count)); }
INLINE mask first_doubles(int count) { return below(counting_from(0) >> 1, splat(count)); }
INLINE ints only_rows(ints v, int count) { return pick(first_lanes(count), v, splat(0)); }
INLINE mask between(ints v, int32_t from, int32_t to) { return below(v, splat(to)) & below(splat(from - 1), v); }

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
#include "values.h"
#include "sketch_classes.h"
#include "sketch_responses.h"
#include "queue.h"
#include "pairs.h"
#include "screen.h"

const tf_routines TABLE = {
    LANES,
    gather, unpack, select_between, find_neighbours, partition, count_smaller,
    list_classes, weigh_classes,
    read_doubles, extent, offset_integers, compare,
    read_weights, fix_weights, sum_distances, find_nearest, fix_targets, weigh_terms, weigh_class,
    coarsen_weights, make_quads, bound_coarse_bins,
    pack_outputs, weigh_packed, add_packed_to_bins,
    sketch_classes, count_others,
    sketch_targets, sketch_indicators,
    queue_features,
    screen,
    add_to_bins, join_copies, bound_gini, bound_entropy,
};
