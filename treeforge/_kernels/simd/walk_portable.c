/* The routines of walk.h for any processor, from lane operations in plain C. walk_vectors.h says what each does. */
#include "simd/walk.h"

#define WIDTH 4
#define TARGET
#include "simd/walk_vectors.h"

static void prepare(void) {}

INLINE unsigned lane_bits(mask m) {
    m &= (mask){1, 2, 4, 8};
    return m[0] | m[1] | m[2] | m[3];
}

INLINE words pick(mask m, words a, words b) { return b ^ ((a ^ b) & (words)m); }
INLINE words smaller(words a, words b) { return pick(a < b, a, b); }
INLINE words positive_part(words v) { return zero_where(above(splat(0), v), v); }

INLINE words look_up(const uint32_t *table, words index) {
    return (words){table[index[0]], table[index[1]], table[index[2]], table[index[3]]};
}

INLINE words gather(const void *table, const uint32_t *at) { return look_up(table, AT(at)); }

INLINE int store_chosen(uint32_t *out, unsigned bits, words v) {
    int n = 0;
    for (int lane = 0; lane < WIDTH; lane++) {
        out[n] = v[lane];
        n += bits >> lane & 1;
    }
    return n;
}

INLINE words zip_low(words a, words b) { return (words){a[0], b[0], a[1], b[1]}; }
INLINE words zip_high(words a, words b) { return (words){a[2], b[2], a[3], b[3]}; }

INLINE splits read_splits(const uint32_t *records, const uint32_t *place) {
    words split[WIDTH];
    for (int lane = 0; lane < WIDTH; lane++) split[lane] = AT(records + place[lane]);
    words heads02 = zip_low(split[0], split[2]), children02 = zip_high(split[0], split[2]);
    words heads13 = zip_low(split[1], split[3]), children13 = zip_high(split[1], split[3]);
    return (splits){
        zip_low(heads02, heads13), zip_high(heads02, heads13),
        zip_low(children02, children13), zip_high(children02, children13),
    };
}

#include "simd/walk_steps.h"

const tf_steps tf_steps_portable = {prepare, descend, advance};
