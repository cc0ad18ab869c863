/* Sketching a small node whose classes have whole weights: each class gets a byte of its rows' words. */

INLINE uint32_t byte_of(const int32_t *words, size_t pitch, int k) { return (uint32_t)words[k / 4 * pitch] >> k % 4 * 8 & 255; }

INLINE floats class_term(const int kind, ints weight) {
    return kind == TF_ENTROPY ? times_logarithm(weight) : to_floats(weight) * to_floats(weight);
}

/* Up to this weight, gini's gains are quotients of small numbers, which float32 puts in their true order. */
enum { EXACT_GINI_WEIGHT = 36 };

INLINE mask is_of_class(const tf_sketch *node, ptrdiff_t i, int32_t slot) {
    mask is_own = equal(load(node->slots + i), splat(slot));
    for (int output = 1; tf_rarely(output < node->n_outputs); output++) is_own |= equal(load(node->slots + output * node->pitch + i), splat(slot));
    return is_own;
}

/* Returns the node's weight. If that exceeds a byte, the words are of no use. */
INLINE int32_t pack_classes(const int32_t *counts, const int32_t *classes, tf_sketch *node) {
    const int n = node->n, n_classes = node->n_sums;
    ints weight = {0};
    for (int w = 0; w <= n_classes / 4; w++) {
        ints sum = weight = splat(0);
        for (ptrdiff_t i = 0; i < n; i += LANES) {
            const mask is_row = first_lanes(n - i);
            const wrapping count = (wrapping)pick(is_row, load(counts + i), splat(0));
            ints word = pick(is_row, splat(w == 0), splat(0));
            for (int byte = 0; byte < 4; byte++) { /* with no branch for the number of classes, which is hard to foresee */
                const int k = 4 * w + byte;
                if (k) word = add_where(is_of_class(node, i, classes[k - 1] | (n_classes - k) >> 31), word, (ints)(count << 8 * byte));
            }
            store(node->words + w * TF_ROW_PITCH + i, word);
            sum = (ints)((wrapping)sum + (wrapping)word), weight += (ints)count;
        }
        node->totals[w] = total(sum);
    }
    return total(weight);
}

/* The node has `n_sums` of `classes`. Tells whether its weight fits a byte. */
ROUTINE int sketch_classes(const int32_t *counts, const int32_t *classes, tf_sketch *node) {
    node->n_words = node->n_sums / 4 + 1;
    const int32_t weight = pack_classes(counts, classes, node);
    if (weight > TF_BYTE_WEIGHT) return 0;
    node->weight = weight * node->n_outputs, node->weight_error = node->first_telling = 0;
    float terms = 0;
    uint32_t heaviest = 0;
    for (int k = 1; k <= node->n_sums; k++) {
        const uint32_t own = byte_of(node->totals, 1, k);
        terms += node->kind == TF_ENTROPY ? times_logarithm(splat(own))[0] : own * own;
        heaviest = (own << 24 | k) > heaviest ? own << 24 | k : heaviest;
    }
    node->commonest = classes[(heaviest & 0xFFFFFF) - 1];
    if (node->kind == TF_ENTROPY) {
        node->unsplit = terms - times_logarithm(splat(node->weight))[0], node->slack = 4e-4f * node->weight;
    } else {
        node->unsplit = terms / node->weight, node->slack = node->weight > EXACT_GINI_WEIGHT ? 1e-5f * node->weight : 0;
    }
    return 1;
}

/* The rows that are not of the class `slot`. */
ROUTINE int count_others(const int32_t *slots, int n, int32_t slot) {
    int count = 0;
    for (int i = 0; i < n; i += LANES) count += tf_count_ones(lane_bits(~equal(load(slots + i), splat(slot)) & first_lanes(n - i)));
    return count;
}
