from libc.math cimport isnan
from libc.stdint cimport INT32_MAX

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.random cimport mix, next_below
from treeforge._kernels.grow.constant_features cimport holds, is_constant, is_empty
from treeforge._kernels.grow.split_search cimport MISSING_LEFT, NO_MISSING, Ordering, float_bits
from treeforge._kernels.simd.vectors cimport CONSTANT, UNBOUNDED, simd

import numpy as np

cdef enum:
    LOOKAHEAD = 16  # features; a sparse column is so short that fetching it takes longer than searching it
from treeforge._kernels.simd.compiler cimport prefetch


cdef class Splitter(Workspace):
    """Draws a node's features, and divides its rows by the best of them."""

    def __init__(self, FeatureCodes features, ConstantFeatures constants, settings):
        self.features, self.constants = features, constants
        self.search, self.criterion = features.search, features.search.criterion
        self.n_features, self.max_features = features.columns.n_features, settings.max_features
        self.once_per_tree, self.stops_early = settings.max_features_per_tree, settings.strategy.stop_early
        self.drawable = <int32_t*>self.reserve(self.n_features, sizeof(int32_t))
        self.swaps = <int32_t*>self.reserve(self.n_features, sizeof(int32_t))
        self.level_sets, self.subtree = np.empty(0, np.int32), features.subtree
        if self.subtree is not None and self.max_features > 1 and not features.random_thresholds:
            self.screen.features = self.screened = <int32_t*>self.reserve(self.max_features, sizeof(int32_t))
            self.screen.bounds = <int32_t*>self.reserve(self.max_features, sizeof(int32_t))
            self.draws = <int32_t*>self.reserve(self.max_features, sizeof(int32_t))
            self.screen.fields, self.screen.pitch = features.fields, self.subtree.pitch
            self.screen.min_rows = settings.min_samples_leaf

    cdef void start_tree(self, uint64_t seed) noexcept nogil:
        cdef int i
        self.random = mix(seed + 1)
        self.n_drawable, self.level_sets_size = self.n_features, 0
        for i in range(self.n_features):
            self.drawable[i] = i
        self.constants.start_tree()
        if self.subtree is not None:
            self.subtree.start_tree()
        if self.once_per_tree and self.max_features < self.n_features:
            for i in range(self.max_features):
                shuffle_next(self, i)
            self.n_drawable = self.max_features

    cdef int find_cut(self, const Node* node) except -1 nogil:
        """Tell whether the node, which the criterion has loaded, has an allowed cut.

        A constant feature counts as a draw, but drawing goes on until one varies. The node's random stream and its
        shuffle owe nothing to other nodes, so neither the order of growth nor an early stop can change a tree.
        """
        cdef const int32_t* rows = self.criterion.rows
        cdef int32_t feature
        cdef int i, n_drawn = 0, n_shuffled = 0, lookahead = LOOKAHEAD if self.features.columns.is_sparse else 0
        cdef bint any_varies = False
        self.features.rows, self.features.n = rows, node.n
        self.random = self.features.node_seed = node.seed
        if node.depth == 0 and self.features.level_orders is not None:
            self.features.level_orders.start_tree(node.seed)
        self.features.columns.start_node(rows, node.n)
        self.constants.visit(rows, node.start, node.n)
        self.search.start_node()
        if self.subtree is not None:
            self.subtree.visit(rows, node.start, node.n)
        if self.screened and self.subtree.words and self.criterion.shortcuts.has_screen:
            n_drawn = n_shuffled = min(self.max_features, self.n_drawable)
            any_varies = try_screened_features(self, n_drawn)
        while n_drawn < self.n_drawable and (n_drawn < self.max_features or not any_varies):
            while n_shuffled < self.n_drawable and n_shuffled <= n_drawn + lookahead:
                shuffle_next(self, n_shuffled)
                n_shuffled += 1
            feature = self.drawable[n_drawn]
            n_drawn += 1
            if is_constant(self.constants, feature):
                continue
            if not self.features.try_feature(feature, n_drawn):
                self.constants.constant_in[feature] = self.constants.node
            elif is_unbeatable(self):
                break
            else:
                any_varies = True
            count_work(&self.criterion.work, node.n * self.criterion.n_outputs)
        count_work(&self.criterion.work, node.n * self.criterion.n_outputs + n_drawn)

        for i in range(n_shuffled - 1, -1, -1):
            swap(self.drawable, i, self.swaps[i])
        cdef bint found = self.search.finish_node()
        if found and self.search.best.n_coded < node.n:
            spread_codes(self, rows, node.n)
        self.features.columns.end_node(rows, node.n)
        return found

    cdef int divide(self, const Node* node, Split* split) except -1 nogil:
        """Partition the node's rows by the cut that `find_cut` found, and describe it."""
        cdef Ordering* best = self.search.best
        cdef const int32_t* rows = self.criterion.rows
        split.feature, split.direction, split.middle = best.feature, best.direction, best.middle
        if best.missing == NO_MISSING:
            split.missing_left = best.cut.left_weight > self.criterion.weight - best.cut.left_weight
        else:
            split.missing_left = best.missing == MISSING_LEFT

        if self.features.features[best.feature].n_levels:
            list_levels(self, rows, node.n, split)
        elif self.features.random_thresholds:
            split.point.threshold = best.threshold
        else:
            simd.find_neighbours(best.codes, node.n, best.cut.code, rows, split.point.neighbours)
        split.n_left = self.criterion.tree_rows.partition(node.start, node.n, best.codes, best.cut.code)
        if self.subtree is not None:
            self.subtree.partition(node.n, best.codes, best.cut.code)
        return 0


