from libc.math cimport INFINITY, nextafter, sqrt
from libc.stdint cimport INT32_MAX, uint64_t

from treeforge._kernels.common.numbers cimport FloatBits, bit_length
from treeforge._kernels.common.sorting cimport make_key
from treeforge._kernels.grow.criteria.base cimport MAX_BINS, Shortcuts
from treeforge._kernels.grow.ordering cimport MISSING_LEFT
from treeforge._kernels.simd.vectors cimport COPIES, Bins, Bounds, Cut, simd

cdef enum:
    MIN_BINS = 16
    USUAL_BINS = 512  # at most, unless each code can have its own

cdef double ROUNDING = 1 / 4096.0  # generous, for float32 sums over a thousand classes


cdef class ExactSearch(Workspace):
    """Finds the best cut among several orderings of the rows of a node that the criterion has loaded.

    A histogram gives an upper bound on the gains in each bin, and most orderings are ruled out by their bounds alone.
    The best so far is deferred until the next promising one has been bounded, and then only its bins that can still win
    are scanned. Without bounds, all rows are sorted and scanned. Bounds only rule out losers, so both find one cut.
    """

    def __init__(self, Criterion criterion, Sorter sorter):
        cdef int i
        self.criterion, self.sorter = criterion, sorter
        self.positions = <int32_t*>self.reserve(criterion.capacity, sizeof(int32_t))
        self.bin_rows = <int32_t*>self.reserve(MAX_BINS, sizeof(int32_t))
        self.open = <int32_t*>self.reserve(MAX_BINS, sizeof(int32_t))
        for i in range(3):
            self.orderings[i].codes = <int32_t*>self.reserve(criterion.capacity, sizeof(int32_t))
            self.orderings[i].bins.rows = self.bin_rows
            self.orderings[i].bins.upper_bounds = <float*>self.reserve(MAX_BINS, sizeof(float))

    cdef void start_node(self) noexcept nogil:
        self.next, self.deferred, self.best = &self.orderings[0], &self.orderings[1], &self.orderings[2]
        self.best.cut.gain = self.known_gain = -INFINITY
        self.best.draw, self.has_deferred = -1, False

    cdef int try_next(self) except -1 nogil:
        cdef Ordering* ordering = self.next
        cdef Limits* limits = &self.limits
        cdef Shortcuts* shortcuts = &self.criterion.shortcuts
        cdef bint has_one_cut = ordering.span.high - ordering.span.low == 1
        if shortcuts.max_bins and not has_one_cut:
            return bound_gains(self, ordering)

        set_gain_to_beat(self, ordering)
        cdef bint counts_faster = has_one_cut and self.criterion.n > simd.lanes
        if shortcuts.tries_all_cuts and not (counts_faster or is_restricted(self, ordering)):
            self.criterion.try_all_cuts(ordering.codes, limits, &ordering.cut)
            if ordering.cut.left_weight and ordering.cut.gain <= self.criterion.negligible_gain:
                set_gain_to_beat(self, ordering)  # only the scan looks for the middle
                scan_all(self, ordering)
        else:
            scan_all(self, ordering)
        if improves_best(self, ordering):
            self.next, self.best = self.best, ordering
        return 0

    cdef int try_cuts(self, int32_t first, int32_t last) except -1 nogil:
        """Try only these cuts of the next ordering."""
        cdef Ordering* ordering = self.next
        set_gain_to_beat(self, ordering)
        self.criterion.clear()
        scan_cuts(self, ordering, 0, first, last)
        if improves_best(self, ordering):
            self.next, self.best = self.best, ordering
        return 0

    cdef int finish_node(self) except -1 nogil:
        """Tell whether any cut was allowed; `best` then has it."""
        scan_deferred(self)
        return self.best.draw >= 0


cdef inline bint is_restricted(ExactSearch self, const Ordering* ordering) noexcept nogil:
    """Whether only the scan can tell which cuts are allowed. Upper bounds still hold, but no bin's end is sure."""
    return ordering.direction != 0 or self.limits.min_weight > 0


cdef inline void set_gain_to_beat(ExactSearch self, Ordering* ordering) noexcept nogil:
    """Cuts that gain nothing score zero or less, by their distance from the middle. That counts within a feature."""
    cdef double best = self.best.cut.gain
    if best <= 0 and self.best.draw >= 0 and ordering.draw != self.best.draw:
        best = -INFINITY if ordering.draw < self.best.draw else 0
    elif may_win_tie(self, ordering):
        best = nextafter(best, -INFINITY)
    ordering.cut = Cut(best, 0, 0)
    self.limits.direction, self.limits.first_cut = ordering.direction, ordering.first_cut


cdef inline bint may_win_tie(ExactSearch self, const Ordering* ordering) noexcept nogil:
    return ordering.draw < self.best.draw or (ordering.draw == self.best.draw and ordering.missing == MISSING_LEFT)


cdef inline bint improves_best(ExactSearch self, Ordering* ordering) noexcept nogil:
    cdef Cut* best = &self.best.cut
    if not ordering.cut.left_weight:
        return False
    if ordering.cut.gain == best.gain and ordering.draw == self.best.draw:
        # The same feature with its missing values on the other side: only a lower threshold wins.
        if ordering.cut.code >= best.code or not simd.select(
            ordering.codes, self.criterion.n, ordering.cut.code, best.code, self.positions
        ):
            return False
    ordering.middle, self.known_gain = self.limits.middle, max(self.known_gain, ordering.cut.gain)
    return True


