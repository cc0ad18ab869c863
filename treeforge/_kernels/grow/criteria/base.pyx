from libc.math cimport INFINITY

from treeforge._kernels.common.numbers cimport bit_length, exponent_above, power_of_two
from treeforge._kernels.simd.vectors cimport MAX_PAIR_ROWS, PADDING, simd


cdef class Criterion(Workspace):
    """The statistics of one node, and of the rows moved to the left of a cut.

    They are integers, so a gain depends on which rows are left and never on the order in which they came.
    The methods without a body here are each criterion's own.
    """

    def __init__(self, Py_ssize_t capacity, Py_ssize_t n_outputs, Py_ssize_t n_label_planes, strategy):
        self.capacity, self.n_outputs = capacity, n_outputs
        self.pair_rows = min(strategy.pair_rows, MAX_PAIR_ROWS)
        self.bin_rows = strategy.bin_rows
        self.n_planes, self.pitch = 2 + n_label_planes, capacity + PADDING
        self.planes = <int32_t*>self.reserve(self.n_planes * self.pitch, sizeof(int32_t))
        self.real_weights = <int64_t*>self.reserve(capacity, sizeof(int64_t))

    cdef int start_tree(self, Weights weights) noexcept nogil:
        """Take in the rows of positive weight, and return their number."""
        cdef int row, n = 0
        for row in range(self.capacity):
            self.planes[n] = row
            if weights.whole:
                self.planes[self.pitch + n] = weights.whole[row]
                n += weights.whole[row] > 0
            else:
                n += weights.real[row] > 0
        self.tree_weights = weights
        self.visit(0, n)
        cdef double total = self.weigh()
        self.tree_scale = 1 if weights.whole else power_of_two(-exponent_above(total))
        self.tree_weights.total = total * self.tree_scale
        return n

    cdef void visit(self, int start, int n) noexcept nogil:
        """Make a stretch of the tree's rows the node."""
        self.n, self.rows = n, self.planes + start
        self.counts = self.rows + self.pitch if self.tree_weights.whole else NULL
        self.unbeatable_gain, self.weight_unit = INFINITY, 1
        self.shortcuts.has_pairs, self.shortcuts.max_bins = False, 0

    cdef double weigh(self) noexcept nogil:
        """The node's true weight."""
        cdef double total = 0
        cdef int i
        for i in range(self.n):
            total += true_weight(self, i)
        return total

    cdef bint load(self) noexcept nogil:
        """Tell whether the node's targets differ, and if so get ready to try cuts."""

    cdef void fix_weights(self) noexcept nogil:
        """Sum the weights. Real ones are scaled anew in each node, as finely as lets their sum fit 61 bits."""
        cdef int64_t total = 0
        cdef double heaviest = 0, lift, scale
        cdef int i
        if self.counts:
            for i in range(self.n):
                total += self.counts[i]
        else:
            for i in range(self.n):
                heaviest = max(heaviest, true_weight(self, i))
            lift = power_of_two(-exponent_above(heaviest))  # for tiny weights, one factor would overflow
            scale = power_of_two(61 - bit_length(self.n) - exponent_above(heaviest * lift))
            for i in range(self.n):
                self.real_weights[i] = max(1, <int64_t>(true_weight(self, i) * lift * scale))
                total += self.real_weights[i]
            self.weight_unit = self.tree_scale / lift / scale
        self.weight = total

    cdef void clear(self) noexcept nogil:
        """Put every row on the right."""
        self.left_rows, self.left_weight = 0, 0

    cdef void mirror(self) noexcept nogil:
        """Swap the sides."""
        self.left_rows, self.left_weight = self.n - self.left_rows, self.weight - self.left_weight

    cdef void take(self, const int32_t* positions, int n) noexcept nogil:
        """Move rows to the left."""

    cdef void take_between(self, const int32_t* codes, int32_t start, int32_t stop, int32_t* scratch) noexcept nogil:
        """Move to the left the rows whose code is at least `start` and below `stop`."""
        self.take(scratch, simd.select(codes, self.n, start, stop, scratch))

    cdef void scan(self, const uint64_t* keys, int n, int32_t last_cut, Cut* best) noexcept nogil:
        """Move sorted rows to the left, trying the cut before each new code and then `last_cut`."""

    cdef bint allows(self, int32_t cut) noexcept nogil:
        cdef Limits* limits = &self.limits
        if cut < limits.first_cut or min(self.left_rows, self.n - self.left_rows) < limits.min_rows:
            return False
        if min(self.left_weight, self.weight - self.left_weight) * self.weight_unit < limits.min_weight:
            return False
        if not limits.direction:
            return True
        cdef double left = self.side_value(True), right = self.side_value(False)
        cdef double low = left if limits.direction > 0 else right, high = right if limits.direction > 0 else left
        if not limits.lowest <= low <= high <= limits.highest:
            return False
        self.middle = min(max(low / 2 + high / 2, low), high)
        return True

    cdef double side_value(self, bint left) noexcept nogil:
        """What a side would predict, as `describe` gives it."""

    cdef double ceiling(self, const int32_t* positions, int n) noexcept nogil:
        """No cut that parts some of these rows from all the others gains more than this."""
        return INFINITY

    cdef void pair(self, const int32_t* codes, Cut* best) noexcept nogil:
        """Try every cut of a small node at once, if `shortcuts` offers that."""

    cdef Bounds bound(self, const int32_t* codes, const Bins* bins) noexcept nogil:
        """Put a ceiling on the gains in each bin, if `shortcuts` offers that."""
        return Bounds(0, INFINITY)

    cdef int count_views(self) noexcept nogil:
        """A view is a response, one output or one class, by whose mean the levels of a category can be ordered."""
        return min(self.n_outputs, <int>MAX_VIEWS)

    cdef void add_view(self, int view, const int32_t* groups, int64_t* sums) noexcept nogil:
        """Sum a view's weighted responses by group."""

    cdef double describe(self, double* value) noexcept nogil:
        """Write what the rows predict (for classes, the share of the second) and return a regressor's impurity."""
