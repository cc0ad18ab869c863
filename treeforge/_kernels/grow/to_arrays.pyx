"""From a grown tree to the arrays that tree/arrays.py describes.

Threads take turns at the GIL for every tree, so each function holds it only to make its arrays, in the cheapest way.
"""

from libc.math cimport INFINITY, NAN, isinf, isnan
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from treeforge._kernels.common.addresses cimport address
from treeforge._kernels.grow.criteria.base cimport Criterion, true_weight
from treeforge._kernels.grow.criteria.counts cimport ClassCounts
from treeforge._kernels.grow.feature_codes cimport FeatureCodes
from treeforge._kernels.grow.grower cimport Grower
from treeforge._kernels.grow.nodes cimport NO_SPLIT, SplitPoint, Node, Split, child_of
from treeforge._kernels.simd.compiler cimport prefetch
from treeforge._kernels.table.cells cimport Cells

import numpy as np

cdef object empty = np.empty, INT32 = np.dtype(np.int32), UINT8 = np.dtype(np.uint8), NO_LEVELS = empty(0, INT32)

cdef enum:
    LEAF = -2
    LOOKAHEAD = 8  # splits
    FEW_SLOTS = 16  # up to here, comparing all pairs without a branch is the quickest sort


cdef struct Listing:  # a tree in preorder
    int32_t* feature  # for each node
    int32_t* split_feature  # for each split
    SplitPoint* point  # for each split; in the end, all are thresholds
    uint8_t* missing_left  # for each split
    int32_t* n_rows  # for each leaf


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
    cdef Py_ssize_t n_splits = grower.n_splits
    feature, threshold, missing_left = empty(2 * n_splits + 1, INT32), empty(n_splits), empty(n_splits, UINT8)
    n_rows, split_feature = empty(n_splits + 1, INT32), empty(n_splits, INT32)
    cdef Listing listing = Listing(
        <int32_t*>address(feature),
        <int32_t*>address(split_feature),
        <SplitPoint*>address(threshold),
        <uint8_t*>address(missing_left),
        <int32_t*>address(n_rows),
    )
    cdef FeatureCodes features = grower.splitter.features
    with nogil:
        list_nodes(grower, listing)
        if not features.random_thresholds:
            find_thresholds(features, listing, n_splits)
    n_levels, levels = list_levels(grower, listing) if grower.splitter.level_sets_size else (NO_LEVELS, NO_LEVELS)
    return (feature, threshold, missing_left, n_levels, levels), n_rows


cdef void list_nodes(Grower grower, Listing listing) noexcept nogil:
    cdef Node* waiting = grower.stack  # the right children; only their sizes and splits are kept
    cdef int32_t at = grower.root_split, n = grower.root.n
    cdef Py_ssize_t node = 0, split = 0
    cdef Split* found
    while True:
        while at != NO_SPLIT:
            found = &grower.splits[at]
            listing.feature[node] = listing.split_feature[split] = found.feature
            listing.point[split], listing.missing_left[split] = found.point, found.missing_left
            waiting.n, waiting.split = n - found.n_left, &found.children[1]
            at, n, waiting, node, split = found.children[0], found.n_left, waiting + 1, node + 1, split + 1
        listing.feature[node], listing.n_rows[node - split] = LEAF, n
        if waiting == grower.stack:
            return
        waiting -= 1
        at, n, node = waiting.split[0], waiting.n, node + 1


cdef int find_thresholds(FeatureCodes features, Listing listing, Py_ssize_t n_splits) except -1 nogil:
    """Replace the rows on either side of each numeric split by the midpoint of their values."""
    cdef Py_ssize_t split, side, n_fetched = 0 if features.columns.is_sparse else n_splits - LOOKAHEAD
    cdef int32_t feature
    cdef Cells cells
    for split in range(n_splits):
        # These prefetches must stay here: GCC drops the call of a function that does nothing else.
        if split < n_fetched and not features.features[listing.split_feature[split + LOOKAHEAD]].n_levels:
            cells = features.columns.cells[listing.split_feature[split + LOOKAHEAD]]
            for side in range(2):
                prefetch(cells.data + listing.point[split + LOOKAHEAD].neighbours[side] * cells.stride)
        feature = listing.split_feature[split]
        if not features.features[feature].n_levels:
            listing.point[split].threshold = midpoint(
                features.columns.value(feature, listing.point[split].neighbours[0]),
                features.columns.value(feature, listing.point[split].neighbours[1]),
            )
    return 0


