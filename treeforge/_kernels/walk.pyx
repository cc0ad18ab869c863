"""Sends rows down packed trees.

A lane is one row on its way down one tree. Each pass moves every lane of a batch one step, without a branch, and
keeps those that have not reached a leaf. The lanes do not wait for each other, so their cache misses overlap.
"""

from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint32_t
from libc.stdlib cimport free

from treeforge._kernels.keys cimport FloatBits
from treeforge._kernels.packing cimport CATEGORICAL, FLAG_BITS, MISSING_LEFT, PackedForest, PackedTree, Split
from treeforge._kernels.tiles cimport Rows

cdef extern from *:
    void __builtin_prefetch(const void*) noexcept nogil
    bint __builtin_expect(bint, bint) noexcept nogil

cdef enum:
    LANE_BITS = 9
    MAX_LANES = 1 << LANE_BITS
    TILE_CELLS = 1 << 17
    LARGEST_KEY_OF_BITMAP = 0x45000000  # 2048.0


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
    cdef Py_ssize_t last_tree = forest.n_trees if in_bag is None else first_tree + in_bag.shape[0]
    cdef Py_ssize_t tile_rows = even_share(stop - start, max(TILE_CELLS // rows.n_features, 1))
    cdef Py_ssize_t tile_stop, batch_rows, root
    cdef int32_t* tile = rows.new_tile(tile_rows)
    cdef int32_t[MAX_LANES] payloads
    cdef Batch batch
    cdef const uint8_t* bags = NULL
    cdef Py_ssize_t bag_bytes = 0
    if not tile:
        raise MemoryError
    with nogil:
        while start < stop:
            tile_stop = min(start + tile_rows, stop)
            rows.load(start, tile_stop, tile)
            batch_rows = even_share(tile_stop - start, MAX_LANES)
            batch.first_tree = first_tree
            while batch.first_tree < last_tree:
                batch.n_trees = min(MAX_LANES // batch_rows, last_tree - batch.first_tree)
                root = forest.trees[batch.first_tree].root
                while forest.trees[batch.first_tree + batch.n_trees].root - root > INT32_MAX:
                    batch.n_trees -= 1
                if in_bag is not None:
                    bags, bag_bytes = &in_bag[batch.first_tree - first_tree, 0], in_bag.shape[1]
                batch.first_row = start
                while batch.first_row < tile_stop:
                    batch.n_rows = min(batch_rows, tile_stop - batch.first_row)
                    walk_batch(
                        forest, rows, batch, tile + (batch.first_row - start) * rows.n_features, bags, bag_bytes,
                        payloads,
                    )
                    sink.take(batch, payloads)
                    batch.first_row += batch.n_rows
                batch.first_tree += batch.n_trees
            rows.unload(start, tile_stop, tile)
            start = tile_stop
    free(tile)


cdef inline Py_ssize_t even_share(Py_ssize_t total, Py_ssize_t most) noexcept nogil:
    cdef Py_ssize_t n_parts = (total + most - 1) // most
    return (total + n_parts - 1) // n_parts


cdef void walk_batch(
    PackedForest forest, Rows rows, Batch batch, const int32_t* tile, const uint8_t* bags, Py_ssize_t bag_bytes,
    int32_t* payloads,
) noexcept nogil:
    cdef const PackedTree* trees = forest.trees + batch.first_tree
    cdef const Split* splits = forest.splits + trees.root
    cdef const Split* split
    cdef uint32_t[MAX_LANES] places, tags
    cdef Py_ssize_t tree, row, i, lane = 0, n_lanes = 0, n_kept
    cdef uint32_t place, tag, level
    cdef int32_t key, child
    cdef FloatBits both
    cdef double cell
    cdef bint right
    for tree in range(batch.n_trees):
        for i in range(batch.n_rows):
            row = batch.first_row + i
            places[n_lanes] = trees[tree].root - trees.root
            tags[n_lanes] = i * rows.n_features << LANE_BITS | lane
            payloads[lane] = SKIPPED
            n_lanes += not (bags and bags[tree * bag_bytes + (row >> 3)] >> (row & 7) & 1)
            lane += 1
    while n_lanes:
        n_kept = 0
        for i in range(n_lanes):
            place, tag = places[i], tags[i]
            split = splits + place
            key = tile[(tag >> LANE_BITS) + (split.test >> FLAG_BITS)]
            lane = tag & (MAX_LANES - 1)
            if split.test & CATEGORICAL:
                if split.key > 0:
                    both.bits = min(<uint32_t>key, <uint32_t>LARGEST_KEY_OF_BITMAP)
                    level = min(<int32_t>both.number, split.key)
                    right = (<const uint32_t*>(split + 1))[level >> 5] >> (level & 31) & 1
                else:
                    cell = rows.read(batch.first_row + lane % batch.n_rows, split.test >> FLAG_BITS)
                    right = is_listed(<const int32_t*>(split + 1), -split.key, cell)
                right ^= not split.test & MISSING_LEFT
            else:
                key = <int32_t>(<uint32_t>key + (split.test & MISSING_LEFT))
                right = key > split.key
                if __builtin_expect(key == split.key, False):
                    tree = lane // batch.n_rows
                    cell = rows.read(batch.first_row + lane % batch.n_rows, split.test >> FLAG_BITS)
                    right = cell > trees[tree].thresholds[place - (trees[tree].root - trees.root)]
            child = split.child[right]
            payloads[lane] = ~child
            places[n_kept] = place + child
            tags[n_kept] = tag
            n_kept += child >= 0
        n_lanes = n_kept


cdef inline bint is_listed(const int32_t* levels, Py_ssize_t n_levels, double level) noexcept nogil:
    cdef Py_ssize_t half
    while n_levels > 1:
        half = n_levels // 2
        levels += half if levels[half] <= level else 0
        n_levels -= half
    return levels[0] == level
