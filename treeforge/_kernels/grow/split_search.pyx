from libc.math cimport INFINITY, nextafter, sqrt
from libc.stdint cimport INT32_MAX, uint64_t
from libc.string cimport memcpy

from treeforge._kernels.common.numbers cimport bit_length
from treeforge._kernels.common.sorting cimport make_key
from treeforge._kernels.grow.criteria.base cimport MAX_BINS, Shortcuts, true_weight
from treeforge._kernels.simd.vectors cimport (
    COPIES, CUT_PITCH, NOT_SKETCHED, ROW_PITCH, SCREEN_ORDERINGS, SKETCHED, Bounds, Cuts, Draw, Queued, Span, simd
)

cdef enum:
    MIN_BINS = 16
    USUAL_BINS = 512  # at most, unless each code can have its own

cdef double ROUNDING = 1 / 4096.0  # generous, for float32 sums over a thousand classes


cdef class SplitSearch(Workspace):
    """Finds the best cut among several orderings of a node's rows.

    Each is searched in the cheapest way. A small node has all its cuts tried at once. In a large one, a histogram gives
    an upper bound on the gains in each bin, and most orderings are ruled out by their bounds alone. The best so far is
    deferred until the next promising one has been bounded, and then only its bins that can still win are scanned.
    Without either shortcut, all rows are sorted and scanned. Bounds only rule out losers, so every way finds one cut.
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
        if criterion.sketch.words:
            self.screen.codes = <int32_t (*)[ROW_PITCH]>self.reserve(SCREEN_ORDERINGS * ROW_PITCH, sizeof(int32_t))
            self.screen.cuts = <Cuts*>self.reserve(sizeof(Cuts) // 4 + criterion.max_sketch_words * CUT_PITCH, 4)

    cdef int open_node(self, bint may_screen) except -1 nogil:
        """Have the criterion sketch or load the node that it visits. Tell whether the node's targets differ."""
        cdef int sketched = self.criterion.make_sketch() if may_screen else NOT_SKETCHED
        self.is_loaded, self.is_screened = False, sketched == SKETCHED
        return self.load() if sketched == NOT_SKETCHED else self.is_screened

    cdef int load(self) except -1 nogil:
        """Make sure that the criterion has the node's exact statistics."""
        if self.is_loaded:
            return True
        self.is_loaded = True
        self.criterion.effort.loaded_nodes += 1
        return self.criterion.load()

    cdef void start_node(self) noexcept nogil:
        self.next = &self.in_queue if self.is_screened else &self.orderings[0]
        self.in_queue.codes = <int32_t*>self.screen.codes
        self.deferred, self.best = &self.orderings[1], &self.orderings[2]
        self.best.cut.gain = self.known_gain = -INFINITY
        self.best.draw, self.has_deferred = -1, False
        self.screen.count, self.screen.lowest_open = 0, 0

    cdef int try_next(self) except -1 nogil:
        cdef Ordering* ordering = self.next
        cdef Limits* limits = &self.limits
        cdef Shortcuts* shortcuts = &self.criterion.shortcuts
        self.criterion.effort.orderings += 1
        if self.is_screened:
            return enqueue(self, ordering)
        cdef bint has_shortcuts = not (ordering.direction or limits.min_weight)
        cdef bint has_one_cut = ordering.span.high - ordering.span.low == 1
        if has_shortcuts and shortcuts.max_bins and not has_one_cut:
            return bound_gains(self, ordering)

        set_gain_to_beat(self, ordering)
        cdef bint counts_faster = has_one_cut and self.criterion.n > simd.lanes
        if has_shortcuts and shortcuts.tries_all_cuts and not counts_faster:
            self.criterion.try_all_cuts(ordering.codes, limits, &ordering.cut)
            if ordering.cut.left_weight and ordering.cut.gain <= self.criterion.negligible_gain:
                set_gain_to_beat(self, ordering)  # only the scan looks for the middle
                scan_all(self, ordering)
        else:
            scan_all(self, ordering)
        if improves_best(self, ordering):
            self.next, self.best = self.best, ordering
        return 0

    cdef int try_cut(self, int32_t cut) except -1 nogil:
        """Try only one cut of the next ordering."""
        cdef Ordering* ordering = self.next
        self.criterion.effort.orderings += 1
        ordering.span = Span(cut - 1, cut)
        if self.is_screened:
            return enqueue(self, ordering)
        set_gain_to_beat(self, ordering)
        scan_all(self, ordering)
        if improves_best(self, ordering):
            self.next, self.best = self.best, ordering
        return 0

    cdef int finish_node(self) except -1 nogil:
        """Tell whether any cut was allowed; `best` then has it."""
        if self.screen.count and (split_two_rows(self) if self.criterion.n == 2 else screen_queue(self)):
            return True
        scan_deferred(self)
        self.is_left_heavier = self.best.cut.left_weight > self.criterion.weight - self.best.cut.left_weight
        self.is_pure[0] = self.is_pure[1] = False
        return self.best.draw >= 0


