/* The gains of all cuts of a small node, in float32 from its sketch. Mostly one cut leads by more than the sketch's slack, or
 * shares the lead only with cuts that must gain just the same. It is then the best, and nothing is worked out exactly. */

INLINE floats class_gains(const int kind, size_t n_classes, const int32_t *sums, const tf_sketch *node) {
    ints bytes = load(sums);
    class_sides sides = {{0}};
    for (size_t k = 1; k <= n_classes; k++) {
        bytes = k % 4 ? bytes >> 8 : load(sums + k / 4 * TF_CUT_PITCH);
        add_class(kind, &sides, bytes & 255, splat(byte_of(node->totals, 1, k)));
    }
    return score_classes(kind, sides, splat(node->weight));
}

/* A cut that needs positive sums and lacks one is struck from `allowed`. */
INLINE floats response_gains(const int kind, size_t n_responses, int is_packed, const int32_t *sums, const tf_sketch *node,
                             mask *allowed) {
    const ints first = load(sums), taken = is_packed ? first & 255 : first >> 8;
    const floats t = to_floats(taken), r = to_floats(node->weight - taken), per_weight = (floats){0} + 1.0f / node->weight;
    floats gain = {0};
    for (size_t k = 0; k < n_responses; k++) {
        const ints left = is_packed ? first >> 8 : load(sums + (k + 1) * TF_CUT_PITCH);
        const int32_t whole = is_packed ? node->totals[0] >> 8 : node->totals[k + 1];
        gain += score_response(kind, left, splat(whole), t, r, (floats){0} + node->origins[k], per_weight);
        if (kind == TF_DEVIANCE && node->needs_positive_sums) *allowed &= between(left, 1, whole);
    }
    return kind == TF_SQUARES ? gain / (t * r) : gain;
}

/* Stores the bits of each gain, or -1 for a cut that is not allowed, and returns the highest. */
INLINE int32_t score_cuts(const int kind, size_t n_sums, int is_packed, tf_cuts *restrict cuts, const tf_sketch *restrict node,
                          int n_cuts) {
    const int32_t too_many = (node->totals[0] & 255) - node->min_rows + 1;
    ints highest = splat(-1);
    ptrdiff_t i = 0;
    do {
        mask allowed = between(load(cuts->sums + i) & 255, node->min_rows, too_many) & first_lanes(n_cuts - i);
        floats gain = has_bytes(kind) ? class_gains(kind, n_sums, cuts->sums + i, node) - node->unsplit
                                      : response_gains(kind, n_sums, is_packed, cuts->sums + i, node, &allowed);
        ints bits = pick(allowed, larger((ints)gain, splat(0)), splat(-1));
        store(cuts->gains + i, bits);
        highest = larger(highest, bits);
    } while ((i += LANES) < n_cuts);
    return largest(highest);
}

/* The commonest sketches get loops of their own, with nothing left to choose in them. */
INLINE int32_t score_any_cuts(tf_cuts *cuts, const tf_sketch *node, int n_cuts) {
    const int kind = node->kind, n_sums = node->n_sums;
    if (kind == TF_GINI && n_sums == 2) return score_cuts(TF_GINI, 2, 0, cuts, node, n_cuts);
    if (kind == TF_SQUARES && node->is_packed) return score_cuts(TF_SQUARES, 1, 1, cuts, node, n_cuts);
    if (kind == TF_GINI) return score_cuts(TF_GINI, n_sums, 0, cuts, node, n_cuts);
    if (kind == TF_SQUARES) return score_cuts(TF_SQUARES, n_sums, 0, cuts, node, n_cuts);
    if (kind == TF_ENTROPY) return score_cuts(TF_ENTROPY, n_sums, 0, cuts, node, n_cuts);
    return score_cuts(TF_DEVIANCE, n_sums, node->is_packed, cuts, node, n_cuts);
}

/* Which of the cuts from `i` on take the same class weights as the cut `leader`, or leave them. */
INLINE mask take_alike(const tf_cuts *cuts, const tf_sketch *node, ptrdiff_t i, ptrdiff_t leader) {
    ints from_same = {0}, from_opposite = {0};
    for (ptrdiff_t w = 0; w < node->n_words; w++) {
        const uint32_t *sums = (const uint32_t *)cuts->sums + w * TF_CUT_PITCH, classes = w ? ~0u : ~255u;
        from_same |= (ints)(((wrapping)load(sums + i) ^ sums[leader]) & classes);
        from_opposite |= (ints)(((wrapping)load(sums + i) ^ (node->totals[w] - sums[leader])) & classes);
    }
    return equal(from_same, splat(0)) | equal(from_opposite, splat(0));
}

