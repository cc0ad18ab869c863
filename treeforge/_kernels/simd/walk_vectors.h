/* Vectors of WIDTH lanes, and the operations on them that walk_steps.h is written in. */

#define INLINE TARGET TF_ALWAYS_INLINE
#define AT(address) (*(words *)(address))

typedef int32_t ints TF_VECTOR(4 * WIDTH) TF_ALIGNED(4) TF_MAY_ALIAS;
typedef uint32_t words TF_VECTOR(4 * WIDTH) TF_ALIGNED(4) TF_MAY_ALIAS;
typedef float floats TF_VECTOR(4 * WIDTH);
typedef ints mask;                   /* each lane is all ones or all zeros */
typedef float any_word TF_MAY_ALIAS; /* any 32 bits, loaded straight into a vector register */

typedef struct { words key, test, left, right; } splits; /* one for each lane */

INLINE words splat(uint32_t word) { return (words){0} + word; }
INLINE mask above(words a, words b) { return (ints)a > (ints)b; } /* as signed numbers */
INLINE mask equal(words a, words b) { return a == b; }
INLINE words zero_where(mask m, words v) { return v & ~(words)m; }
INLINE words add_one_where(mask m, words v) { return v - (words)m; }

/* Each instruction set defines the rest. */
INLINE unsigned lane_bits(mask m);
INLINE words pick(mask m, words if_set, words if_clear);
INLINE words smaller(words a, words b); /* as unsigned numbers */
INLINE words positive_part(words v);
INLINE words look_up(const uint32_t *table, words index);   /* in a table of 16 entries */
INLINE words gather(const void *table, const uint32_t *at); /* from a table of any size */
INLINE splits read_splits(const uint32_t *records, const uint32_t *place);

/* Writes the lanes whose bits are set, and counts them. It may overwrite a whole vector. */
INLINE int store_chosen(uint32_t *out, unsigned bits, words v);
