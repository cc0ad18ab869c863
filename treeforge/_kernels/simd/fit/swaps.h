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

INLINE void swap_at(int32_t *items, size_t a, size_t b) {
    const int32_t item = items[a];
    items[a] = items[b], items[b] = item;
}

/* Two lists share the reading of each pair of places. Inlined, their addresses would take more instructions than the swaps. */
TARGET static TF_NEVER_INLINE void swap_in_both(const tf_swaps *swaps, int32_t *first, int32_t *second) {
    const uint32_t *front = (const uint32_t *)swaps->places, *back = front + swaps->count;
    for (size_t i = 0, count = swaps->count; i < count; i++) {
        const size_t a = front[i], b = back[i];
        swap_at(first, a, b), swap_at(second, a, b);
    }
}

ROUTINE void swap_items(const tf_swaps *swaps, int32_t *lists, int n_lists, size_t pitch) {
    for (; n_lists > 1; n_lists -= 2, lists += 2 * pitch) swap_in_both(swaps, lists, lists + pitch);
    const uint32_t *front = (const uint32_t *)swaps->places, *back = front + swaps->count;
    for (size_t i = 0, count = n_lists ? swaps->count : 0; i < count; i++) swap_at(lists, front[i], back[i]);
}
