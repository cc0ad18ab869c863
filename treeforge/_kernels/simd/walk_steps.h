/* The routines of walk.h, in the lane operations of walk_vectors.h.
 * Finding where a lane's cell is and reading it are separate loops, which keeps many more loads in flight. */

enum { MAX_VECTORS = TF_MAX_WALKING / WIDTH };

/* A slower pace leaves the next tree half read if rows are few, and a faster one delays the lanes' own loads. */
enum { LANES_PER_LINE_AHEAD = 4 };

typedef struct {
    splits split;
    uint32_t cell[WIDTH]; /* where in the tile */
} visit;

INLINE words locate_cells(words tag, words test) { return (tag >> TF_LANE_BITS) + (test >> TF_FLAG_BITS); }

/* Fills the last vector with copies of the last lane. */
INLINE void pad(tf_lanes *lanes) {
    AT(lanes->place + lanes->n) = splat(lanes->place[lanes->n - 1]);
    AT(lanes->tag + lanes->n) = splat(lanes->tag[lanes->n - 1]);
}

/* A level has `size` nodes. A lane that the keys cannot decide stays at its node, for `advance` to find. */
TARGET static void descend(tf_walk *walk, const tf_top *top, ptrdiff_t first) {
    TF_ALIGNED(64) uint32_t node[TF_MAX_WALKING], test[TF_MAX_WALKING], at[TF_MAX_WALKING];
    const uint32_t *tag = walk->walking.tag + first;
    const int32_t *tile = walk->tile;
    const ptrdiff_t n = walk->walking.n - first;
    pad(&walk->walking);
    for (ptrdiff_t i = 0; i < n; i += WIDTH) AT(node + i) = splat(1);

    for (uint32_t size = 1; size < 1u << top->n_levels; size *= 2) {
        for (ptrdiff_t i = 0; i < n; i += WIDTH) {
            AT(test + i) = look_up(top->test + size, AT(node + i) & (size - 1));
            AT(at + i) = locate_cells(AT(tag + i), AT(test + i));
        }
        for (ptrdiff_t i = 0; i < n; i += WIDTH) {
            words here = AT(node + i), split_key = look_up(top->key + size, here & (size - 1));
            words key = gather(tile, at + i) + (AT(test + i) & TF_MISSING_LEFT);
            mask stays = equal(key, split_key) | above(splat(size), here);
            AT(node + i) = pick(stays, here, add_one_where(above(key, split_key), 2 * here));
        }
    }
    for (ptrdiff_t i = 0; i < n; i += WIDTH) AT(walk->walking.place + first + i) = gather(top->place, node + i);
}

/* The child that each lane takes, or 0 where the keys cannot decide. */
INLINE words choose_children(const uint32_t *records, words place, visit *at, words cell, const int has_levels) {
    const splits split = at->split;
    words missing_left = split.test & TF_MISSING_LEFT, key = cell + missing_left;
    mask goes_right = above(key, split.key), is_unsure = equal(key, split.key);
    if (has_levels) {
        mask is_set = above(split.test & TF_CATEGORICAL, splat(0)), is_bitmap = is_set & above(split.key, splat(0));
        words level = smaller((words)tf_convert((floats)smaller(cell, splat(TF_KEY_PAST_BITMAPS)), ints), split.key);
        AT(at->cell) = place + zero_where(~is_bitmap, TF_SPLIT_WORDS + (level >> 5));
        words is_listed = gather(records, at->cell) >> (level & 31) & 1;
        goes_right = (is_set & equal(is_listed, missing_left)) | (~is_set & goes_right);
        is_unsure = (is_set | is_unsure) & ~is_bitmap;
    }
    return zero_where(is_unsure, pick(goes_right, split.right, split.left));
}

/* Returns whether any lane has moved. One whose child is a leaf stays, and would find that leaf again. */
INLINE int step(tf_walk *walk, uint32_t *child, const int has_levels) {
    visit visits[MAX_VECTORS] TF_ALIGNED(64), *at = visits;
    const uint32_t *records = walk->splits, *tag = walk->walking.tag;
    const int32_t *tile = walk->tile;
    const char *ahead = walk->ahead, *ahead_end = walk->ahead_end;
    const ptrdiff_t n = walk->walking.n;
    uint32_t *place = walk->walking.place;
    words moved = splat(0);
    for (ptrdiff_t i = 0; i < n; i += WIDTH, at++) {
        at->split = read_splits(records, place + i);
        AT(at->cell) = locate_cells(AT(tag + i), at->split.test);
    }
    at = visits;
    for (ptrdiff_t i = 0; i < n; i += WIDTH, at++) {
        if (ahead < ahead_end)
            for (int lane = 0; lane < WIDTH; lane += LANES_PER_LINE_AHEAD, ahead += 64) tf_prefetch_far(ahead);
        words chosen = choose_children(records, AT(place + i), at, gather(tile, at->cell), has_levels);
        AT(child + i) = chosen;
        AT(place + i) += positive_part(chosen) * TF_SPLIT_WORDS;
        moved |= positive_part(chosen);
    }
    walk->ahead = ahead;
    return lane_bits(above(moved, splat(0)));
}

INLINE ptrdiff_t append(tf_lanes *lanes, ptrdiff_t n, unsigned bits, words place, words tag) {
    store_chosen(lanes->place + n, bits, place);
    return n + store_chosen(lanes->tag + n, bits, tag);
}

/* Keeps only the lanes that moved in the last step. */
INLINE void retire(tf_walk *walk, const uint32_t *child) {
    tf_lanes arrived, *walking = &walk->walking, *unsure = &walk->unsure;
    ptrdiff_t n = walking->n, n_walking = 0, n_arrived = 0;
    unsure->n = 0;
    for (ptrdiff_t i = 0; i < n; i += WIDTH) {
        words place = AT(walking->place + i), tag = AT(walking->tag + i), chosen = AT(child + i);
        unsigned live = (1u << (n - i < WIDTH ? n - i : WIDTH)) - 1;
        unsigned moved = lane_bits(above(chosen, splat(0))) & live, at_leaf = lane_bits(above(splat(0), chosen)) & live;
        n_walking = append(walking, n_walking, moved, place, tag);
        n_arrived = append(&arrived, n_arrived, at_leaf, ~chosen, tag % TF_BATCH_LANES);
        unsigned undecided = live ^ moved ^ at_leaf;
        if (tf_rarely(undecided)) unsure->n = append(unsure, unsure->n, undecided, place, tag);
    }
    walking->n = n_walking;
    for (ptrdiff_t i = 0; i < n_arrived; i++) walk->payloads[arrived.tag[i]] = arrived.place[i];
}

TARGET static void advance(tf_walk *walk, int n_steps) {
    uint32_t child[TF_MAX_WALKING] TF_ALIGNED(64);
    int has_moved;
    pad(&walk->walking);
    do has_moved = walk->has_levels ? step(walk, child, 1) : step(walk, child, 0);
    while (has_moved && --n_steps);
    retire(walk, child);
}
