/* A batch of small nodes, one in each lane. Vector `i` of an array holds row `i` of every node, so no step crosses lanes,
 * and all the nodes share its cost. A node with fewer rows than the largest repeats its first, with no weight. */

enum { BEST_PLACE = TF_BATCH_PITCH - 1 };

/* One word of the nodes' sketches, which are those of tf_sketch. */
typedef struct {
    ints total;
    floats origin;
    ints of_row[TF_BATCH_PITCH], of_cut[TF_BATCH_PITCH]; /* BEST_PLACE has the sums of the best cut so far */
} batch_word;

/* The best cut so far, and the highest gain of any `rival` that need not gain just the same. Gains are the bits of floats. */
typedef struct { ints gain, rival, cut, round, missing, codes[TF_BATCH_PITCH]; } batch_leader;

typedef struct {
    int kind, n_sums, n_words, is_packed, needs_positive_sums;
    ints sizes, is_mixed, weight, weight_error;
    floats unsplit, slack;
    ints rows[TF_BATCH_PITCH], weights[TF_BATCH_PITCH], classes[TF_BATCH_PITCH]; /* the last has a bit for each slot */
    batch_leader best;
    batch_word words[];
} batch_room;

INLINE mask has_row(const batch_room *room, int i) { return below(splat(i), room->sizes); }

/* Turns each node's stretch of a list into a lane. What a short node reads past its own is dropped. */
INLINE void read_across(const tf_batch *batch, const int32_t *list, ints *items) {
    int32_t quads[TF_BATCH_PITCH * LANES];
    const ptrdiff_t n = batch->n;
    for (ptrdiff_t i = 0; i < n; i += 4)
        for (int lane = 0; lane < LANES; lane++) memcpy(quads + i * LANES + 4 * lane, list + batch->starts[lane] + i, sizeof(quad));
    for (ptrdiff_t i = 0; i < n; i += 4) split_quads(quads + i * LANES, items + i);
    for (ptrdiff_t i = 2; i < n; i++) items[i] = pick(has_row(batch->room, i), items[i], items[0]);
}

/* The reverse, into lists that are TF_BATCH_ROWS apart. */
INLINE void write_across(const ints *items, ptrdiff_t n, int32_t *lists) {
    int32_t quads[4 * LANES];
    for (ptrdiff_t i = 0; i < n; i += 4) {
        join_quads(items + i, quads);
        for (int lane = 0; lane < LANES; lane++) memcpy(lists + lane * TF_BATCH_ROWS + i, quads + 4 * lane, sizeof(quad));
    }
}

INLINE batch_room *open_batch(tf_batch *batch) {
    batch_room *room = batch->room;
    room->sizes = load(batch->sizes), room->best.gain = splat(-1), room->best.rival = splat(0);
    read_across(batch, batch->rows, room->rows);
    return room;
}

typedef struct { ints byte, shift, mask, has_missing; } code_places;

INLINE code_places find_places(const tf_batch_table *table, const int32_t *features) {
    tf_code_place places[LANES];
    ints fields[4];
    for (int lane = 0; lane < LANES; lane++) places[lane] = table->places[features[lane]];
    split_quads((const int32_t *)places, fields);
    return (code_places){fields[0], fields[1], fields[2], fields[3]};
}
