/* Counting a node's classes with a sum for each, which beats scattering into an array while they are few. */

enum { LIGHT_COUNT = 32 };

/* Lists the classes that occur, of those from 0 to 31. */
ROUTINE int list_classes(const tf_class_node *node, int32_t *classes) {
    const int32_t *slots = node->slots;
    wrapping seen = {0};
    for (int output = 0; output < node->n_outputs; output++, slots += node->pitch)
        FOR_EACH_VECTOR(i, node->n, is_row, { seen |= (wrapping)add_where(is_row, splat(0), splat(1)) << (wrapping)load(slots + i); })
    int count = 0;
    for (uint32_t bits = all_bits((ints)seen); bits; bits &= bits - 1) classes[count++] = tf_trailing_zeros(bits);
    return count;
}

/* With `n_sums` a constant, the sums stay in registers. The last class is what the others leave. */
INLINE tf_taken weigh_up_to(const int n_sums, const int are_ones, const int32_t *codes, int32_t from, int32_t to,
                            const tf_class_node *node, int64_t *weights) {
    const int n = node->n, last = node->n_classes - 1;
    ints sums[TF_FEW_CLASSES] = {0}, all = {0}, rows = {0};
    FOR_EACH_VECTOR(i, n, is_row, {
        const mask chosen = between(load(codes + i), from, to) & is_row;
        const ints slot = load(node->slots + i), count = are_ones ? splat(1) : load(node->counts + i);
        rows = add_where(chosen, rows, splat(1)), all = add_where(chosen, all, count);
        for (int k = 0; k < n_sums; k++) sums[k] = add_where(chosen & equal(slot, splat(node->classes[k])), sums[k], count);
    })
    const int32_t weight = total(all);
    weights[node->classes[last]] += weight;
    for (int k = 0; k < n_sums && k < last; k++) {
        weights[node->classes[k]] += total(sums[k]);
        weights[node->classes[last]] -= total(sums[k]);
    }
    return (tf_taken){total(rows), weight};
}

/* The same for few slots and light rows, where each slot has a byte in one of two sums. Those are emptied before they overflow. */
INLINE tf_taken weigh_in_bytes(const int32_t *codes, int32_t from, int32_t to, const tf_class_node *node, int64_t *weights) {
    const ptrdiff_t n = node->n, run = TF_BYTE_WEIGHT / node->largest_count * LANES;
    ints sums[TF_FEW_CLASSES] = {{0}}, rows = {0};
    for (ptrdiff_t i = 0; i < n;) {
        ints both = {0}, upper = {0};
        for (const ptrdiff_t stop = i + run < n ? i + run : n; i < stop; i += LANES) {
            mask chosen = between(load(codes + i), from, to);
            if (tf_rarely(n - i < LANES)) chosen &= first_lanes(n - i);
            const ints slot = load(node->slots + i), part = (ints)((wrapping)load(node->counts + i) << ((wrapping)slot * 8 & 31));
            rows = add_where(chosen, rows, splat(1)), both = add_where(chosen, both, part);
            upper = add_where(chosen & below(splat(3), slot), upper, part);
        }
        const ints lower = (ints)((wrapping)both - (wrapping)upper);
        for (int k = 0; k < 4; k++) sums[k] += lower >> 8 * k & 255, sums[4 + k] += upper >> 8 * k & 255;
    }
    int64_t weight = 0;
    for (int k = 0; k < node->n_classes; k++) {
        const int32_t own = total(sums[node->classes[k]]);
        weights[node->classes[k]] += own, weight += own;
    }
    return (tf_taken){total(rows), weight};
}

/* Adds to `weights`, by class, the rows whose code is at least `from` and below `to`. */
ROUTINE tf_taken weigh_classes(const int32_t *codes, int32_t from, int32_t to, const tf_class_node *node,
                               int64_t *weights) {
    if (node->n_classes <= 2 && node->largest_count == 1) return weigh_up_to(1, 1, codes, from, to, node, weights);
    if (node->n_classes <= 2) return weigh_up_to(1, 0, codes, from, to, node, weights);
    if (HAS_SHUFFLES && node->largest_count && node->largest_count < LIGHT_COUNT) return weigh_in_bytes(codes, from, to, node, weights);
    if (node->n_classes <= 4) return weigh_up_to(3, 0, codes, from, to, node, weights);
    return weigh_up_to(TF_FEW_CLASSES - 1, 0, codes, from, to, node, weights);
}
