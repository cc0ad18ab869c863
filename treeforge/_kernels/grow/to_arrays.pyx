"""From a grown tree to the arrays that tree/arrays.py describes.

They are given as buffers, which take next to none of the GIL's time. Many trees' buffers later become arrays at once.
"""

from libc.math cimport INFINITY, NAN, isinf, isnan
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

from treeforge._kernels.common.buffer cimport Buffer, empty_buffer
from treeforge._kernels.grow.criteria.base cimport true_weight
from treeforge._kernels.grow.criteria.counts cimport ClassCounts
from treeforge._kernels.grow.criteria.sums cimport Sums
from treeforge._kernels.grow.feature_codes cimport FeatureCodes
from treeforge._kernels.grow.grower cimport Grower
from treeforge._kernels.grow.nodes cimport NO_SPLIT, SplitPoint, Node, Split, child_of
from treeforge._kernels.simd.compiler cimport prefetch_far
from treeforge._kernels.table.cells cimport Cells, read_cell
from treeforge._kernels.table.columns cimport Columns

import numpy as np

cdef object UINT8 = np.dtype(np.uint8), INT32 = np.dtype(np.int32), FLOAT64 = np.dtype(np.float64)
cdef object NO_LEVELS = np.empty(0, INT32)

cdef enum:
    LEAF = -2
    LOOKAHEAD = 16  # splits
    FEW_SLOTS = 16  # up to here, comparing all pairs without a branch is the quickest sort
    ROWS_AT_ONCE = 16  # no more than the padding of a buffer


cdef struct Listing:  # a tree in preorder
    int32_t* feature  # for each node
    SplitPoint* point  # for each split; in the end, all are thresholds
    uint8_t* missing_left  # for each split
    int32_t* n_rows  # for each leaf


cdef struct Place:  # of a split's subtree in preorder
    int32_t n_splits
    int32_t first_split, first_leaf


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


cdef inline Buffer integers():
    return empty_buffer(INT32, sizeof(int32_t), 0)


cdef inline Buffer floats():
    return empty_buffer(FLOAT64, sizeof(double), 0)


def routing(Grower grower):
    """The fields of a Routing, and the number of rows in each leaf."""
    cdef Buffer feature = integers(), threshold = floats(), missing_left = empty_buffer(UINT8, 1, 0)
    cdef Buffer n_rows = integers(), places = empty_buffer(None, sizeof(Place), 0)
    cdef Py_ssize_t n_splits = grower.n_splits
    cdef Listing listing
    with nogil:
        listing.feature = <int32_t*>feature.resize(2 * n_splits + 1)
        listing.point = <SplitPoint*>threshold.resize(n_splits)
        listing.missing_left = <uint8_t*>missing_left.resize(n_splits)
        listing.n_rows = <int32_t*>n_rows.resize(n_splits + 1)
        list_nodes(grower, listing, <Place*>places.resize(1 + grower.n_found) + 1)
        places.resize(0)  # or it would be freed with the GIL
    n_levels, levels = list_levels(grower, listing) if grower.splitter.level_sets_size else (NO_LEVELS, NO_LEVELS)
    return (feature, threshold, missing_left, n_levels, levels), n_rows


