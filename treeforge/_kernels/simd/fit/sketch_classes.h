/* Sketching a small node whose classes have whole weights: each class gets a byte of its rows' words. */

INLINE int32_t byte_of(const int32_t *words, size_t pitch, size_t k) { return (uint32_t)words[k / 4 * pitch] >> k % 4 * 8 & 255; }

INLINE floats class_term(const int kind, ints weight) {
    return kind == TF_ENTROPY ? times_logarithm(weight) : to_floats(weight) * to_floats(weight);
}

/* Gini's gains are quotients below W, so two that differ do so by 16 / W**4 or more. Up to this weight, float32 shows that. */
enum { EXACT_GINI_WEIGHT = 36 };

/* For each unit of weight. Gini's sums of squares are exact, and fewer than ten roundings follow.
 * Entropy has terms of twice the weight in all, each off by 1 / 8000. */
static const float GINI_SLACK = 1e-5f, ENTROPY_SLACK = 4e-4f;

INLINE floats class_slack(int kind, ints weight) {
    if (kind == TF_ENTROPY) return ENTROPY_SLACK * to_floats(weight);
    return GINI_SLACK * to_floats(pick(below(splat(EXACT_GINI_WEIGHT), weight), weight, splat(0)));
}

INLINE mask is_of_class(const int32_t *slots, int n_outputs, size_t pitch, int32_t slot) {
    mask is_own = equal(load(slots), splat(slot));
    for (int output = 1; output < n_outputs; output++) is_own |= equal(load(slots + output * pitch), splat(slot));
    return is_own;
}

/* Fills a word with up to four classes, or the first with the rows and three. A class of -1 is none. Returns the lanes' weights. */
INLINE ints pack_word(const int n_outputs, const int32_t *counts, const int32_t *classes, ptrdiff_t w, tf_sketch *node) {
    const int32_t *slots = node->slots, n = node->n, own[4] = {classes[0], classes[1], classes[2], classes[3]};
    int32_t *words = node->words + w * TF_ROW_PITCH;
    wrapping sum = {0}, weight = {0};
    ptrdiff_t i = 0;
    do {
        const wrapping count = (wrapping)only_rows(load(counts + i), n - i);
        ints word = only_rows(splat(w == 0), n - i);
#pragma GCC unroll 4
        for (int byte = 0; byte < 4; byte++)
            word = add_where(is_of_class(slots + i, n_outputs, node->pitch, own[byte]), word, (ints)(count << 8 * byte));
        store(words + i, word);
        sum += (wrapping)word, weight += count;
    } while ((i += LANES) < n);
    node->totals[w] = total((ints)sum);
    return (ints)weight;
}

/* The node has `n_sums` of `classes`, which have a -1 before them and three after. Tells whether its weight fits a byte. */
ROUTINE int sketch_classes(const int32_t *counts, const int32_t *classes, tf_sketch *node) {
    const size_t n_classes = node->n_sums;
    ints weights = {0};
    node->n_words = n_classes / 4 + 1;
    for (size_t w = 0; w <= n_classes / 4; w++)
        weights = node->n_outputs == 1 ? pack_word(1, counts, classes + 4 * w - 1, w, node)
                                       : pack_word(node->n_outputs, counts, classes + 4 * w - 1, w, node);
    const int32_t weight = total(weights);
    if (weight > TF_BYTE_WEIGHT) return 0;
    node->weight = weight * node->n_outputs, node->weight_error = 0;
    int32_t squares = 0, heaviest = 0;
    for (size_t k = 1; k <= n_classes; k++) {
        const int32_t own = byte_of(node->totals, 1, k), key = own << 16 | k;
        squares += own * own, heaviest = key > heaviest ? key : heaviest;
    }
    node->commonest = classes[(heaviest & 0xFFFF) - 1];
    if (node->kind == TF_ENTROPY) {
        node->unsplit = -times_logarithm(splat(node->weight))[0];
        for (size_t k = 1; k <= n_classes; k++) node->unsplit += times_logarithm(splat(byte_of(node->totals, 1, k)))[0];
    } else {
        node->unsplit = (float)squares / node->weight;
    }
    node->slack = class_slack(node->kind, splat(node->weight))[0];
    return 1;
}

/* The rows that are not of the class `slot`. */
ROUTINE int count_others(const int32_t *slots, int n, int32_t slot) {
    ints count = {0};
    for (int i = 0; i < n; i += LANES) count = add_where(~equal(load(slots + i), splat(slot)) & first_lanes(n - i), count, splat(1));
    return total(count);
}
