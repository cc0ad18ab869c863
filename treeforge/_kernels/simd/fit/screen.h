/* One upper bound for each of the features that a small node has drawn. It adds up rows as pairs.h does, but in one loop
 * over the features, in float32, and without looking for the cut. Only the one or two that can win are then searched. */

enum { GINI_OF_TWO, GINI, ENTROPY, SQUARES };

/* x log2(x), to within x / 8000. */
INLINE floats times_logarithm(ints whole) {
    floats x = to_floats(whole), m = (floats)(((ints)x & 0x7FFFFF) | 0x3F800000);
    floats of_mantissa = -2.49835315f + m * (4.02921139f + m * (-2.07833517f + m * (0.62603218f - m * 0.07844068f)));
    return x * (to_floats(((ints)x >> 23) - 127) + of_mantissa);
}

/* The gains of a vector of cuts, plus `offset`. */
INLINE ints class_gains(const int kind, const int32_t *codes, ints cut, const tf_class_node *node, float offset) {
    const int n_classes = kind == GINI_OF_TWO ? 2 : node->n_classes;
    ints left_weight = {0}, bytes = {0};
    floats left_terms = {0}, right_terms = {0};
    for (int k = 0; k < n_classes; k++, bytes >>= 8) {
        if (k % 4 == 0) bytes = add_up_below(codes, node->words + k / 4 * TF_MAX_PAIR_ROWS, node->n, cut);
        ints left = bytes & 255, right = (int32_t)node->totals[node->classes[k]] - left;
        if (kind == GINI_OF_TWO || k < node->n_first_classes) left_weight += left;
        left_terms += kind == ENTROPY ? times_logarithm(left) : to_floats(left) * to_floats(left);
        right_terms += kind == ENTROPY ? times_logarithm(right) : to_floats(right) * to_floats(right);
    }
    ints right_weight = node->weight - left_weight;
    floats taken = to_floats(left_weight), rest = to_floats(right_weight), gain;
    if (kind == ENTROPY)
        gain = left_terms + right_terms - (times_logarithm(left_weight) + times_logarithm(right_weight)) * (float)node->n_outputs;
    else
        gain = (left_terms * rest + right_terms * taken) / (taken * rest);
    return pick(between(left_weight, 1, node->weight), (ints)(gain + offset), splat(-1));
}

/* A row's word has its residual, a count of one in seven bits, and a byte of weight. Each residual is off by less than one,
 * and they add up to zero, so the sum of a side is off by less than the weight of either. */
INLINE ints square_gains(const int32_t *codes, ints cut, const tf_class_node *node, int min_rows) {
    ints left = add_up_below(codes, node->words, node->n, cut), taken = left & 255, rest = node->weight - taken;
    ints excess = larger(left >> 15, -(left >> 15)) + smaller(taken, rest);
    floats gain = gain_at(to_floats(excess), to_floats(taken), to_floats(rest));
    return pick(between(left >> 8 & 127, min_rows, node->n - min_rows + 1), (ints)gain, splat(-1));
}

/* The bits of the highest gain, or a negative number if no cut is allowed. The cuts tried are the shortest list that must
 * hold the best: those that `list_cuts` gives, or every code of the span. */
INLINE int32_t highest_gain(const int kind, const int32_t *codes, tf_span span, const tf_class_node *node, int min_rows, float offset) {
    int32_t room[TF_MAX_PAIR_ROWS + 2 * LANES];
    const int by_span = span.high - span.low < node->n_cuts, n_cuts = by_span ? span.high - span.low : node->n_cuts;
    const int32_t *cuts = by_span ? NULL : list_cuts(codes, node, room);
    ints highest = splat(-1);
    for (int i = 0; i < n_cuts; i += LANES) {
        ints cut = pick(first_lanes(n_cuts - i), by_span ? counting_from(span.low + 1 + i) : load(cuts + i), splat(0));
        highest = larger(highest, kind == SQUARES ? square_gains(codes, cut, node, min_rows)
                                                  : class_gains(kind, codes, leaving_rows(codes, node->n, cut, min_rows), node, offset));
    }
    return largest(highest);
}

/* Returns the place of the highest bound. */
INLINE int screen(const int kind, const tf_screen *shared, const tf_class_node *shared_node, float offset) {
    const tf_screen s = *shared; /* copies, which no store can change */
    const tf_class_node node = *shared_node;
    const tf_span any_span = {0, TF_MAX_PAIR_ROWS};
    int32_t codes[TF_MAX_PAIR_ROWS + LANES], highest = INT32_MIN;
    int leader = 0;
    for (int f = 0; f < s.count; f++) {
        const tf_field *field = s.fields + s.features[f];
        tf_span span = any_span;
        int varies;
        if (node.n <= LANES && !field->has_missing) { /* the span would save nothing */
            ints code = unpack_lanes(s.words, s.pitch, field);
            store(codes, code);
            varies = lane_bits(~equal(code, splat(code[0])) & first_lanes(node.n));
        } else {
            span = unpack_all(s.words, s.pitch, field, node.n, codes);
            varies = span.low < span.high;
        }
        int32_t bound = varies ? TF_UNBOUNDED : TF_CONSTANT;
        if (varies && !field->is_categorical) {
            bound = TF_NO_CUT;
            for (int turns = field->has_missing && span.low == 0;; span = any_span) {
                int32_t gain = highest_gain(kind, codes, span, &node, s.min_rows, offset);
                bound = gain > bound ? gain : bound;
                if (!turns--) break;
                for (int i = 0; i < node.n; i += LANES) store(codes + i, (load(codes + i) - 1) & 0x3FFFFFFF); /* missing last */
            }
        }
        s.bounds[f] = bound;
        leader = bound > highest ? f : leader;
        highest = bound > highest ? bound : highest;
    }
    return leader;
}

ROUTINE int screen_gini(const tf_screen *s, const tf_class_node *node) {
    const float offset = 1e-5 * node->weight * node->n_outputs - node->unsplit;
    return node->n_classes == 2 ? screen(GINI_OF_TWO, s, node, offset) : screen(GINI, s, node, offset);
}

/* `unsplit` is the node's weight times its entropy in bits. */
ROUTINE int screen_entropy(const tf_screen *s, const tf_class_node *node) {
    return screen(ENTROPY, s, node, 4e-4 * node->weight * node->n_outputs + node->unsplit);
}

/* The residuals are those of the terms, without their lowest `shift` bits. Rounding their running sum keeps the total zero. */
ROUTINE int screen_sums(const tf_screen *s, int n, const int32_t *counts, const int64_t *terms, const tf_sum_node *sums, int shift) {
    int32_t words[TF_MAX_PAIR_ROWS + LANES];
    int64_t mean = (double)sums->sum / sums->weight, running = (int64_t)1 << (shift - 1), before = 0;
    for (int i = 0; i < n; i++) {
        running += terms[i] - counts[i] * mean;
        words[i] = (uint32_t)((running >> shift) - before) << 15 | 1 << 8 | counts[i];
        before = running >> shift;
    }
    store(words + n, splat(0));
    return screen(SQUARES, s, &(tf_class_node){.n = n, .n_cuts = n, .weight = sums->weight, .words = words}, 0);
}