cdef int list_nodes(Grower grower, Listing listing, Place* places) except -1 nogil:
    """Each split tells its children their places; it was found before them.

    Whether a child is a leaf is a coin toss to the processor, so there is no branch on it. All leaves share the place
    at NO_SPLIT, and the size of a child that is no leaf stands for its first leaf's until that replaces it.
    """
    cdef const Split* splits = grower.splits
    cdef const Split* split
    cdef const Cells* cells = grower.splitter.features.columns.cells  # NULL in a sparse table
    cdef Py_ssize_t at, side, n_found = grower.n_found
    cdef Py_ssize_t n_fetched = n_found - LOOKAHEAD if cells and not grower.splitter.features.random_thresholds else 0
    cdef int32_t number, leaf, n_left_leaves
    count_splits(splits, n_found, places)
    for at in range(2 * <Py_ssize_t>grower.n_splits + 1):
        listing.feature[at] = LEAF
    places[grower.root_split].first_split = places[grower.root_split].first_leaf = 0
    listing.n_rows[0] = grower.root.n
    for at in range(n_found):
        # These prefetches must stay here: GCC drops the call of a function that does nothing else.
        if at < n_fetched:
            split = &splits[at + LOOKAHEAD]
            for side in range(2):
                prefetch_far(cells[split.feature].data + split.point.neighbours[side] * cells[split.feature].stride)
        split, number, leaf = &splits[at], places[at].first_split, places[at].first_leaf
        if number == NO_SPLIT:  # best-first growth did not keep it
            continue
        listing.feature[number + leaf], listing.missing_left[number] = split.feature, split.missing_left
        listing.point[number] = split.point
        find_threshold(grower.splitter.features, split.feature, &listing.point[number])
        n_left_leaves = places[split.children[0]].n_splits + 1
        listing.n_rows[leaf + n_left_leaves] = listing.n_rows[leaf] - split.n_left
        listing.n_rows[leaf] = split.n_left
        places[split.children[0]].first_split, places[split.children[0]].first_leaf = number + 1, leaf
        places[split.children[1]].first_split = number + n_left_leaves
        places[split.children[1]].first_leaf = leaf + n_left_leaves
    return 0


cdef inline void count_splits(const Split* splits, Py_ssize_t n_found, Place* places) noexcept nogil:
    cdef Py_ssize_t at
    places[NO_SPLIT].n_splits = 0
    for at in range(n_found - 1, -1, -1):
        places[at].n_splits = 1 + places[splits[at].children[0]].n_splits + places[splits[at].children[1]].n_splits
        places[at].first_split = NO_SPLIT


cdef inline int find_threshold(FeatureCodes features, int32_t feature, SplitPoint* point) except -1 nogil:
    """Replace the rows on either side of a numeric split by the midpoint of their values."""
    if not (features.random_thresholds or features.features[feature].n_levels):
        point.threshold = midpoint(
            read_value(features.columns, feature, point.neighbours[0]),
            read_value(features.columns, feature, point.neighbours[1]),
        )
    return 0


cdef inline double read_value(Columns columns, int32_t feature, int32_t row) noexcept nogil:
    return columns.value(feature, row) if columns.is_sparse else read_cell(columns.cells[feature], row)


cdef tuple list_levels(Grower grower, Listing listing):
    """The sizes and the members of the categorical splits' sets. Their thresholds become NaN."""
    cdef Buffer n_levels = integers(), levels = integers()
    cdef int32_t* sizes
    cdef int32_t* members
    cdef const int32_t* found
    cdef SplitPoint* point = listing.point
    cdef Py_ssize_t node, n_sets = 0, n_members = 0
    cdef int32_t feature
    with nogil:
        sizes = <int32_t*>n_levels.resize(grower.n_splits)
        members = <int32_t*>levels.resize(grower.splitter.level_sets_size)
        for node in range(2 * <Py_ssize_t>grower.n_splits):
            feature = listing.feature[node]
            if (feature != LEAF) & (grower.splitter.features.features[max(feature, 0)].n_levels != 0):
                found = &grower.splitter.level_sets[point.levels]
                memcpy(members + n_members, found + 1, found[0] * sizeof(int32_t))
                point.threshold, sizes[n_sets] = NAN, found[0]
                n_sets, n_members = n_sets + 1, n_members + found[0]
            point += feature != LEAF
        n_levels.resize(n_sets)
        levels.resize(n_members)
    return n_levels, levels


cdef inline double midpoint(double low, double high) except? -1 nogil:
    """`high` is NaN where missing is split from present. A zero loses its sign, which depends on the row read."""
    if isnan(low) or low >= high:
        raise RuntimeError("X was changed, by another thread or process, while the model was being fitted to it.")
    cdef double middle = (low + high) / 2
    if isinf(middle):
        middle = low / 2 + high / 2
    return INFINITY if isnan(high) else (middle if middle < high else low) + 0.0


