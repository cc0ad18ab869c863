/* The features and thresholds that the nodes of a batch draw. They are those that each would draw on its own. */

/* Marks the bits in which a node's rows differ, in pieces of `size` bytes. The last may overlap the one before. */
INLINE void find_differences(const size_t size, const tf_batch *batch) {
    const size_t pitch = batch->table.row_pitch, n = batch->n;
    const uint32_t *rows = (const uint32_t *)((batch_room *)batch->room)->rows;
    for (int lane = 0; lane < batch->count; lane++)
        for (size_t next = 0; next < pitch; next += size) {
            const size_t byte = next < pitch - size ? next : pitch - size;
            const uint8_t *column = batch->table.by_row + byte;
            quad first = {0}, other = {0}, differences = {0};
            memcpy(&first, column + rows[lane] * pitch, size);
            for (size_t i = 1; i < n; i++) {
                memcpy(&other, column + rows[i * LANES + lane] * pitch, size);
                differences |= first ^ other;
            }
            memcpy(batch->table.differences + lane * pitch + byte, &differences, size);
        }
}

INLINE mask is_constant(const tf_batch_table *table, const int32_t *features) {
    const code_places place = find_places(table, features);
    int32_t bytes[LANES];
    store(bytes, counting_from(0) * (int32_t)table->row_pitch + place.byte);
    return equal(fetch(table->differences, 1, bytes, LANES) >> place.shift & place.mask, splat(0));
}

/* Puts each lane's feature in that lane's next round, unless it is constant. Returns the lanes' new numbers of rounds. */
INLINE ints add_varying(tf_batch *batch, ints drawn, int draw, ints n_rounds) {
    int32_t features[LANES], rounds[LANES];
    store(features, drawn), store(rounds, n_rounds);
    drawn = pick(is_constant(&batch->table, features), splat(-1), drawn);
    store(features, drawn);
    for (int lane = 0; lane < LANES; lane++)
        batch->features[rounds[lane]][lane] = features[lane], batch->draws[rounds[lane]][lane] = draw;
    return add_where(below(splat(-1), drawn), n_rounds, splat(1));
}

/* A shuffle that moves nothing: what a draw finds in a place is traced back through the swaps before it. */
INLINE ints draw_next(const tf_batch *batch, uint64_t *states, ints *swaps, int place) {
    int32_t others[LANES];
    for (int lane = 0; lane < LANES; lane++) others[lane] = place + (tf_next_scaled(states + lane, batch->n_drawable - place) >> 32);
    ints found = swaps[place] = load(others);
    while (place--) found = pick(equal(found, swaps[place]), splat(place), found);
    if (!batch->drawable) return found;
    store(others, found);
    return fetch((const uint8_t *)batch->drawable, 4, others, LANES);
}

/* Gives each node a round for every draw that is not known to be constant, and at least one; two rows need no more.
 * Returns the most rounds of any. */
ROUTINE int draw_batch_features(tf_batch *batch) {
    batch_room *room = batch->room;
    const int limit = batch->n_drawable < TF_BATCH_DRAWS ? batch->n_drawable : TF_BATCH_DRAWS;
    const mask is_mixed = first_lanes(batch->count) & ~equal(room->is_mixed, splat(0));
    const ints wanted = pick(equal(room->sizes, splat(2)), splat(1), splat(batch->max_features));
    ints swaps[TF_BATCH_DRAWS], n_rounds = {0}, n_drawn = {0};
    uint64_t states[LANES];
    memcpy(states, batch->seeds, sizeof states);
    if (batch->table.differences && batch->table.row_pitch < sizeof(quad)) find_differences(4, batch);
    else if (batch->table.differences) find_differences(sizeof(quad), batch);
    for (int place = 0; place < limit; place++) {
        const mask draws = is_mixed & (below(splat(place), wanted) | equal(n_rounds, splat(0)));
        if (!lane_bits(draws)) break;
        const ints drawn = pick(draws, draw_next(batch, states, swaps, place), splat(-1));
        n_drawn = add_where(draws, n_drawn, splat(1));
        store(batch->features[place], batch->table.differences ? splat(-1) : drawn), store(batch->draws[place], splat(place + 1));
        n_rounds = batch->table.differences ? add_varying(batch, drawn, place + 1, n_rounds) : n_drawn;
    }
    batch->unfinished = lane_bits(is_mixed & below(n_drawn, splat(batch->n_drawable)));
    return largest(n_rounds);
}

/* A round's random numbers. They are drawn before its values are read, since neither then waits for the other. */
typedef struct { uint64_t states[LANES]; double fractions[LANES]; } round_draws;

INLINE void draw_fractions(const tf_batch *batch, int round, round_draws *drawn) {
    for (int lane = 0; lane < LANES; lane++) {
        drawn->states[lane] = tf_mix(batch->seeds[lane] - batch->draws[round][lane]);
        drawn->fractions[lane] = tf_next_fraction(drawn->states + lane);
    }
}

/* As `draw_threshold` does. Returns the sides of the missing values. */
INLINE ints place_thresholds(round_draws *drawn, const double *lows, const double *highs, mask has_missing, double *thresholds) {
    int32_t sides[LANES];
    for (int lane = 0; lane < LANES; lane++) thresholds[lane] = tf_threshold_at(drawn->fractions[lane], lows[lane], highs[lane]);
    if (!lane_bits(has_missing)) return splat(TF_NO_MISSING);
    for (int lane = 0; lane < LANES; lane++)
        sides[lane] = TF_MISSING_RIGHT + ((lows[lane] < highs[lane]) & tf_next_bits(drawn->states + lane) >> 63);
    return pick(has_missing, load(sides), splat(TF_NO_MISSING));
}