cdef tuple list_levels(Grower grower, Listing listing):
    """The sizes and the members of the categorical splits' sets. Their thresholds become NaN."""
    n_levels, levels = empty(grower.n_splits, INT32), empty(grower.splitter.level_sets_size, INT32)
    cdef int32_t* sizes = <int32_t*>address(n_levels)
    cdef int32_t* members = <int32_t*>address(levels)
    cdef const int32_t* found
    cdef Py_ssize_t split, n_sets = 0, n_members = 0
    with nogil:
        for split in range(grower.n_splits):
            if grower.splitter.features.features[listing.split_feature[split]].n_levels:
                found = &grower.splitter.level_sets[listing.point[split].levels]
                memcpy(members + n_members, found + 1, found[0] * sizeof(int32_t))
                listing.point[split].threshold, sizes[n_sets] = NAN, found[0]
                n_sets, n_members = n_sets + 1, n_members + found[0]
    return n_levels[:n_sets].copy(), levels[:n_members].copy()


cdef inline double midpoint(double low, double high) except? -1 nogil:
    """`high` is NaN where missing is split from present. A zero loses its sign, which depends on the row read."""
    if isnan(low) or low >= high:
        raise RuntimeError("X was changed, by another thread or process, while the model was being fitted to it.")
    cdef double middle = (low + high) / 2
    if isinf(middle):
        middle = low / 2 + high / 2
    return INFINITY if isnan(high) else (middle if middle < high else low) + 0.0


def class_leaves(Grower grower, n_rows):
    """The fields of ClassLeaves after `n_rows`, which `routing` gave."""
    cdef ClassCounts counts = grower.criterion
    cdef Py_ssize_t leaf, output, first_row = 0, start, stop = 0, n_leaves = grower.n_splits + 1
    cdef Py_ssize_t room = min(n_leaves * counts.n_slots, grower.root.n * counts.n_outputs) + 1
    n_entries, slot, weight, scratch = empty(n_leaves, INT32), empty(room, INT32), empty(room), empty(counts.n_slots)
    cdef const int32_t* sizes = <int32_t*>address(n_rows)
    cdef int32_t* lengths = <int32_t*>address(n_entries)
    cdef int32_t* slots = <int32_t*>address(slot)
    cdef double* weights = <double*>address(weight)
    cdef double* totals = <double*>address(scratch)
    with nogil:
        memset(totals, 0, counts.n_slots * sizeof(double))
        for leaf in range(n_leaves):
            counts.visit(first_row, sizes[leaf])
            start = stop
            for output in range(counts.n_outputs):
                stop += list_classes(counts, counts.slots + output * counts.pitch, totals, slots + stop, weights + stop)
            lengths[leaf], first_row = stop - start, first_row + sizes[leaf]
    return n_entries, slot[:stop].copy(), weight[:stop].copy()


cdef inline Py_ssize_t list_classes(
    ClassCounts counts, const int32_t* labels, double* totals, int32_t* slots, double* weights
) noexcept nogil:
    """Write the distinct labels, ascending, and their weights, and return their number. `totals` stay zero."""
    cdef Py_ssize_t i, n_slots = 0
    cdef int32_t differences = 0, whole_weight = 0
    if counts.counts:
        for i in range(counts.n):
            differences, whole_weight = differences | labels[i] ^ labels[0], whole_weight + counts.counts[i]
        if not differences:  # as in most leaves
            slots[0], weights[0] = labels[0], whole_weight
            return 1
    for i in range(counts.n):
        slots[n_slots] = labels[i]
        n_slots += totals[labels[i]] == 0
        totals[labels[i]] += true_weight(counts, i)
    sort_slots(slots, n_slots)
    for i in range(n_slots):
        weights[i], totals[slots[i]] = totals[slots[i]], 0
    return n_slots


cdef inline void sort_slots(int32_t* slots, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i, j
    if n > FEW_SLOTS:
        qsort(slots, n, sizeof(int32_t), ascending)
        return
    for i in range(1, n):
        for j in range(i):
            slots[j], slots[i] = min(slots[j], slots[i]), max(slots[j], slots[i])


def value_leaves(Grower grower, n_rows):
    """The fields of ValueLeaves after `n_rows`, which `routing` gave."""
    cdef Criterion criterion = grower.criterion
    cdef Py_ssize_t leaf, first_row = 0, n_leaves = grower.n_splits + 1
    weight, value, impurity = empty(n_leaves), empty((n_leaves, criterion.n_outputs)), empty(n_leaves)
    cdef const int32_t* sizes = <int32_t*>address(n_rows)
    cdef double* weights = <double*>address(weight)
    cdef double* values = <double*>address(value)
    cdef double* impurities = <double*>address(impurity)
    with nogil:
        for leaf in range(n_leaves):
            criterion.visit(first_row, sizes[leaf])
            weights[leaf], impurities[leaf] = criterion.weigh(), criterion.describe(values + leaf * criterion.n_outputs)
            first_row += sizes[leaf]
    return weight, value, impurity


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
