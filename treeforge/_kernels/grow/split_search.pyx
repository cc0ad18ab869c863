from libc.stdint cimport INT32_MAX
from libc.string cimport memcpy

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.sorting cimport Sorter
from treeforge._kernels.grow.criteria.base cimport Criterion, true_weight
from treeforge._kernels.grow.limits cimport Limits
from treeforge._kernels.grow.ordering cimport MISSING_RIGHT, MissingSide
from treeforge._kernels.simd.vectors cimport (
    CUT_PITCH, NOT_SKETCHED, ROW_PITCH, SCREEN_ORDERINGS, SKETCHED, Cut, Cuts, Draw, Queued, Span, simd
)

cdef enum:
    MAX_SUBSET_ROWS = 7


cdef class SplitSearch(ExactSearch):
    """The exact search, behind a screen for small nodes.

    The orderings of such a node wait in a queue, and all their cuts are then scored at once from the node's sketch.
    Mostly that shows which is the best. Otherwise the node is loaded, and the few cuts left open are tried exactly.
    """

    def __init__(self, Criterion criterion, Sorter sorter):
        ExactSearch.__init__(self, criterion, sorter)
        cdef Py_ssize_t n_items = sizeof(Cuts) // sizeof(int32_t) + criterion.max_sketch_words * CUT_PITCH
        if criterion.max_sketch_words:
            self.screen.codes = <int32_t (*)[ROW_PITCH]>self.reserve(SCREEN_ORDERINGS * ROW_PITCH, sizeof(int32_t))
            self.screen.cuts = <Cuts*>self.reserve(n_items, sizeof(int32_t))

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
        ExactSearch.start_node(self)
        self.screen.count, self.screen.lowest_open = 0, 0
        if self.is_screened:
            self.spare, self.next, self.in_queue.codes = self.next, &self.in_queue, self.screen.codes[0]

    cdef int try_next(self) except -1 nogil:
        self.criterion.effort.orderings += 1
        return enqueue(self, self.next.span) if self.is_screened else ExactSearch.try_next(self)

    cdef int try_cut(self, int32_t cut) except -1 nogil:
        """Try only one cut of the next ordering."""
        self.criterion.effort.orderings += 1
        return enqueue(self, Span(cut - 1, cut)) if self.is_screened else self.try_cuts(cut, cut)

    cdef int finish_node(self) except -1 nogil:
        if self.screen.count and (split_two_rows(self) if self.criterion.n == 2 else screen_queue(self)):
            return True
        cdef bint found = ExactSearch.finish_node(self)
        self.is_left_heavier = self.best.cut.left_weight > self.criterion.weight - self.best.cut.left_weight
        self.is_pure[0] = self.is_pure[1] = False
        return found


cdef inline int enqueue(SplitSearch self, Span span) except -1 nogil:
    """The screen knows nothing of monotonic constraints, so an ordering that has one is searched at once."""
    cdef Ordering* ordering = &self.in_queue
    cdef Queued* queued = &self.screen.queue[self.screen.count]
    span.low = max(span.low, ordering.first_cut - 1)
    queued.draw, queued.missing = Draw(ordering.feature, ordering.draw), ordering.missing
    queued.threshold = ordering.threshold
    if ordering.direction:
        return try_exactly(self, self.screen.count, span.low + 1, span.high, ordering.direction)
    queued.span = self.criterion.narrow(ordering.codes, span) if self.criterion.narrows_cuts else span
    self.screen.count += queued.span.low < queued.span.high
    if self.screen.count == SCREEN_ORDERINGS:
        if self.criterion.n <= MAX_SUBSET_ROWS and not (self.is_loaded or self.criterion.narrows_cuts):
            self.load()
            find_unbeatable_gain(self)
        run_screen(self)
        try_open_cuts(self)
    ordering.codes = self.screen.codes[self.screen.count]
    return 0


cdef inline int run_screen(SplitSearch self) except -2 nogil:
    """Return the cut that is surely the best of the queue, or -1."""
    count_work(&self.criterion.work, self.screen.count * self.criterion.n * self.criterion.row_cost)
    return simd.screen(&self.screen, &self.criterion.sketch)