cdef inline int try_screened_features(Splitter self, int n_draws) except -1 nogil:
    """Bound all the node's features, try the most promising, then any that may match it. Tell whether any varies."""
    cdef const int32_t* bounds = self.screen.bounds
    cdef double gain_per_bound
    cdef int i, count = 0
    for i in range(n_draws):
        shuffle_next(self, i)
        self.screened[count], self.draws[count] = self.drawable[i], i + 1
        count += not holds(self.constants.constant_in[self.drawable[i]], self.constants.node)
    if not count:
        return False
    self.screen.words, self.screen.count = self.subtree.words, count
    cdef int leader = self.criterion.screen(&self.screen, &gain_per_bound)
    count_work(&self.criterion.work, <int64_t>count * self.criterion.n * self.criterion.n_outputs)
    if bounds[leader] >= 0:
        self.features.try_feature(self.screened[leader], self.draws[leader])

    cdef int32_t lowest = float_bits(max(self.search.known_gain, 0) / gain_per_bound)
    for i in range(count):  # with no branch for the constant ones, which are hard to foresee
        self.constants.constant_in[self.screened[i] if bounds[i] == CONSTANT else self.n_features] = self.constants.node
        if ((bounds[i] >= lowest) & (i != leader)) | (bounds[i] == UNBOUNDED):
            if self.draws[i] < self.search.best.draw or not is_unbeatable(self):
                self.features.try_feature(self.screened[i], self.draws[i])
    return bounds[leader] != CONSTANT


cdef inline bint is_unbeatable(Splitter self) noexcept nogil:
    return self.stops_early and self.search.best.cut.gain >= self.criterion.unbeatable_gain


cdef inline void swap(int32_t* items, int i, int j) noexcept nogil:
    items[i], items[j] = items[j], items[i]


cdef inline void shuffle_next(Splitter self, int place) noexcept nogil:
    """For a sparse column, also fetch where it starts, and the entries of an earlier one whose start has arrived."""
    cdef int32_t feature
    cdef int64_t entry
    self.swaps[place] = place + next_below(&self.random, self.n_drawable - place)
    swap(self.drawable, place, self.swaps[place])
    if self.features.columns.is_sparse:
        feature = occupied(self, place)
        prefetch(self.constants.constant_in + feature)
        prefetch(self.features.features + feature)
        prefetch(&self.features.columns.indptr[feature])
        entry = self.features.columns.indptr[occupied(self, max(0, place - LOOKAHEAD // 2))]
        if entry < self.features.columns.indices.shape[0]:
            prefetch(&self.features.columns.indices[entry])


cdef inline int32_t occupied(Splitter self, int place) noexcept nogil:
    """The feature in a place; or feature 0, which costs nothing to fetch again, if it is known to be empty."""
    return self.drawable[place] * (not is_empty(self.constants, self.drawable[place]))


cdef void spread_codes(Splitter self, const int32_t* rows, int n) noexcept nogil:
    """Give the winning sparse column a code for every row."""
    cdef Ordering* best = self.search.best
    cdef int32_t* codes = self.search.next.codes
    cdef int i
    self.features.columns.find(best.feature, rows, n)
    for i in range(n):
        codes[i] = best.codes[best.n_coded]
    for i in range(best.n_coded):
        codes[self.features.columns.positions[i]] = best.codes[i]
    best.codes, self.search.next.codes = codes, best.codes


cdef int list_levels(Splitter self, const int32_t* rows, int n, Split* split) except -1 nogil:
    """Append the levels that do not go with the missing values."""
    cdef Ordering* best = self.search.best
    cdef double* values = self.features.values
    cdef int32_t* positions = self.search.positions
    cdef int i, n_listed
    self.features.columns.read(best.feature, rows, n, values)
    for i in range(n):
        if isnan(values[i]):
            split.missing_left = best.codes[i] < best.cut.code
            break
    if split.missing_left:
        n_listed = simd.select(best.codes, n, best.cut.code, INT32_MAX, positions)
    else:
        n_listed = simd.select(best.codes, n, 0, best.cut.code, positions)
    for i in range(n_listed):
        values[i] = values[positions[i]]

    cdef int64_t start = self.level_sets_size
    cdef int64_t needed = start + 1 + min(n_listed, self.features.features[best.feature].n_levels)
    if needed > self.level_sets.shape[0]:
        with gil:
            self.level_sets = np.concatenate([self.level_sets, np.empty(needed + 1024, np.int32)])
    self.level_sets[start] = self.features.levels.list_levels(values, n_listed, &self.level_sets[start + 1])
    split.point.levels, self.level_sets_size = start, start + 1 + self.level_sets[start]
    return 0
