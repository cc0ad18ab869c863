from libc.float cimport DBL_MAX
from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX

from treeforge._kernels.common.random cimport mix, next_below, next_fraction
from treeforge._kernels.grow.levels cimport look_up
from treeforge._kernels.grow.split_search cimport MISSING_LEFT, MISSING_RIGHT, NO_MISSING, Ordering
from treeforge._kernels.simd.vectors cimport Extent, Span, simd
from treeforge._kernels.table.ranking cimport Ranking, rank

cdef enum:
    ROWS_PER_TRUSTED_LEVEL = 100  # with fewer, ordering the levels by their targets overfits a full-grown forest


cdef class FeatureCodes(Workspace):
    """Turns a feature into codes that order the node's rows, and hands them to the split search.

    Missing values, categories, random thresholds and sparse columns all end here: the search sees only codes.
    """

    def __init__(self, Columns columns, ranks, SplitSearch split_search, settings):
        self.columns, self.ranks, self.search = columns, ranks, split_search
        self.random_thresholds, self.shuffle_rare_levels = settings.random_thresholds, settings.shuffle_rare_levels
        self.bounds_sparse = settings.strategy.sparse_bound
        self.features = <Feature*>self.reserve(columns.n_features, sizeof(Feature))
        self.values = <double*>self.reserve(columns.n_rows, sizeof(double))
        cdef const signed char[::1] directions = settings.monotonic
        cdef const int32_t[::1] n_levels = settings.n_levels
        cdef Py_ssize_t f
        for f in range(0 if directions is None else columns.n_features):
            self.features[f].direction = directions[f]
        if n_levels is not None:
            self.levels = Levels(columns.n_rows, n_levels)
            for f in range(columns.n_features):
                self.features[f].n_levels = n_levels[f]
        if ranks is not None:
            locate_ranks(self, ranks.by_column, ranks.by_row, ranks.widths, ranks.has_missing)
            self.by_row_rows = min(ranks.break_even(settings.max_features) * settings.strategy.by_row_bias, INT32_MAX)

    cdef int try_feature(self, int32_t feature, int draw) except -1 nogil:
        """Tell whether the feature varies in the node."""
        cdef Feature* column = &self.features[feature]
        cdef Ordering* ordering = self.search.next
        cdef int32_t mask
        ordering.feature, ordering.draw, ordering.direction = feature, draw, column.direction
        ordering.missing, ordering.first_cut = NO_MISSING, 0
        if column.width:
            ordering.n_coded, mask = self.n, <int32_t>(0xFFFFFFFFU >> 8 * (4 - column.width))
            if self.n <= self.by_row_rows:
                self.search.criterion.effort.reads_by_row += 1
                ordering.span = simd.gather(column.by_row, self.row_pitch, mask, self.rows, self.n, ordering.codes)
            else:
                ordering.span = simd.gather(column.by_column, column.width, mask, self.rows, self.n, ordering.codes)
            if column.n_levels:
                return try_levels(self, column)
            return try_ranks(self, column.has_missing and ordering.span.low == 0)

        ordering.n_coded, ordering.positions = self.columns.find(feature, self.rows, self.n), self.columns.positions
        if ordering.n_coded == 0:
            return False
        if self.bounds_sparse and ordering.n_coded < self.n:
            if self.search.criterion.upper_bound(ordering.positions, ordering.n_coded) < self.search.known_gain:
                return True
        self.columns.read(feature, self.rows, ordering.n_coded, self.values)
        if column.n_levels:
            return try_random_levels(self, mix(self.node_seed - draw))
        if self.random_thresholds:
            return try_random_threshold(self, mix(self.node_seed - draw))
        cdef Ranking ranking
        rank(self.values, n_codes(self), ordering.codes, self.search.sorter, &ranking)
        ordering.span = Span(0, ranking.highest)
        return try_ranks(self, ranking.has_missing)


cdef locate_ranks(
    FeatureCodes self,
    const uint8_t[:, ::1] by_column,
    const uint8_t[:, ::1] by_row,
    const uint8_t[::1] widths,
    const uint8_t[::1] has_missing,
):
    cdef Py_ssize_t f, offset = 0
    self.row_pitch = by_row.shape[1]
    for f in range(widths.shape[0]):
        self.features[f].by_column, self.features[f].by_row = &by_column[f, 0], &by_row[0, offset]
        self.features[f].width, self.features[f].has_missing = widths[f], has_missing[f]
        offset += widths[f]


