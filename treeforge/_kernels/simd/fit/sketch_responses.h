/* Sketching a small node as weighted responses in 32 bits, and saying how far the screen's gains can then be off.
 * Errors are worked out for responses from zero to one, and gains for each unit of the node's weight. */

enum {
    ROUNDED_WEIGHT = 1 << 22,
    RESPONSE_SUM = 1 << 30,
    PACKED_RESPONSE_SUM = (1 << 23) - 256,
    LARGEST_LOGARITHM = 48, /* of the ratios of 32-bit sums, on both sides together */
};

static const float FLOAT_ERROR = 1e-6f;     /* some ten roundings, of figures that are at most one */
static const double WIDEST_RANGE = 1e200;   /* or its reciprocal: scaling to 32 bits neither overflows nor underflows */
static const double FARTHEST_ORIGIN = 1e12; /* in ranges; the series of a deviance would leave float32 */

INLINE doubles one_if_positive(doubles v) { return (doubles)((longs)(v > 0) & (longs)((doubles){0} + 1)); }

INLINE float sensitivity_of(double widest, double lowest) {
    return 2 * widest < LARGEST_LOGARITHM * lowest ? 2 * widest / lowest : LARGEST_LOGARITHM;
}

/* Each weight goes up by at most one unit. Returns their sum, or zero if they are too light to scale. */
TARGET static int32_t round_weights(const tf_rows *rows, int n, int32_t *weights) {
    double values[TF_ROW_PITCH], whole = 0;
    if (rows->counts)
        for (int i = 0; i < n; i++) whole += values[i] = rows->counts[i];
    else
        whole = read_weights(rows->weights, rows->rows, n, values);
    if (!(whole > 1e-300 && whole < 1e300)) return 0;
    const double scale = ROUNDED_WEIGHT / whole;
    ints sum = {0};
    for (int i = 0; i < n; i += LANES) {
        const doubles front = only_doubles((doubles)load(values + i), n - i);
        const doubles back = only_doubles((doubles)load(values + i + HALF), n - i - HALF);
        const ints weight = only_rows(truncated(front * scale, back * scale) + 1, n - i);
        store(weights + i, weight);
        sum += weight;
    }
    return total(sum);
}

/* Whole weights serve as they are, if they fit. They are zero beyond the rows, and also go into the first word. */
INLINE int weigh_rows(const tf_rows *rows, tf_sketch *node, int32_t *weights) {
    const int n = node->n;
    ints sum = {0};
    for (int i = 0; rows->counts && i < n; i += LANES) {
        store(weights + i, only_rows(load(rows->counts + i), n - i));
        sum += load(weights + i);
    }
    int32_t weight = total(sum);
    node->weight_error = 0;
    if (weight == 0 || weight > ROUNDED_WEIGHT) weight = round_weights(rows, n, weights), node->weight_error = n + 1;
    for (int i = 0; i < n; i += LANES) store(node->words + i, only_rows(load(weights + i) << 8 | 1, n - i));
    node->weight = weight, node->totals[0] = weight << 8 | n;
    return weight;
}

/* A response of one in all rows would sum to `full`. A gain is off by float32, by the `rounding` of the responses and by that
 * of the weights. A deviance multiplies those by its `sensitivity`, which is the most that its logarithms can be.
 * It serves one node's numbers, and a batch's vectors. */
#define RESPONSE_SLACK(node, weight_error, full, rounding, sensitivity) \
    ((float)node->n_sums * (FLOAT_ERROR + rounding + weight_error * (2.0f / ROUNDED_WEIGHT)) * full \
     * (node->kind == TF_DEVIANCE ? sensitivity : full))

INLINE void finish_responses(tf_sketch *node, float full, float rounding, float sensitivity) {
    node->slack = RESPONSE_SLACK(node, node->weight_error, full, rounding, sensitivity);
    node->n_words = node->n_sums + !node->is_packed;
}

/* Each output's targets are measured from its lowest, and a positive one never rounds to zero. A single output shares a word
 * with light weights, unless the rows must be counted too. */