cdef inline int screen_queue(SplitSearch self) except -1 nogil:
    """Tell whether the screen has decided the node. If not, the cuts that it leaves open have been tried."""
    cdef int cut = run_screen(self)
    if cut < 0 or needs_exact_gain(self) or ties_across_missing(self, self.screen.cuts.orderings[cut]):
        try_open_cuts(self)
        return False
    take_cut(self, self.screen.cuts.orderings[cut], self.screen.cuts.codes[cut])
    self.is_left_heavier, self.is_pure = self.screen.is_left_heavier, self.screen.is_pure
    return True


cdef inline int split_two_rows(SplitSearch self) except -1 nogil:
    """Likewise for two rows, which any ordering parts in the same way."""
    cdef const int32_t* codes = self.screen.codes[0]
    cdef int left = codes[1] < codes[0], right = 1 - left
    if needs_exact_gain(self):
        try_exactly(self, 0, codes[right], codes[right], 0)
        return False
    take_cut(self, 0, codes[right])
    self.is_left_heavier = true_weight(self.criterion, left) > true_weight(self.criterion, right)
    return True


cdef inline bint needs_exact_gain(SplitSearch self) noexcept nogil:
    """For the grower, or to compare it with a cut that was tried exactly."""
    return self.needs_gain or self.best.draw >= 0


cdef inline bint ties_across_missing(SplitSearch self, int place) noexcept nogil:
    """Whether the same feature has an open cut with its missing values on the other side. Then thresholds decide."""
    cdef const Cuts* cuts = self.screen.cuts
    cdef const Queued* queue = self.screen.queue
    cdef int i
    for i in range(self.screen.n_open if queue[place].missing == MISSING_RIGHT else 0):
        if cuts.orderings[cuts.open[i]] == place + 1 and queue[place + 1].draw.number == queue[place].draw.number:
            return True
    return False


cdef inline void take_cut(SplitSearch self, int place, int32_t cut) noexcept nogil:
    self.best = &self.in_queue
    restore(self.best, &self.screen.queue[place], 0)
    self.best.codes, self.best.cut.gain, self.best.cut.code = self.screen.codes[place], 0, cut


cdef int try_open_cuts(SplitSearch self) except -1 nogil:
    """Empty the queue. Where the best may gain nothing, every cut counts, since the one nearest the middle wins."""
    cdef const Cuts* cuts = self.screen.cuts
    cdef int32_t first, last
    cdef int place, i = 0, n_open = self.screen.n_open
    while i < n_open:
        place, first, last = cuts.orderings[cuts.open[i]], INT32_MAX, 0
        while i < n_open and cuts.orderings[cuts.open[i]] == place:
            first, last = min(first, cuts.codes[cuts.open[i]]), max(last, cuts.codes[cuts.open[i]])
            i += 1
        if not self.screen.lowest_open:
            first, last = self.screen.queue[place].span.low + 1, self.screen.queue[place].span.high
        try_exactly(self, place, first, last, 0)
    self.screen.count = 0
    return 0


cdef int try_exactly(SplitSearch self, int place, int32_t first, int32_t last, int direction) except -1 nogil:
    """On a copy, which outlasts the queue."""
    self.load()
    self.next = self.spare
    restore(self.next, &self.screen.queue[place], direction)
    memcpy(self.next.codes, self.screen.codes[place], self.criterion.n * sizeof(int32_t))
    self.try_cuts(first, last)
    self.spare, self.next = self.next, &self.in_queue
    return 0


cdef int find_unbeatable_gain(SplitSearch self) except -1 nogil:
    """No feature does better than the best subset. Among few rows and many features, one soon does as well."""
    cdef Limits limits = self.limits
    cdef Cut ideal = Cut(0, 0, 0)
    cdef int subset, i, count
    limits.direction = limits.first_cut = 0
    for subset in range(1, 1 << (self.criterion.n - 1)):
        count = 0
        for i in range(self.criterion.n):
            self.positions[count] = i
            count += subset >> i & 1
        self.criterion.clear()
        self.criterion.move_rows(self.positions, count)
        self.criterion.scan(NULL, 0, 1, &limits, &ideal)
    if ideal.left_weight:
        self.criterion.unbeatable_gain = ideal.gain
    return 0


cdef inline void restore(Ordering* ordering, const Queued* queued, int direction) noexcept nogil:
    ordering.feature, ordering.draw, ordering.threshold = queued.draw.feature, queued.draw.number, queued.threshold
    ordering.missing, ordering.direction, ordering.first_cut = <MissingSide>queued.missing, direction, 0