cdef inline int enqueue(SplitSearch self, Ordering* ordering) except -1 nogil:
    cdef Queued* queued = &self.screen.queue[self.screen.count]
    queued.draw, queued.missing = Draw(ordering.feature, ordering.draw), ordering.missing
    queued.span = Span(max(ordering.span.low, ordering.first_cut - 1), ordering.span.high)
    queued.threshold = ordering.threshold
    if ordering.direction:
        return scan_queued(self, self.screen.count, queued.span.low + 1, queued.span.high, ordering.direction)
    if self.criterion.narrows_cuts:
        queued.span = self.criterion.narrow(ordering.codes, queued.span)
    self.screen.count += queued.span.low < queued.span.high
    if self.screen.count == SCREEN_ORDERINGS:
        simd.screen(&self.screen, &self.criterion.sketch)
        scan_open_cuts(self)
    ordering.codes = self.screen.codes[self.screen.count]
    return 0


cdef inline int screen_queue(SplitSearch self) except -1 nogil:
    """Tell whether the screen has decided the node. If not, the cuts that it leaves open have been tried."""
    cdef int cut = simd.screen(&self.screen, &self.criterion.sketch)
    if cut < 0 or not is_decided(self, cut):
        return scan_open_cuts(self)
    take_queued(self, self.screen.cuts.orderings[cut], self.screen.cuts.codes[cut])
    self.is_left_heavier, self.is_pure = self.screen.is_left_heavier, self.screen.is_pure
    return True


cdef inline int split_two_rows(SplitSearch self) except -1 nogil:
    """Likewise."""
    cdef const int32_t* codes = self.screen.codes[0]
    cdef bint is_second_left = codes[1] < codes[0]
    if needs_comparing(self):
        return scan_queued(self, 0, codes[not is_second_left], codes[not is_second_left], 0)
    take_queued(self, 0, codes[not is_second_left])
    self.is_left_heavier = true_weight(self.criterion, is_second_left) > true_weight(self.criterion, not is_second_left)
    return True


cdef inline bint needs_comparing(SplitSearch self) noexcept nogil:
    return self.needs_gain or self.best.draw >= 0


cdef inline void take_queued(SplitSearch self, int place, int32_t cut) noexcept nogil:
    self.best = &self.in_queue
    restore(self, self.best, &self.screen.queue[place])
    self.best.codes, self.best.cut.gain, self.best.cut.code = self.screen.codes[place], 0, cut


cdef inline void restore(SplitSearch self, Ordering* ordering, const Queued* queued) noexcept nogil:
    ordering.feature, ordering.draw, ordering.threshold = queued.draw.feature, queued.draw.number, queued.threshold
    ordering.missing = <MissingSide>queued.missing
    ordering.direction = ordering.first_cut = 0


cdef inline bint is_decided(SplitSearch self, int cut) noexcept nogil:
    """Whether the screen's best cut is the node's, or must still be compared with others."""
    cdef const Cuts* cuts = self.screen.cuts
    cdef const Queued* queue = self.screen.queue
    cdef int i, k = cuts.orderings[cut]
    if needs_comparing(self):
        return False
    for i in range(self.screen.n_open if queue[k].missing == MISSING_RIGHT else 0):
        if cuts.orderings[cuts.open[i]] == k + 1 and queue[k + 1].draw.number == queue[k].draw.number:
            return False  # a tie with the missing values on the other side
    return True


cdef int scan_open_cuts(SplitSearch self) except -1 nogil:
    """Empty the queue. Where the best may gain nothing, every cut counts, since the one nearest the middle wins."""
    cdef const Cuts* cuts = self.screen.cuts
    cdef int32_t first, last
    cdef int k, i = 0, n_open = self.screen.n_open
    while i < n_open:
        k, first, last = cuts.orderings[cuts.open[i]], INT32_MAX, 0
        while i < n_open and cuts.orderings[cuts.open[i]] == k:
            first, last = min(first, cuts.codes[cuts.open[i]]), max(last, cuts.codes[cuts.open[i]])
            i += 1
        if not self.screen.lowest_open:
            first, last = self.screen.queue[k].span.low + 1, self.screen.queue[k].span.high
        scan_queued(self, k, first, last, 0)
    self.screen.count = 0
    return 0


