# distutils: sources = treeforge/_kernels/simd/walk_native.c treeforge/_kernels/simd/walk_portable.c
"""Sends rows down packed trees.

A lane is one row on its way down one tree. Each pass moves all the lanes that are under way, without branching on the
data, and new ones take the place of those that reach a leaf. Lanes do not wait for each other, so their cache misses
overlap.
"""

from treeforge._kernels.simd.dispatch import LEVEL

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.stdlib cimport free

from treeforge._kernels.common.numbers cimport FloatBits
from treeforge._kernels.predict.lanes cimport (
    BATCH_LANES, KEY_PAST_BITMAPS, LANE_BITS, MAX_WALKING, SPLIT_WORDS, Lanes, Steps, Top, Walk, tf_steps_for,
)
from treeforge._kernels.predict.packing cimport (
    CATEGORICAL, FLAG_BITS, MAX_RECORDS, MISSING_LEFT, PackedForest, PackedTree, PackedSplit,
)
from treeforge._kernels.predict.tiles cimport Rows
from treeforge._kernels.predict.top cimport copy_top
from treeforge._kernels.simd.compiler cimport prefetch

cdef enum:
    TILE_CELLS = 1 << 19  # the forest is read from memory once for each tile
    RESULT_CELLS = 16  # each row also keeps a cache line of its results busy
    NEW_LANES = MAX_WALKING // 2
    STEPS_PER_PASS = 4  # a lane at its leaf idles, which costs less than dropping lanes after every step
    MIN_VECTOR_LANES = 4
    MIN_ROWS_FOR_TOP = 128  # fewer do not repay copying it
    MAX_RECORDS_AHEAD_PER_ROW = 32

cdef const Steps* vectors = tf_steps_for(LEVEL)
vectors.prepare()


cdef class Sink:
    """Receives what a walk finds, and each row's trees in order."""

    cdef void take(self, Batch batch, const int32_t* payloads) noexcept nogil:
        """`payloads` has the shape (trees, rows)."""


