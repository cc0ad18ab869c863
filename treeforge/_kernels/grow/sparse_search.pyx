from libc.math cimport INFINITY, nextafter
from libc.stdint cimport INT32_MAX

from treeforge._kernels.common.random cimport mix
from treeforge._kernels.common.sorting cimport make_key
from treeforge._kernels.grow.ordering cimport MISSING_LEFT, MISSING_RIGHT, NO_MISSING, Ordering
from treeforge._kernels.grow.random_thresholds cimport draw_threshold
from treeforge._kernels.simd.vectors cimport Span, simd
from treeforge._kernels.table.sparse_indexing cimport rank_entries

cdef enum:
    MISSING_CODE = 0
    DENSE_SHARE = 4  # a column with entries for more than one row in so many is searched as a dense one


cdef class SparseSearch(Workspace):
    """Finds the best cut among sparse columns.

    A column is searched on its entries alone, and the zeros cross the cut by subtraction. Only the leader gets a code
    for every row, and is handed to the split search. So is a column that a large node mostly has entries for.
    """

    def __init__(self, SparseEntries entries, SplitSearch search, settings):
        self.entries, self.search, self.criterion = entries, search, search.criterion
        self.directions, self.random_thresholds = settings.monotonic, settings.random_thresholds
        self.values = <double*>self.reserve(entries.n_rows, sizeof(double))
        self.codes = <int32_t*>self.reserve(entries.n_rows, sizeof(int32_t))

    cdef void start_node(self, uint64_t seed) noexcept nogil:
        """Begin with the node that the criterion has loaded."""
        self.node_seed, self.leader.draw, self.leader.cut.gain = seed, 0, -INFINITY
        self.entries.start_node(self.criterion.rows, self.criterion.n)
        self.search.start_node()

    cdef int try_column(self, const Found* column, int draw) except -1 nogil:
        """Tell whether the column varies in the node."""
        self.column = column[0]
        if column.count == 0:
            return False
        return try_random_threshold(self, draw) if self.random_thresholds else try_ranks(self, draw)

    cdef int finish_node(self) except -1 nogil:
        """Tell whether any cut was allowed; the split search's `best` then has it."""
        cdef Leader* leader = &self.leader
        if leader.draw:
            self.entries.find(&leader.feature, 1, &self.column)
            if self.random_thresholds:
                compare_to_threshold(self, leader.draw)
            else:
                read_codes(self)
                if leader.missing == MISSING_RIGHT:
                    replace_code(self, MISSING_CODE, find_span(self).high + 1)
            spread_codes(self, leader.draw, leader.missing)
            self.search.try_cut(leader.cut.code)
        return self.search.finish_node()


cdef int try_ranks(SparseSearch self, int draw) except -1 nogil:
    cdef Cut cut = Cut(gain_to_beat(self, draw), 0, 0)
    read_codes(self)
    cdef Span span = find_span(self)
    if span.low == span.high:
        return False
    if span.low == MISSING_CODE:
        try_missing_on_both_sides(self, draw, span.high)
    elif self.column.count * DENSE_SHARE > self.criterion.n and self.criterion.shortcuts.max_bins:
        spread_codes(self, draw, NO_MISSING)
        self.search.next.span = span
        self.search.try_next()
    else:
        scan_entries(self, span, 0, &cut)
        offer(self, draw, NO_MISSING, cut)
    return True


cdef inline int read_codes(SparseSearch self) except -1 nogil:
    """A table that has no codes is ranked within the node."""
    if self.entries.codes.shape[0]:
        self.entries.read_codes(&self.column, self.codes)
        return 0
    self.entries.read_values(&self.column, self.values)
    return rank_entries(self.values, n_codes(self), self.codes, self.search.sorter)


cdef int try_missing_on_both_sides(SparseSearch self, int draw, int32_t high) except -1 nogil:
    """Of two cuts that gain the same, the one with the lower threshold wins."""
    replace_code(self, MISSING_CODE, high + 1)
    cdef Span span = find_span(self)
    cdef Cut right = Cut(gain_to_beat(self, draw), 0, 0)
    scan_entries(self, span, 0, &right)
    offer(self, draw, MISSING_RIGHT, right)

    replace_code(self, high + 1, MISSING_CODE)
    cdef Cut left = Cut(nextafter(right.gain, -INFINITY) if right.left_weight else right.gain, 0, 0)
    scan_entries(self, Span(MISSING_CODE, high), span.low + 1, &left)  # missing against present has been tried
    if left.gain > right.gain or left.code < right.code:
        offer(self, draw, MISSING_LEFT, left)
    return 0