cdef inline int n_codes(FeatureCodes self) noexcept nogil:
    return min(self.search.next.n_coded + 1, self.n)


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
    cdef int i, n = n_codes(self)
    for i in range(n):
        first.codes[i] = first.codes[i] if first.codes[i] else high + 1
        low = min(low, first.codes[i])
    self.search.next.span, self.search.next.missing = Span(low, high + 1), MISSING_RIGHT
    self.search.try_next()
    if low == high:
        return 0

    cdef Ordering* second = self.search.next
    cdef int32_t* codes = second.codes
    cdef float* upper_bounds = second.bins.upper_bounds
    for i in range(n):
        codes[i] = low - 1 if first.codes[i] > high else first.codes[i]
    second[0] = first
    second.codes, second.bins.upper_bounds = codes, upper_bounds
    second.span, second.missing = Span(low - 1, high), MISSING_LEFT
    second.first_cut = low + 1  # missing against present was the first ordering's last cut
    return self.search.try_next()


cdef int try_random_threshold(FeatureCodes self, uint64_t random) except -1 nogil:
    cdef Ordering* ordering = self.search.next
    cdef Extent extent = simd.extent(self.values, n_codes(self))
    cdef bint missing_left = False
    if extent.low < extent.high:
        ordering.threshold = threshold_between(extent.low, extent.high, next_fraction(&random))
        missing_left = extent.has_missing and next_below(&random, 2)
    elif extent.low == extent.high and extent.has_missing:
        ordering.threshold = extent.low
    else:
        return False
    ordering.threshold += 0.0  # which of -0.0 and 0.0 is found lowest depends on the number of lanes
    simd.compare(self.values, n_codes(self), ordering.threshold, missing_left, ordering.codes)
    ordering.span = Span(0, 1)
    ordering.missing = NO_MISSING if not extent.has_missing else MISSING_LEFT if missing_left else MISSING_RIGHT
    self.search.try_next()
    return True


cdef inline double threshold_between(double low, double high, double fraction) noexcept nogil:
    """An infinity is split off first, since no draw is uniform up to it."""
    cdef double threshold = DBL_MAX if high == INFINITY else low * (1 - fraction) + high * fraction
    return threshold if low <= threshold < high else low


cdef int try_levels(FeatureCodes self, const Feature* column) except -1 nogil:
    """The ordering comes with the ranks of the rows' levels, and these are put in another order."""
    cdef Ordering* ordering = self.search.next
    cdef int32_t feature = ordering.feature, first_group = not column.has_missing
    cdef int response, draw = ordering.draw, n_trusted = self.n // ROWS_PER_TRUSTED_LEVEL
    if ordering.span.high - ordering.span.low <= 1:  # one way to divide them, or none
        return try_ranks(self, False)

    if not self.shuffle_rare_levels or n_trusted >= 2:
        self.levels.load_ranks(ordering.codes, self.n, first_group)
        if not self.shuffle_rare_levels or n_trusted >= self.levels.n_present:
            for response in range(1 if self.levels.n_present == 2 else self.search.criterion.count_responses()):
                ordering = self.search.next
                ordering.feature, ordering.draw, ordering.direction, ordering.missing = feature, draw, 0, NO_MISSING
                ordering.n_coded, ordering.first_cut = self.n, 0
                ordering.span = self.levels.order_by_target(self.search.criterion, response, ordering.codes)
                self.search.try_next()
            return True

    cdef const int32_t* shuffled = self.levels.shuffle(feature, self.tree_seed)
    ordering.span = look_up(shuffled + first_group, ordering.codes, self.n, ordering.codes)
    return try_ranks(self, ordering.span.low == 0)


cdef int try_random_levels(FeatureCodes self, uint64_t random) except -1 nogil:
    self.levels.load(self.values, self.n)
    if self.levels.n_present == 1:
        return False
    self.search.next.span = self.levels.toss(random, self.search.next.codes)
    self.search.try_next()
    return True
