/* Fetching, choosing and moving a node's rows. */

enum { AHEAD = 64 }; /* a store that spans two cache lines stalls unless both have been fetched */

/* Stores the last vector of codes, of which `count` matter, and gives the span of all. */
INLINE tf_span finish_codes(ints code, int count, ints low, ints high, int32_t *codes) {
    store(codes, code);
    code = pick(first_lanes(count), code, splat(code[0]));
    return (tf_span){smallest(smaller(low, code)), largest(larger(high, code))};
}

/* Reads codes from a table that all threads share. */
ROUTINE tf_span gather(const uint8_t *column, size_t stride, int shift, int32_t code_mask, const int32_t *rows, int n, int32_t *codes) {
    ints low = splat(INT32_MAX), high = splat(0);
    ptrdiff_t i = 0;
    for (; i + LANES < n; i += LANES) {
        ints code = fetch(column, stride, rows + i, LANES) >> shift & code_mask;
        store(codes + i, code);
        low = smaller(low, code), high = larger(high, code);
    }
    return finish_codes(fetch(column, stride, rows + i, n - i) >> shift & code_mask, n - i, low, high, codes + i);
}

/* Where the field does not run on, the word's own low bits take the place of the next word's, and are masked off. */
INLINE ints unpack_lanes(const int32_t *words, const tf_field *field) {
    const wrapping first = (wrapping)load(words + field->word), next = (wrapping)load(words + field->next_word);
    return (ints)(first >> field->shift | next << field->next_shift) & field->mask;
}

INLINE tf_span unpack_all(const int32_t *words, const tf_field *shared, int n, int32_t *codes) {
    const tf_field field = *shared; /* a copy, which no store can change */
    ints low = splat(INT32_MAX), high = splat(0);
    ptrdiff_t i = 0;
    for (; i + LANES < n; i += LANES) {
        ints code = unpack_lanes(words + i, &field);
        store(codes + i, code);
        low = smaller(low, code), high = larger(high, code);
    }
    return finish_codes(unpack_lanes(words + i, &field), n - i, low, high, codes + i);
}

/* Reads codes from a subtree's own lists of words. */
ROUTINE tf_span unpack(const int32_t *words, const tf_field *field, int n, int32_t *codes) {
    return unpack_all(words, field, n, codes);
}

/* Lists the positions whose code is at least `from` and below `to`. Junk may follow them. */
ROUTINE int select_between(const int32_t *codes, int n, int32_t from, int32_t to, int32_t *positions) {
    ints place = counting_from(0);
    ptrdiff_t count = 0;
    FOR_EACH_VECTOR(i, n, is_row, {
        const mask chosen = between(load(codes + i), from, to) & is_row;
        if (HAS_SHUFFLES || lane_bits(chosen)) count += keep(chosen, place, positions + count);
        place += LANES;
    })
    return count;
}

/* The two rows nearest to a cut, one from each side. The codes are turned round so that the cut lies at both their ends. */
ROUTINE void find_neighbours(const int32_t *codes, int n, int32_t cut, const int32_t *rows, int32_t *neighbours) {
    ints under = splat(INT32_MIN), over = splat(INT32_MAX), row_under = {0}, row_over = {0};
    FOR_EACH_VECTOR(i, n, is_row, {
        ints code = load(codes + i), row = load(rows + i);
        if (i + LANES >= n) code = pick(is_row, code, splat(codes[0])), row = pick(is_row, row, splat(rows[0]));
        code = counted_from(code, cut);
        row_under = pick(below(under, code), row, row_under), under = larger(under, code);
        row_over = pick(below(code, over), row, row_over), over = smaller(over, code);
    })
    neighbours[0] = largest(pick(equal(under, splat(largest(under))), row_under, splat(0)));
    neighbours[1] = largest(pick(equal(over, splat(smallest(over))), row_over, splat(0)));
}

/* `partition` for a single vector. The lanes beyond it count as right, and so stay where they are. */
INLINE int partition_lanes(const int32_t *codes, int n, int32_t cut, int32_t *lists, int n_lists, size_t pitch) {
    const mask is_left = below(load(codes), splat(cut)) & first_lanes(n);
    const ints order = chosen_first(is_left);
    for (int32_t *items = lists; n_lists--; items += pitch) store(items, permute(items, order));
    return tf_count_ones(lane_bits(is_left));
}

INLINE int partition_lists(const int32_t *codes, int n, int32_t cut, int32_t *lists, const int n_lists, size_t pitch,
                           int32_t *scratch) {
    const ptrdiff_t gap = scratch - lists;
    const int32_t *const end = lists + n_lists * pitch;
    ptrdiff_t i = 0, n_left = 0;
    for (; i + LANES < n; i += LANES) {
#if HAS_SHUFFLES
        mask is_left = below(load(codes + i), splat(cut));
        for (ptrdiff_t list = 0; list < n_lists; list++) {
            int32_t *items = lists + list * pitch;
            ints item = load(items + i);
            if (n_lists == 1) tf_prefetch(items + i + 2 * AHEAD), tf_prefetch(items + gap + i - n_left + AHEAD);
            keep(is_left, item, items + n_left);
            keep(~is_left, item, items + gap + i - n_left);
        }
        n_left += tf_count_ones(lane_bits(is_left));
#else
        ptrdiff_t to[LANES];
        for (int lane = 0; lane < LANES; lane++) {
            ptrdiff_t goes_left = -(ptrdiff_t)(codes[i + lane] < cut), right = gap + i + lane - n_left;
            to[lane] = right + ((n_left - right) & goes_left);
            n_left -= goes_left;
        }
        for (int32_t *items = lists; items < end; items += pitch)
            for (int lane = 0; lane < LANES; lane++) items[to[lane]] = items[i + lane];
#endif
    }
    const mask is_left = below(load(codes + i), splat(cut)) & first_lanes(n - i);
    ptrdiff_t all_left = n_left;
    for (int32_t *items = lists; items < end; items += pitch) {
        const ints item = load(items + i), next_node = load(items + n); /* whole vectors are written, so it needs restoring */
        all_left = n_left + keep(is_left, item, items + n_left);
        for (ptrdiff_t j = 0; j < i - n_left; j += LANES) {
            tf_prefetch(items + all_left + j + AHEAD);
            store(items + all_left + j, load(items + gap + j));
        }
        keep(~is_left, item, items + all_left + i - n_left);
        store(items + n, next_node);
    }
    return all_left;
}

/* In each list, moves the items below the cut to the front, keeping both sides in order. Returns their number.
 * `scratch` has as many lists, in the same buffer. Where stores are the limit, the lists go one by one, to stay in the cache. */
ROUTINE int partition(const int32_t *codes, int n, int32_t cut, int32_t *lists, int n_lists, size_t pitch, int32_t *scratch) {
    if (n <= LANES) return partition_lanes(codes, n, cut, lists, n_lists, pitch);
    if (LANES < 16) return partition_lists(codes, n, cut, lists, n_lists, pitch, scratch);
    int n_left = 0;
    for (; n_lists--; lists += pitch) n_left = partition_lists(codes, n, cut, lists, 1, pitch, scratch);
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