def walk(
    PackedForest forest, Rows rows, Sink sink, Py_ssize_t start, Py_ssize_t stop,
    Py_ssize_t first_tree=0, const uint8_t[:, ::1] in_bag=None,
):
    """Walk rows `start` to `stop` down all trees or, given a bitmap of rows for some trees, those not in it."""
    if rows.n_features != forest.n_features:
        raise ValueError(f"X has {rows.n_features} features, but the trees were grown on {forest.n_features}.")
    if start >= stop:
        return
    cdef Walk state  # on the stack, which aligns it
    state.has_levels, state.walking.n, state.ahead, state.ahead_end = forest.has_levels, 0, NULL, NULL
    cdef Walker walker = Walker.__new__(Walker)
    walker.forest, walker.rows, walker.sink, walker.first_tree = forest, rows, sink, first_tree
    walker.state, walker.last_tree = &state, forest.n_trees
    if in_bag is not None:
        walker.in_bag, walker.bag_bytes, walker.last_tree = &in_bag[0, 0], in_bag.shape[1], first_tree + len(in_bag)
    cdef Py_ssize_t tile_stop
    cdef Py_ssize_t tile_rows = even_share(stop - start, max(TILE_CELLS // (rows.n_features + RESULT_CELLS), 1))
    cdef int32_t* tile = rows.new_tile(tile_rows)
    if not tile:
        raise MemoryError
    with nogil:
        while start < stop:
            tile_stop = min(start + tile_rows, stop)
            rows.load(start, tile_stop, tile)
            walker.walk_tile(tile, start, tile_stop)
            rows.unload(start, tile_stop, tile)
            start = tile_stop
    free(tile)


cdef inline Py_ssize_t even_share(Py_ssize_t total, Py_ssize_t most) noexcept nogil:
    cdef Py_ssize_t n_parts = (total + most - 1) // most
    return (total + n_parts - 1) // n_parts


@cython.final
cdef class Walker:
    """One thread's state."""

    cdef PackedForest forest
    cdef Rows rows
    cdef Sink sink
    cdef Py_ssize_t first_tree, last_tree, bag_bytes, tile_rows
    cdef const uint8_t* in_bag

    cdef Batch batch
    cdef const PackedTree* trees  # from the batch's first
    cdef Py_ssize_t next_tree, next_row  # of the batch: the first lane that has not started
    cdef Top top  # of the last tree that has started
    cdef Walk* state

    cdef void walk_tile(self, const int32_t* tile, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """All rows pass through a tree while it is in the cache. Where rows are few, several trees fill a batch."""
        cdef Batch* batch = &self.batch
        cdef Py_ssize_t batch_rows = even_share(stop - start, BATCH_LANES)
        batch.first_tree, self.tile_rows = self.first_tree, stop - start
        while batch.first_tree < self.last_tree:
            self.trees = self.forest.trees + batch.first_tree
            self.state.splits = <const uint32_t*>(self.forest.splits + self.trees.root)
            batch.n_trees = min(BATCH_LANES // batch_rows, self.last_tree - batch.first_tree)
            while self.trees[batch.n_trees].root - self.trees.root > MAX_RECORDS:
                batch.n_trees -= 1
            batch.first_row = start
            while batch.first_row < stop:
                batch.n_rows = min(batch_rows, stop - batch.first_row)
                self.state.tile = tile + (batch.first_row - start) * self.rows.n_features
                self.walk_batch()
                self.sink.take(batch[0], self.state.payloads)
                batch.first_row += batch.n_rows
            batch.first_tree += batch.n_trees

    cdef void walk_batch(self) noexcept nogil:
        cdef Walk* state = self.state
        cdef int n_steps = STEPS_PER_PASS
        self.next_tree = self.next_row = 0
        while True:
            while state.walking.n + NEW_LANES <= MAX_WALKING and self.next_tree < self.batch.n_trees:
                self.start_lanes()
            if not state.walking.n:
                return
            if state.walking.n >= MIN_VECTOR_LANES:
                vectors.advance(state, n_steps)
                # An unsure lane waits for the end of the pass, so passes are short while there are many.
                n_steps = 1 if 8 * state.unsure.n > n_steps * state.walking.n else STEPS_PER_PASS
                self.step(&state.unsure, state.walking.n)
            else:
                self.step(&state.walking, 0)

    cdef inline void start_lanes(self) noexcept nogil:
        """Add the next rows of one tree to the walking lanes."""
        cdef Lanes* lanes = &self.state.walking
        cdef Py_ssize_t first = lanes.n
        cdef uint32_t i, n_new = min(<Py_ssize_t>NEW_LANES, self.batch.n_rows - self.next_row)
        cdef uint32_t root = (self.trees[self.next_tree].root - self.trees.root) * SPLIT_WORDS
        cdef uint32_t tag_step = (self.rows.n_features << LANE_BITS) + 1
        cdef uint32_t tag = self.next_tree * self.batch.n_rows + self.next_row * tag_step
        for i in range(n_new):
            (lanes.place + first)[i], (lanes.tag + first)[i] = root, tag
            tag += tag_step
        lanes.n += n_new
        if self.in_bag:
            self.drop_rows_in_bag(first)
        if self.batch.n_rows >= MIN_ROWS_FOR_TOP:
            if not self.next_row:
                self.look_ahead()
                copy_top(self.state.splits, root, &self.top)
            if self.top.n_levels and lanes.n > first:
                vectors.descend(self.state, &self.top, first)
        self.next_row += n_new
        if self.next_row == self.batch.n_rows:
            self.next_tree, self.next_row = self.next_tree + 1, 0

    cdef void look_ahead(self) noexcept nogil:
        """Have the following tree read in order meanwhile, if the rows will visit much of it."""
        cdef const PackedTree* following = self.trees + self.next_tree + 1
        if following == self.forest.trees + self.last_tree:
            return
        cdef const char* end = <const char*>(self.forest.splits + following[1].root)
        if following[1].root - following.root <= MAX_RECORDS_AHEAD_PER_ROW * self.tile_rows:
            if end != self.state.ahead_end:  # else an earlier batch has begun it
                self.state.ahead, self.state.ahead_end = <const char*>(self.forest.splits + following.root), end

    cdef void drop_rows_in_bag(self, Py_ssize_t first) noexcept nogil:
        """Of the new lanes, which are those from `first` on."""
        cdef Lanes* lanes = &self.state.walking
        cdef Py_ssize_t i, n_kept = first, row = self.batch.first_row + self.next_row
        cdef Py_ssize_t tree = self.batch.first_tree + self.next_tree
        cdef const uint8_t* bag = self.in_bag + (tree - self.first_tree) * self.bag_bytes
        for i in range(first, lanes.n):
            self.state.payloads[lanes.tag[i] % BATCH_LANES] = SKIPPED
            lanes.tag[n_kept] = lanes.tag[i]
            n_kept += not bag[row >> 3] >> (row & 7) & 1
            row += 1
        lanes.n = n_kept

    cdef void step(self, const Lanes* lanes, Py_ssize_t n_kept) noexcept nogil:
        """Move `lanes` a step, one by one. Those still under way follow the first `n_kept` of the walking ones."""
        cdef Walk* state = self.state
        cdef const int32_t* tile = state.tile
        cdef const uint32_t* words = state.splits
        cdef const PackedSplit* split
        cdef uint32_t place, tag
        cdef int32_t cell, key, child
        cdef Py_ssize_t i
        cdef bint right
        for i in range(lanes.n):
            place, tag = lanes.place[i], lanes.tag[i]
            split = <const PackedSplit*>(words + place)
            cell = tile[(tag >> LANE_BITS) + (split.test >> FLAG_BITS)]
            key = <int32_t>(<uint32_t>cell + (split.test & MISSING_LEFT))
            if split.test & CATEGORICAL:
                right = <uint32_t>self.is_listed(split, cell, tag) == split.test & MISSING_LEFT
            elif key == split.key:
                right = self.exceeds_threshold(split, tag)
            else:
                right = key > split.key
            child = split.child[right]
            place += <uint32_t>child * SPLIT_WORDS
            prefetch(words + (place & ~(child >> 31)))
            state.payloads[tag % BATCH_LANES] = ~child
            state.walking.place[n_kept], state.walking.tag[n_kept] = place, tag
            n_kept += child >= 0
        state.walking.n = n_kept

    cdef inline bint exceeds_threshold(self, const PackedSplit* split, uint32_t tag) noexcept nogil:
        cdef const PackedTree* tree = self.trees + tag % BATCH_LANES // <uint32_t>self.batch.n_rows
        return self.read_cell(split, tag) > tree.thresholds[split - self.forest.splits - tree.root]

    cdef inline bint is_listed(self, const PackedSplit* split, int32_t cell, uint32_t tag) noexcept nogil:
        cdef const int32_t* levels = <const int32_t*>(split + 1)
        cdef int32_t bit, half, n_levels = -split.key
        cdef FloatBits bounded
        if split.key > 0:
            bounded.bits = min(<uint32_t>cell, <uint32_t>KEY_PAST_BITMAPS)
            bit = min(<int32_t>bounded.number, split.key)
            return levels[bit >> 5] >> (bit & 31) & 1
        cdef double level = self.read_cell(split, tag)  # a key would merge the levels past 2**24
        while n_levels > 1:
            half = n_levels // 2
            levels += half * (levels[half] <= level)
            n_levels -= half
        return levels[0] == level

    cdef inline double read_cell(self, const PackedSplit* split, uint32_t tag) noexcept nogil:
        cdef uint32_t row = tag % BATCH_LANES % <uint32_t>self.batch.n_rows
        return self.rows.read(self.batch.first_row + row, split.test >> FLAG_BITS)