cdef inline int scan_all(ExactSearch self, Ordering* ordering) except -1 nogil:
    self.criterion.clear()
    return scan_cuts(self, ordering, 0, ordering.span.low + 1, ordering.span.high)


cdef int scan_cuts(ExactSearch self, Ordering* ordering, int32_t taken, int32_t first, int32_t last) except -1 nogil:
    """Try the cuts from `first` to `last`. The rows below `taken` are on the left before, those below `last` after."""
    cdef uint64_t* keys = self.sorter.keys
    cdef int i, n = 0
    self.criterion.move_between(ordering.codes, taken, first, self.positions)
    if first < last:
        n = simd.select(ordering.codes, self.criterion.n, first, last, self.positions)
        for i in range(n):
            keys[i] = make_key(ordering.codes[self.positions[i]], self.positions[i])
        self.sorter.sort(keys, n, first, last - 1)
    return self.criterion.scan(keys, n, last, &self.limits, &ordering.cut)


cdef int bound_gains(ExactSearch self, Ordering* ordering) except -1 nogil:
    """Bound the ordering's gains, and defer it if they may be the best."""
    cdef Shortcuts* shortcuts = &self.criterion.shortcuts
    cdef Bounds bounds
    lay_out_bins(self, ordering)
    self.criterion.bound(ordering.codes, &ordering.bins, &bounds)
    if bounds.upper_bound < lowest_open_bound(self):
        return 0
    cdef double root = sqrt(max(bounds.reached, 0)) * (1 - ROUNDING) - shortcuts.bound_error
    cdef double reached = (root * root - shortcuts.bound_slack) * shortcuts.gain_per_bound
    if root > 0 and reached > max(self.known_gain, 0) and not is_restricted(self, ordering):
        self.known_gain = reached
    scan_deferred(self)
    ordering.upper_bound = bounds.upper_bound
    self.next, self.deferred, self.has_deferred = self.deferred, ordering, True
    return 0


cdef inline double lowest_open_bound(ExactSearch self) noexcept nogil:
    """A bin is open if its upper bound is at least this. The others cannot reach the known gain, however rounded."""
    cdef Shortcuts* shortcuts = &self.criterion.shortcuts
    cdef double bound = self.known_gain / shortcuts.gain_per_bound - shortcuts.bound_slack
    cdef double root = sqrt(max(bound, 0)) * (1 - ROUNDING) - shortcuts.bound_error
    return root * root if root > 0 else 0


cdef inline void lay_out_bins(ExactSearch self, Ordering* ordering) noexcept nogil:
    cdef Bins* bins = &ordering.bins
    cdef int32_t inner = ordering.span.high - ordering.span.low - 1
    cdef int most = max(<int>MIN_BINS, min(self.criterion.shortcuts.max_bins, <int>USUAL_BINS)) - 1
    bins.span = ordering.span
    # Bins of one code need no bound for their inside, so more of them are affordable.
    bins.shift = 0 if inner < min(2 * most, <int>MAX_BINS) else max(0, bit_length(inner) - bit_length(most))
    bins.shift += bins.shift > 0 and (inner - 1) >> bins.shift >= most
    bins.count = ((inner - 1) >> bins.shift) + 2
    bins.stride = (bins.count + 15) & ~15
    bins.n_copies = COPIES if self.criterion.shortcuts.copies_bins and 2 * COPIES * bins.stride < most else 1
    bins.stride *= bins.n_copies
    bins.n, bins.min_rows = self.criterion.n, self.limits.min_rows


cdef int scan_deferred(ExactSearch self) except -1 nogil:
    if not self.has_deferred:
        return 0
    self.has_deferred = False
    cdef Ordering* ordering = self.deferred
    cdef double lowest = lowest_open_bound(self)
    if ordering.upper_bound < lowest:
        return 0

    cdef FloatBits bar  # floats that are not negative order as their bits do
    bar.number = lowest
    cdef const int32_t* bounds = <int32_t*>ordering.bins.upper_bounds
    cdef int n_open = simd.select(bounds, ordering.bins.count, bar.bits, INT32_MAX, self.open)
    set_gain_to_beat(self, ordering)
    if self.known_gain > max(self.best.cut.gain, self.criterion.negligible_gain):  # so that few cuts lead in passing
        ordering.cut.gain = nextafter(self.known_gain, 0)
    self.criterion.clear()
    scan_open_bins(self, ordering, n_open)
    if improves_best(self, ordering):
        self.deferred, self.best = self.best, ordering
    return 0


cdef inline int scan_open_bins(ExactSearch self, Ordering* ordering, int n_open) except -1 nogil:
    """In runs, from the lowest codes up."""
    cdef Bins* bins = &ordering.bins
    cdef int bridge = bins.count // 32 + 1  # a run costs passes over the node, so close ones are joined
    cdef int i = n_open - 1, start, stop
    cdef int32_t first, last, taken = 0
    while i >= 0:
        start = self.open[i]
        while i and self.open[i] - self.open[i - 1] <= bridge:
            i -= 1
        stop = self.open[i]
        i -= 1
        first = max(bins.span.high - (start << bins.shift), bins.span.low + 1)
        last = bins.span.high - ((stop - 1) << bins.shift) - 1 if stop else bins.span.high
        scan_cuts(self, ordering, taken, first, last)
        taken = last
    return 0
