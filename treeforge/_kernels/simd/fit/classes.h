/* Counting a node's classes with one pass for each, which beats one scattered pass while they are few. */

/* Lists the classes that occur, of those from 0 to 31. */
ROUTINE int list_classes(const int32_t *slots, int n, int32_t *classes) {
    ints seen = {0};
    for (int i = 0; i < n; i += LANES)
        seen |= (ints)((wrapping)pick(first_lanes(n - i), splat(1), splat(0)) << (wrapping)load(slots + i));
    int count = 0;
    for (uint32_t bits = all_bits(seen); bits; bits &= bits - 1) classes[count++] = __builtin_ctz(bits);
    return count;
}

/* Adds to `weights`, by class, the rows whose code is at least `from` and below `to`. */
ROUTINE tf_share weigh_classes(const int32_t *codes, int32_t from, int32_t to, const tf_class_node *node, int64_t *weights) {
    const int n = node->n;
    tf_share share = {0, 0};
    for (int k = 0; k < node->n_classes; k++) {
        ints weight = {0}, own = splat(node->classes[k]);
        for (int i = 0; i < n; i += LANES) {
            mask chosen = equal(load(node->slots + i), own) & between(load(codes + i), from, to) & first_lanes(n - i);
            weight = add_where(chosen, weight, load(node->counts + i));
            share.rows += __builtin_popcount(lane_bits(chosen));
        }
        weights[node->classes[k]] += total(weight);
        share.weight += total(weight);
    }
    return share;
}

/* Fills `words` for pair_classes. */
ROUTINE void pack_classes(const tf_class_node *node) {
    for (int i = 0; i < node->n; i += LANES) {
        ints slot = load(node->slots + i), word = {0};
        wrapping count = (wrapping)load(node->counts + i);
        for (int k = 0; k < node->n_classes; k++) {
            word = add_where(equal(slot, splat(node->classes[k])), k % 4 ? word : splat(0), (ints)(count << k % 4 * 8));
            store(node->words + k / 4 * TF_MAX_PAIR_ROWS + i, word);
        }
    }
}
