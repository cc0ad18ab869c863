"""From a grown tree to the arrays that tree/arrays.py describes."""

from libc.math cimport INFINITY, NAN, isinf, isnan
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport qsort

from treeforge._kernels.grow.criteria.base cimport Criterion, true_weight
from treeforge._kernels.grow.criteria.counts cimport ClassCounts
from treeforge._kernels.grow.feature_codes cimport FeatureCodes
from treeforge._kernels.grow.grower cimport Grower
from treeforge._kernels.grow.nodes cimport NO_SPLIT, SplitPoint, Node, Split, child_of
from treeforge._kernels.simd.compiler cimport prefetch
from treeforge._kernels.table.cells cimport Cells

import numpy as np

cdef enum:
    LEAF = -2
    LOOKAHEAD = 8  # splits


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
    cdef Py_ssize_t n_splits = grower.n_splits, node = 0, split = 0
    arrays = np.empty(2 * n_splits + 1, np.int32), np.empty(n_splits), np.empty(n_splits, np.uint8)
    leaf_sizes = np.empty(n_splits + 1, np.int32)
    cdef int32_t[::1] feature = arrays[0], n_rows = leaf_sizes, split_feature = np.empty(n_splits, np.int32)
    cdef double[::1] threshold = arrays[1]
    cdef uint8_t[::1] missing_left = arrays[2]
    cdef Node* waiting = grower.stack  # the right children; only their sizes and splits are kept
    cdef int32_t at = grower.root_split, n = grower.root.n
    cdef Split* found
    with nogil:
        while True:
            while at != NO_SPLIT:
                found = &grower.splits[at]
                feature[node] = split_feature[split] = found.feature
                (<SplitPoint*>&threshold[split])[0], missing_left[split] = found.point, found.missing_left
                waiting.n, waiting.split = n - found.n_left, &found.children[1]
                at, n, waiting, node, split = found.children[0], found.n_left, waiting + 1, node + 1, split + 1
            feature[node], n_rows[node - split] = LEAF, n
            if waiting == grower.stack:
                break
            waiting -= 1
            at, n, node = waiting.split[0], waiting.n, node + 1
    return (*arrays, *resolve(grower, split_feature, threshold)), leaf_sizes


cdef resolve(Grower grower, const int32_t[::1] feature, double[::1] threshold):
    """Turn the split points that stand in `threshold` into thresholds, and return the sets of levels."""
    cdef FeatureCodes features = grower.splitter.features
    cdef const int32_t[::1] sets = grower.splitter.level_sets
    cdef int32_t[::1] n_levels = np.empty(grower.splitter.level_sets_size, np.int32)
    cdef int32_t[::1] levels = np.empty(grower.splitter.level_sets_size, np.int32)
    cdef Py_ssize_t split, i, n_sets = 0, n_listed = 0
    cdef SplitPoint point
    with nogil:
        for split in range(feature.shape[0]):
            if split + LOOKAHEAD < feature.shape[0]:
                fetch_neighbours(features, feature[split + LOOKAHEAD], <SplitPoint*>&threshold[split + LOOKAHEAD])
            point = (<SplitPoint*>&threshold[split])[0]
            if features.features[feature[split]].n_levels:
                threshold[split], n_levels[n_sets] = NAN, sets[point.levels]
                for i in range(n_levels[n_sets]):
                    levels[n_listed + i] = sets[point.levels + 1 + i]
                n_listed += n_levels[n_sets]
                n_sets += 1
            elif not features.random_thresholds:
                threshold[split] = midpoint(
                    features.columns.value(feature[split], point.neighbours[0]),
                    features.columns.value(feature[split], point.neighbours[1]),
                )
    return np.array(n_levels[:n_sets]), np.array(levels[:n_listed])


cdef inline void fetch_neighbours(FeatureCodes features, int32_t feature, const SplitPoint* point) noexcept nogil:
    if features.columns.is_sparse or features.random_thresholds or features.features[feature].n_levels:
        return
    cdef Cells cells = features.columns.cells[feature]
    prefetch(cells.data + point.neighbours[0] * cells.stride)
    prefetch(cells.data + point.neighbours[1] * cells.stride)


cdef inline double midpoint(double low, double high) except? -1 nogil:
    """`high` is NaN where missing is split from present. A zero loses its sign, which depends on the row read."""
    if isnan(low) or low >= high:
        raise RuntimeError("X was changed, by another thread or process, while the model was being fitted to it.")
    cdef double middle = (low + high) / 2
    if isinf(middle):
        middle = low / 2 + high / 2
    return INFINITY if isnan(high) else (middle if middle < high else low) + 0.0


def class_leaves(Grower grower, const int32_t[::1] n_rows):
    """The fields of ClassLeaves after `n_rows`."""
    cdef ClassCounts counts = grower.criterion
    cdef Py_ssize_t room = min(n_rows.shape[0] * counts.n_slots, grower.root.n * counts.n_outputs) + 1
    entry_counts = np.empty(n_rows.shape[0], np.int32)
    cdef int32_t[::1] n_entries = entry_counts, slots = np.empty(room, np.int32)
    cdef double[::1] weights = np.empty(room), totals = np.zeros(counts.n_slots)
    cdef Py_ssize_t leaf, i, output, slot, first_row = 0, start = 0, stop = 0
    with nogil:
        for leaf in range(n_rows.shape[0]):
            counts.visit(first_row, n_rows[leaf])
            for output in range(counts.n_outputs):
                for i in range(n_rows[leaf]):
                    slot = slots[stop] = counts.slots[output * counts.pitch + i]
                    stop += totals[slot] == 0
                    totals[slot] += true_weight(counts, i)
            if stop - start > counts.n_outputs:  # with one class of each output, they ascend already
                qsort(&slots[start], stop - start, sizeof(int32_t), ascending)
            for i in range(start, stop):
                weights[i], totals[slots[i]] = totals[slots[i]], 0
            n_entries[leaf], start = stop - start, stop
            first_row += n_rows[leaf]
    return entry_counts, np.array(slots[:stop]), np.array(weights[:stop])


def value_leaves(Grower grower, const int32_t[::1] n_rows):
    """The fields of ValueLeaves after `n_rows`."""
    cdef Criterion criterion = grower.criterion
    cdef Py_ssize_t leaf, first_row = 0, n_leaves = n_rows.shape[0]
    arrays = np.empty(n_leaves), np.empty((n_leaves, criterion.n_outputs)), np.empty(n_leaves)
    cdef double[::1] weight = arrays[0], impurity = arrays[2]
    cdef double[:, ::1] value = arrays[1]
    with nogil:
        for leaf in range(n_leaves):
            criterion.visit(first_row, n_rows[leaf])
            weight[leaf], impurity[leaf] = criterion.weigh(), criterion.describe(&value[leaf, 0])
            first_row += n_rows[leaf]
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
            grower.criterion.visit(walk.node.start, walk.node.n)
            impurity[node] = grower.criterion.describe(&value[node, 0])
            value[node, 0] = min(max(value[node, 0], walk.node.lowest), walk.node.highest)
            node += 1
    return arrays


cdef int ascending(const void* first, const void* second) noexcept nogil:
    return (<const int32_t*>first)[0] - (<const int32_t*>second)[0]
