from libc.float cimport DBL_MAX
from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX

from treeforge._kernels.grow.split_search cimport GAPS_LEFT, GAPS_RIGHT, NO_GAPS, Entry
from treeforge._kernels.grow.levels cimport look_up
from treeforge._kernels.common.random cimport mix, next_below, next_fraction
from treeforge._kernels.table.ranking cimport Ranking, rank
from treeforge._kernels.simd.vectors cimport Extent, Span, simd

cdef enum:
    ROWS_PER_TRUSTED_LEVEL = 100  # with fewer, ordering the levels by their targets overfits a full-grown forest


cdef class FeatureCodes(Workspace):
    """Turns a feature into codes that order the node's rows, and enters them in the split_search.

    Gaps, categories, random thresholds and sparse columns all end here: the contest sees only codes.
    """

    def __init__(self, Columns columns, ranks, SplitSearch split_search, settings):
        self.columns, self.ranks, self.split_search = columns, ranks, split_search
        self.random_thresholds, self.shuffle_rare_levels = settings.random_thresholds, settings.shuffle_rare_levels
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

    cdef bint enter(self, int32_t feature, int draw) noexcept nogil:
        """Tell whether the feature varies in the node."""
        cdef Feature* column = &self.features[feature]
        cdef Entry* entry = self.split_search.next
        cdef int32_t code_mask
        entry.feature, entry.draw, entry.direction, entry.gaps = feature, draw, column.direction, NO_GAPS
        entry.first_cut = 0
        if column.width:
            entry.n_coded, code_mask = self.n, <int32_t>(0xFFFFFFFFU >> 8 * (4 - column.width))
            if self.n <= self.by_row_rows:
                entry.span = simd.gather(column.by_row, self.row_pitch, code_mask, self.rows, self.n, entry.codes)
            else:
                entry.span = simd.gather(column.by_column, column.width, code_mask, self.rows, self.n, entry.codes)
            if column.n_levels:
                return enter_levels(self, column)
            return enter_ranks(self, column.has_missing and entry.span.low == 0)

        entry.n_coded, entry.positions = self.columns.find(feature, self.rows, self.n), self.columns.positions
        if entry.n_coded == 0:
            return False
        if entry.n_coded < self.n and self.split_search.criterion.ceiling(entry.positions, entry.n_coded) < self.split_search.bar:
            return True
        self.columns.read(feature, self.rows, entry.n_coded, self.values)
        if column.n_levels:
            return enter_random_levels(self, mix(self.node_seed - draw))
        if self.random_thresholds:
            return enter_random_threshold(self, mix(self.node_seed - draw))
        cdef Ranking ranking = rank(self.values, n_codes(self), entry.codes, self.split_search.sorter)
        entry.span = Span(0, ranking.highest)
        return enter_ranks(self, ranking.has_missing)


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
    return min(self.split_search.next.n_coded + 1, self.n)


cdef inline bint enter_ranks(FeatureCodes self, bint has_missing) noexcept nogil:
    if self.split_search.next.span.low == self.split_search.next.span.high:
        return False
    if has_missing:
        enter_gaps_on_both_sides(self)
    else:
        self.split_search.enter()
    return True


cdef void enter_gaps_on_both_sides(FeatureCodes self) noexcept nogil:
    """Move the gaps from code zero to just above the values, and in a second entry to just below them."""
    cdef Entry first = self.split_search.next[0]
    cdef int32_t low = INT32_MAX, high = first.span.high
    cdef int i, n = n_codes(self)
    for i in range(n):
        first.codes[i] = first.codes[i] if first.codes[i] else high + 1
        low = min(low, first.codes[i])
    self.split_search.next.span, self.split_search.next.gaps = Span(low, high + 1), GAPS_RIGHT
    self.split_search.enter()
    if low == high:
        return

    cdef Entry* second = self.split_search.next
    cdef int32_t* codes = second.codes
    cdef float* ceilings = second.bins.ceiling
    for i in range(n):
        codes[i] = low - 1 if first.codes[i] > high else first.codes[i]
    second[0] = first
    second.codes, second.bins.ceiling, second.span, second.gaps = codes, ceilings, Span(low - 1, high), GAPS_LEFT
    second.first_cut = low + 1  # the gaps against the rest were the first entry's last cut
    self.split_search.enter()


cdef bint enter_random_threshold(FeatureCodes self, uint64_t random) noexcept nogil:
    cdef Entry* entry = self.split_search.next
    cdef Extent extent = simd.extent(self.values, n_codes(self))
    cdef bint gaps_left = False
    if extent.low < extent.high:
        entry.threshold = threshold_between(extent.low, extent.high, next_fraction(&random))
        gaps_left = extent.has_missing and next_below(&random, 2)
    elif extent.low == extent.high and extent.has_missing:
        entry.threshold = extent.low
    else:
        return False
    entry.threshold += 0.0  # which of -0.0 and 0.0 is found lowest depends on the number of lanes
    simd.compare(self.values, n_codes(self), entry.threshold, gaps_left, entry.codes)
    entry.span = Span(0, 1)
    entry.gaps = NO_GAPS if not extent.has_missing else GAPS_LEFT if gaps_left else GAPS_RIGHT
    self.split_search.enter()
    return True


cdef inline double threshold_between(double low, double high, double fraction) noexcept nogil:
    """An infinity is split off first, since no draw is uniform up to it."""
    cdef double threshold = DBL_MAX if high == INFINITY else low * (1 - fraction) + high * fraction
    return threshold if low <= threshold < high else low


cdef bint enter_levels(FeatureCodes self, const Feature* column) noexcept nogil:
    """The entry comes with the ranks of the rows' levels, and these are put in another order."""
    cdef Entry* entry = self.split_search.next
    cdef int32_t feature = entry.feature, first_group = not column.has_missing
    cdef int view, draw = entry.draw, n_trusted = self.n // ROWS_PER_TRUSTED_LEVEL
    if entry.span.high - entry.span.low <= 1:  # one way to divide them, or none
        return enter_ranks(self, False)

    if not self.shuffle_rare_levels or n_trusted >= 2:
        self.levels.load_ranks(entry.codes, self.n, first_group)
        if not self.shuffle_rare_levels or n_trusted >= self.levels.n_present:
            for view in range(1 if self.levels.n_present == 2 else self.split_search.criterion.count_views()):
                entry = self.split_search.next
                entry.feature, entry.draw, entry.direction, entry.gaps = feature, draw, 0, NO_GAPS
                entry.n_coded, entry.first_cut = self.n, 0
                entry.span = self.levels.order_by_target(self.split_search.criterion, view, entry.codes)
                self.split_search.enter()
            return True

    entry.span = look_up(self.levels.shuffle(feature, self.tree_seed) + first_group, entry.codes, self.n, entry.codes)
    return enter_ranks(self, entry.span.low == 0)


cdef bint enter_random_levels(FeatureCodes self, uint64_t random) noexcept nogil:
    self.levels.load(self.values, self.n)
    if self.levels.n_present == 1:
        return False
    self.split_search.next.span = self.levels.toss(random, self.split_search.next.codes)
    self.split_search.enter()
    return True
