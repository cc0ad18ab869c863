from libc.math cimport INFINITY

from treeforge._kernels.common.numbers cimport exponent_above, power_of_two
from treeforge._kernels.grow.tree_rows cimport COUNT_LIST
from treeforge._kernels.simd.vectors cimport NOT_SKETCHED, ROW_PITCH, SCREEN_ROWS, simd


cdef class Criterion(Workspace):
    """The statistics of one node, and of the rows moved to the left of a cut.

    They are integers, so a gain depends on which rows are left and never on the order in which they came.
    base.pxd lists the methods that a criterion must define; one that lacks any cannot be constructed.
    """

    def __init__(self, Py_ssize_t capacity, Py_ssize_t n_outputs, strategy, labels=None):
        """`labels`, an int32 for each row and output, are kept in order beside the tree's rows."""
        require_methods(self)
        self.capacity, self.n_outputs, self.row_cost = capacity, n_outputs, n_outputs
        self.screen_rows = min(strategy.screen_rows * min(simd.lanes + 4, 12) // 12, SCREEN_ROWS)  # pairs need lanes
        self.bin_rows = strategy.bin_rows
        self.tree_rows = TreeRows(capacity, labels)
        self.real_weights = <int64_t*>self.reserve(capacity, sizeof(int64_t))

    cdef int reserve_sketch(self, int kind, int n_words) except -1:
        self.max_sketch_words, self.sketch.kind, self.sketch.n_outputs = n_words, kind, self.n_outputs
        self.sketch.words = <int32_t*>self.reserve(n_words * ROW_PITCH, sizeof(int32_t))
        return 0

    cdef void start_tree(self) noexcept nogil:
        """Called once `tree_rows` has the rows of a new tree."""

    cdef void visit(self, int start, int n) noexcept nogil:
        """Make a stretch of the tree's rows the node."""
        self.n, self.rows = n, self.tree_rows.lists + start
        self.counts = self.rows + COUNT_LIST * self.tree_rows.pitch if self.tree_rows.weights.whole else NULL
        self.negligible_gain, self.unbeatable_gain, self.weight_unit = 0, INFINITY, 1
        self.shortcuts = Shortcuts(False, 0, False, 1, 0, 0)

    cdef double weigh(self) noexcept nogil:
        """The node's true weight."""
        cdef double total = 0
        cdef int i
        for i in range(self.n):
            total += true_weight(self, i)
        return total

    cdef int load(self) except -1 nogil:
        """Tell whether the node's targets differ, and if so get ready to try cuts."""

    cdef void fix_weights(self) noexcept nogil:
        """Sum the weights. Real ones are scaled anew in each node, as finely as lets their sum fit 61 bits."""
        if self.counts:
            self.weight = sum_counts(self.counts, self.n)
            return
        cdef double total = simd.read_weights(self.tree_rows.weights.real, self.rows, self.n, self.real_weights)
        cdef double lift = power_of_two(-exponent_above(total)), scale = power_of_two(61 - exponent_above(total * lift))
        self.weight = simd.fix_weights(self.real_weights, self.n, lift, scale)
        self.weight_unit = self.tree_rows.scale / lift / scale

    cdef void clear(self) noexcept nogil:
        """Put every row on the right."""
        self.left_rows, self.left_weight = 0, 0

    cdef void swap_sides(self) noexcept nogil:
        """Swap the sides."""
        self.left_rows, self.left_weight = self.n - self.left_rows, self.weight - self.left_weight

    cdef void move_rows(self, const int32_t* positions, int n) noexcept nogil:
        """Move rows to the left."""

    cdef void move_between(self, const int32_t* codes, int32_t start, int32_t stop, int32_t* scratch) noexcept nogil:
        """Move to the left the rows whose code is at least `start` and below `stop`."""
        self.move_rows(scratch, simd.select(codes, self.n, start, stop, scratch))

    cdef int scan(self, const uint64_t* keys, int n, int32_t last_cut, Limits* limits, Cut* best) except -1 nogil:
        """Move sorted rows to the left, trying the cut before each new code and then `last_cut`."""

    cdef double side_value(self, bint left) noexcept nogil:
        """What a side would predict, as `describe` gives it."""

    cdef void add_stakes(self, const int32_t* positions, int n, Stake* sums) noexcept nogil:
        """If the criterion `has_stakes`, write at `i + 1` the sum of these rows' stakes up to the i-th."""

    cdef int make_sketch(self) noexcept nogil:
        """Fill `sketch` if the node is small enough for the screen. It then seldom needs loading.

        Two rows have only one way to split, so they count as sketched once that is known to be allowed.
        """
        return NOT_SKETCHED

    cdef bint sketch_batch(self, Batch* batch) noexcept nogil:
        """If the criterion `sketches_batches`, do so, and tell whether that was possible for all their nodes."""
        return False

    cdef Span narrow(self, const int32_t* codes, Span span) noexcept nogil:
        """The part of the span whose cuts the screen may try, if `narrows_cuts` is set."""
        return span

    cdef int try_all_cuts(self, const int32_t* codes, const Limits* limits, Cut* best) except -1 nogil:
        """Try every cut at once, if `shortcuts` offers that."""
        raise NotImplementedError("The criterion offers to try all cuts, but does not define try_all_cuts.")

    cdef int bound(self, const int32_t* codes, const Bins* bins, Bounds* bounds) except -1 nogil:
        """Find an upper bound on the gains in each bin, if `shortcuts` offers that."""
        raise NotImplementedError("The criterion offers bins, but does not define bound.")

    cdef int count_responses(self) noexcept nogil:
        """A response is one output or one class, by whose mean the levels of a category can be ordered."""
        return min(self.n_outputs, <int>MAX_RESPONSES)

    cdef void sum_response(self, int response, const int32_t* groups, int64_t* sums) noexcept nogil:
        """Add each row's weighted response to its group's sum."""

    cdef double describe(self, double* value) except? -1 nogil:
        """Write what the rows predict (for classes, the share of the second) and return a regressor's impurity."""


cdef inline int32_t sum_counts(const int32_t* counts, Py_ssize_t n) noexcept nogil:
    cdef int32_t total = 0
    cdef Py_ssize_t i
    for i in range(n):
        total += counts[i]
    return total


cdef require_methods(Criterion criterion):
    """Cython has no abstract methods, so look for those that are still the empty ones above."""
    inherits = {
        "load": <void*>criterion.load == <void*>Criterion.load,
        "move_rows": <void*>criterion.move_rows == <void*>Criterion.move_rows,
        "scan": <void*>criterion.scan == <void*>Criterion.scan,
        "side_value": <void*>criterion.side_value == <void*>Criterion.side_value,
        "sum_response": <void*>criterion.sum_response == <void*>Criterion.sum_response,
        "describe": <void*>criterion.describe == <void*>Criterion.describe,
    }
    missing = [name for name in inherits if inherits[name]]
    if missing:
        raise NotImplementedError(f"The criterion {type(criterion).__name__} does not define {', '.join(missing)}.")
