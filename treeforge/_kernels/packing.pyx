"""Trees laid out for walking: 16 bytes a split, in preorder. A leaf is only a number, its payload, in its parent."""

import numpy as np

from libc.math cimport isnan
from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint32_t
from libc.string cimport memcpy, memset

from treeforge._kernels.keys cimport key_above

cdef enum:
    MAX_BITMAP_LEVEL = 1023  # a split of two rows must not pay for a column of a million levels


cdef class PackedForest:
    """Room for the trees. Call `pack` once for each, from any thread, before walking them."""

    def __cinit__(self, list routings, Py_ssize_t n_features):
        cdef Py_ssize_t i, root = 0
        self.routings, self.n_trees, self.n_features = routings, len(routings), n_features
        self.owned = []
        self.trees = <PackedTree*>self_allocate(self, (self.n_trees + 1) * sizeof(PackedTree))
        for i, routing in enumerate(routings):
            self.trees[i].root = root
            root += count_records(routing)
            self.has_levels |= len(routing.n_levels) > 0
        self.trees[self.n_trees].root = root
        self.splits = <Split*>self_allocate(self, root * sizeof(Split))

    def pack(self, Py_ssize_t index, const int32_t[::1] payloads):
        routing = self.routings[index]
        cdef const int32_t[::1] feature = routing.feature, n_levels = routing.n_levels, levels = routing.levels
        cdef const double[::1] threshold = routing.threshold
        cdef const uint8_t[::1] missing_left = routing.missing_left
        cdef PackedTree* tree = self.trees + index
        cdef Split* splits = self.splits + tree.root
        cdef Py_ssize_t node, at = tree[1].root - tree.root, top = 0, n_listed
        cdef Py_ssize_t split = threshold.shape[0], leaf = payloads.shape[0]
        cdef Py_ssize_t level_set = n_levels.shape[0], level = levels.shape[0]
        cdef int32_t[:, ::1] stack = np.empty((leaf, 2), np.int32)
        cdef double* spread = NULL
        cdef int side
        if not split:
            splits[0] = Split(INT32_MAX - 1, 0, [~payloads[0], ~payloads[0]])
            self.total_depth += 1
            return
        if level_set:
            tree.thresholds = spread = <double*>self_allocate(self, at * sizeof(double))
        else:
            tree.thresholds = &threshold[0]
        with nogil:
            for node in reversed(range(feature.shape[0])):
                if feature[node] < 0:
                    leaf -= 1
                    stack[top, 0] = ~payloads[leaf]
                    stack[top, 1] = 0
                    top += 1
                    continue
                split -= 1
                at -= 1
                if isnan(threshold[split]):
                    level_set -= 1
                    n_listed = n_levels[level_set]
                    level -= n_listed
                    at -= count_level_records(&levels[0] + level, n_listed)
                    write_levels(splits + at, &levels[0] + level, n_listed)
                    splits[at].test = CATEGORICAL
                else:
                    splits[at].key = key_above(threshold[split]) + missing_left[split]
                    splits[at].test = 0
                    if spread:
                        spread[at] = threshold[split]
                splits[at].test |= <uint32_t>feature[node] << FLAG_BITS | missing_left[split]
                top -= 1
                for side in range(2):
                    splits[at].child[side] = stack[top - side, 0] - (at if stack[top - side, 0] >= 0 else 0)
                stack[top - 1, 0] = at
                stack[top - 1, 1] = 1 + max(stack[top, 1], stack[top - 1, 1])
        self.total_depth += stack[0, 1]


cdef void* self_allocate(PackedForest forest, Py_ssize_t n_bytes) except NULL:
    """Memory that lives as long as the forest, on a cache line's edge. numpy asks for huge pages where they pay."""
    cdef uint8_t[::1] memory = np.empty(n_bytes + 64, np.uint8)
    forest.owned.append(memory)
    return &memory[-<size_t>&memory[0] % 64]


cdef Py_ssize_t count_records(routing) except -1:
    cdef Py_ssize_t i, level = 0, n_records = max(len(routing.threshold), 1)
    if not len(routing.n_levels):
        return n_records
    cdef const int32_t[::1] n_levels = routing.n_levels, levels = routing.levels
    for i in range(n_levels.shape[0]):
        n_records += count_level_records(&levels[0] + level, n_levels[i])
        level += n_levels[i]
    if n_records > INT32_MAX:
        raise MemoryError("A tree and its sets of levels may take 32 GB at most.")
    return n_records


cdef inline int32_t levels_key(const int32_t* levels, Py_ssize_t n_levels) noexcept nogil:
    if not n_levels:
        return 1
    return levels[n_levels - 1] + 1 if levels[n_levels - 1] <= MAX_BITMAP_LEVEL else -n_levels


cdef inline Py_ssize_t count_level_records(const int32_t* levels, Py_ssize_t n_levels) noexcept nogil:
    cdef int32_t key = levels_key(levels, n_levels)
    return key // 128 + 1 if key > 0 else (n_levels + 3) // 4


cdef inline void write_levels(Split* split, const int32_t* levels, Py_ssize_t n_levels) noexcept nogil:
    cdef uint32_t* words = <uint32_t*>(split + 1)
    cdef Py_ssize_t i
    split.key = levels_key(levels, n_levels)
    if split.key < 0:
        memcpy(words, levels, n_levels * sizeof(int32_t))
        return
    memset(words, 0, count_level_records(levels, n_levels) * sizeof(Split))
    for i in range(n_levels):
        words[levels[i] >> 5] |= 1U << (levels[i] & 31)
