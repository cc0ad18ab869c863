/* Putting a node's weights and targets in fixed point, and adding those up. */

/* A sum of doubles is kept in this many parts, however many lanes there are, so that it rounds alike everywhere. */
enum { PARTS = 8 };

INLINE double join_parts(const doubles *parts) {
    double part[PARTS];
    memcpy(part, parts, sizeof part);
    return ((part[0] + part[4]) + (part[2] + part[6])) + ((part[1] + part[5]) + (part[3] + part[7]));
}

INLINE int64_t long_total(longs v) {
    int64_t sum = 0;
    for (int lane = 0; lane < HALF; lane++) sum += v[lane];
    return sum;
}

INLINE doubles only_doubles(doubles v, int count) { return (doubles)pick(first_doubles(count), (ints)v, splat(0)); }

/* Copies the rows' real weights, and returns their sum. Zeros follow them, up to a multiple of PARTS. */
ROUTINE double read_weights(const double *weights, const int32_t *rows, int n, void *copies) {
    doubles parts[PARTS / HALF] = {{0}};
    for (ptrdiff_t i = 0; i < n; i += PARTS)
        for (ptrdiff_t v = 0, at = i; v < PARTS / HALF; v++, at += HALF) {
            doubles weight = fetch_doubles(weights, 1, rows + at);
            if (n - i < PARTS) weight = only_doubles(weight, n - at);
            store((double *)copies + at, (ints)weight);
            parts[v] += weight;
        }
    return join_parts(parts);
}

/* Turns those copies into integers of at least one, and returns their sum. For tiny weights, one factor would overflow. */
ROUTINE int64_t fix_weights(int64_t *weights, int n, double lift, double scale) {
    longs sum = {0};
    for (ptrdiff_t i = 0; i < n; i += HALF) {
        const doubles weight = raise_to((doubles){0} + 1, (doubles)load(weights + i) * lift * scale);
        const longs fixed = to_longs(n - i < HALF ? only_doubles(weight, n - i) : weight);
        store(weights + i, (ints)fixed);
        sum += fixed;
    }
    return long_total(sum);
}

/* The weighted sum of the distances of `targets * scale` from `origin`. The weights are `counts`, or else `weights`. */
ROUTINE double sum_distances(const double *targets, const int32_t *counts, const int64_t *weights, int n,
                             double scale, double origin) {
    doubles parts[PARTS / HALF] = {{0}};
    for (ptrdiff_t i = 0; i < n; i += PARTS)
        for (ptrdiff_t v = 0, at = i; v < PARTS / HALF; v++, at += HALF) {
            const doubles weight = counts ? low_half(load(counts + at)) : tf_convert((longs)load(weights + at), doubles);
            const doubles distance = (doubles)((longs)((doubles)load(targets + at) * scale - origin) & INT64_MAX);
            parts[v] += n - i < PARTS ? only_doubles(weight * distance, n - at) : weight * distance;
        }
    return join_parts(parts);
}

/* The targets nearest to `mean / scale`, from below and from above. */
ROUTINE tf_extent find_nearest(const double *targets, int n, double scale, double mean) {
    doubles under = (doubles){0} - INFINITY, over = -under;
    for (ptrdiff_t i = 0; i < n; i += HALF) {
        const doubles target = (doubles)pick(first_doubles(n - i), load(targets + i), splat(-1)); /* NaN */
        const longs is_under = (longs)(target * scale < mean);
        under = raise_to(under, (doubles)((longs)target | ~is_under)), over = lower_to(over, (doubles)((longs)target | is_under));
    }
    return (tf_extent){largest_double(under) + 0.0, -largest_double(-over) + 0.0, 0};
}

/* Weighted targets in fixed point, for whole weights. Returns their sum. Where they `are_small`, all lie within 2**51 of zero. */
ROUTINE int64_t fix_targets(const double *targets, const int32_t *counts, int n, double scale, double origin, int are_small,
                            int64_t *terms) {
    longs sum = {0};
    for (ptrdiff_t i = 0; i < n; i += HALF) {
        doubles term = ((doubles)load(targets + i) * scale - origin + WHOLE - WHOLE) * low_half(load(counts + i));
        if (tf_rarely(n - i < HALF)) term = only_doubles(term, n - i);
        const longs fixed = are_small ? small_to_longs(term) : to_longs(term);
        store(terms + i, (ints)fixed);
        sum += fixed;
    }
    return long_total(sum);
}

/* Adds to `sum` the terms of the rows whose code is at least `from` and below `to`. */
ROUTINE tf_taken weigh_terms(const int32_t *codes, int n, int32_t from, int32_t to, const int32_t *counts,
                             const int64_t *terms, int64_t *sum) {
    ints rows = {0}, weight = {0};
    longs added = {0};
    FOR_EACH_VECTOR(i, n, is_row, {
        const mask chosen = between(load(codes + i), from, to) & is_row;
        rows = add_where(chosen, rows, splat(1)), weight = add_where(chosen, weight, load(counts + i));
        added = add_chosen(added, chosen, terms + i);
    })
    *sum += long_total(added);
    return (tf_taken){total(rows), total(weight)};
}

/* The same for real weights, where `sum` gets the weight of one class. */
ROUTINE tf_taken weigh_class(const int32_t *codes, int n, int32_t from, int32_t to, const int64_t *weights, const int32_t *slots,
                             int32_t slot, int64_t *sum) {
    ints rows = {0};
    longs weight = {0}, added = {0};
    FOR_EACH_VECTOR(i, n, is_row, {
        const mask chosen = between(load(codes + i), from, to) & is_row;
        rows = add_where(chosen, rows, splat(1)), weight = add_chosen(weight, chosen, weights + i);
        added = add_chosen(added, chosen & equal(load(slots + i), splat(slot)), weights + i);
    })
    *sum += long_total(added);
    return (tf_taken){total(rows), long_total(weight)};
}
