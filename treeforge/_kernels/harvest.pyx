"""From a grown tree to the arrays that _model/arrays.py describes."""

from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport qsort

from treeforge._kernels.criteria.base cimport weight_of
from treeforge._kernels.criteria.counts cimport ClassCounts
from treeforge._kernels.criteria.sums cimport Sums
from treeforge._kernels.grow cimport Grower
from treeforge._kernels.nodes cimport NO_SPLIT, Node, Split, child_of

import numpy as np

cdef enum:
    LEAF = -2


cdef struct Preorder:
    Node* stack
    Split* splits
    Py_ssize_t size
    Node node
    Split* split  # NULL at a leaf


cdef inline Preorder preorder(Grower grower) noexcept nogil:
    grower.stack[0] = grower.root
    return Preorder(grower.stack, grower.splits, 1, grower.root, NULL)


cdef inline bint advance(Preorder* walk) noexcept nogil:
    if not walk.size:
        return False
    walk.size -= 1
    walk.node = walk.stack[walk.size]
    walk.split = NULL if walk.node.split[0] == NO_SPLIT else &walk.splits[walk.node.split[0]]
    if walk.split:
        walk.stack[walk.size] = child_of(&walk.node, walk.split, True)
        walk.stack[walk.size + 1] = child_of(&walk.node, walk.split, False)
        walk.size += 2
    return True


def routing(Grower grower):
    """The fields of a Routing, and the number of rows in each leaf."""
    cdef Py_ssize_t n_splits = grower.n_splits, node = 0, split = 0, n_sets = 0, n_listed = 0, i
    cdef const int32_t[::1] sets = grower.splitter.level_sets
    cdef Py_ssize_t room = grower.splitter.level_sets_size
    arrays = np.empty(2 * n_splits + 1, np.int32), np.empty(n_splits), np.empty(n_splits, np.uint8)
    leaf_sizes = np.empty(n_splits + 1, np.int32)
    cdef int32_t[::1] feature = arrays[0], n_rows = leaf_sizes
    cdef double[::1] threshold = arrays[1]
    cdef uint8_t[::1] missing_left = arrays[2]
    cdef int32_t[::1] n_levels = np.empty(room, np.int32), levels = np.empty(room, np.int32)
    cdef Preorder walk = preorder(grower)
    with nogil:
        while advance(&walk):
            if not walk.split:
                feature[node], n_rows[node - split] = LEAF, walk.node.n
            else:
                feature[node] = walk.split.feature
                threshold[split], missing_left[split] = walk.split.threshold, walk.split.missing_left
                split += 1
                if walk.split.threshold != walk.split.threshold:
                    n_levels[n_sets] = sets[walk.split.levels]
                    for i in range(n_levels[n_sets]):
                        levels[n_listed + i] = sets[walk.split.levels + 1 + i]
                    n_listed += n_levels[n_sets]
                    n_sets += 1
            node += 1
    return (*arrays, np.array(n_levels[:n_sets]), np.array(levels[:n_listed])), leaf_sizes


def class_leaves(Grower grower, const int32_t[::1] n_rows):
    """The fields of ClassLeaves after `n_rows`."""
    cdef ClassCounts counts = grower.criterion
    cdef Py_ssize_t room = min(n_rows.shape[0] * counts.n_slots, grower.root.n * counts.n_outputs) + 1
    entry_counts = np.empty(n_rows.shape[0], np.int32)
    cdef int32_t[::1] n_entries = entry_counts, slots = np.empty(room, np.int32)
    cdef double[::1] weights = np.empty(room), totals = np.zeros(counts.n_slots)
    cdef const int32_t* rows = grower.splitter.rows
    cdef Py_ssize_t leaf, i, output, slot, start = 0, stop = 0
    with nogil:
        for leaf in range(n_rows.shape[0]):
            for output in range(counts.n_outputs):
                for i in range(n_rows[leaf]):
                    slot = slots[stop] = counts.labels[rows[i], output]
                    stop += totals[slot] == 0
                    totals[slot] += weight_of(&counts.tree_weights, rows[i])
            if stop - start > 1:
                qsort(&slots[start], stop - start, sizeof(int32_t), ascending)
            for i in range(start, stop):
                weights[i], totals[slots[i]] = totals[slots[i]], 0
            n_entries[leaf], start = stop - start, stop
            rows += n_rows[leaf]
    return entry_counts, np.array(slots[:stop]), np.array(weights[:stop])


def value_leaves(Grower grower, const int32_t[::1] n_rows):
    """The fields of ValueLeaves after `n_rows`."""
    cdef Sums sums = grower.criterion
    cdef Py_ssize_t leaf, n_leaves = n_rows.shape[0]
    arrays = np.empty(n_leaves), np.empty((n_leaves, sums.n_outputs)), np.empty(n_leaves)
    cdef double[::1] weight = arrays[0], impurity = arrays[2]
    cdef double[:, ::1] value = arrays[1]
    cdef const int32_t* rows = grower.splitter.rows
    with nogil:
        for leaf in range(n_leaves):
            weight[leaf] = sums.weigh(rows, n_rows[leaf])
            impurity[leaf] = sums.describe(rows, n_rows[leaf], &value[leaf, 0])
            rows += n_rows[leaf]
    return arrays


def every_node(Grower grower):
    """The value of each node, within its monotonic bounds, and its impurity."""
    cdef Py_ssize_t node = 0, n_nodes = 2 * <Py_ssize_t>grower.n_splits + 1
    arrays = np.empty((n_nodes, grower.criterion.n_outputs)), np.empty(n_nodes)
    cdef double[:, ::1] value = arrays[0]
    cdef double[::1] impurity = arrays[1]
    cdef Preorder walk = preorder(grower)
    with nogil:
        while advance(&walk):
            impurity[node] = grower.criterion.describe(grower.splitter.rows + walk.node.start, walk.node.n, &value[node, 0])
            value[node, 0] = min(max(value[node, 0], walk.node.lowest), walk.node.highest)
            node += 1
    return arrays


cdef int ascending(const void* first, const void* second) noexcept nogil:
    return (<const int32_t*>first)[0] - (<const int32_t*>second)[0]
