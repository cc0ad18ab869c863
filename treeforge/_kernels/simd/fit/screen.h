/* The gains of all cuts of a small node, in float32 from its sketch. Mostly one cut leads by more than the sketch's slack, or
 * shares the lead only with cuts that must gain just the same. It is then the best, and nothing is worked out exactly. */

/* The classes of several outputs count as those of one, which is as many times as heavy. That only scales the gains. */
INLINE floats class_gains(const int kind, const int32_t *sums, const tf_sketch *node) {
    ints bytes = load(sums), taken = {0};
    floats left_terms = {0}, right_terms = {0};
    for (int k = 1; k <= node->n_sums; k++) {
        bytes = k % 4 ? bytes >> 8 : load(sums + k / 4 * TF_CUT_PITCH);
        taken += bytes & 255;
        left_terms += class_term(kind, bytes & 255);
        right_terms += class_term(kind, (int32_t)byte_of(node->totals, 1, k) - (bytes & 255));
    }
    if (kind == TF_ENTROPY) return left_terms + right_terms - (times_logarithm(taken) + times_logarithm(node->weight - taken));
    floats t = to_floats(taken), r = to_floats(node->weight - taken);
    return (left_terms * r + right_terms * t) / (t * r);
}

/* A cut that needs positive sums and lacks one is struck from `allowed`. */
INLINE floats response_gains(const int kind, const int32_t *sums, const tf_sketch *node, mask *allowed) {
    const ints first = load(sums), taken = node->is_packed ? first & 255 : first >> 8;
    const floats t = to_floats(taken), r = to_floats(node->weight - taken);
    const float per_weight = 1.0f / node->weight;
    floats gain = {0};
    for (int k = 0; k < node->n_sums; k++) {
        const ints left = node->is_packed ? first >> 8 : load(sums + (k + 1) * TF_CUT_PITCH);
        const int32_t whole = node->is_packed ? node->totals[0] >> 8 : node->totals[k + 1];
        const floats own = to_floats(left), other = to_floats(whole - left), imbalance = own * r - other * t;
        if (kind == TF_SQUARES) {
            gain += imbalance * imbalance;
            continue;
        }
        const float origin = node->origins[k], mean = origin + whole * per_weight;
        gain += deviance(origin * t + own, mean * t, imbalance * per_weight);
        gain += deviance(origin * r + other, mean * r, imbalance * -per_weight);
        if (node->needs_positive_sums) *allowed &= between(left, 1, whole);
    }
    return kind == TF_SQUARES ? gain / (t * r) : gain;
}

/* Stores the bits of each gain, or -1 for a cut that is not allowed, and returns the highest. */
INLINE int32_t score_cuts(const int kind, tf_cuts *restrict cuts, const tf_sketch *restrict node, int n_cuts) {
    const int32_t too_many = (node->totals[0] & 255) - node->min_rows + 1;
    ints highest = splat(-1);
    for (ptrdiff_t i = 0; i < n_cuts; i += LANES) {
        mask allowed = between(load(cuts->sums + i) & 255, node->min_rows, too_many) & first_lanes(n_cuts - i);
        floats gain = kind == TF_GINI || kind == TF_ENTROPY ? class_gains(kind, cuts->sums + i, node) - node->unsplit
                                                            : response_gains(kind, cuts->sums + i, node, &allowed);
        ints bits = pick(allowed, larger((ints)gain, splat(0)), splat(-1));
        store(cuts->gains + i, bits);
        highest = larger(highest, bits);
    }
    return largest(highest);
}

