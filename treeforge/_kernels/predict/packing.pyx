"""Trees laid out for walking: 16 bytes a split, in preorder. A leaf is only a number, its payload, in its parent."""

import numpy as np

from libc.math cimport isnan
from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from treeforge._kernels.common.addresses cimport address
from treeforge._kernels.predict.keys cimport key_above

cdef enum:
    MAX_BITMAP_LEVEL = 1023  # a split of two rows must not pay for a column of a million levels


ctypedef uint64_t Subtree  # its depth, above the 32 bits of its top: a split's number, or ~payload


cdef class Payloads:
    """What a walk reports for each leaf. Here, its node number."""

    cdef void write(self, Py_ssize_t index, const PackedTree* tree, int32_t* out) noexcept nogil:
        cdef Py_ssize_t node, leaf = 0
        for node in range(2 * tree.n_splits + 1):
            out[leaf] = node
            leaf += tree.feature[node] < 0


cdef class PackedForest:
    """Room for the trees. Before walking them, `pack` each one once; several threads may share that work."""

    def __cinit__(self, list routings, Py_ssize_t n_features):
        cdef Py_ssize_t n_records
        cdef PackedTree* tree
        self.n_trees, self.n_features, self.owned = len(routings), n_features, [routings]
        tree = self.trees = <PackedTree*>allocate(self.owned, (self.n_trees + 1) * sizeof(PackedTree))
        tree.root = 0
        for routing in routings:
            tree.n_splits, tree.n_sets = len(routing.threshold), len(routing.n_levels)
            tree.feature = <const int32_t*>address(routing.feature)
            tree.threshold = tree.thresholds = <double*>address(routing.threshold)
            tree.missing_left = <const uint8_t*>address(routing.missing_left)
            tree.n_levels = <const int32_t*>address(routing.n_levels)
            tree.levels = <const int32_t*>address(routing.levels)
            n_records = count_records(tree)
            if n_records > MAX_RECORDS:
                raise MemoryError("One tree and its sets of levels may take 16 GB at most.")
            if tree.n_sets:
                self.has_levels = True
                tree.thresholds = <double*>allocate(self.owned, n_records * sizeof(double))
            tree[1].root = tree.root + n_records
            tree += 1
        self.n_records = tree.root
        self.splits = <PackedSplit*>allocate(self.owned, self.n_records * sizeof(PackedSplit))

    def pack(self, Payloads payloads, Py_ssize_t start, Py_ssize_t stop):
        cdef Py_ssize_t i, n_leaves = 1, depths = 0
        for i in range(start, stop):
            n_leaves = max(n_leaves, self.trees[i].n_splits + 1)
        cdef list scratch = []
        cdef int32_t* numbers = <int32_t*>allocate(scratch, (1 + n_leaves) * sizeof(int32_t)) + 1
        cdef Subtree* stack = <Subtree*>allocate(scratch, (2 + n_leaves) * sizeof(Subtree)) + 1
        with nogil:
            for i in range(start, stop):
                payloads.write(i, self.trees + i, numbers)
                depths += pack_tree(self.trees + i, self.splits, numbers, stack)
        self.total_depth += depths


cdef void* allocate(list owner, Py_ssize_t n_bytes) except NULL:
    """Memory that lives as long as `owner`, from the start of a cache line. numpy asks for huge pages if they pay."""
    owner.append(memory := np.empty(n_bytes + 63, np.uint8))
    return <void*>(<size_t>address(memory) + 63 & ~<size_t>63)


cdef Py_ssize_t pack_tree(PackedTree* tree, PackedSplit* records, int32_t* payloads, Subtree* stack) noexcept nogil:
    """Return the number of steps on the tree's longest path. `payloads` is used up."""
    if not tree.n_splits:
        records[tree.root] = PackedSplit(INT32_MAX - 1, 0, [~payloads[0], ~payloads[0]])  # a key that no number has
        return 1
    cdef PackedSplit* splits = records + tree[1].root - tree.n_splits
    cdef Py_ssize_t depth = link_splits(tree, splits, payloads, stack)
    cdef int32_t i, side
    for i in range(tree.n_splits):
        splits[i].key = <int32_t>(<uint32_t>key_above(tree.threshold[i]) + tree.missing_left[i])
        splits[i].test = splits[i].test << FLAG_BITS | tree.missing_left[i]
        for side in range(2):
            splits[i].child[side] -= i & ~(splits[i].child[side] >> 31)  # a split's number becomes a distance
    if tree.n_sets:
        insert_levels(tree, splits, records + tree.root, payloads)
    return depth