cdef int scan_entries(SparseSearch self, Span span, int32_t first_cut, Cut* best) except -1 nogil:
    """Scan the rows below the zeros and those above them. Each cut is at a code that some row has."""
    cdef uint64_t* keys = self.search.sorter.keys
    cdef const int32_t* codes = self.codes
    cdef const int32_t* positions = self.entries.positions + self.column.first
    cdef Py_ssize_t i, n = 0, n_below = 0, count = self.column.count
    cdef int32_t zero = codes[count] if count < self.criterion.n else span.high
    set_limits(self, first_cut)
    for i in range(count):
        keys[n] = make_key(codes[i], positions[i])
        n += (codes[i] != zero) & (codes[i] != span.high)  # no cut has the highest code on its left
        n_below += codes[i] < zero
    self.search.sorter.sort(keys, n, span.low, span.high)
    if n_below:
        self.criterion.clear()
        self.criterion.scan(keys, n_below, zero, &self.search.limits, best)
    if zero < span.high:
        move_all_but(self, zero + 1, span.high + 1)
        self.criterion.scan(keys + n_below, n - n_below, span.high, &self.search.limits, best)
    return 0


cdef int try_random_threshold(SparseSearch self, int draw) except -1 nogil:
    cdef Cut cut = Cut(gain_to_beat(self, draw), 0, 0)
    if not compare_to_threshold(self, draw):
        return False
    set_limits(self, 0)
    if self.codes[self.column.count] == 0:
        move_all_but(self, 1, 2)
    else:
        move_all_but(self, 0, 1)
        self.criterion.swap_sides()
    self.criterion.scan(self.search.sorter.keys, 0, 1, &self.search.limits, &cut)
    offer(self, draw, self.search.next.missing, cut)
    return True


cdef inline bint compare_to_threshold(SparseSearch self, int draw) noexcept nogil:
    """Tell whether the column varies. If so, draw its threshold, and give code one to the rows that go right."""
    cdef Ordering* ordering = self.search.next
    self.entries.read_values(&self.column, self.values)
    if not draw_threshold(ordering, simd.extent(self.values, n_codes(self)), mix(self.node_seed - draw)):
        return False
    simd.compare(self.values, self.column.count + 1, ordering.threshold, ordering.missing == MISSING_LEFT, self.codes)
    return True


cdef inline void move_all_but(SparseSearch self, int32_t start, int32_t stop) noexcept nogil:
    """Leave on the right only the entries whose code is at least `start` and below `stop`."""
    cdef const int32_t* codes = self.codes
    cdef const int32_t* positions = self.entries.positions + self.column.first
    cdef int32_t* moved = self.search.positions
    cdef Py_ssize_t i, n = 0
    for i in range(self.column.count):
        moved[n] = positions[i]
        n += (start <= codes[i]) & (codes[i] < stop)
    self.criterion.clear()
    self.criterion.move_rows(moved, n)
    self.criterion.swap_sides()


cdef inline double gain_to_beat(SparseSearch self, int draw) noexcept nogil:
    """The earlier draw wins a tie, and all cuts that gain nothing tie."""
    cdef double known = self.search.known_gain
    if 0 < self.leader.draw < draw and self.leader.cut.gain >= known:
        return max(known, 0)
    return nextafter(known, -INFINITY) if known > 0 else 0 if 0 < self.leader.draw < draw else -INFINITY


cdef inline void offer(SparseSearch self, int draw, MissingSide missing, Cut cut) noexcept nogil:
    self.criterion.effort.orderings += 1
    if cut.left_weight:
        self.leader.feature, self.leader.draw = self.column.feature, draw
        self.leader.missing, self.leader.cut = missing, cut
        self.search.known_gain = max(self.search.known_gain, cut.gain)


cdef inline void set_limits(SparseSearch self, int32_t first_cut) noexcept nogil:
    self.search.limits.direction, self.search.limits.first_cut = direction(self), first_cut


cdef void spread_codes(SparseSearch self, int draw, MissingSide missing) noexcept nogil:
    """Make the column the split search's next ordering, with a code for every row."""
    cdef Ordering* ordering = self.search.next
    cdef int32_t* codes = ordering.codes
    cdef int32_t zero = self.codes[self.column.count]
    cdef Py_ssize_t i, n = self.criterion.n
    ordering.feature, ordering.draw, ordering.direction = self.column.feature, draw, direction(self)
    ordering.missing, ordering.first_cut = missing, 0
    for i in range(n):
        codes[i] = zero
    for i in range(self.column.count):
        codes[self.entries.positions[self.column.first + i]] = self.codes[i]


cdef inline int direction(SparseSearch self) noexcept nogil:
    return 0 if self.directions is None else self.directions[self.column.feature]


cdef inline Py_ssize_t n_codes(SparseSearch self) noexcept nogil:
    """The zero counts only if some row has no entry."""
    return min(self.column.count + 1, self.criterion.n)


cdef inline Span find_span(SparseSearch self) noexcept nogil:
    cdef int32_t low = INT32_MAX, high = 0
    cdef Py_ssize_t i
    for i in range(n_codes(self)):
        low, high = min(low, self.codes[i]), max(high, self.codes[i])
    return Span(low, high)


cdef inline void replace_code(SparseSearch self, int32_t old, int32_t new_code) noexcept nogil:
    cdef int32_t* codes = self.codes
    cdef Py_ssize_t i
    for i in range(self.column.count):
        codes[i] = new_code if codes[i] == old else codes[i]