def class_leaves(Grower grower, Buffer n_rows):
    """The fields of ClassLeaves, of which `routing` gave the first."""
    cdef ClassCounts counts = grower.criterion
    cdef Buffer n_entries = integers(), slot = integers(), weight = floats(), scratch = floats()
    cdef Py_ssize_t leaf, output, first_row = 0, start, stop = 0, n_leaves = n_rows.length
    cdef Py_ssize_t room = min(n_leaves * counts.n_slots, grower.root.n * counts.n_outputs) + 1
    cdef const int32_t* sizes = <int32_t*>n_rows.start
    cdef const int32_t* labels
    cdef const int32_t* row_counts
    cdef const int32_t* own_labels
    cdef int32_t* lengths
    cdef int32_t* slots
    cdef double* weights
    cdef double* totals
    with nogil:
        lengths, slots = <int32_t*>n_entries.resize(n_leaves), <int32_t*>slot.resize(room)
        weights, totals = <double*>weight.resize(room), <double*>scratch.resize(counts.n_slots)
        memset(totals, 0, counts.n_slots * sizeof(double))
        counts.visit(0, grower.root.n)
        labels, row_counts = counts.slots, counts.counts
        for leaf in range(n_leaves):
            start = stop
            for output in range(counts.n_outputs):
                own_labels = labels + output * counts.pitch + first_row
                if row_counts and weigh_if_pure(own_labels, row_counts + first_row, sizes[leaf], weights + stop):
                    slots[stop], stop = own_labels[0], stop + 1
                else:
                    counts.visit(first_row, sizes[leaf])
                    stop += list_classes(counts, own_labels, totals, slots + stop, weights + stop)
            lengths[leaf], first_row = stop - start, first_row + sizes[leaf]
        slot.resize(stop)
        weight.resize(stop)
    return n_rows, n_entries, slot, weight


cdef inline bint weigh_if_pure(const int32_t* labels, const int32_t* counts, int32_t n, double* weight) noexcept nogil:
    """Tell whether the labels are all one, as in most leaves. Reading on past them gives the loop a usual length."""
    cdef int32_t i, is_row, differences = 0, total = 0
    for i in range((n + ROWS_AT_ONCE - 1) & -ROWS_AT_ONCE):
        is_row = -<int32_t>(i < n)
        differences, total = differences | (labels[i] ^ labels[0]) & is_row, total + (counts[i] & is_row)
    weight[0] = total
    return not differences


cdef inline Py_ssize_t list_classes(
    ClassCounts counts, const int32_t* labels, double* totals, int32_t* slots, double* weights
) noexcept nogil:
    """Write the distinct labels, ascending, and their weights, and return their number. `totals` stay zero."""
    cdef Py_ssize_t i, n_slots = 0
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


def value_leaves(Grower grower, Buffer n_rows):
    """The fields of ValueLeaves, of which `routing` gave the first."""
    cdef Sums sums = grower.criterion
    cdef Py_ssize_t leaf, first_row = 0, n_leaves = n_rows.length, n_outputs = sums.n_outputs
    cdef Buffer weight = floats(), value = empty_buffer(FLOAT64, sizeof(double), n_outputs), impurity = floats()
    cdef const int32_t* sizes = <int32_t*>n_rows.start
    cdef const int32_t* rows
    cdef const int32_t* counts
    cdef double* weights
    cdef double* values
    cdef double* impurities
    with nogil:
        weights, values = <double*>weight.resize(n_leaves), <double*>value.resize(n_leaves)
        impurities = <double*>impurity.resize(n_leaves)
        sums.visit(0, grower.root.n)
        rows, counts = sums.rows, sums.counts
        for leaf in range(n_leaves):
            if counts and sizes[leaf] == 1 and copy_targets(&sums.y[rows[first_row], 0], n_outputs, values):
                weights[leaf], impurities[leaf] = counts[first_row], 0
            else:
                sums.visit(first_row, sizes[leaf])
                weights[leaf], impurities[leaf] = sums.weigh(), sums.describe(values)
            first_row, values = first_row + sizes[leaf], values + n_outputs
    return n_rows, weight, value, impurity


cdef inline bint copy_targets(const double* targets, Py_ssize_t n, double* values) noexcept nogil:
    """Most leaves of a full tree have one row. Tell whether its targets are the values: criteria differ on -0.0."""
    cdef Py_ssize_t i
    for i in range(n):
        values[i] = targets[i]
        if targets[i] == 0:
            return False
    return True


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
