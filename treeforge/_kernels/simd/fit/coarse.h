/* Bounds for the bins, as in bins.h, from a node that is rounded to 32 bits, whatever its weights and its responses. */

/* Rounds weights of 61 bits up to their top 29, which add up to `whole`. Returns the least. */
ROUTINE int32_t coarsen_weights(const int64_t *weights, int n, int32_t *rounded, int32_t *whole) {
    int32_t sum = 0, least = INT32_MAX;
    for (int i = 0; i < n; i++) {
        sum += rounded[i] = (int32_t)((uint64_t)weights[i] >> 32) + 1;
        least = rounded[i] < least ? rounded[i] : least;
    }
    *whole = sum;
    return least;
}

/* One response's gain, if one side has the weight `taken` and the residuals `sum`. */
INLINE floats coarse_gain(const int is_deviance, const tf_response *response, floats sum, floats taken, floats rest) {
    floats excess = sum - response->drift * taken;
    if (!is_deviance) return gain_at(excess, taken, rest);
    floats own = response->mean * taken, other = response->mean * rest;
    return deviance(higher(own + excess, (floats){0}), own, excess)
           + deviance(higher(other - excess, (floats){0}), other, -excess);
}

INLINE floats magnitude(floats v) { return (floats)((ints)v & INT32_MAX); }

INLINE mask has_sums(const tf_coarse_node *node, const tf_response *response, floats sum, floats taken, floats rest) {
    ints least = (ints)((floats){0} + node->least_sum);
    return below(least, (ints)(response->mean * taken + sum)) & below(least, (ints)(response->mean * rest - sum));
}

/* Four figures of a row, which one addition puts in its bin. A row's first quad has its weight, a count of one, and the
 * first response's residual as a fall and a rise, of which one is zero. Each further quad has two more responses. */
typedef uint32_t quad TF_VECTOR(16);

/* Splits the residuals of the rows from `i` on into falls and rises. Returns them whole. */
INLINE ints round_residuals(const double *targets, ptrdiff_t i, int n, ints weight, double scale, double mean,
                            double coarsening, ints *split) {
    doubles front = (doubles)load(targets + i) * scale - mean, back = (doubles)load(targets + i + HALF) * scale - mean;
    if (tf_rarely(n - i < LANES)) front = only_doubles(front, n - i), back = only_doubles(back, n - i - HALF);
    const ints residual = truncated(front * coarsening * low_half(weight), back * coarsening * high_half(weight));
    split[0] = smaller(residual, splat(0)), split[1] = residual - split[0];
    return residual;
}

/* A residual is `targets * scale`, less the mean, times `coarsening` and the weight. It is off by less than one. */
ROUTINE void make_quads(const double *targets, size_t pitch, double scale, const double *means, double coarsening,
                        tf_coarse_node *shared) {
    const tf_coarse_node node = *shared; /* a copy, which no store can change */
    for (int k = 0; k <= node.n_responses; k += 2) {
        ints sums[2] = {{0}, {0}};
        for (ptrdiff_t i = 0; i < node.n; i += LANES) {
            ints weight = load(node.weights + i), series[4] = {weight, splat(1), {0}, {0}};
            if (k) sums[0] += round_residuals(targets + (k - 1) * pitch, i, node.n, weight, scale, means[k - 1], coarsening, series);
            if (k < node.n_responses)
                sums[1] += round_residuals(targets + k * pitch, i, node.n, weight, scale, means[k], coarsening, series + 2);
            join_quads(series, node.quads + 2 * k * node.pitch + 4 * i);
        }
        if (k) node.responses[k - 1].drift = (float)total(sums[0]) / node.weight;
        if (k < node.n_responses) node.responses[k].drift = (float)total(sums[1]) / node.weight;
    }
}

/* Adds the quads at `positions`, or else `step` apart, to the sums at `offsets`. Inlined, it would run out of registers. */
TARGET static TF_NEVER_INLINE void add_quads(const char *quads, const int32_t *positions, ptrdiff_t step, const int32_t *offsets,
                                             ptrdiff_t count, char *sums) {
#pragma GCC unroll 4
    for (ptrdiff_t i = 0; i < count; i++) {
        quad row, sum;
        memcpy(&row, quads + (positions ? positions[i] : i * step), sizeof row);
        memcpy(&sum, sums + offsets[i], sizeof sum);
        sum += row;
        memcpy(sums + offsets[i], &sum, sizeof sum);
    }
}

/* Sums each of a row's quads in a series of bins of its own. Quad `q` of row `i` is at `i * row_step + q * quad_step`.
 * Rows of the lowest code that are not weeded out go to a spare cell. */
