/* The lane operations for any processor. The compiler maps them to its vector instructions or to scalar code. */
#include "routines.h"

#define LANES 4
#define TARGET
#define TABLE tf_portable
#define HAS_SHUFFLES 0 /* so `keep` and `permute` go lane by lane */
#include "lanes.h"

typedef ints mask;

INLINE mask below(ints a, ints b) { return a < b; }
INLINE mask equal(ints a, ints b) { return a == b; }
INLINE uint32_t all_bits(ints v) { uint64_t pair = ((longs)v)[0] | ((longs)v)[1]; return pair | pair >> 32; }
INLINE unsigned lane_bits(mask m) { return all_bits(m & (ints){1, 2, 4, 8}); }
INLINE ints pick(mask m, ints a, ints b) { return (m & a) | (~m & b); }
INLINE ints add_where(mask m, ints a, ints b) { return (ints)((wrapping)a + (wrapping)(m & b)); }
INLINE ints smaller(ints a, ints b) { return pick(a < b, a, b); }
INLINE ints larger(ints a, ints b) { return pick(a < b, b, a); }
INLINE int32_t smallest(ints v) { v = smaller(v, (ints){v[2], v[3], v[0], v[1]}); return v[0] < v[1] ? v[0] : v[1]; }
INLINE int32_t largest(ints v) { v = larger(v, (ints){v[2], v[3], v[0], v[1]}); return v[0] > v[1] ? v[0] : v[1]; }
INLINE int32_t total(ints v) { return (uint32_t)v[0] + v[1] + v[2] + v[3]; } /* it wraps */
INLINE ints last_lane(ints v) { return splat(v[3]); }

INLINE ints running_sum(ints v) {
    v += (ints){0, v[0], v[1], v[2]};
    return v + (ints){0, 0, v[0], v[1]};
}

/* Writes the chosen lanes side by side and returns their number. It may write a whole vector. */
INLINE int keep(mask m, ints v, int32_t *to) {
    int count = 0;
    for (int lane = 0; lane < LANES; lane++) {
        to[count] = v[lane];
        count -= m[lane];
    }
    return count;
}

/* The numbers of the chosen lanes, and then those of the others. */
INLINE ints chosen_first(mask m) { return CHOSEN_FIRST[lane_bits(m)]; }

/* Each lane reads the item that `order` names. */
INLINE ints permute(const int32_t *items, ints order) { return (ints){items[order[0]], items[order[1]], items[order[2]], items[order[3]]}; }

/* The codes of the next rows, of which only `count` matter. Those beyond are rows of the table too. */
INLINE ints fetch(const uint8_t *column, size_t stride, const int32_t *rows, int count) {
#define AT(lane) code_at(column + (uint32_t)rows[lane] * stride)
    return (ints){AT(0), AT(1), AT(2), AT(3)};
}

/* Reads LANES groups of four numbers, and gives a vector for each place in a group. */
INLINE void split_quads(const int32_t *quads, ints *series) {
    ints a = load(quads), b = load(quads + 4), c = load(quads + 8), d = load(quads + 12);
    ints ab_low = {a[0], b[0], a[1], b[1]}, ab_high = {a[2], b[2], a[3], b[3]};
    ints cd_low = {c[0], d[0], c[1], d[1]}, cd_high = {c[2], d[2], c[3], d[3]};
    series[0] = (ints)(longs){((longs)ab_low)[0], ((longs)cd_low)[0]};
    series[1] = (ints)(longs){((longs)ab_low)[1], ((longs)cd_low)[1]};
    series[2] = (ints)(longs){((longs)ab_high)[0], ((longs)cd_high)[0]};
    series[3] = (ints)(longs){((longs)ab_high)[1], ((longs)cd_high)[1]};
}

/* The reverse. */
INLINE void join_quads(const ints *series, int32_t *quads) {
    ints joined[4];
    split_quads((const int32_t *)series, joined);
    memcpy(quads, joined, sizeof joined);
}

/* Adds up those of LANES terms that the mask chooses. */
INLINE longs add_chosen(longs sum, mask m, const int64_t *terms) {
    return sum + (longs)((ints){m[0], m[0], m[1], m[1]} & load(terms)) + (longs)((ints){m[2], m[2], m[3], m[3]} & load(terms + HALF));
}

/* Comparisons of two vectors of doubles, as one mask. */
INLINE mask join_halves(longs low, longs high) { return (mask){((ints)low)[0], ((ints)low)[2], ((ints)high)[0], ((ints)high)[2]}; }

INLINE longs to_longs(doubles v) { return tf_convert(v, longs); }
INLINE doubles low_half(ints v) { return (doubles){v[0], v[1]}; }
INLINE doubles high_half(ints v) { return (doubles){v[2], v[3]}; }
INLINE ints truncated(doubles low, doubles high) { return (ints){low[0], low[1], high[0], high[1]}; }

/* A lane of `v` that is NaN never raises, lowers or reaches anything. */
INLINE doubles raise_to(doubles top, doubles v) { return (doubles)pick((mask)(v > top), (ints)v, (ints)top); }
INLINE doubles lower_to(doubles bottom, doubles v) { return (doubles)pick((mask)(v < bottom), (ints)v, (ints)bottom); }
INLINE double largest_double(doubles v) { return v[0] > v[1] ? v[0] : v[1]; }
INLINE unsigned reaching(doubles v, double bar) { return (v[0] >= bar) | (v[1] >= bar) << 1; }

#include "all.h"