ROUTINE int sketch_targets(const tf_rows *rows, const double *y, double *targets, tf_sketch *node) {
    const int n = node->n, n_outputs = node->n_sums;
    double lows[TF_SKETCH_RESPONSES], widest = 0, lowest = INFINITY, farthest = 0;
    int32_t weights[TF_ROW_PITCH];
    for (int k = 0; k < n_outputs; k++) {
        const tf_extent extent = read_doubles(y + k, n_outputs, rows->rows, n, targets + k * TF_ROW_PITCH);
        widest = extent.high - extent.low > widest ? extent.high - extent.low : widest;
        lowest = extent.low < lowest ? extent.low : lowest, farthest = extent.low > farthest ? extent.low : farthest;
        lows[k] = extent.low;
    }
    if (widest == 0) return TF_PURE;
    if (widest < 1 / WIDEST_RANGE || widest > WIDEST_RANGE) return TF_NOT_SKETCHED;
    if (node->kind == TF_DEVIANCE && farthest > FARTHEST_ORIGIN * widest) return TF_NOT_SKETCHED;
    if (n == 2) return node->needs_positive_sums && lowest == 0 ? TF_NOT_SKETCHED : TF_SKETCHED;
    const int32_t weight = weigh_rows(rows, node, weights);
    if (!weight) return TF_NOT_SKETCHED;

    const int is_packed = node->is_packed = n_outputs == 1 && weight <= TF_BYTE_WEIGHT && node->min_rows == 1;
    const double full = is_packed ? PACKED_RESPONSE_SUM : RESPONSE_SUM, scale = full / (widest * weight);
    for (int k = 0; k < n_outputs; k++, targets += TF_ROW_PITCH) {
        ints sum = {0};
        for (int i = 0; i < n; i += LANES) {
            const ints own = load(weights + i);
            const doubles front = (doubles)load(targets + i), back = n - i > HALF ? (doubles)load(targets + i + HALF) : front;
            ints word = truncated((front - lows[k]) * low_half(own) * scale, (back - lows[k]) * high_half(own) * scale);
            if (node->needs_positive_sums) word += only_rows(truncated(one_if_positive(front), one_if_positive(back)), n - i);
            word = is_packed ? word << 8 | own : word;
            store(node->words + (k + !is_packed) * TF_ROW_PITCH + i, word);
            sum += word;
        }
        node->totals[k + !is_packed] = total(sum), node->origins[k] = node->kind == TF_DEVIANCE ? lows[k] * scale : 0;
    }
    /* Each row is off by less than one. A side of weight t has at most min(n, t) rows, and a square is divided by t (W - t). */
    const float per_full = is_packed ? 1.0f / PACKED_RESPONSE_SUM : 1.0f / RESPONSE_SUM;
    finish_responses(node, full, 2 * (node->kind == TF_SQUARES ? sqrtf((float)n * weight) : n) * per_full, sensitivity_of(widest, lowest));
    return TF_SKETCHED;
}

/* For any weights. Each of `n_sums` classes is a response: one for its own rows, and zero for the others. */
ROUTINE int sketch_indicators(const tf_rows *rows, const int32_t *classes, tf_sketch *node) {
    int32_t weights[TF_ROW_PITCH];
    if (!weigh_rows(rows, node, weights)) return TF_NOT_SKETCHED;
    for (int k = 0; k < node->n_sums; k++) {
        ints sum = {0};
        for (int i = 0; i < node->n; i += LANES) {
            const mask is_own = is_of_class(node->slots + i, node->n_outputs, node->pitch, classes[k]);
            const ints word = pick(is_own, load(weights + i), splat(0));
            store(node->words + (k + 1) * TF_ROW_PITCH + i, word);
            sum += word;
        }
        node->totals[k + 1] = total(sum);
    }
    finish_responses(node, node->weight, 0, LARGEST_LOGARITHM);
    return TF_SKETCHED;
}
