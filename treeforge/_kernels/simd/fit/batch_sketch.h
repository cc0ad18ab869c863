/* Sketching the nodes of a batch, with the words and the slack that sketch_classes.h and sketch_responses.h give one node.
 * Each routine marks the pure nodes, and tells whether all could be sketched. */

INLINE doubles half_of(ints v, int half) { return half ? high_half(v) : low_half(v); }
INLINE floats to_singles(const double *values) { floats v; for (int lane = 0; lane < LANES; lane++) v[lane] = values[lane]; return v; }
INLINE floats root_of(floats v) { for (int lane = 0; lane < LANES; lane++) v[lane] = sqrtf(v[lane]); return v; }

INLINE void fetch_across(const batch_room *room, ptrdiff_t n, const double *column, size_t stride, doubles *values) {
    for (ptrdiff_t i = 0; i < 2 * n; i++) values[i] = fetch_doubles(column, stride, (const int32_t *)room->rows + i * HALF);
}

INLINE int round_batch_weights(const tf_batch *batch, batch_room *room) {
    doubles *weights = (doubles *)batch->values, scale[2];
    fetch_across(room, batch->n, batch->real_weights, 1, weights);
    for (int half = 0; half < 2; half++) {
        doubles whole = {0};
        for (int i = 0; i < batch->n; i++) whole += weights[2 * i + half] *= one_if_positive(half_of(room->sizes - i, half));
        if (reaching(-whole, -1e-300) || reaching(whole, 1e300)) return 0;
        scale[half] = (double)ROUNDED_WEIGHT / whole;
    }
    for (int i = 0; i < batch->n; i++) room->weights[i] = truncated(weights[2 * i] * scale[0], weights[2 * i + 1] * scale[1]) + 1;
    return 1;
}

/* Whole weights serve as they are, and real ones are rounded up. */
INLINE int weigh_batch(const tf_batch *batch, batch_room *room) {
    if (batch->counts_are_ones)
        for (int i = 0; i < batch->n; i++) room->weights[i] = splat(1);
    else if (batch->counts) read_across(batch, batch->counts, room->weights);
    else if (!round_batch_weights(batch, room)) return 0;
    ints weight = {0};
    for (int i = 0; i < batch->n; i++) weight += room->weights[i] = pick(has_row(room, i), room->weights[i], splat(0));
    room->weight = weight, room->weight_error = batch->counts ? splat(0) : room->sizes + 1;
    return !batch->counts || largest(weight) <= ROUNDED_WEIGHT;
}

INLINE void put_weights_first(batch_room *room, int n) {
    for (int i = 0; i < n; i++) room->words[0].of_row[i] = add_where(has_row(room, i), room->weights[i] << 8, splat(1));
    room->words[0].total = room->weight << 8 | room->sizes;
}

INLINE void finish_batch_responses(batch_room *room, floats full, floats rounding, floats sensitivity) {
    room->slack = RESPONSE_SLACK(room, to_floats(room->weight_error), full, rounding, sensitivity);
    room->n_words = room->n_sums + !room->is_packed;
}

INLINE mask have_class(const batch_room *room, int i, ints class_bit) { return ~equal(room->classes[i] & class_bit, splat(0)); }

/* `classes` has a bit in each lane, or none. The first is for the byte that counts the rows. */
INLINE void sketch_batch_bytes(const tf_batch *batch, batch_room *room, const ints *classes) {
    const int n = batch->n;
    room->n_words = room->n_sums / 4 + 1;
    for (int w = 0; w < room->n_words; w++, classes += 4) {
        wrapping sum = {0};
        for (int i = 0; i < n; i++) {
            ints word = pick(has_row(room, i), splat(w == 0), splat(0));
            for (int byte = 0; byte < 4; byte++)
                word = add_where(have_class(room, i, classes[byte]), word, (ints)((wrapping)room->weights[i] << 8 * byte));
            sum += (wrapping)(room->words[w].of_row[i] = word);
        }
        room->words[w].total = (ints)sum;
    }
    const ints weight = room->weight * batch->n_outputs;
    const floats whole = to_floats(weight);
    floats terms = {0};
    for (int k = 1; k <= room->n_sums; k++) terms += class_term(room->kind, room->words[k / 4].total >> k % 4 * 8 & 255);
    room->unsplit = room->kind == TF_ENTROPY ? terms - times_logarithm(weight) : terms / whole;
    room->slack = class_slack(room->kind, weight);
}

INLINE void sketch_batch_indicators(const tf_batch *batch, batch_room *room, const ints *classes) {
    room->n_sums -= room->n_sums == 2 && room->kind == TF_GINI; /* one of two classes tells all */
    room->kind = room->kind == TF_GINI ? TF_SQUARES : TF_DEVIANCE;
    put_weights_first(room, batch->n);
    for (int k = 1; k <= room->n_sums; k++) {
        ints sum = {0};
        for (int i = 0; i < batch->n; i++)
            sum += room->words[k].of_row[i] = pick(have_class(room, i, classes[k]), room->weights[i], splat(0));
        room->words[k].total = sum, room->words[k].origin = (floats){0};
    }
    finish_batch_responses(room, to_floats(room->weight), (floats){0}, to_floats(splat(LARGEST_LOGARITHM)));
}

INLINE ints without_lowest_bit(ints bits) { return bits & (ints)((wrapping)bits - 1); }

/* Whether there is only one class for each output. */
INLINE mask are_pure(ints classes, int n_outputs) {
    while (n_outputs--) classes = without_lowest_bit(classes);
    return equal(classes, splat(0));
}

