from cython cimport floating
from libc.math cimport isnan
from libc.stdint cimport INT32_MAX, int64_t

from treeforge._kernels.common.addresses cimport address
from treeforge._kernels.common.random cimport mix, next_below, next_fraction
from treeforge._kernels.grow.level_orders cimport Orders, choose_order
from treeforge._kernels.grow.levels cimport look_up
from treeforge._kernels.grow.ordering cimport MISSING_LEFT, MISSING_RIGHT, NO_MISSING, Ordering
from treeforge._kernels.grow.random_thresholds cimport draw_queued_cuts, draw_threshold, find_cuts
from treeforge._kernels.simd.vectors cimport ALWAYS, WHERE_MISSING, Extent, Features, Queued, Screen, Span, simd

import numpy as np


cdef class FeatureCodes(Workspace):
    """Turns a feature into codes that order the node's rows, and hands them to the split search.

    Missing values, categories and random thresholds all end here: the search sees only codes.
    """

    def __init__(self, Columns columns, ranks, SplitSearch split_search, settings):
        self.columns, self.ranks, self.search = columns, ranks, split_search
        self.random_thresholds = settings.random_thresholds
        split_search.screen.has_single_cuts = self.random_thresholds
        self.features = <Feature*>self.reserve(columns.n_features, sizeof(Feature))
        self.values = <double*>self.reserve(columns.n_rows, sizeof(double))
        cdef const signed char[::1] directions = settings.monotonic
        cdef const int32_t[::1] n_levels = settings.n_levels
        cdef Py_ssize_t f
        for f in range(0 if directions is None else columns.n_features):
            self.features[f].direction = directions[f]
        if n_levels is not None:
            self.levels = Levels(columns.n_rows, np.max(n_levels) + 1, split_search.sorter)
            if settings.shuffle_rare_levels or settings.random_thresholds:
                self.level_orders = LevelOrders(
                    split_search.criterion, split_search.sorter, n_levels, self.random_thresholds
                )
            for f in range(columns.n_features):
                self.features[f].n_levels = n_levels[f]
        if ranks is not None:
            self.code_values = <void**>self.reserve(len(ranks.values), sizeof(void*))
            for f, values in enumerate(ranks.values):
                self.code_values[f], self.has_singles = address(values), values.itemsize == sizeof(float)
            words_per_feature = min(simd.lanes // 2, 4)  # more are not worth moving
            if ranks.by_row.shape[1] // 4 <= settings.max_features * words_per_feature and settings.max_depth != 1:
                self.subtree = SubtreeCodes(ranks.by_row, settings.strategy.subtree_bytes)
            locate_ranks(self, ranks.by_column, ranks.by_row, ranks.bits, ranks.has_missing)
            self.by_row_rows = min(ranks.break_even(settings.max_features) * settings.strategy.by_row_bias, INT32_MAX)

    cdef void visit(self, const int32_t* rows, int start, int n, uint64_t seed) noexcept nogil:
        self.rows, self.n, self.node_seed = rows, n, seed
        if self.subtree is not None:
            self.subtree.visit(rows, start, n)

    cdef int try_feature(self, int32_t feature, int draw) except -1 nogil:
        """Tell whether the feature varies in the node."""
        cdef Feature* column = &self.features[feature]
        cdef Ordering* ordering = self.search.next
        ordering.feature, ordering.draw, ordering.direction = feature, draw, column.direction
        ordering.missing, ordering.first_cut = NO_MISSING, 0
        if column.n_levels:
            return try_random_levels(self) if self.random_thresholds else try_levels(self)
        if column.width:
            ordering.span = gather(self, column, self.rows, self.n, ordering.codes)
            if self.random_thresholds and self.has_singles:
                return try_random_rank(self, column, <float**>self.code_values)
            if self.random_thresholds:
                return try_random_rank(self, column, <double**>self.code_values)
            return try_ranks(self, column.has_missing and ordering.span.low == 0)
        self.columns.read(feature, self.rows, self.n, self.values)  # only random thresholds do without ranks
        return try_random_threshold(self, mix(self.node_seed - draw))

    cdef int queue_features(self, const Draw* draws, int n_draws, ConstantFeatures constants) noexcept nogil:
        """A quicker `try_feature` for a screened node of a subtree. Return how many of the draws it has dealt with."""
        cdef Screen* screen = &self.search.screen
        cdef Features node
        node.words, node.fields = self.subtree.words, self.fields
        node.constant_in, node.node = constants.constant_in, constants.node
        cdef int first = screen.count
        n_draws = simd.queue_features(screen, &node, draws, n_draws)
        self.search.in_queue.codes = screen.codes[screen.count]
        self.search.criterion.effort.orderings += screen.count - first
        if self.random_thresholds and self.has_singles:
            draw_queued_cuts(screen, first, self.n, <float**>self.code_values, self.node_seed)
        elif self.random_thresholds:
            draw_queued_cuts(screen, first, self.n, <double**>self.code_values, self.node_seed)
        return n_draws

    cdef int32_t order_few_rows(self, int32_t feature, int draw, int32_t* codes) except -1 nogil:
        """The codes of a categorical feature, for a batch. Return a random threshold's cut, or zero for none."""
        cdef Span span = read_groups(self, feature, self.rows, self.n, codes)
        if self.random_thresholds:
            return draw_level_cut(self, feature, draw, codes) if span.low < span.high else 0
        cdef uint64_t random = mix(self.node_seed - draw)
        if span.high - span.low > 1:
            look_up(choose_order(drawn_orders(self, feature), next_fraction(&random)), codes, self.n, codes)
        return 0


cdef locate_ranks(
    FeatureCodes self,
    const uint8_t[:, ::1] by_column,
    const uint8_t[:, ::1] by_row,
    const uint8_t[::1] bits,
    const uint8_t[::1] has_missing,
):
    cdef int64_t f, byte, word, bit = 0, pitch = 0 if self.subtree is None else self.subtree.pitch
    cdef Feature* column
    self.row_pitch, self.fields = by_row.shape[1], <Field*>self.reserve(bits.shape[0], sizeof(Field))
    for f in range(bits.shape[0]):
        column, byte = &self.features[f], min(bit // 8, by_row.shape[1] - 4)  # four bytes are read
        column.by_column, column.by_row, column.shift = &by_column[f, 0], &by_row[0, byte], bit - 8 * byte
        column.width, column.has_missing = (bits[f] + 7) // 8, has_missing[f]
        column.mask = min((1LL << bits[f]) - 1, INT32_MAX)
        is_unusual = ALWAYS if column.n_levels or column.direction else WHERE_MISSING * column.has_missing
        word, runs_on = bit // 32 * pitch, bit % 32 + bits[f] > 32
        self.fields[f] = Field(word, word + runs_on * pitch, bit % 32, -bit & 31, column.mask, is_unusual)
        bit += bits[f]


cdef inline Span gather(
    FeatureCodes self, const Feature* column, const int32_t* rows, int n, int32_t* codes
) noexcept nogil:
    if self.subtree is not None and self.subtree.words and rows == self.rows and n == self.n:
        self.search.criterion.effort.unpacked_reads += 1
        return simd.unpack(self.subtree.words, &self.fields[column - self.features], n, codes)
    if n > self.by_row_rows:
        return simd.gather(column.by_column, column.width, 0, column.mask, rows, n, codes)
    self.search.criterion.effort.reads_by_row += 1
    return simd.gather(column.by_row, self.row_pitch, column.shift, column.mask, rows, n, codes)


cdef inline int try_ranks(FeatureCodes self, bint has_missing) except -1 nogil:
    if self.search.next.span.low == self.search.next.span.high:
        return False
    if has_missing:
        try_missing_on_both_sides(self)
    else:
        self.search.try_next()
    return True


cdef int try_missing_on_both_sides(FeatureCodes self) except -1 nogil:
    """Move the missing values from code zero to just above the others, and in a second ordering to just below."""
    cdef Ordering first = self.search.next[0]
    cdef int32_t low = INT32_MAX, high = first.span.high
    cdef int i, n = self.n
    for i in range(n):
        first.codes[i] = first.codes[i] if first.codes[i] else high + 1
        low = min(low, first.codes[i])
    self.search.next.span, self.search.next.missing = Span(low, high + 1), MISSING_RIGHT
    self.search.try_next()
    if low == high:
        return 0

    cdef Ordering* second = self.search.next
    for i in range(n):
        second.codes[i] = low - 1 if first.codes[i] > high else first.codes[i]
    second.feature, second.draw, second.direction = first.feature, first.draw, first.direction
    second.span, second.missing = Span(low - 1, high), MISSING_LEFT
    second.first_cut = low + 1  # missing against present was the first ordering's last cut
    return self.search.try_next()


cdef int try_random_threshold(FeatureCodes self, uint64_t random) except -1 nogil:
    cdef Ordering* ordering = self.search.next
    if not draw_threshold(ordering, simd.extent(self.values, self.n), random):
        return False
    simd.compare(self.values, self.n, ordering.threshold, ordering.missing == MISSING_LEFT, ordering.codes)
    self.search.try_cut(1)
    return True


cdef inline int try_random_rank(FeatureCodes self, const Feature* column, floating** values_of) except -1 nogil:
    """The same threshold as from the rows' values, though only those of a few codes are read."""
    cdef Ordering* ordering = self.search.next
    cdef const floating* values = values_of[ordering.feature]
    cdef int32_t* codes = ordering.codes
    cdef int32_t low = ordering.span.low, high = ordering.span.high
    cdef bint has_missing = column.has_missing and low == 0
    cdef int i, n = self.n
    if low == high:
        return False
    if has_missing:
        low = high
        for i in range(n):
            low = min(low, codes[i] if codes[i] else high)
    draw_threshold(ordering, Extent(values[low], values[high], has_missing), mix(self.node_seed - ordering.draw))
    for i in range(n if ordering.missing == MISSING_RIGHT else 0):
        codes[i] = codes[i] if codes[i] else high + 1
    cdef Queued drawn = Queued(Draw(ordering.feature, ordering.draw), Span(low, high), 0, ordering.threshold)
    find_cuts(&drawn, 1, values_of)
    self.search.try_cut(drawn.span.high)
    return True


cdef int try_levels(FeatureCodes self) except -1 nogil:
    """Order the levels by the node's own targets where those can be trusted, and else as the tree has drawn them."""
    cdef Ordering* ordering = self.search.next
    cdef int32_t feature = ordering.feature
    cdef const int32_t* groups = ordering.codes
    cdef int response, n_responses, draw = ordering.draw
    ordering.span = read_groups(self, feature, self.rows, self.n, ordering.codes)
    if ordering.span.high - ordering.span.low <= 1:  # one way to divide them, or none
        return try_ranks(self, False)

    cdef int most_levels = self.n if self.level_orders is None else count_trusted_levels(self, feature)
    if most_levels >= 2 and self.levels.load(groups, self.n, ordering.span, most_levels):
        self.search.load()
        n_responses = 1 if self.levels.n_present == 2 else self.search.criterion.count_responses()
        for response in range(n_responses):
            ordering.span = self.levels.order_by_target(self.search.criterion, response, ordering.codes)
            self.search.try_next()
            ordering, groups = self.search.next, self.levels.groups
            ordering.feature, ordering.draw, ordering.direction, ordering.missing = feature, draw, 0, NO_MISSING
            ordering.first_cut = 0
        if n_responses == 1 or self.level_orders is None:  # else the tree's orders add the responses taken together
            return True

    cdef uint64_t random = mix(self.node_seed - draw)
    cdef const int32_t* order = choose_order(drawn_orders(self, feature), next_fraction(&random))
    ordering.span = look_up(order, groups, self.n, ordering.codes)
    return try_ranks(self, False)


cdef int try_random_levels(FeatureCodes self) except -1 nogil:
    cdef Ordering* ordering = self.search.next
    cdef Span span = read_groups(self, ordering.feature, self.rows, self.n, ordering.codes)
    if span.low == span.high:
        return False
    self.search.try_cut(draw_level_cut(self, ordering.feature, ordering.draw, ordering.codes))
    return True


cdef inline int32_t draw_level_cut(FeatureCodes self, int32_t feature, int draw, int32_t* groups) except -1 nogil:
    """Replace the groups by their codes in one of the tree's orders, and return a random cut of those."""
    cdef uint64_t random = mix(self.node_seed - draw)
    cdef Span span = look_up(choose_order(drawn_orders(self, feature), next_fraction(&random)), groups, self.n, groups)
    return span.low + 1 + next_below(&random, span.high - span.low)


cdef inline int count_trusted_levels(FeatureCodes self, int32_t feature) except -1 nogil:
    """The most levels that the node may order itself: more if they are telling, and one order will do."""
    cdef double n_trusted = self.n // TRUSTED_ROWS
    if n_trusted <= self.features[feature].n_levels and self.level_orders.covariance.size == 1:
        n_trusted = max(n_trusted, min(2 * drawn_orders(self, feature).signal, 1.0) * self.n / TRUSTED_TELLING_ROWS)
    return <int>n_trusted


cdef inline const Orders* drawn_orders(FeatureCodes self, int32_t feature) except NULL nogil:
    """The tree's orders of a feature's levels, which are drawn when they are first needed."""
    if not self.level_orders.orders[feature].count:
        read_groups(self, feature, self.level_orders.rows, self.level_orders.n, self.level_orders.groups)
        self.level_orders.draw(feature)
    return &self.level_orders.orders[feature]


cdef inline Span read_groups(
    FeatureCodes self, int32_t feature, const int32_t* rows, int n, int32_t* groups
) noexcept nogil:
    """Number the rows' levels, with the missing values as one more."""
    if self.features[feature].width:
        return gather(self, &self.features[feature], rows, n, groups)
    cdef Span span = Span(INT32_MAX, 0)
    cdef int i
    self.columns.read(feature, rows, n, self.values)
    for i in range(n):
        groups[i] = 0 if isnan(self.values[i]) else <int32_t>self.values[i] + 1
        span = Span(min(span.low, groups[i]), max(span.high, groups[i]))
    return span