cdef Py_ssize_t link_splits(
    const PackedTree* tree, PackedSplit* splits, const int32_t* payloads, Subtree* stack
) noexcept nogil:
    """Give each split its feature and its children's tops, from the last node back, and return the depth.

    Whether a node is a leaf is a coin toss to the processor, so there is no branch on it: every node is written as
    the next split and pushes its successor, and only the counters tell what is kept. That reads one entry before
    `payloads` and `stack`.
    """
    cdef const int32_t* feature = tree.feature
    cdef Py_ssize_t node, is_leaf, split = tree.n_splits - 1, leaf = tree.n_splits - 1
    cdef Subtree right, last = <uint32_t>~payloads[tree.n_splits]
    for node in reversed(range(2 * tree.n_splits)):
        is_leaf = feature[node] >> 31  # as a mask
        right = (stack - 1)[0]
        stack[0] = last
        splits[split].test = feature[node]
        splits[split].child[0], splits[split].child[1] = <int32_t>last, <int32_t>right
        last = <uint32_t>~payloads[leaf] & is_leaf | ((max(last, right) >> 32) + 1 << 32 | split) & ~is_leaf
        stack -= 1 + 2 * is_leaf
        split -= 1 + is_leaf
        leaf += is_leaf
    return last >> 32


cdef void insert_levels(
    PackedTree* tree, const PackedSplit* splits, PackedSplit* records, int32_t* places
) noexcept nogil:
    """Move the splits, which are at the end of `records`, forward and apart, and put each set after its split."""
    cdef const int32_t* n_levels = tree.n_levels
    cdef const int32_t* levels = tree.levels
    cdef Py_ssize_t i, side, place = 0
    cdef PackedSplit* split
    for i in range(tree.n_splits):
        places[i], tree.thresholds[place] = place, tree.threshold[i]
        split = records + place
        split[0] = splits[i]
        place += 1
        if isnan(tree.threshold[i]):
            place += write_levels(split, levels, n_levels[0])
            levels += n_levels[0]
            n_levels += 1
    for i in range(tree.n_splits):
        split = records + places[i]
        for side in range(2):
            if split.child[side] > 0:
                split.child[side] = places[i + split.child[side]] - places[i]


cdef Py_ssize_t count_records(const PackedTree* tree) noexcept nogil:
    cdef Py_ssize_t i, n_records = max(tree.n_splits, 1)
    cdef const int32_t* levels = tree.levels
    for i in range(tree.n_sets):
        n_records += count_level_records(levels_key(levels, tree.n_levels[i]))
        levels += tree.n_levels[i]
    return n_records


cdef inline int32_t levels_key(const int32_t* levels, Py_ssize_t n_levels) noexcept nogil:
    cdef int32_t highest = levels[n_levels - 1] if n_levels else 0
    return highest + 1 if highest <= MAX_BITMAP_LEVEL else -n_levels


cdef inline Py_ssize_t count_level_records(int32_t key) noexcept nogil:
    return key // 128 + 1 if key > 0 else (3 - <Py_ssize_t>key) // 4


cdef inline Py_ssize_t write_levels(PackedSplit* split, const int32_t* levels, Py_ssize_t n_levels) noexcept nogil:
    """Return the number of records that they take."""
    cdef uint32_t* words = <uint32_t*>(split + 1)
    split.key = levels_key(levels, n_levels)
    split.test |= CATEGORICAL
    cdef Py_ssize_t i, n_records = count_level_records(split.key)
    if split.key < 0:
        memcpy(words, levels, n_levels * sizeof(int32_t))
    else:
        memset(words, 0, n_records * sizeof(PackedSplit))
        for i in range(n_levels):
            words[levels[i] >> 5] |= 1U << (levels[i] & 31)
    return n_records
