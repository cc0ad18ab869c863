/* Fetching, choosing and moving a node's rows. */

/* Codes are little-endian and 1 to 4 bytes wide: read four and mask. */
ROUTINE tf_span gather(const uint8_t *column, size_t stride, int32_t code_mask, const int32_t *rows, int n, int32_t *codes) {
#pragma GCC unroll 4
    for (int i = 0; i < n; i++) {
        const uint8_t *b = column + (uint32_t)rows[i] * stride;
        codes[i] = b[0] | b[1] << 8 | b[2] << 16 | (uint32_t)b[3] << 24;
    }
    ints any = splat(codes[0] & code_mask), low = any, high = any;
    for (int i = 0; i < n; i += LANES) {
        ints code = pick(first_lanes(n - i), load(codes + i) & code_mask, any);
        store(codes + i, code);
        low = smaller(low, code);
        high = larger(high, code);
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

INLINE int position_of(const int32_t *codes, int32_t code) {
    for (int i = 0;; i += LANES) {
        unsigned found = lane_bits(between(load(codes + i), code, code + 1));
        if (found) return i + __builtin_ctz(found);
    }
}

/* Moves the rows below the cut to the front, keeping both sides in order, and returns their number.
 * `neighbours` gets the two rows nearest to the cut. */
ROUTINE int partition(const int32_t *codes, int n, int32_t cut, int32_t *rows, int32_t *scratch, int32_t *neighbours) {
    int32_t *left = scratch, *right = scratch + n + LANES;
    int n_left = 0, n_right = 0;
    ints under = splat(-1), over = splat(INT32_MAX);
    for (int i = 0; i < n; i += LANES) {
        ints code = load(codes + i), row = load(rows + i);
        mask live = first_lanes(n - i), goes_left = below(code, splat(cut)) & live, goes_right = ~goes_left & live;
        n_left += keep(goes_left, row, left + n_left);
        n_right += keep(goes_right, row, right + n_right);
        under = pick(goes_left, larger(under, code), under);
        over = pick(goes_right, smaller(over, code), over);
    }
    neighbours[0] = rows[position_of(codes, largest(under))];
    neighbours[1] = rows[position_of(codes, smallest(over))];
    memcpy(rows, left, n_left * sizeof *rows);
    memcpy(rows + n_left, right, n_right * sizeof *rows);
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
