/* Passes over a node's raw values. */

/* Copies the rows' values, none of which is NaN. The first is repeated to the end of the last vector. */
ROUTINE tf_extent read_doubles(const double *column, size_t stride, const int32_t *rows, int n, double *values) {
    const doubles first = (doubles){0} + column[rows[0] * stride];
    doubles low = first, high = first;
    for (ptrdiff_t i = 0; i < n; i += HALF) {
        doubles value = stride == 1 ? fetch_doubles(column, 1, rows + i) : fetch_doubles(column, stride, rows + i);
        if (n - i < HALF) value = (doubles)pick(first_doubles(n - i), (ints)value, (ints)first);
        store(values + i, (ints)value);
        low = lower_to(low, value), high = raise_to(high, value);
    }
    return (tf_extent){-largest_double(-low) + 0.0, largest_double(high) + 0.0, 0}; /* the sign of a zero depends on the lanes */
}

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
