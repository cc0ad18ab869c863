/* The best cut of a small node, with no sort. Each lane takes one row's code as its cut and adds up the rows below it.
 * The gains repeat, operation for operation, the formulas in criteria/. A lane with nothing to its left gets NaN. */

INLINE ints cuts_at(const int32_t *codes, int i, int n, int32_t first_cut) {
    ints code = load(codes + i);
    return pick(first_lanes(n - i) & ~below(code, splat(first_cut)), code, splat(0));
}

INLINE void keep_best(const doubles *gains, doubles top, const int32_t *codes, const int32_t *left_weights, int n, tf_cut *best) {
    double gain = largest_double(top);
    if (!(gain > best->gain)) return;
    int32_t lowest = INT32_MAX, left_weight = 0;
    for (int i = 0; i < n; i += HALF)
        for (unsigned ties = reaching(gains[i / HALF], gain); ties; ties &= ties - 1) {
            int row = i + __builtin_ctz(ties);
            left_weight = codes[row] < lowest ? left_weights[row] : left_weight;
            lowest = codes[row] < lowest ? codes[row] : lowest;
        }
    *best = (tf_cut){gain, lowest, left_weight};
}

ROUTINE void pair_classes(const int32_t *codes, int n, int32_t first_cut, const tf_class_node *node, tf_cut *best) {
    int32_t left_weights[TF_MAX_PAIR_ROWS], numerators[TF_MAX_PAIR_ROWS], denominators[TF_MAX_PAIR_ROWS];
    for (int i = 0; i < n; i += LANES) {
        ints cut = cuts_at(codes, i, n, first_cut), left_weight = {0}, left_squares = {0}, right_squares = {0}, bytes = {0};
        for (int k = 0; k < node->n_classes; k++, bytes >>= 8) {
            if (k % 4 == 0) {
                const int32_t *words = node->words + k / 4 * n;
                bytes = splat(0);
                for (int j = 0; j < n; j++) bytes = add_where(below(splat(codes[j]), cut), bytes, splat(words[j]));
            }
            ints left = bytes & 255, right = (int32_t)node->totals[node->classes[k]] - left;
            left_weight += left;
            left_squares += left * left;
            right_squares += right * right;
        }
        ints right_weight = node->weight - left_weight;
        store(left_weights + i, left_weight);
        store(numerators + i, left_squares * right_weight + right_squares * left_weight);
        store(denominators + i, left_weight * right_weight);
    }
    doubles gains[TF_MAX_PAIR_ROWS / HALF], top = (doubles){0} - INFINITY;
    for (int i = 0; i < n; i += HALF) {
        gains[i / HALF] = to_doubles(load_half(numerators + i)) / to_doubles(load_half(denominators + i)) - node->unsplit;
        top = raise_to(top, gains[i / HALF]);
    }
    keep_best(gains, top, codes, left_weights, n, best);
}

/* A row's two words hold the low 23 bits of its weighted target, and the rest of it above a byte of weight. */
ROUTINE void pair_sums(const int32_t *codes, int n, int32_t first_cut, const tf_sum_node *node, tf_cut *best) {
    int32_t left_weights[TF_MAX_PAIR_ROWS], lows[TF_MAX_PAIR_ROWS], highs[TF_MAX_PAIR_ROWS];
    for (int i = 0; i < n; i += LANES) {
        ints cut = cuts_at(codes, i, n, first_cut), low = {0}, high = {0};
        for (int j = 0; j < n; j++) {
            mask is_left = below(splat(codes[j]), cut);
            low = add_where(is_left, low, splat(node->words[2 * j]));
            high = add_where(is_left, high, splat(node->words[2 * j + 1]));
        }
        store(left_weights + i, high & 255);
        store(lows + i, low);
        store(highs + i, high >> 8 & 0xFFFFFF);
    }
    doubles gains[TF_MAX_PAIR_ROWS / HALF], top = (doubles){0} - INFINITY;
    for (int i = 0; i < n; i += HALF) {
        doubles left_weight = to_doubles(load_half(left_weights + i)), right_weight = (double)node->weight - left_weight;
        doubles left = to_doubles(load_half(highs + i)) * 0x1p23 + to_doubles(load_half(lows + i));
        doubles difference = left * right_weight - ((double)node->sum - left) * left_weight;
        gains[i / HALF] = difference * difference / (left_weight * right_weight);
        top = raise_to(top, gains[i / HALF]);
    }
    keep_best(gains, top, codes, left_weights, n, best);
}
