/* A histogram of a large node, and for each bin an upper bound on the gain of any cut inside it.
 *
 * Let a cut take weight t from the node's W, and let D be how far the sum it takes lies from t times the mean. Its gain
 * is D * D / (t * (W - t)), times W. That is convex in t and D, so over all the subsets of a bin it peaks at a corner
 * of their hull. The figures are rounded; the caller allows for that. */

enum { CHUNK = 256 };

INLINE ints bin_of(ints code, const tf_bins *bins) { return (bins->span.high + (1 << bins->shift) - 1 - code) >> bins->shift; }

/* The lowest code has no bin. Its rows are worth weeding out if they seem many. */
INLINE int has_many_lowest(const int32_t *codes, const tf_bins *bins) {
    return 8 * tf_count_ones(lane_bits(equal(load(codes), splat(bins->span.low)))) > LANES;
}

/* Adds each row's amount to its bin in its series. Without series and amounts, it counts the rows.
 * Additions to one cell wait for each other, so neighbouring lanes take turns among the bins' `n_copies`. */
ROUTINE void add_to_bins(const int32_t *codes, int n, const tf_bins *shared, const int32_t *series, const int32_t *amounts,
                         int32_t *histogram) {
    int32_t cells[CHUNK + LANES], kept[CHUNK + LANES];
    const tf_bins bins = *shared; /* a copy, which no store can change */
    const ints copies = (counting_from(0) & (bins.n_copies - 1)) * (bins.stride / TF_COPIES);
    const int weeds = HAS_SHUFFLES && has_many_lowest(codes, &bins);
    for (int start = 0; start < n; start += CHUNK) {
        ptrdiff_t count = 0, stop = start + CHUNK < n ? start + CHUNK : n;
        for (ptrdiff_t i = start; i < stop; i += LANES) {
            const ints code = load(codes + i), amount = series ? load(amounts + i) : splat(1);
            const ints cell = (series ? load(series + i) * bins.stride + copies : splat(0)) + bin_of(code, &bins);
            const mask binned = below(splat(bins.span.low), code);
            if (weeds) {
                keep(binned & first_lanes(n - i), amount, kept + count);
                count += keep(binned & first_lanes(n - i), cell, cells + count);
            } else {
                store(kept + i - start, pick(binned, amount, splat(0)));
                store(cells + i - start, pick(binned, cell, counting_from(0))); /* apart, so that none waits */
                count = stop - start;
            }
        }
#pragma GCC unroll 4
        for (ptrdiff_t i = 0; i < count; i++) histogram[cells[i]] += kept[i];
    }
}

/* Adds the copies of a series up, into the first. */
ROUTINE void join_copies(const tf_bins *bins, int32_t *series) {
    const ptrdiff_t width = bins->stride / TF_COPIES;
    for (ptrdiff_t b = 0; b < width; b += LANES)
        for (int copy = 1; copy < TF_COPIES; copy++) store(series + b, load(series + b) + load(series + copy * width + b));
}

INLINE floats gain_at(floats excess, floats taken, floats rest) { return excess * excess / (taken * rest); }

/* The figures so far, over the bins that `record` has seen. */
typedef struct { ints reached, highest, rows; } progress;

INLINE progress no_progress(void) { return (progress){splat(INT32_MIN), splat(INT32_MIN), splat(0)}; }

/* Stores the upper bounds of the bins from `b` on, -1 where no cut is possible. Their ends count where `is_sure`.
 * `rows` is read only if a side needs more than one. */
INLINE void record(const tf_bins *bins, int b, ints weight, ints rows, floats at_end, floats inside, mask is_sure, progress *so_far) {
    ints bin = counting_from(b), none = (ints)to_floats(splat(-1));
    mask has_cuts = below(splat(0), weight);
    if (bins->min_rows > 1) {
        ints too_many = splat(bins->n - bins->min_rows + 1);
        so_far->rows = last_lane(so_far->rows) + running_sum(rows);
        has_cuts &= below(splat(bins->min_rows - 1), so_far->rows) & below(so_far->rows - rows, too_many);
        is_sure &= below(so_far->rows, too_many);
    }
    ints upper_bound = pick(has_cuts, pick(below(bin, splat(1)), (ints)at_end, (ints)higher(at_end, inside)), none);
    store(bins->upper_bounds + b, upper_bound);
    so_far->highest = larger(so_far->highest, upper_bound);
    so_far->reached = larger(so_far->reached, pick(has_cuts & is_sure, (ints)at_end, none));
}