INLINE void add_quads_to_cells(const int32_t *codes, const tf_bins bins, const void *rows, ptrdiff_t n_quads, const int32_t row_step,
                               ptrdiff_t quad_step, int32_t *restrict cells) {
    const ptrdiff_t n = bins.n, stride = bins.stride;
    int32_t offsets[CHUNK + LANES], positions[CHUNK + LANES]; /* in bytes */
    memset(cells, 0, n_quads * stride * sizeof(quad));
    const int weeds = has_many_lowest(codes, &bins) || bins.count == stride;
    for (ptrdiff_t start = 0; start < n; start += CHUNK) {
        ptrdiff_t count = 0, stop = start + CHUNK < n ? start + CHUNK : n;
        for (ptrdiff_t i = start; i < stop; i += LANES) {
            ints code = load(codes + i);
            mask binned = below(splat(bins.span.low), code);
            if (weeds) {
                keep(binned & first_lanes(n - i), 16 * row_step * counting_from(i - start), positions + count);
                count += keep(binned & first_lanes(n - i), 16 * bin_of(code, &bins), offsets + count);
            } else {
                store(offsets + i - start, 16 * pick(binned, bin_of(code, &bins), splat(bins.count)));
            }
        }
        for (int q = 0; q < n_quads; q++) {
            const char *quads = (const char *)rows + 16 * (q * quad_step + start * row_step);
            char *sums = (char *)(cells + 4 * q * stride);
            if (weeds) add_quads(quads, positions, 0, offsets, count, sums);
            else add_quads(quads, NULL, 16 * row_step, offsets, stop - start, sums);
        }
    }
    for (int q = 0; q < n_quads && !weeds; q++) memset(cells + 4 * (q * stride + bins.count), 0, sizeof(quad));
}

/* Far from the node's ends, t * (W - t) hardly changes within a bin. Its least then serves for all the corners. */
INLINE int are_level(floats at_start, floats at_end) {
    return !lane_bits(below((ints)((floats)smaller((ints)at_start, (ints)at_end) * 1.25f), (ints)higher(at_start, at_end)));
}

/* A bin's rising rows cannot reach their sum with less weight than the node's largest rise would need. That, and the same
 * for the falling rows, gives four corners besides the bin's two ends. */
INLINE tf_bounds bound_corners(const int is_deviance, const tf_bins *bins, const int n_responses, const int32_t *cells,
                               const tf_coarse_node *node) {
    int32_t carries[TF_COARSE_RESPONSES];
    const ptrdiff_t stride = bins->stride;
    ints taken = {0};
    progress so_far = no_progress();
    for (int b = 0; b < bins->count; b += LANES) {
        ints series[4];
        split_quads(cells + 4 * b, series);
        const ints weight = series[0], rows = series[1];
        taken = last_lane(taken) + running_sum(weight);
        floats w = to_floats(weight), t0 = to_floats(taken - weight), t1 = to_floats(taken);
        floats r1 = to_floats(node->weight - taken), at_end = {0}, inside = {0};
        floats at_start = t0 * (r1 + w), per_least = 1 / (floats)smaller((ints)at_start, (ints)(t1 * r1));
        const int is_level = !is_deviance && are_level(at_start, t1 * r1);
        mask is_sure = first_lanes(LANES);
        for (int k = 0; k < n_responses; k++) {
            const tf_response *response = node->responses + k;
            if (k % 2) split_quads(cells + 4 * ((k + 1) / 2 * stride + b), series);
            const ints fall = k % 2 ? series[0] : series[2], rise = k % 2 ? series[1] : series[3];
            ints sum = carry_on(rise + fall, b, carries + k);
            floats end = coarse_gain(is_deviance, response, to_floats(sum), t1, r1);
            at_end += end;
            if (is_deviance && node->least_sum) is_sure &= has_sums(node, response, to_floats(sum), t1, r1);
            if (bins->shift == 0) continue;
            if (is_level) { /* the corners lie half the bin's rises and falls from its middle */
                floats middle = to_floats(sum - fall) + to_floats(sum - rise) - response->drift * (t0 + t1);
                floats farthest = magnitude(middle) + to_floats(rise - fall) + fabsf(response->drift) * w;
                inside += farthest * farthest * per_least * 0.25f;
                continue;
            }
            floats up = to_floats(rise) * (0.999998f / response->largest_rise), peak = to_floats(sum - fall);
            floats down = to_floats(fall) * (-0.999998f / response->largest_fall), trough = to_floats(sum - rise);
#define CORNER(s, part, other_part) coarse_gain(is_deviance, response, s, t0 + (part), r1 + (other_part))
            floats corner = higher(higher(CORNER(peak, up, w - up), CORNER(peak, w - down, down)),
                                   higher(CORNER(trough, down, w - down), CORNER(trough, w - up, up)));
            inside += higher(corner, higher(end, CORNER(to_floats(sum - rise - fall), 0, w)));
#undef CORNER
        }
        record(bins, b, weight, rows, at_end, inside, is_sure, &so_far);
    }
    return bounds_of(so_far);
}

/* `cells` has room for the bins of each quad. */
ROUTINE tf_bounds bound_coarse_bins(const int32_t *codes, const tf_bins *shared, const tf_coarse_node *shared_node, int32_t *cells) {
    const tf_bins bins = *shared; /* copies, which no store can change */
    const tf_coarse_node node = *shared_node;
    add_quads_to_cells(codes, bins, node.quads, node.n_responses / 2 + 1, 1, node.pitch, cells);
    if (node.is_deviance) return bound_corners(1, &bins, node.n_responses, cells, &node);
    return node.n_responses == 1 ? bound_corners(0, &bins, 1, cells, &node) : bound_corners(0, &bins, node.n_responses, cells, &node);
}
