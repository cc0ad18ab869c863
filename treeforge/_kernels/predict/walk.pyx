"""Sends rows down packed trees.

A lane is one row on its way down one tree. Each pass moves every lane of a batch one step, without branching on the
data, and keeps those that have not reached a leaf. Lanes do not wait for each other, so their cache misses overlap.
"""

from treeforge._kernels.simd.dispatch import LEVEL

cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.stdlib cimport free

from treeforge._kernels.common.numbers cimport FloatBits
from treeforge._kernels.predict.packing cimport (
    CATEGORICAL, FLAG_BITS, MAX_RECORDS, MISSING_LEFT, PackedForest, PackedTree, PackedSplit,
)
from treeforge._kernels.predict.tiles cimport Rows
from treeforge._kernels.simd.compiler cimport prefetch

cdef extern from "simd/walk.h" nogil:
    enum:
        TF_PORTABLE
        SPLIT_WORDS "TF_SPLIT_WORDS"
        LANE_BITS "TF_LANE_BITS"
        MAX_LANES "TF_MAX_LANES"
        KEY_PAST_BITMAPS "TF_KEY_PAST_BITMAPS"

    ctypedef struct Lanes "tf_lanes":
        uint32_t* place
        uint32_t* tag
        Py_ssize_t n

    ctypedef struct Ahead "tf_ahead":
        const char* next
        const char* end

    void tf_prepare_steps()
    void tf_step_vectors(const uint32_t*, const int32_t*, bint, Lanes*, Lanes*, Lanes*, Ahead*)

cdef enum:
    TILE_CELLS = 1 << 19  # the more rows a tile has, the less often the trees are read from memory
    RESULT_CELLS = 16  # each row also keeps a cache line of its results busy
    MIN_VECTOR_LANES = 4
    MAX_RECORDS_AHEAD_PER_ROW = 16

cdef bint use_vectors = LEVEL != TF_PORTABLE
if use_vectors:
    tf_prepare_steps()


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
    cdef Walker walker = Walker.__new__(Walker)
    walker.forest, walker.rows, walker.sink, walker.first_tree = forest, rows, sink, first_tree
    walker.last_tree = forest.n_trees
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
    cdef Py_ssize_t first_tree, last_tree, bag_bytes
    cdef const uint8_t* in_bag

    cdef Batch batch
    cdef const PackedTree* trees  # from the batch's first
    cdef const PackedSplit* splits  # likewise
    cdef const int32_t* tile  # from the batch's first row
    cdef Ahead ahead
    cdef Lanes walking, arrived, unsure
    cdef int32_t[MAX_LANES] payloads

    cdef void walk_tile(self, const int32_t* tile, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """All rows pass through a tree while it is in the cache. Where rows are few, several trees fill a batch."""
        cdef Batch* batch = &self.batch
        cdef Py_ssize_t batch_rows = even_share(stop - start, MAX_LANES)
        batch.first_tree = self.first_tree
        while batch.first_tree < self.last_tree:
            self.trees = self.forest.trees + batch.first_tree
            self.splits = self.forest.splits + self.trees.root
            batch.n_trees = min(MAX_LANES // batch_rows, self.last_tree - batch.first_tree)
            while self.trees[batch.n_trees].root - self.trees.root > MAX_RECORDS:
                batch.n_trees -= 1
            self.look_ahead(stop - start)
            batch.first_row = start
            while batch.first_row < stop:
                batch.n_rows = min(batch_rows, stop - batch.first_row)
                self.tile = tile + (batch.first_row - start) * self.rows.n_features
                self.walk_batch()
                self.sink.take(batch[0], self.payloads)
                batch.first_row += batch.n_rows
            batch.first_tree += batch.n_trees

    cdef void look_ahead(self, Py_ssize_t n_rows) noexcept nogil:
        """Have the next tree read in order meanwhile, if the rows will visit much of it."""
        cdef const PackedTree* following = self.trees + self.batch.n_trees
        self.ahead.next = self.ahead.end = <const char*>(self.forest.splits + following.root)
        if self.batch.first_tree + self.batch.n_trees < self.last_tree:
            if following[1].root - following.root <= MAX_RECORDS_AHEAD_PER_ROW * n_rows:
                self.ahead.end = <const char*>(self.forest.splits + following[1].root)

    cdef void walk_batch(self) noexcept nogil:
        cdef Py_ssize_t i
        self.start_lanes()
        self.arrived.n = 0
        while self.walking.n:
            if use_vectors and self.walking.n >= MIN_VECTOR_LANES:
                self.unsure.n = 0
                tf_step_vectors(
                    <const uint32_t*>self.splits, self.tile, self.forest.has_levels,
                    &self.walking, &self.arrived, &self.unsure, &self.ahead,
                )
                if self.unsure.n:
                    self.step(&self.unsure, self.walking.n)
            else:
                self.step(&self.walking, 0)
        for i in range(self.arrived.n):
            self.payloads[self.arrived.tag[i] % MAX_LANES] = self.arrived.place[i]

    cdef void start_lanes(self) noexcept nogil:
        cdef Lanes* lanes = &self.walking
        cdef uint32_t tree, i, root, lane, n_rows = self.batch.n_rows
        cdef uint32_t tag_step = (self.rows.n_features << LANE_BITS) + 1
        for tree in range(self.batch.n_trees):
            root, lane = (self.trees[tree].root - self.trees.root) * SPLIT_WORDS, tree * n_rows
            for i in range(n_rows):
                (lanes.place + lane)[i], (lanes.tag + lane)[i] = root, lane + i * tag_step
        lanes.n = self.batch.n_trees * n_rows
        if self.in_bag:
            self.drop_rows_in_bag()

    cdef void drop_rows_in_bag(self) noexcept nogil:
        cdef Lanes* lanes = &self.walking
        cdef Py_ssize_t tree, row, lane = 0, n_kept = 0
        cdef const uint8_t* bag
        for tree in range(self.batch.n_trees):
            bag = self.in_bag + (self.batch.first_tree - self.first_tree + tree) * self.bag_bytes
            for row in range(self.batch.first_row, self.batch.first_row + self.batch.n_rows):
                self.payloads[lane] = SKIPPED
                lanes.place[n_kept], lanes.tag[n_kept] = lanes.place[lane], lanes.tag[lane]
                n_kept += not bag[row >> 3] >> (row & 7) & 1
                lane += 1
        lanes.n = n_kept

    cdef void step(self, const Lanes* lanes, Py_ssize_t n_kept) noexcept nogil:
        """Move `lanes` one step. Those still under way follow the first `n_kept` of `self.walking`."""
        cdef const int32_t* tile = self.tile
        cdef const uint32_t* words = <const uint32_t*>self.splits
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
            self.payloads[tag % MAX_LANES] = ~child
            self.walking.place[n_kept], self.walking.tag[n_kept] = place, tag
            n_kept += child >= 0
        self.walking.n = n_kept

    cdef inline bint exceeds_threshold(self, const PackedSplit* split, uint32_t tag) noexcept nogil:
        cdef const PackedTree* tree = self.trees + tag % MAX_LANES // <uint32_t>self.batch.n_rows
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
        cdef uint32_t row = tag % MAX_LANES % <uint32_t>self.batch.n_rows
        return self.rows.read(self.batch.first_row + row, split.test >> FLAG_BITS)
