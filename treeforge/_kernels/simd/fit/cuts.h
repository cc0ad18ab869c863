/* All cuts of a small node whose weights are whole, for any number of outputs: first what each takes, then its gain.
 * The sums are below 2**52, so doubles hold them exactly. A cut that is not allowed takes no weight. */

INLINE longs load_longs(const int64_t *from) { return (longs)load(from); }
INLINE doubles exact_doubles(longs v) { return (doubles)(v | 0x4330000000000000) - 0x1p52; }
INLINE doubles nan_unless(longs is_kept, doubles v) { return (doubles)((longs)v | ~is_kept); }
INLINE longs add_long_where(mask m, longs a, int64_t b) { return a + (longs)pick(m, (ints)((longs){0} + b), splat(0)); }

/* Each code in both halves of a 64-bit lane, so that a comparison masks all of it. */
INLINE ints code_pairs(const int32_t *codes) {
    half_ints narrow;
    memcpy(&narrow, codes, sizeof narrow);
    longs wide = tf_convert(narrow, longs);
    return (ints)(wide | wide << 32);
}

/* As in pairs.h: each lane takes one row's code as its cut. */
INLINE void take_by_pairs(const int32_t *codes, int32_t first_cut, int min_rows, tf_cuts *cuts) {
    const size_t n = cuts->n;
    store(cuts->codes, cuts_at(codes, 0, n, first_cut, min_rows));
    for (size_t i = 0; i < n; i += HALF) {
        ints cut = code_pairs(cuts->codes + i), weight = {0};
        longs sum = {0};
        for (size_t j = 0; j < n; j++) {
            mask is_left = below(splat(codes[j]), cut);
            weight = add_where(is_left, weight, splat(cuts->counts[j]));
            sum = add_long_where(is_left, sum, cuts->terms[j]);
        }
        store(cuts->weights + i, (ints)((longs)weight & INT32_MAX));
        store(cuts->sums + i, (ints)sum);
        for (int k = 1; k < cuts->n_outputs; k++) {
            const int64_t *terms = cuts->terms + k * cuts->pitch;
            sum = (longs){0};
            for (size_t j = 0; j < n; j++) sum = add_long_where(below(splat(codes[j]), cut), sum, terms[j]);
            store(cuts->sums + k * TF_CUT_PITCH + i, (ints)sum);
        }
    }
    cuts->count = n;
}

/* Only the ranks take quadratic time. There is a cut before each sorted row. */
INLINE void take_in_order(const int32_t *codes, int32_t first_cut, int min_rows, tf_cuts *cuts) {
    const ptrdiff_t n = cuts->n, count = n - min_rows + 1;
    int32_t ranks[TF_MAX_PAIR_ROWS], ties[TF_MAX_PAIR_ROWS], order[TF_MAX_PAIR_ROWS];
    for (ptrdiff_t i = 0; i < n; i += 2 * LANES) {
        ints code[2] = {load(codes + i), load(codes + i + LANES)}, lower[2] = {{0}, {0}};
        for (ptrdiff_t j = 0; j < n; j++)
            for (int v = 0; v < 2; v++) lower[v] = add_where(below(splat(codes[j]), code[v]), lower[v], splat(-1));
        for (int v = 0; v < 2; v++) store(ranks + i + v * LANES, -lower[v]), store(ties + i + v * LANES, splat(0));
    }
    for (ptrdiff_t i = 0; i < n; i++) order[ranks[i] + ties[ranks[i]]++] = i;

    int64_t *restrict weights = cuts->weights, *restrict sums = cuts->sums, weight = 0, sum = 0;
    int32_t *restrict sorted = cuts->codes;
    const int64_t *terms = cuts->terms;
    const int32_t *counts = cuts->counts;
    for (ptrdiff_t place = 0; place < count; place++) {
        const ptrdiff_t row = order[place];
        sorted[place] = codes[row], weights[place] = weight & -(int64_t)(ranks[row] == place), sums[place] = sum;
        weight += counts[row], sum += terms[row];
    }
    for (ptrdiff_t place = 1; place < count && (place < min_rows || sorted[place] < first_cut); place++) weights[place] = 0;
    store(weights + count, splat(0));
    for (int k = 1; k < cuts->n_outputs; k++) {
        terms += cuts->pitch, sums += TF_CUT_PITCH, sum = 0;
#pragma GCC unroll 2
        for (ptrdiff_t place = 0; place < count; place++) sums[place] = sum, sum += terms[order[place]];
    }
    cuts->count = count;
}

