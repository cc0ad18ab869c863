from libc.math cimport INFINITY

from treeforge._kernels.numbers cimport bit_length, exponent_above, power_of_two
from treeforge._kernels.vectors cimport MAX_PAIR_ROWS, simd


cdef class Criterion(Workspace):
    """The statistics of one node, and of the rows moved to the left of a cut.

    They are integers, so a gain depends on which rows are left and never on the order in which they came.
    The methods without a body here are each criterion's own.
    """

    def __init__(self, Py_ssize_t capacity, Py_ssize_t n_outputs, strategy):
        self.capacity, self.n_outputs = capacity, n_outputs
        self.pair_rows = min(strategy.pair_rows, MAX_PAIR_ROWS)
        self.bin_rows = strategy.bin_rows
        self.weights = <int64_t*>self.reserve(capacity, sizeof(int64_t))

    cdef void start_tree(self, Weights weights) noexcept nogil:
        self.tree_weights = weights

    cdef bint load(self, const int32_t* rows, int n) noexcept nogil:
        """Make these rows the node, and tell whether their targets differ."""

    cdef void load_weights(self, const int32_t* rows, int n) noexcept nogil:
        """Real weights are scaled anew in each node, as finely as lets their sum fit 61 bits."""
        cdef int64_t total = 0
        cdef double heaviest = 0, scale = 1
        cdef int i
        if self.tree_weights.whole:
            for i in range(n):
                self.weights[i] = self.tree_weights.whole[rows[i]]
                total += self.weights[i]
        else:
            for i in range(n):
                heaviest = max(heaviest, self.tree_weights.real[rows[i]])
            scale = power_of_two(61 - bit_length(n) - exponent_above(heaviest))
            for i in range(n):
                self.weights[i] = max(1, <int64_t>(self.tree_weights.real[rows[i]] * scale))
                total += self.weights[i]
        self.n, self.weight, self.weight_unit = n, total, 1 / scale
        self.unbeatable_gain = INFINITY
        self.shortcuts.has_pairs, self.shortcuts.max_bins = False, 0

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

    cdef void pair(self, const int32_t* codes, Cut* best) noexcept nogil:
        """Try every cut of a small node at once, if `shortcuts` offers that."""

    cdef Bounds bound(self, const int32_t* codes, const Bins* bins) noexcept nogil:
        """Put a ceiling on the gains in each bin, if `shortcuts` offers that."""

    cdef void add_view(self, int view, const int32_t* groups, int64_t* sums) noexcept nogil:
        """Sum by group one of `n_views` weighted responses, by whose mean the levels of a category can be ordered."""

    cdef double describe(self, const int32_t* rows, int n, double* value) noexcept nogil:
        """Write what the rows predict (for classes, the share of the second) and return a regressor's impurity."""