cdef int scan_queued(SplitSearch self, int place, int32_t first, int32_t last, int direction) except -1 nogil:
    """On a copy, which outlasts the queue."""
    cdef Ordering* ordering = self.deferred
    restore(self, ordering, &self.screen.queue[place])
    ordering.direction = direction
    memcpy(ordering.codes, self.screen.codes[place], self.criterion.n * sizeof(int32_t))
    self.load()
    set_gain_to_beat(self, ordering)
    self.criterion.clear()
    scan_cuts(self, ordering, 0, first, last)
    if improves_best(self, ordering):
        self.deferred, self.best = self.best, ordering
    return 0


cdef inline void set_gain_to_beat(SplitSearch self, Ordering* ordering) noexcept nogil:
    """Cuts that gain nothing score zero or less, by their distance from the middle. That counts within a feature."""
    cdef double best = self.best.cut.gain
    if best <= 0 and self.best.draw >= 0 and ordering.draw != self.best.draw:
        best = -INFINITY if ordering.draw < self.best.draw else 0
    elif may_win_tie(self, ordering):
        best = nextafter(best, -INFINITY)
    ordering.cut = Cut(best, 0, 0)
    self.limits.direction, self.limits.first_cut = ordering.direction, ordering.first_cut


cdef inline bint may_win_tie(SplitSearch self, const Ordering* ordering) noexcept nogil:
    return ordering.draw < self.best.draw or (ordering.draw == self.best.draw and ordering.missing == MISSING_LEFT)


cdef inline bint improves_best(SplitSearch self, Ordering* ordering) noexcept nogil:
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


cdef inline int scan_all(SplitSearch self, Ordering* ordering) except -1 nogil:
    self.criterion.clear()
    return scan_cuts(self, ordering, 0, ordering.span.low + 1, ordering.span.high)


cdef int scan_cuts(SplitSearch self, Ordering* ordering, int32_t taken, int32_t first, int32_t last) except -1 nogil:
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


cdef int bound_gains(SplitSearch self, Ordering* ordering) except -1 nogil:
    """Bound the ordering's gains, and defer it if they may be the best."""
    cdef Shortcuts* shortcuts = &self.criterion.shortcuts
    cdef Bounds bounds
    lay_out_bins(self, ordering)
    self.criterion.bound(ordering.codes, &ordering.bins, &bounds)
    if bounds.upper_bound < lowest_open_bound(self):
        return 0
    cdef double root = sqrt(max(bounds.reached, 0)) * (1 - ROUNDING) - shortcuts.bound_error
    cdef double reached = (root * root - shortcuts.bound_slack) * shortcuts.gain_per_bound
    if root > 0 and reached > max(self.known_gain, 0):
        self.known_gain = reached
    scan_deferred(self)
    ordering.upper_bound = bounds.upper_bound
    self.next, self.deferred, self.has_deferred = self.deferred, ordering, True
    return 0


cdef inline double lowest_open_bound(SplitSearch self) noexcept nogil:
    """A bin is open if its upper bound is at least this. The others cannot reach the known gain, however rounded."""
    cdef Shortcuts* shortcuts = &self.criterion.shortcuts
    cdef double bound = self.known_gain / shortcuts.gain_per_bound - shortcuts.bound_slack
    cdef double root = sqrt(max(bound, 0)) * (1 - ROUNDING) - shortcuts.bound_error
    return root * root if root > 0 else 0


cdef inline void lay_out_bins(SplitSearch self, Ordering* ordering) noexcept nogil:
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


cdef int scan_deferred(SplitSearch self) except -1 nogil:
    if not self.has_deferred:
        return 0
    self.has_deferred = False
    cdef Ordering* ordering = self.deferred
    cdef double lowest = lowest_open_bound(self)
    if ordering.upper_bound < lowest:
        return 0

    cdef const int32_t* bounds = <int32_t*>ordering.bins.upper_bounds
    cdef int n_open = simd.select(bounds, ordering.bins.count, float_bits(lowest), INT32_MAX, self.open)
    set_gain_to_beat(self, ordering)
    if self.known_gain > max(self.best.cut.gain, self.criterion.negligible_gain):  # so that few cuts lead in passing
        ordering.cut.gain = nextafter(self.known_gain, 0)
    self.criterion.clear()
    scan_open_bins(self, ordering, n_open)
    if improves_best(self, ordering):
        self.deferred, self.best = self.best, ordering
    return 0


cdef inline int scan_open_bins(SplitSearch self, Ordering* ordering, int n_open) except -1 nogil:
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
