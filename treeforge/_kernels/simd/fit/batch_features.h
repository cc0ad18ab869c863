/* Reading the features of one round, a different one in each lane. A lane that has none reads the first. */

/* Fills `codes` from the table by row, and tells in `missing` whether code zero is a missing value. */
ROUTINE void read_batch_codes(tf_batch *batch, int round) {
    const code_places place = find_places(&batch->table, batch->features[round]);
    const wrapping *rows = (const wrapping *)((batch_room *)batch->room)->rows;
    const uint8_t *by_row = batch->table.by_row;
    const ptrdiff_t n = batch->n;
    const uint32_t pitch = batch->table.row_pitch;
    ints *codes = (ints *)batch->codes;
    store(batch->missing, place.has_missing);
    for (ptrdiff_t i = 0; i < n; i++) codes[i] = (ints)(rows[i] * pitch + (wrapping)place.byte);
    for (ptrdiff_t i = 0; i < n; i++) codes[i] = fetch(by_row, 1, (const int32_t *)(codes + i), LANES) >> place.shift & place.mask;
}

typedef struct { doubles low[2], high[2]; longs has_missing[2]; } batch_extents;

INLINE batch_extents fetch_values(const int are_singles, tf_batch *batch, int round, const uint32_t *places) {
    const ptrdiff_t stride = batch->table.value_stride, end = batch->n * LANES;
    double *values = batch->values;
    batch_extents extents;
    for (int half = 0; half < 2; half++) {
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
            if (are_singles) value = tf_convert(single, doubles);
            store(values + at, (ints)value);
            low = lower_to(low, value), high = raise_to(high, value), has_missing |= value != value;
        }
        extents.low[half] = low, extents.high[half] = high, extents.has_missing[half] = has_missing;
    }
    return extents;
}

INLINE mask join_halves(longs front, longs back) { return below(splat(0), truncated(one_where(front), one_where(back))); }

/* Draws a threshold for each feature, and codes the rows by their side of it: 0 left, 1 right. */
ROUTINE void read_batch_sides(tf_batch *batch, int round) {
    if (batch->table.by_code) read_batch_codes(batch, round);
    const uint32_t *places = batch->table.by_code ? (uint32_t *)batch->codes : (uint32_t *)((batch_room *)batch->room)->rows;
    const batch_extents e = batch->table.has_singles ? fetch_values(1, batch, round, places) : fetch_values(0, batch, round, places);
    const mask has_missing = join_halves(e.has_missing[0], e.has_missing[1]);
    const mask has_values = join_halves(e.low[0] <= e.high[0], e.low[1] <= e.high[1]);
    const mask varies = join_halves(e.low[0] < e.high[0], e.low[1] < e.high[1]) | (has_missing & has_values);
    const ints missing = draw_thresholds(batch, round, (const double *)e.low, (const double *)e.high, has_missing);
    store(batch->varies, pick(varies, splat(1), splat(0))), store(batch->missing, missing);

    const doubles *values = (const doubles *)batch->values;
    const doubles front = (doubles)load(batch->thresholds[round]), back = (doubles)load(batch->thresholds[round] + HALF);
    const ptrdiff_t n = batch->n;
    ints *codes = (ints *)batch->codes;
    for (ptrdiff_t i = 0; i < n; i++) codes[i] = truncated(one_where(values[2 * i] > front), one_where(values[2 * i + 1] > back));
    for (ptrdiff_t i = 0; lane_bits(has_missing) && i < n; i++) {
        const mask is_missing = join_halves(values[2 * i] != values[2 * i], values[2 * i + 1] != values[2 * i + 1]);
        codes[i] = add_where(is_missing & equal(missing, splat(TF_MISSING_RIGHT)), codes[i], splat(1));
    }
}
