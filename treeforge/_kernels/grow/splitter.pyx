from libc.math cimport isnan
from libc.stdint cimport INT32_MAX

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.random cimport mix, next_below
from treeforge._kernels.grow.constant_features cimport Stretch, holds
from treeforge._kernels.grow.ordering cimport MISSING_LEFT, NO_MISSING, Ordering
from treeforge._kernels.simd.vectors cimport simd

import numpy as np

cdef enum:
    DRAWS_AT_ONCE = 32


cdef class Splitter(Workspace):
    """Draws a node's features, and divides its rows by the best of them."""

    def __init__(self, FeatureCodes features, ConstantFeatures constants, settings):
        self.features, self.constants = features, constants
        self.search, self.criterion = features.search, features.search.criterion
        self.n_features, self.max_features = features.columns.n_features, settings.max_features
        self.once_per_tree, self.stops_early = settings.max_features_per_tree, settings.strategy.stop_early
        self.drawable = <int32_t*>self.reserve(self.n_features, sizeof(int32_t))
        self.drawn = <int32_t*>self.reserve(self.n_features, sizeof(int32_t))
        self.swaps = <int32_t*>self.reserve(self.n_features, sizeof(int32_t))
        self.draws = <Draw*>self.reserve(DRAWS_AT_ONCE, sizeof(Draw))
        self.level_sets, self.subtree = np.empty(0, np.int32), features.subtree
        self.may_screen = not settings.min_weight_fraction_leaf
        self.may_queue = self.subtree is not None and not self.criterion.narrows_cuts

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
                swap(self.drawable, i, i + next_below(&self.random, self.n_drawable - i))
            self.n_drawable = self.max_features

    cdef int find_cut(self, const Node* node) except -1 nogil:
        """Tell whether the node, which the criterion has loaded, has an allowed cut.

        A constant feature counts as a draw, but drawing goes on until one varies. The node's random stream and its
        shuffle owe nothing to other nodes, so neither the order of growth nor an early stop can change a tree.
        """
        cdef const int32_t* rows = self.criterion.rows
        cdef int stop, n_drawn = 0, at_once = 1 if node.n == 2 else DRAWS_AT_ONCE
        cdef bint any_varies = False
        self.random = node.seed
        self.features.visit(rows, node.start, node.n, node.seed)
        if node.depth == 0 and self.features.level_orders is not None:
            self.search.load()
            self.features.level_orders.start_tree(node.seed)
        self.constants.visit(node.start, node.n)
        self.search.start_node()
        while n_drawn < self.n_drawable and (n_drawn < self.max_features or not any_varies) and not is_unbeatable(self):
            stop = min(self.n_drawable, n_drawn + max(1, min(at_once, self.max_features - n_drawn)))
            any_varies |= try_features(self, draw_features(self, n_drawn, stop))
            n_drawn = stop
        count_work(&self.criterion.work, node.n * self.criterion.n_outputs + n_drawn)
        undo_draws(self, n_drawn)
        return self.search.finish_node()

    cdef int divide(self, const Node* node, Split* split) except -1 nogil:
        """Partition the node's rows by the cut that `find_cut` found, and describe it."""
        cdef Ordering* best = self.search.best
        cdef const int32_t* rows = self.criterion.rows
        split.feature, split.direction, split.middle = best.feature, best.direction, best.middle
        if best.missing == NO_MISSING:
            split.missing_left = self.search.is_left_heavier
        else:
            split.missing_left = best.missing == MISSING_LEFT

        if self.features.features[best.feature].n_levels:
            self.list_levels(split, rows, node.n, best.codes, best.cut.code)
        elif self.features.random_thresholds:
            split.point.threshold = best.threshold
        else:
            simd.find_neighbours(best.codes, node.n, best.cut.code, rows, split.point.neighbours)
        split.n_left = self.criterion.tree_rows.partition(node.start, node.n, best.codes, best.cut.code)
        if self.subtree is not None:
            self.subtree.partition(node.n, best.codes, best.cut.code, &self.criterion.tree_rows.swaps)
        return 0

    cdef int list_levels(self, Split* split, const int32_t* rows, int n, int32_t* codes, int32_t cut) except -1 nogil:
        """Append the levels that do not go with the missing values."""
        cdef double* values = self.features.values
        cdef int32_t* positions = self.search.positions
        cdef int i, n_listed
        self.features.columns.read(split.feature, rows, n, values)
        for i in range(n):
            if isnan(values[i]):
                split.missing_left = codes[i] < cut
                break
        if split.missing_left:
            n_listed = simd.select(codes, n, cut, INT32_MAX, positions)
        else:
            n_listed = simd.select(codes, n, 0, cut, positions)
        for i in range(n_listed):
            values[i] = values[positions[i]]

        cdef int64_t start = self.level_sets_size
        cdef int64_t needed = start + 1 + min(n_listed, self.features.features[split.feature].n_levels)
        if needed > self.level_sets.shape[0]:
            with gil:
                self.level_sets = np.concatenate([self.level_sets, np.empty(needed + 1024, np.int32)])
        self.level_sets[start] = self.features.levels.list_levels(values, n_listed, &self.level_sets[start + 1])
        split.point.levels, self.level_sets_size = start, start + 1 + self.level_sets[start]
        return 0


cdef inline int draw_features(Splitter self, int start, int stop) noexcept nogil:
    """List those that are not known to be constant, with no branch for it, and return their number."""
    cdef const int32_t* drawn = self.drawn
    cdef Draw* draw = self.draws
    cdef const Stretch* constant_in = self.constants.constant_in
    cdef Stretch node = self.constants.node
    cdef Py_ssize_t place
    make_draws(self, start, stop)
    for place in range(start, stop):
        draw.feature, draw.number = drawn[place], place + 1
        draw += not holds(constant_in[drawn[place]], node)
    return draw - self.draws


cdef inline int try_features(Splitter self, int count) except -1 nogil:
    """Tell whether any of the listed features varies."""
    cdef bint any_varies = False
    cdef bint queues = self.search.is_screened and self.may_queue and self.subtree.words != NULL
    cdef int i = 0
    while i < count:
        if queues:
            i += self.features.queue_features(self.draws + i, count - i, self.constants)
            any_varies |= self.search.screen.count > 0
            if i == count:
                break
        if self.features.try_feature(self.draws[i].feature, self.draws[i].number):
            any_varies = True
        else:
            self.constants.constant_in[self.draws[i].feature] = self.constants.node
        count_work(&self.criterion.work, self.criterion.n * self.criterion.n_outputs)
        i = count if is_unbeatable(self) else i + 1
    return any_varies


cdef inline bint is_unbeatable(Splitter self) noexcept nogil:
    """Two rows have one way to split."""
    cdef bint is_only_cut = self.criterion.n == 2 and self.search.screen.count > 0
    return is_only_cut or (self.stops_early and self.search.best.cut.gain >= self.criterion.unbeatable_gain)


cdef inline void swap(int32_t* items, int i, int j) noexcept nogil:
    items[i], items[j] = items[j], items[i]
