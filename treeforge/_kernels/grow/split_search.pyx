from libc.math cimport INFINITY, nextafter, sqrt
from libc.stdint cimport INT32_MAX, uint64_t
from libc.string cimport memset

from treeforge._kernels.grow.criteria.base cimport MAX_BINS, Limits, Shortcuts
from treeforge._kernels.common.numbers cimport bit_length
from treeforge._kernels.common.sorting cimport code_of, make_key, position_of
from treeforge._kernels.simd.vectors cimport Bounds, simd

cdef enum:
    MIN_BINS = 16

cdef double ROUNDING = 1 / 4096.0  # generous, for float32 sums over a thousand classes


cdef class SplitSearch(Workspace):
    """Finds the best cut among the orderings of a node's rows that are entered.

    Each goes the cheapest way. A small node has all its cuts tried at once. In a large one a histogram puts a ceiling
    on each bin; the entry then waits, and only if no later one outdoes it are its open bins sorted and scanned.
    Otherwise the whole is sorted and scanned. Ceilings only ever rule out losers, so every way finds the same cut.
    """

    def __init__(self, Criterion criterion, Sorter sorter):
        cdef int i
        self.criterion, self.sorter = criterion, sorter
        self.positions = <int32_t*>self.reserve(criterion.capacity, sizeof(int32_t))
        self.bin_rows = <int32_t*>self.reserve(MAX_BINS, sizeof(int32_t))
        for i in range(3):
            self.entries[i].codes = <int32_t*>self.reserve(criterion.capacity, sizeof(int32_t))
            self.entries[i].bins.ceiling = <float*>self.reserve(MAX_BINS, sizeof(float))
        self.next, self.waiting, self.best = &self.entries[0], &self.entries[1], &self.entries[2]

    cdef void open(self) noexcept nogil:
        """Begin with the node that the criterion has loaded."""
        self.best.cut.gain = self.bar = -INFINITY
        self.best.draw, self.is_waiting = -1, False

    cdef void enter(self) noexcept nogil:
        cdef Entry* entry = self.next
        cdef Limits* limits = &self.criterion.limits
        cdef Shortcuts* shortcuts = &self.criterion.shortcuts
        cdef bint is_sparse = entry.n_coded < self.criterion.n
        cdef bint has_shortcuts = not (is_sparse or entry.direction or limits.min_weight)
        cdef bint has_one_cut = entry.span.high - entry.span.low == 1
        if has_shortcuts and shortcuts.max_bins and not has_one_cut:
            screen(self, entry)
            return

        begin(self, entry)
        cdef bint counts_faster = has_one_cut and self.criterion.n > simd.lanes
        if has_shortcuts and shortcuts.has_pairs and limits.min_rows == 1 and not counts_faster:
            self.criterion.pair(entry.codes, &entry.cut)
        elif is_sparse:
            scan_sparse(self, entry)
        else:
            self.criterion.clear()
            scan_cuts(self, entry, 0, entry.span.low + 1, entry.span.high)
        if wins(self, entry):
            self.next, self.best = self.best, entry

    cdef bint close(self) noexcept nogil:
        """Tell whether any cut was allowed; `best` then has it."""
        settle(self)
        return self.best.draw >= 0


cdef inline void begin(SplitSearch self, Entry* entry) noexcept nogil:
    """Set the gain that the entry has to exceed."""
    cdef double best = self.best.cut.gain
    entry.cut = Cut(nextafter(best, -INFINITY) if may_win_tie(self, entry) else best, 0, 0)
    self.criterion.limits.direction, self.criterion.limits.first_cut = entry.direction, entry.first_cut


cdef inline bint may_win_tie(SplitSearch self, const Entry* entry) noexcept nogil:
    return entry.draw < self.best.draw or (entry.draw == self.best.draw and entry.gaps == GAPS_LEFT)


cdef inline bint wins(SplitSearch self, Entry* entry) noexcept nogil:
    cdef Cut* best = &self.best.cut
    if not entry.cut.left_weight:
        return False
    if entry.cut.gain == best.gain and entry.draw == self.best.draw:
        # The same feature with its gaps on the other side: only a lower threshold wins.
        if entry.cut.code >= best.code or not simd.select(
            entry.codes, min(entry.n_coded + 1, self.criterion.n), entry.cut.code, best.code, self.positions
        ):
            return False
    entry.middle, self.bar = self.criterion.middle, max(self.bar, entry.cut.gain)
    return True


cdef void scan_cuts(SplitSearch self, Entry* entry, int32_t taken, int32_t first, int32_t last) noexcept nogil:
    """Try the cuts from `first` to `last`. The rows below `taken` are on the left before, those below `last` after."""
    cdef uint64_t* keys = self.sorter.keys
    cdef int i, n = 0
    self.criterion.take_between(entry.codes, taken, first, self.positions)
    if first < last:
        n = simd.select(entry.codes, self.criterion.n, first, last, self.positions)
        for i in range(n):
            keys[i] = make_key(entry.codes[self.positions[i]], self.positions[i])
        self.sorter.sort(keys, n, first, last - 1)
    self.criterion.scan(keys, n, last, &entry.cut)


