/* Partitioning in place. Only the items on the wrong side move: about half of them at an even cut, and few at an uneven one. */

INLINE int count_below(const int32_t *codes, int n, int32_t cut) {
    ints count = {0};
    FOR_EACH_VECTOR(i, n, is_row, { count = add_where(below(load(codes + i), splat(cut)) & is_row, count, splat(1)); })
    return total(count);
}

/* Lists the places that are on the wrong side, and returns the number of codes below the cut. */
ROUTINE int find_swaps(const int32_t *codes, int n, int32_t cut, tf_swaps *swaps) {
    const int n_left = count_below(codes, n, cut);
    int32_t *places = swaps->places;
    ints place = counting_from(0);
    FOR_EACH_VECTOR(i, n, is_row, {
        places += keep((below(load(codes + i), splat(cut)) ^ below(place, splat(n_left))) & is_row, place, places);
        place += LANES;
    })
    swaps->count = (places - swaps->places) / 2;
    return n_left;
}

INLINE void swap_in(const int n_lists, const tf_swaps *swaps, int32_t *lists, size_t pitch) {
    const ptrdiff_t count = swaps->count;
    const int32_t *front = swaps->places, *back = front + count;
    for (ptrdiff_t i = 0; i < count; i++) {
        int32_t *a = lists + front[i], *b = lists + back[i];
        for (int list = 0; list < n_lists; list++) {
            const int32_t item = a[list * pitch];
            a[list * pitch] = b[list * pitch], b[list * pitch] = item;
        }
    }
}

/* Several lists share the reading of each pair of places. */
ROUTINE void swap_items(const tf_swaps *swaps, int32_t *lists, int n_lists, size_t pitch) {
    for (; n_lists > 4; n_lists -= 3, lists += 3 * pitch) swap_in(3, swaps, lists, pitch);
    if (n_lists == 4) swap_in(4, swaps, lists, pitch);
    else if (n_lists == 3) swap_in(3, swaps, lists, pitch);
    else if (n_lists == 2) swap_in(2, swaps, lists, pitch);
    else swap_in(1, swaps, lists, pitch);
}