/* Which of these cuts gain just what the cut `leader` does, since they take the same or the opposite. */
INLINE mask are_tied(const tf_cuts *cuts, const tf_sketch *node, int i, int leader) {
    if (node->first_telling == node->n_words)
        return equal(load(cuts->orderings + i), splat(cuts->orderings[leader])) & equal(load(cuts->sums + i), splat(cuts->sums[leader]));
    ints from_same = {0}, from_opposite = {0};
    for (int w = node->first_telling; w < node->n_words; w++) {
        const uint32_t *sums = (const uint32_t *)cuts->sums + w * TF_CUT_PITCH, telling = w ? ~0u : ~255u;
        from_same |= (ints)(((wrapping)load(sums + i) ^ sums[leader]) & telling);
        from_opposite |= (ints)(((wrapping)load(sums + i) ^ (node->totals[w] - sums[leader])) & telling);
    }
    return equal(from_same, splat(0)) | equal(from_opposite, splat(0));
}

/* The lowest open cut of the first ordering that has one, if all the open cuts are tied. Otherwise -1. */
INLINE int break_tie(const tf_cuts *cuts, const tf_sketch *node, int n_open, int32_t bar) {
    const int first = cuts->open[0], stop = cuts->open[n_open - 1] + 1;
    ints lowest = splat(INT32_MAX);
    unsigned doubts = 0;
    for (int i = first; i < stop; i += LANES) {
        mask is_open = below(splat(bar - 1), load(cuts->gains + i)) & first_lanes(stop - i);
        mask is_first = is_open & equal(load(cuts->orderings + i), splat(cuts->orderings[first]));
        lowest = smaller(lowest, pick(is_first, (load(cuts->sums + i) & 255) << 16 | counting_from(i), lowest));
        if (node->slack) doubts |= lane_bits(is_open & ~are_tied(cuts, node, i, first));
    }
    return doubts ? -1 : smallest(lowest) & 0xFFFF;
}

/* Tells whether it is sure which side is the heavier. */
INLINE int describe_sides(tf_screen *s, const tf_sketch *node, int cut) {
    int32_t taken = node->is_packed ? s->cuts->sums[cut] & 255 : s->cuts->sums[cut] >> 8, left_classes = 0, right_classes = 0;
    if (node->kind == TF_GINI || node->kind == TF_ENTROPY) {
        taken = 0;
        for (int k = 1; k <= node->n_sums; k++) {
            const int32_t own = byte_of(s->cuts->sums + cut, TF_CUT_PITCH, k);
            taken += own, left_classes += own > 0, right_classes += own < (int32_t)byte_of(node->totals, 1, k);
        }
    }
    s->is_pure[0] = left_classes == node->n_outputs, s->is_pure[1] = right_classes == node->n_outputs;
    s->is_left_heavier = 2 * taken > node->weight;
    return abs(2 * taken - node->weight) >= node->weight_error;
}

/* Lists in `open` the cuts that may be the best. Returns the one that surely is, or -1. */
ROUTINE int screen(tf_screen *s, const tf_sketch *node) {
    const int n_cuts = add_up_pairs(s, node);
    const int32_t highest = node->kind == TF_GINI      ? score_cuts(TF_GINI, s->cuts, node, n_cuts)
                            : node->kind == TF_SQUARES ? score_cuts(TF_SQUARES, s->cuts, node, n_cuts)
                            : node->kind == TF_ENTROPY ? score_cuts(TF_ENTROPY, s->cuts, node, n_cuts)
                                                       : score_cuts(TF_DEVIANCE, s->cuts, node, n_cuts);
    const float lowest_open = ((floats)splat(highest))[0] - 2 * node->slack;
    s->n_open = 0;
    if (highest < 0) return -1;
    s->lowest_open = lowest_open > s->lowest_open ? lowest_open : s->lowest_open;
    const int32_t bar = ((ints)((floats){0} + s->lowest_open))[0];
    s->n_open = select_between(s->cuts->gains, n_cuts, bar, INT32_MAX, s->cuts->open);
    if (!s->n_open || !bar) return -1; /* cuts that gain nothing have a rule of their own */
    const int best = break_tie(s->cuts, node, s->n_open, bar);
    return best >= 0 && describe_sides(s, node, best) ? best : -1;
}
