/* Reading the features of one round, a different one in each lane. A lane that has none reads the first. */

/* Fills `codes` and `may_be_missing` from the table by row. */
ROUTINE void read_batch_codes(tf_batch *batch, int round) {
    const code_places place = find_places(&batch->table, batch->features[round]);
    const wrapping *rows = (const wrapping *)((batch_room *)batch->room)->rows;
    const uint8_t *by_row = batch->table.by_row;
    const ptrdiff_t n = batch->n;
    const uint32_t pitch = batch->table.row_pitch;
    ints *codes = (ints *)batch->codes;
    store(batch->may_be_missing, place.has_missing);
    for (ptrdiff_t i = 0; i < n; i++) codes[i] = (ints)(rows[i] * pitch + (wrapping)place.byte);
    for (ptrdiff_t i = 0; i < n; i++) codes[i] = fetch(by_row, 1, (const int32_t *)(codes + i), LANES) >> place.shift & place.mask;
}

/* Fills one half of each row of `values`, and finds its extent. Returns the lanes that have a missing value. */
INLINE longs fetch_values(const int are_singles, tf_batch *batch, int round, int half, double *lows, double *highs) {
    const uint32_t *places = batch->table.by_code ? (uint32_t *)batch->codes : (uint32_t *)((batch_room *)batch->room)->rows;
    const ptrdiff_t stride = batch->table.value_stride, end = batch->n * LANES;
    double *values = batch->values;
    doubles low = (doubles){0} + INFINITY, high = -low;
    longs has_missing = {0};
    const char *columns[HALF];
    for (int lane = 0; lane < HALF; lane++) columns[lane] = batch->table.columns[batch->features[round][half * HALF + lane]];
    for (ptrdiff_t at = half * HALF; at < end; at += LANES) {
        doubles value;
        half_floats single;
        for (int lane = 0; lane < HALF; lane++) {
            const char *cell = columns[lane] + places[at + lane] * stride;
            if (are_singles) single[lane] = *(const float *)cell;
            else value[lane] = *(const double *)cell;
        }
        for (int lane = 0; are_singles && lane < HALF; lane++) value[lane] = single[lane];
        store(values + at, (ints)value);
        low = lower_to(low, value), high = raise_to(high, value), has_missing |= value != value;
    }
    store(lows + half * HALF, (ints)low), store(highs + half * HALF, (ints)high);
    return has_missing;
}

/* Draws a threshold for each feature, and codes the rows by their side of it: 0 left, 1 right. */
ROUTINE void read_batch_sides(tf_batch *batch, int round) {
    double lows[LANES], highs[LANES];
    longs misses[2], differs[2];
    round_draws drawn;
    draw_fractions(batch, round, &drawn);
    if (batch->table.by_code) read_batch_codes(batch, round);
    for (int half = 0; half < 2; half++) {
        misses[half] = batch->table.has_singles ? fetch_values(1, batch, round, half, lows, highs)
                                                : fetch_values(0, batch, round, half, lows, highs);
        const doubles low = (doubles)load(lows + half * HALF), high = (doubles)load(highs + half * HALF);
        differs[half] = (low < high) | (misses[half] & (low == high));
    }
    const mask has_missing = join_halves(misses[0], misses[1]);
    const ints missing = place_thresholds(&drawn, lows, highs, has_missing, batch->thresholds[round]);
    store(batch->varies, pick(join_halves(differs[0], differs[1]), splat(1), splat(0))), store(batch->missing, missing);

    const doubles *values = (const doubles *)batch->values;
    const doubles front = (doubles)load(batch->thresholds[round]), back = (doubles)load(batch->thresholds[round] + HALF);
    const ptrdiff_t n = batch->n;
    ints *codes = (ints *)batch->codes;
    for (ptrdiff_t i = 0; i < n; i++)
        codes[i] = add_where(join_halves(values[2 * i] > front, values[2 * i + 1] > back), splat(0), splat(1));
    for (ptrdiff_t i = 0; lane_bits(has_missing) && i < n; i++) {
        const mask is_missing = join_halves(values[2 * i] != values[2 * i], values[2 * i + 1] != values[2 * i + 1]);
        codes[i] = add_where(is_missing & equal(missing, splat(TF_MISSING_RIGHT)), codes[i], splat(1));
    }
}
