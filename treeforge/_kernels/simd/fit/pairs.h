/* The best cut of a small node, with no sort. Each lane takes one row's code as its cut and adds up the rows below it.
 * The gains repeat, operation for operation, the formulas in criteria/. A lane with nothing to its left gets NaN. */

/* Zero for a cut that leaves too few rows on a side. */
INLINE ints leaving_rows(const int32_t *codes, int n, ints cut, int min_rows) {
    if (min_rows == 1) return cut;
    ints rows = {0};
    for (size_t j = 0; j < (size_t)n; j++) rows = add_where(below(splat(codes[j]), cut), rows, splat(1));
    return pick(between(rows, min_rows, n - min_rows + 1), cut, splat(0));
}

/* The next cuts of a list of `n`; zero for those that are not allowed. */
INLINE ints cuts_at(const int32_t *codes, int i, int n, int32_t first_cut, int min_rows) {
    ints code = load(codes + i);
    return leaving_rows(codes, n, pick(first_lanes(n - i) & ~below(code, splat(first_cut)), code, splat(0)), min_rows);
}

/* For each cut, the sum of the words of the rows below it. Words are zero from `n` up to a multiple of four. */
INLINE ints add_up_below(const int32_t *codes, const int32_t *words, int n, ints cut) {
    ints sum = {0};
    for (size_t j = 0; j < (size_t)n; j += 4)
        for (size_t k = j; k < j + 4; k++) sum = add_where(below(splat(codes[k]), cut), sum, splat(words[k]));
    return sum;
}

/* The cuts to try. The gain is strictly convex along a run of rows of one class, so no cut within one is the best. */
INLINE const int32_t *list_cuts(const int32_t *codes, const tf_class_node *node, int32_t *room) {
    if (node->n_cuts == node->n) return codes;
    int count = 0;
    for (int i = 0; i < node->n; i += LANES)
        count += keep(~equal(load(node->slots + i), splat(node->commonest)), load(codes + i), room + count);
    for (int i = 0, half = node->n_cuts / 2; i < half; i += LANES) store(room + half + i, (ints)((wrapping)load(room + i) + 1));
    return room;
}

INLINE void keep_best(const doubles *gains, doubles top, const int32_t *codes, const int32_t *left_weights, int n, tf_cut *best) {
    if (!reaching(top, best->gain)) return;
    double gain = largest_double(top);
    if (gain == best->gain) return;
    int32_t lowest = INT32_MAX, left_weight = 0;
    for (int i = 0; i < n; i += HALF)
        for (unsigned ties = reaching(gains[i / HALF], gain); ties; ties &= ties - 1) {
            int row = i + tf_trailing_zeros(ties);
            left_weight = codes[row] < lowest ? left_weights[row] : left_weight;
            lowest = codes[row] < lowest ? codes[row] : lowest;
        }
    *best = (tf_cut){gain, lowest, left_weight};
}

ROUTINE void pair_classes(const int32_t *codes, int n, int32_t first_cut, int min_rows, const tf_class_node *node, tf_cut *best) {
    int32_t left_weights[TF_MAX_PAIR_ROWS], room[TF_MAX_PAIR_ROWS + 2 * LANES];
    doubles gains[TF_MAX_PAIR_ROWS / HALF], top = (doubles){0} - INFINITY;
    const int32_t *cuts = list_cuts(codes, node, room), n_cuts = node->n_cuts;
    for (int i = 0; i < n_cuts; i += LANES) {
        ints cut = cuts_at(cuts, i, n_cuts, first_cut, min_rows), left_weight = {0}, left_squares = {0}, right_squares = {0}, bytes = {0};
        for (int k = 0; k < node->n_classes; k++, bytes >>= 8) {
            if (k % 4 == 0) bytes = add_up_below(codes, node->words + k / 4 * TF_MAX_PAIR_ROWS, n, cut);
            ints left = bytes & 255, right = (int32_t)node->totals[node->classes[k]] - left;
            if (k < node->n_first_classes) left_weight += left;
            left_squares += left * left;
            right_squares += right * right;
        }
        ints right_weight = node->weight - left_weight;
        ints above = left_squares * right_weight + right_squares * left_weight, under = left_weight * right_weight;
        store(left_weights + i, left_weight);
        top = raise_to(top, gains[i / HALF] = low_half(above) / low_half(under) - node->unsplit);
        if (n_cuts - i > HALF) top = raise_to(top, gains[i / HALF + 1] = high_half(above) / high_half(under) - node->unsplit);
    }
    keep_best(gains, top, cuts, left_weights, n_cuts, best);
}

INLINE doubles squared_error_gain(doubles left_weight, doubles high, doubles low, const tf_sum_node *node) {
    doubles left = high * 0x1p23 + low, right_weight = (double)node->weight - left_weight;
    doubles imbalance = left * right_weight - ((double)node->sum - left) * left_weight;
    return imbalance * imbalance / (left_weight * right_weight);
}

/* A row's two words hold the low 23 bits of its weighted target, and the rest of it above a byte of weight. */
ROUTINE void pair_sums(const int32_t *codes, int n, int32_t first_cut, int min_rows, const tf_sum_node *node, tf_cut *best) {
    int32_t left_weights[TF_MAX_PAIR_ROWS];
    doubles gains[TF_MAX_PAIR_ROWS / HALF], top = (doubles){0} - INFINITY;
    for (int i = 0; i < n; i += LANES) {
        ints cut = cuts_at(codes, i, n, first_cut, min_rows), low = {0}, high = {0};
        for (size_t j = 0; j < (size_t)n; j++) {
            mask is_left = below(splat(codes[j]), cut);
            low = add_where(is_left, low, splat(node->words[2 * j]));
            high = add_where(is_left, high, splat(node->words[2 * j + 1]));
        }
        ints weight = high & 255;
        high = (ints)((wrapping)high >> 8);
        store(left_weights + i, weight);
        top = raise_to(top, gains[i / HALF] = squared_error_gain(low_half(weight), low_half(high), low_half(low), node));
        if (n - i > HALF)
            top = raise_to(top, gains[i / HALF + 1] = squared_error_gain(high_half(weight), high_half(high), high_half(low), node));
    }
    keep_best(gains, top, codes, left_weights, n, best);
}
