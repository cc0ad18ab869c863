/* Builds the table of routines named TABLE from the lane operations defined so far. */

INLINE mask first_lanes(int count) { return below(counting_from(0), splat(count)); }
INLINE mask between(ints v, int32_t from, int32_t to) { return below(v, splat(to)) & below(splat(from - 1), v); }

#include "bins.h"
#include "classes.h"
#include "pairs.h"
#include "coarse.h"
#include "cuts.h"
#include "packed.h"
#include "rows.h"
#include "screen.h"
#include "values.h"

const tf_routines TABLE = {
    LANES,
    gather, unpack, select_between, find_neighbours, partition, count_smaller,
    list_classes, weigh_classes, pack_classes,
    extent, offset_integers, compare, count_lower_values, fix_targets, weigh_terms,
    sum_distances, make_residuals, pack_quads, bound_coarse_bins, bound_coarse_pairs,
    score_cuts, take_best_cut,
    pack_outputs, weigh_packed, add_packed_to_bins,
    pair_classes, pair_sums,
    screen_gini, screen_entropy, screen_sums,
    add_to_bins, bound_gini, bound_entropy,
};
