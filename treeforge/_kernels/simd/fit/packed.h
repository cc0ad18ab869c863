/* Counting the classes of several outputs in one pass. A row has a field of 16 bits for each slot, with its weight in
 * those of its own classes, so that adding one quad counts eight slots. */

ROUTINE void pack_outputs(const tf_class_node *node, const tf_packed_node *packed) {
    const ptrdiff_t n = node->n, width = 8 * packed->n_quads;
    const int32_t *slots = node->slots, *counts = node->counts;
    uint16_t *fields = packed->fields;
    memset(fields, 0, n * width * sizeof *fields);
    for (int output = 0; output < node->n_outputs; output++, slots += node->pitch)
#pragma GCC unroll 4
        for (ptrdiff_t i = 0; i < n; i++) fields[i * width + slots[i]] = counts[i];
}

/* Adds to `weights`, by slot, the rows at `positions`, or without those the first `n`. */
ROUTINE void weigh_packed(const tf_packed_node *packed, const int32_t *positions, int n, int64_t *weights) {
    const ptrdiff_t width = 8 * packed->n_quads;
    for (ptrdiff_t first = 0; first < width; first += 8) {
        quad sum = {0}, row;
        uint16_t sums[8];
#pragma GCC unroll 4
        for (ptrdiff_t i = 0; i < n; i++) {
            memcpy(&row, packed->fields + (positions ? positions[i] : i) * width + first, sizeof row);
            sum += row;
        }
        memcpy(sums, &sum, sizeof sums);
        for (int k = 0; k < 8; k++) weights[first + k] += sums[k];
    }
}

/* Fills a series of `histogram` for each field. */
ROUTINE void add_packed_to_bins(const int32_t *codes, const tf_bins *shared, const tf_packed_node *packed, int32_t *histogram) {
    const tf_bins bins = *shared;
    const ptrdiff_t n_quads = packed->n_quads, stride = bins.stride, upper = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;
    const int32_t *cells = packed->cells;
    add_quads_to_cells(codes, bins, packed->fields, n_quads, n_quads, 1, packed->cells);
    for (ptrdiff_t q = 0; q < n_quads; q++)
        for (ptrdiff_t b = 0; b < bins.count; b += LANES) {
            ints series[4];
            split_quads(cells + 4 * (q * stride + b), series);
            for (int s = 0; s < 4; s++) {
                store(histogram + (8 * q + 2 * s + upper) * stride + b, (ints)((wrapping)series[s] >> 16));
                store(histogram + (8 * q + 2 * s + !upper) * stride + b, series[s] & 0xFFFF);
            }
        }
}