cdef void scan_sparse(SplitSearch self, Entry* entry) noexcept nogil:
    """Scan the rows below the zeros and those above them. The zeros themselves cross by subtraction."""
    cdef uint64_t* keys = self.sorter.keys
    cdef int32_t zero = entry.codes[entry.n_coded]
    cdef int i, n = 0, n_below = 0
    for i in range(entry.n_coded):
        keys[n] = make_key(entry.codes[i], entry.positions[i])
        n += entry.codes[i] != zero
        n_below += entry.codes[i] < zero
    self.sorter.sort(keys, n, entry.span.low, entry.span.high)
    if n_below:
        self.criterion.clear()
        self.criterion.scan(keys, n_below, zero, &entry.cut)
    if n_below < n:
        for i in range(n_below, n):
            self.positions[i - n_below] = position_of(keys[i])
        self.criterion.clear()
        self.criterion.take(self.positions, n - n_below)
        self.criterion.mirror()
        self.criterion.scan(keys + n_below, n - n_below, code_of(keys[n - 1]), &entry.cut)


cdef void screen(SplitSearch self, Entry* entry) noexcept nogil:
    """Bound the entry's gains, and let it wait if they may be the best."""
    cdef Shortcuts* shortcuts = &self.criterion.shortcuts
    lay_out_bins(self, entry)
    cdef Bounds bounds = self.criterion.bound(entry.codes, &entry.bins)
    if bounds.ceiling < lowest_open_ceiling(self):
        return
    cdef double root = sqrt(max(bounds.reached, 0)) * (1 - ROUNDING) - shortcuts.bound_error
    if root > 0:
        self.bar = max(self.bar, root * root * shortcuts.gain_per_bound)
    settle(self)
    entry.ceiling = bounds.ceiling
    self.next, self.waiting, self.is_waiting = self.waiting, entry, True


cdef inline double lowest_open_ceiling(SplitSearch self) noexcept nogil:
    """A bin with a lower ceiling cannot reach the bar, whatever the rounding."""
    cdef Shortcuts* shortcuts = &self.criterion.shortcuts
    cdef double root = sqrt(max(self.bar, 0) / shortcuts.gain_per_bound) * (1 - ROUNDING) - shortcuts.bound_error
    return root * root if root > 0 else 0


cdef inline void lay_out_bins(SplitSearch self, Entry* entry) noexcept nogil:
    cdef Bins* bins = &entry.bins
    cdef int32_t inner = entry.span.high - entry.span.low - 1
    cdef int most = max(<int>MIN_BINS, min(self.criterion.shortcuts.max_bins, <int>MAX_BINS)) - 1
    bins.span = entry.span
    # Bins of one code need no ceiling worked out, so more of them are affordable.
    bins.shift = 0 if inner < min(2 * most, <int>MAX_BINS) else max(0, bit_length(inner) - bit_length(most))
    bins.shift += bins.shift > 0 and (inner - 1) >> bins.shift >= most
    bins.count = ((inner - 1) >> bins.shift) + 2
    bins.stride = (bins.count + 15) & ~15
    bins.first, bins.last = 0, bins.count
    if self.criterion.limits.min_rows > 1:
        narrow_to_leaf_size(self, entry)


cdef void narrow_to_leaf_size(SplitSearch self, Entry* entry) noexcept nogil:
    cdef Bins* bins = &entry.bins
    cdef int32_t shift = bins.shift, low = bins.span.low, top = bins.span.high + (1 << shift) - 1
    cdef int i, n = self.criterion.n, min_rows = self.criterion.limits.min_rows, taken = 0
    memset(self.bin_rows, 0, (bins.count + 1) * sizeof(int32_t))
    for i in range(n):
        self.bin_rows[(top - entry.codes[i]) >> shift] += entry.codes[i] > low
    bins.first = bins.last = 0
    for i in range(bins.count):
        taken += self.bin_rows[i]
        bins.first += taken < min_rows
        bins.last += n - taken >= min_rows


cdef void settle(SplitSearch self) noexcept nogil:
    """Scan the waiting entry's open bins, in runs from the lowest codes up."""
    if not self.is_waiting:
        return
    self.is_waiting = False
    cdef Entry* entry = self.waiting
    cdef double lowest = lowest_open_ceiling(self)
    if entry.ceiling < lowest:
        return

    cdef Bins* bins = &entry.bins
    cdef int bridge = bins.count // 32 + 1  # a run costs passes over the node, so close ones are joined
    cdef int n_open = simd.select(<int32_t*>bins.ceiling, bins.count, float_bits(lowest), INT32_MAX, self.bin_rows)
    cdef int i, start, stop
    cdef int32_t first, last, taken = 0
    begin(self, entry)
    self.criterion.clear()
    i = n_open - 1
    while i >= 0:
        start = self.bin_rows[i]
        while i and self.bin_rows[i] - self.bin_rows[i - 1] <= bridge:
            i -= 1
        stop = self.bin_rows[i]
        i -= 1
        first = max(bins.span.high - (start << bins.shift), bins.span.low + 1)
        last = bins.span.high - ((stop - 1) << bins.shift) - 1 if stop else bins.span.high
        scan_cuts(self, entry, taken, first, last)
        taken = last
    if wins(self, entry):
        self.waiting, self.best = self.best, entry


cdef union FloatBits:
    float number
    int32_t bits


cdef inline int32_t float_bits(float number) noexcept nogil:
    """Floats that are not negative order as their bits do."""
    cdef FloatBits x
    x.number = number
    return x.bits