/* For at most 32 slots. Each node numbers its own classes. */
ROUTINE int sketch_batch_classes(tf_batch *batch, const int32_t *slots, size_t pitch, int kind) {
    batch_room *room = open_batch(batch);
    ints labels[TF_BATCH_PITCH], classes[1 + 32 + 3], present = {0};
    for (int output = 0; output < batch->n_outputs; output++) {
        read_across(batch, slots + output * pitch, labels);
        for (int i = 0; i < batch->n; i++)
            present |= room->classes[i] = (ints)((wrapping)splat(1) << (wrapping)labels[i]) | (output ? room->classes[i] : splat(0));
    }
    room->is_mixed = pick(are_pure(present, batch->n_outputs), splat(0), splat(1));
    int count = 0;
    for (; lane_bits(~equal(present, splat(0))); present = without_lowest_bit(present))
        classes[++count] = present ^ without_lowest_bit(present);
    classes[0] = classes[count + 1] = classes[count + 2] = classes[count + 3] = splat(0);
    room->kind = kind, room->n_sums = count, room->is_packed = room->needs_positive_sums = 0;
    if (!weigh_batch(batch, room)) return 0;
    if (largest(room->weight) <= TF_BYTE_WEIGHT) sketch_batch_bytes(batch, room, classes);
    else sketch_batch_indicators(batch, room, classes);
    return 1;
}

/* Over the outputs of each node: the widest range, and the lowest and the farthest of their lowest targets. */
typedef struct { double widest[LANES], lowest[LANES], farthest[LANES]; } batch_ranges;

/* An output's targets take `2 n` vectors, and its lowest the next two. */
INLINE void read_batch_targets(const tf_batch *batch, const double *y, doubles *targets, batch_ranges *ranges) {
    const ptrdiff_t n = batch->n, n_outputs = batch->n_outputs;
    for (ptrdiff_t k = 0; k < n_outputs; k++) fetch_across(batch->room, n, y + k, n_outputs, targets + k * 2 * (n + 1));
    for (int half = 0; half < 2; half++) {
        doubles widest = {0}, lowest = widest + INFINITY, farthest = {0}, *own = targets + half;
        for (ptrdiff_t k = 0; k < n_outputs; k++, own += 2 * (n + 1)) {
            doubles low = own[0], high = low;
            for (ptrdiff_t i = 1; i < n; i++) low = lower_to(low, own[2 * i]), high = raise_to(high, own[2 * i]);
            own[2 * n] = low, widest = raise_to(widest, high - low), lowest = lower_to(lowest, low), farthest = raise_to(farthest, low);
        }
        store(ranges->widest + half * HALF, (ints)widest), store(ranges->lowest + half * HALF, (ints)lowest);
        store(ranges->farthest + half * HALF, (ints)farthest);
    }
}

ROUTINE int sketch_batch_targets(tf_batch *batch, const double *y, int kind) {
    batch_room *room = open_batch(batch);
    const int n = batch->n, is_deviance = kind == TF_DEVIANCE;
    doubles *targets = (doubles *)batch->values, scale[2];
    batch_ranges ranges;
    if (!weigh_batch(batch, room)) return 0;
    read_batch_targets(batch, y, targets, &ranges);
    room->kind = kind, room->n_sums = batch->n_outputs, room->needs_positive_sums = is_deviance;
    const int is_packed = room->is_packed = room->n_sums == 1 && largest(room->weight) <= TF_BYTE_WEIGHT && batch->min_rows == 1;
    const double full = is_packed ? PACKED_RESPONSE_SUM : RESPONSE_SUM;

    doubles is_mixed[2];
    for (int half = 0; half < 2; half++) {
        const doubles widest = (doubles)load(ranges.widest + half * HALF), varies = is_mixed[half] = one_if_positive(widest);
        const doubles range = widest + (1 - varies), farthest = (doubles)load(ranges.farthest + half * HALF) * varies;
        if (reaching(-range, -1 / WIDEST_RANGE) || reaching(range, WIDEST_RANGE)) return 0;
        if (is_deviance && reaching(farthest - FARTHEST_ORIGIN * range, 0)) return 0;
        scale[half] = full * varies / (range * half_of(room->weight, half));
    }
    room->is_mixed = truncated(is_mixed[0], is_mixed[1]);

    if (!is_packed) put_weights_first(room, n);
    for (int k = 0; k < room->n_sums; k++, targets += 2 * (n + 1)) {
        batch_word *response = room->words + k + !is_packed;
        const doubles *low = targets + 2 * n, origin[2] = {low[0] * scale[0], low[1] * scale[1]};
        ints sum = {0};
        for (int i = 0; i < n; i++) {
            const ints own = room->weights[i];
            const doubles front = targets[2 * i], back = targets[2 * i + 1];
            ints word = truncated((front - low[0]) * low_half(own) * scale[0], (back - low[1]) * high_half(own) * scale[1]);
            if (is_deviance) word = add_where(has_row(room, i), word, truncated(one_if_positive(front), one_if_positive(back)));
            sum += response->of_row[i] = is_packed ? word << 8 | own : word;
        }
        response->total = sum;
        if (is_deviance) response->origin = to_singles((const double *)origin);
    }

    const floats sizes = to_floats(room->sizes);
    floats sensitivity = {0};
    for (int lane = 0; is_deviance && lane < LANES; lane++) sensitivity[lane] = sensitivity_of(ranges.widest[lane], ranges.lowest[lane]);
    const floats rounding = (is_deviance ? sizes : root_of(sizes * to_floats(room->weight))) * (float)(2 / full);
    finish_batch_responses(room, (floats){0} + (float)full, rounding, sensitivity);
    return 1;
}