INLINE tf_bounds bounds_of(progress so_far) {
    return (tf_bounds){((floats)splat(largest(so_far.reached)))[0], ((floats)splat(largest(so_far.highest)))[0]};
}

INLINE ints weigh_bins(const int32_t *histogram, int stride, const tf_class_node *node) {
    ints weight = {0};
    for (int k = 0; k < node->n_first_classes; k++) weight += load(histogram + node->classes[k] * stride);
    return weight;
}

/* A running sum that goes on from the bins before `b`. */
INLINE ints carry_on(ints weight, int b, int32_t *carry) {
    ints taken = running_sum(weight) + (b ? *carry : 0);
    *carry = last_lane(taken)[0];
    return taken;
}

/* Gini is the squared error of each class against the rest, summed. Of two classes one tells all, at half the gain. */
ROUTINE tf_bounds bound_gini(const tf_bins *bins, const int32_t *histogram, const tf_class_node *node, int32_t *carries) {
    const int n_distinct = node->n_classes == 2 ? 1 : node->n_classes;
    const float per_weight = 1.0f / node->weight;
    ints taken = {0};
    progress so_far = no_progress();
    for (int b = 0; b < bins->count; b += LANES) {
        ints weight = weigh_bins(histogram + b, bins->stride, node);
        taken = last_lane(taken) + running_sum(weight);
        ints before = taken - weight;
        floats t0 = to_floats(before), t1 = to_floats(taken), at_end = {0}, inside = {0};
        floats r0 = to_floats(node->weight - before), r1 = to_floats(node->weight - taken);
        floats per_start = 1 / (t0 * r0), per_end = 1 / (t1 * r1);
        for (int k = 0; k < n_distinct; k++) {
            const float share = node->totals[node->classes[k]] * per_weight;
            ints own = load(histogram + node->classes[k] * bins->stride + b), own_taken = carry_on(own, b, carries + k);
            floats s1 = to_floats(own_taken), excess = s1 - share * t1, end = excess * excess * per_end;
            at_end += end;
            if (bins->shift == 0) continue;
            floats s0 = to_floats(own_taken - own), start = s0 - share * t0, w = to_floats(own);
            floats others = to_floats(weight - own);
            floats peak = s1 - share * (t0 + w), trough = s0 - share * (t0 + others);
            floats own_first = gain_at(peak, t0 + w, r1 + others), own_last = gain_at(trough, t0 + others, r1 + w);
            inside += higher(higher(start * start * per_start, end), higher(own_first, own_last));
        }
        record(bins, b, weight, load(bins->rows + b), at_end, inside, first_lanes(LANES), &so_far);
    }
    return bounds_of(so_far);
}

/* The gain in entropy is the deviance of the class weights from what the two sides' weights would lead one to expect.
 * Expecting any other two weights, such as those at the middle of the bin, only raises it; and then each class's term
 * is convex in that class alone, so it peaks at one end of the bin. */
ROUTINE tf_bounds bound_entropy(const tf_bins *bins, const int32_t *histogram, const tf_class_node *node, int32_t *carries) {
    ints taken = {0};
    progress so_far = no_progress();
    for (int b = 0; b < bins->count; b += LANES) {
        ints weight = weigh_bins(histogram + b, bins->stride, node);
        taken = last_lane(taken) + running_sum(weight);
        floats t1 = to_floats(taken), r1 = to_floats(node->weight - taken), at_end = {0}, inside = {0};
        floats half = to_floats(weight) * (bins->shift ? 0.5f : 0), t_middle = t1 - half, r_middle = r1 + half;
        floats per_left = 1 / t_middle, per_right = 1 / r_middle;
        for (int k = 0; k < node->n_classes; k++) {
            const int32_t whole = node->totals[node->classes[k]];
            const float per_share = (float)node->weight / whole;
            ints own = load(histogram + node->classes[k] * bins->stride + b), own_taken = carry_on(own, b, carries + k);
#define SIDE(s, per_side) (to_floats(s) * logarithm(to_floats(s) * per_share * per_side))
#define TERM(s) higher(SIDE(s, per_left) + SIDE(whole - (s), per_right), (floats){0})
            floats end = TERM(own_taken);
            at_end += end;
            if (bins->shift) inside += higher(end, TERM(own_taken - own));
#undef TERM
#undef SIDE
        }
        floats raised = t1 * logarithm(t1 * per_left) + r1 * logarithm(r1 * per_right); /* by that expectation, at the end */
        at_end = higher(at_end - raised * (float)node->n_outputs, (floats){0});
        record(bins, b, weight, load(bins->rows + b), at_end, inside, first_lanes(LANES), &so_far);
    }
    return bounds_of(so_far);
}