/* Every way to part the rows. The bits of a cut's code are the rows that it takes; the last is never taken. */
INLINE void take_subsets(tf_cuts *cuts) {
    cuts->count = 1 << (cuts->n - 1);
    for (int i = 0; i < cuts->count; i += LANES) store(cuts->codes + i, counting_from(i));
    for (int i = 0; i < cuts->count; i += HALF) {
        ints bits = code_pairs(cuts->codes + i);
        bits = pick(below(bits, splat(cuts->count)), bits, splat(0));
        for (int k = -1; k < cuts->n_outputs; k++) {
            longs sum = {0};
            for (int j = 0; j < cuts->n - 1; j++)
                sum = add_long_where(below(splat(0), bits & 1 << j), sum, k < 0 ? cuts->counts[j] : cuts->terms[k * cuts->pitch + j]);
            store((k < 0 ? cuts->weights : cuts->sums + k * TF_CUT_PITCH) + i, (ints)sum);
        }
    }
}

/* The gain of squared_error.pyx, operation for operation. */
INLINE doubles squared_error_gains(const tf_cuts *cuts, int i, doubles taken, doubles rest) {
    doubles squares = {0};
    for (int k = 0; k < cuts->n_outputs; k++) {
        doubles left = exact_doubles(load_longs(cuts->sums + k * TF_CUT_PITCH + i));
        doubles imbalance = left * rest - ((double)cuts->totals[k] - left) * taken;
        squares += imbalance * imbalance;
    }
    return squares / (taken * rest);
}

/* A little more than the gain of poisson.pyx. Since ln(1 + u) <= u (6 + u) / (6 + 4u), a side that finds f where it
 * expects e has a deviance of at most (f - e)**2 (2e + f) / (2e (e + 2f)), which is tight unless f is several times e. */
INLINE doubles poisson_bounds(const tf_cuts *cuts, int i, doubles taken, doubles rest) {
    doubles bound = {0};
    for (int k = 0; k < cuts->n_outputs; k++) {
        const double total = cuts->totals[k], mean = cuts->origins[k] + total / cuts->weight;
        doubles left = exact_doubles(load_longs(cuts->sums + k * TF_CUT_PITCH + i)), right = total - left;
        doubles imbalance = left * rest - right * taken, own = mean * taken, other = mean * rest;
        left += cuts->origins[k] * taken, right += cuts->origins[k] * rest;
        doubles under_left = own * (own + 2 * left), under_right = rest * (other + 2 * right);
        doubles above = (2 * own + left) * under_right + (2 * other + right) * taken * (own + 2 * left);
        bound += nan_unless((longs)(left * right > 0), imbalance * imbalance * above / (under_left * under_right));
    }
    return bound * (0.500000001 / ((double)cuts->weight * cuts->weight));
}

/* Finds the gains of the cuts of an ordering, or without codes of all subsets. Returns the highest. */
ROUTINE double score_cuts(const int32_t *codes, int32_t first_cut, int min_rows, tf_cuts *cuts) {
    if (!codes) take_subsets(cuts);
    else if (cuts->n <= LANES) take_by_pairs(codes, first_cut, min_rows, cuts);
    else take_in_order(codes, first_cut, min_rows, cuts);
    const tf_cuts node = *cuts; /* a copy, which no store can change */
    doubles top = (doubles){0} - INFINITY;
    for (int i = 0; i < node.count; i += HALF) {
        doubles taken = exact_doubles(load_longs(node.weights + i)), rest = (double)node.weight - taken;
        doubles gain = node.origins ? poisson_bounds(&node, i, taken, rest) : squared_error_gains(&node, i, taken, rest);
        gain = nan_unless((longs)(taken > 0), gain);
        store(node.gains + i, (ints)gain);
        top = raise_to(top, gain);
    }
    return largest_double(top);
}

/* The cut of the lowest code among those with the highest gain, which is given. The gains of that code are struck out,
 * and `highest` becomes that of the others. */
ROUTINE int take_best_cut(const tf_cuts *cuts, double *highest) {
    const int count = cuts->count;
    ints lowest = splat(INT32_MAX);
    doubles top = (doubles){0} - INFINITY;
    for (int i = 0; i < count; i += HALF) {
        ints is_best = (ints)((doubles)load(cuts->gains + i) == *highest);
        lowest = smaller(lowest, (code_pairs(cuts->codes + i) | ~is_best) & INT32_MAX);
    }
    const ints code = splat(smallest(lowest));
    int best = 0;
    for (int i = 0; i < count; i += HALF) {
        doubles gain = (doubles)load(cuts->gains + i);
        mask is_same = equal(code_pairs(cuts->codes + i), code);
        unsigned found = reaching((doubles)pick(is_same, (ints)gain, splat(-1)), -INFINITY);
        best = found ? i + tf_trailing_zeros(found) : best;
        gain = (doubles)pick(is_same, splat(-1), (ints)gain);
        store(cuts->gains + i, (ints)gain);
        top = raise_to(top, gain);
    }
    *highest = largest_double(top);
    return best;
}
