/* Passes over a node's raw values and targets. Most are plain loops, which the compiler widens. */

ROUTINE tf_extent extent(const double *values, int n) {
    doubles low = (doubles){0} + INFINITY, high = -low;
    unsigned numbers = (1 << HALF) - 1;
    int i = 0;
    for (; i + HALF <= n; i += HALF) {
        doubles value = (doubles)load(values + i);
        low = lower_to(low, value);
        high = raise_to(high, value);
        numbers &= reaching(value, -INFINITY);
    }
    tf_extent found = {-largest_double(-low), largest_double(high), numbers != (1 << HALF) - 1};
    for (; i < n; i++) {
        found.low = values[i] < found.low ? values[i] : found.low;
        found.high = values[i] > found.high ? values[i] : found.high;
        found.has_missing |= isnan(values[i]) != 0;
    }
    return found;
}

/* Codes each value by its distance from `low` plus `first_code`, and NaN by zero. Tells whether all are whole numbers. */
ROUTINE int offset_integers(const double *values, int n, double low, int32_t first_code, int32_t *codes) {
    const double origin = low - first_code;
    int i = 0;
    for (; i + HALF <= n; i += HALF) {
        doubles value = raise_to((doubles){0} + origin, (doubles)load(values + i));
        half_ints code = tf_convert(value - origin, half_ints);
        memcpy(codes + i, &code, sizeof code);
        if (reaching((doubles)((longs)(tf_convert(code, doubles) + origin - value) | INT64_MIN), 0) != (1 << HALF) - 1) return 0;
    }
    for (; i < n; i++) {
        double value = values[i] > origin ? values[i] : origin;
        codes[i] = value - origin;
        if (codes[i] + origin != value) return 0;
    }
    return 1;
}

/* Codes each value by its side of the threshold: 0 left, 1 right. */
ROUTINE void compare(const double *values, int n, double threshold, int missing_left, int32_t *codes) {
    for (int i = 0; i < n; i++) codes[i] = missing_left ? values[i] > threshold : !(values[i] <= threshold);
}

/* For each of a few values, how many are lower. */
ROUTINE void count_lower_values(const double *values, int n, int32_t *counts) {
    for (int i = 0; i < n; i += HALF) {
        doubles value = (doubles)load(values + i);
        longs count = {0};
        for (int j = 0; j < n; j++) count -= values[j] < value;
        half_ints narrow = tf_convert(count, half_ints);
        memcpy(counts + i, &narrow, sizeof narrow);
    }
}

/* Weighted targets in fixed point, for whole weights. Returns their sum. */
ROUTINE int64_t fix_targets(const double *targets, const int32_t *counts, int n, double scale, double origin, int64_t *terms) {
    int64_t sum = 0;
    for (int i = 0; i < n; i++) {
        double exact = targets[i] * scale - origin;
        terms[i] = counts[i] * (int64_t)(exact + copysign(0.5, exact));
        sum += terms[i];
    }
    return sum;
}

/* Adds to `sum` the terms of the rows whose code is at least `from` and below `to`. */
ROUTINE tf_taken weigh_terms(const int32_t *codes, int n, int32_t from, int32_t to, const int32_t *counts, const int64_t *terms, int64_t *sum) {
    int32_t rows = 0, weight = 0;
    int64_t added = 0;
    for (int i = 0; i < n; i++) {
        int32_t chosen = -((uint32_t)(codes[i] - from) < (uint32_t)(to - from));
        rows -= chosen;
        weight += counts[i] & chosen;
        added += terms[i] & chosen;
    }
    *sum += added;
    return (tf_taken){rows, weight};
}
