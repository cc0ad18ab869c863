/* Vector types of LANES 32-bit lanes, with the operations that need no intrinsic. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define INLINE TARGET TF_ALWAYS_INLINE
#define ROUTINE TARGET static

enum { HALF = LANES / 2 };

typedef int32_t ints TF_VECTOR(4 * LANES);
typedef uint32_t wrapping TF_VECTOR(4 * LANES);
typedef int32_t half_ints TF_VECTOR(2 * LANES);
typedef int64_t longs TF_VECTOR(4 * LANES);
typedef float floats TF_VECTOR(4 * LANES);
typedef float half_floats TF_VECTOR(2 * LANES);
typedef double doubles TF_VECTOR(4 * LANES);

static const int32_t LANE_NUMBERS[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

INLINE ints load(const void *from) { ints v; memcpy(&v, from, sizeof v); return v; }
INLINE void store(void *to, ints v) { memcpy(to, &v, sizeof v); }
INLINE ints splat(int32_t x) { return (ints){0} + x; }
INLINE ints counting_from(int32_t x) { return load(LANE_NUMBERS) + x; }
INLINE floats to_floats(ints v) { return tf_convert(v, floats); }

/* Adding this rounds a double below 2**51 to a whole number, and puts that in its low bits. */
static const double WHOLE = 0x1.8p52;

INLINE longs small_to_longs(doubles v) { return (longs)(v + WHOLE) - (longs)((doubles){0} + WHOLE); }

/* Codes are little-endian and 1 to 4 bytes wide: all are read as four, to be masked. */
INLINE int32_t code_at(const uint8_t *b) { return b[0] | b[1] << 8 | b[2] << 16 | (uint32_t)b[3] << 24; }

/* The rows beyond a node's are rows of the table too. */
INLINE doubles fetch_doubles(const double *column, size_t stride, const int32_t *rows) {
    doubles v;
    for (int lane = 0; lane < HALF; lane++) v[lane] = column[(uint32_t)rows[lane] * stride];
    return v;
}

#if LANES == 4
static const ints CHOSEN_FIRST[16] = {
    {0, 1, 2, 3}, {0, 1, 2, 3}, {1, 0, 2, 3}, {0, 1, 2, 3}, {2, 0, 1, 3}, {0, 2, 1, 3}, {1, 2, 0, 3}, {0, 1, 2, 3},
    {3, 0, 1, 2}, {0, 3, 1, 2}, {1, 3, 0, 2}, {0, 1, 3, 2}, {2, 3, 0, 1}, {0, 2, 3, 1}, {1, 2, 3, 0}, {0, 1, 2, 3},
};
#endif