/* Which of the rows from `i` on a cut takes. */
INLINE unsigned rows_taken(const tf_screen *s, ptrdiff_t cut, ptrdiff_t i) {
    return lane_bits(below(load(s->codes[s->cuts->orderings[cut]] + i), splat(s->cuts->codes[cut])));
}

/* Whether two cuts take the same rows, or the opposite ones. Rounded sums cannot tell. */
INLINE int part_alike(const tf_screen *s, int n, ptrdiff_t a, ptrdiff_t b) {
    unsigned differ = 0, agree = 0;
    for (ptrdiff_t i = 0; i < n; i += LANES) {
        const unsigned rows = (1 << (n - i < LANES ? n - i : LANES)) - 1, apart = rows_taken(s, a, i) ^ rows_taken(s, b, i);
        differ |= apart & rows, agree |= ~apart & rows;
    }
    return !differ || !agree;
}

/* The lowest open cut of the first ordering that has one, if all the open cuts must gain the same. Otherwise -1. */
INLINE int break_tie(const tf_screen *s, const tf_sketch *node, int32_t bar) {
    const tf_cuts *cuts = s->cuts;
    const ptrdiff_t first = cuts->open[0], stop = cuts->open[s->n_open - 1] + 1;
    ints lowest = splat(INT32_MAX);
    for (ptrdiff_t i = first; i < stop; i += LANES) {
        const ints taken = load(cuts->sums + i) & 255;
        const mask is_open = below(splat(bar - 1), load(cuts->gains + i)) & first_lanes(stop - i);
        const mask is_first = is_open & equal(load(cuts->orderings + i), splat(cuts->orderings[first]));
        lowest = smaller(lowest, pick(is_first, taken << 16 | counting_from(i), lowest));
        if (has_bytes(node->kind)) {
            if (node->slack && lane_bits(is_open & ~take_alike(cuts, node, i, first))) return -1;
            continue;
        }
        const mask is_same = is_first & equal(taken, splat(cuts->sums[first] & 255));
        for (unsigned others = lane_bits(is_open & ~is_same); others; others &= others - 1)
            if (!part_alike(s, node->n, first, i + tf_trailing_zeros(others))) return -1;
    }
    return smallest(lowest) & 0xFFFF;
}

/* Tells whether it is sure which side is the heavier. */
INLINE int describe_sides(tf_screen *s, const tf_sketch *node, int cut) {
    const int32_t *sums = s->cuts->sums + cut;
    int32_t taken = 0, left_classes = 0, right_classes = 0;
    if (!has_bytes(node->kind)) taken = node->is_packed ? *sums & 255 : *sums >> 8;
    for (size_t k = 1; has_bytes(node->kind) && k <= (size_t)node->n_sums; k++) {
        const int32_t own = byte_of(sums, TF_CUT_PITCH, k);
        taken += own, left_classes += own > 0, right_classes += own < byte_of(node->totals, 1, k);
    }
    s->is_pure[0] = left_classes == node->n_outputs, s->is_pure[1] = right_classes == node->n_outputs;
    s->is_left_heavier = 2 * taken > node->weight;
    return abs(2 * taken - node->weight) >= node->weight_error;
}

/* Lists in `open` the cuts that may be the best. Returns the one that surely is, or -1. */
ROUTINE int screen(tf_screen *s, const tf_sketch *node) {
    tf_cuts *const cuts = s->cuts;
    const int n_cuts = add_up_pairs(s, node);
    const int32_t highest = score_any_cuts(cuts, node, n_cuts);
    s->n_open = 0;
    if (highest < 0) return -1;
    const float lowest_open = ((floats)splat(highest))[0] - 2 * node->slack;
    s->lowest_open = lowest_open > s->lowest_open ? lowest_open : s->lowest_open;
    const int32_t bar = ((ints)((floats){0} + s->lowest_open))[0];
    ptrdiff_t n_open = 0;
    ints places = counting_from(0);
    for (ptrdiff_t i = 0; i < n_cuts; i += LANES, places += LANES)
        n_open += keep(below(splat(bar - 1), load(cuts->gains + i)), places, cuts->open + n_open);
    s->n_open = n_open;
    if (!n_open || !bar) return -1; /* cuts that gain nothing have a rule of their own */
    const int best = n_open == 1 ? cuts->open[0] : break_tie(s, node, bar);
    return best >= 0 && describe_sides(s, node, best) ? best : -1;
}
