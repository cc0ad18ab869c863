/* Fetching, choosing and moving a node's rows. */

ROUTINE tf_span gather(const uint8_t *column, size_t stride, int32_t code_mask, const int32_t *rows, int n, int32_t *codes) {
    ints low = splat(INT32_MAX), high = splat(0);
    for (int i = 0; i < n; i += LANES) {
        ints code = fetch(column, stride, rows + i, n - i) & code_mask;
        store(codes + i, code);
        low = pick(first_lanes(n - i), smaller(low, code), low);
        high = pick(first_lanes(n - i), larger(high, code), high);
    }
    return (tf_span){smallest(low), largest(high)};
}

/* Lists the positions whose code is at least `from` and below `to`. */
ROUTINE int select_between(const int32_t *codes, int n, int32_t from, int32_t to, int32_t *positions) {
    int count = 0;
    for (int i = 0; i < n; i += LANES)
        count += keep(between(load(codes + i), from, to) & first_lanes(n - i), counting_from(i), positions + count);
    return count;
}

/* The two rows nearest to a cut, one from each side. */
ROUTINE void find_neighbours(const int32_t *codes, int n, int32_t cut, const int32_t *rows, int32_t *neighbours) {
    ints under = splat(-1), over = splat(INT32_MAX), row_under = {0}, row_over = {0};
    for (int i = 0; i < n; i += LANES) {
        ints code = load(codes + i), row = load(rows + i);
        mask is_left = below(code, splat(cut)), live = first_lanes(n - i);
        mask rises = live & is_left & below(under, code), falls = live & ~is_left & below(code, over);
        under = pick(rises, code, under), row_under = pick(rises, row, row_under);
        over = pick(falls, code, over), row_over = pick(falls, row, row_over);
    }
    neighbours[0] = largest(pick(equal(under, splat(largest(under))), row_under, splat(0)));
    neighbours[1] = largest(pick(equal(over, splat(smallest(over))), row_over, splat(0)));
}

/* In each list, moves the items below the cut to the front, keeping both sides in order. Returns their number. */
ROUTINE int partition(const int32_t *codes, int n, int32_t cut, int32_t *lists, int n_lists, size_t pitch, int32_t *scratch) {
    int n_left = 0;
    for (int32_t *items = lists; n_lists--; items += pitch) {
        const ints next_node = load(items + n); /* whole vectors are written, so it needs restoring */
        int n_right = n_left = 0;
        for (int i = 0; i < n; i += LANES) {
            ints item = load(items + i);
            mask is_left = below(load(codes + i), splat(cut)), live = first_lanes(n - i);
            n_left += keep(is_left & live, item, items + n_left);
            n_right += keep(~is_left & live, item, scratch + n_right);
        }
        for (int i = 0; i < n_right; i += LANES) store(items + n_left + i, load(scratch + i));
        store(items + n, next_node);
    }
    return n_left;
}

/* For distinct keys, the number of smaller ones is the place in sorted order. */
ROUTINE void count_smaller(const int32_t *keys, int n, int32_t *counts) {
    for (int i = 0; i < n; i += LANES) {
        ints key = load(keys + i), count = splat(0);
        for (int j = 0; j < n; j++) count = add_where(below(splat(keys[j]), key), count, splat(1));
        store(counts + i, count);
    }
}
