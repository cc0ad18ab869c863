from libc.stdint cimport int32_t, int64_t, uint64_t

from treeforge._kernels.simd.vectors cimport Bins, Bounds, Cut
from treeforge._kernels.common.workspace cimport Workspace

cdef enum:
    MAX_BINS = 1024
    MAX_VIEWS = 8


cdef struct Weights:  # of all the rows, for one tree
    const int32_t* whole  # NULL if they are real
    const double* real
    double total


cdef struct Limits:  # on the two sides of a cut
    int32_t first_cut
    int min_rows
    double min_weight
    int direction  # of a monotonic constraint, which also keeps both values from `lowest` to `highest`
    double lowest, highest


cdef struct Shortcuts:  # what a criterion offers in the loaded node, beside the scan
    bint has_pairs
    int max_bins  # zero where it has no bounds
    double gain_per_bound, bound_error  # the root of a bound may be off by `bound_error`


cdef class Criterion(Workspace):
    cdef Py_ssize_t capacity, n_outputs
    cdef int pair_rows, bin_rows
    cdef Weights tree_weights
    cdef double tree_scale  # their total and `weight_unit` are times this, which keeps real ones from underflowing
    cdef Limits limits

    # The tree's rows, their whole weights and any labels, in planes `pitch` apart. A node is a stretch of each.
    cdef int32_t* planes
    cdef Py_ssize_t n_planes, pitch

    # The loaded node. Its rows are known by position, and their weights are in fixed point.
    cdef int n
    cdef const int32_t* rows
    cdef const int32_t* counts  # NULL if the weights are real
    cdef int64_t* real_weights
    cdef int64_t weight
    cdef double weight_unit
    cdef double gain_unit  # the drop in weight times impurity for a gain of one
    cdef double unbeatable_gain
    cdef Shortcuts shortcuts

    # The rows moved left so far.
    cdef int left_rows
    cdef int64_t left_weight
    cdef double middle  # between the two values of the last allowed monotonic cut

    cdef int start_tree(self, Weights weights) noexcept nogil
    cdef void visit(self, int start, int n) noexcept nogil
    cdef double weigh(self) noexcept nogil
    cdef bint load(self) noexcept nogil
    cdef void fix_weights(self) noexcept nogil
    cdef void clear(self) noexcept nogil
    cdef void mirror(self) noexcept nogil
    cdef void take(self, const int32_t* positions, int n) noexcept nogil
    cdef void take_between(self, const int32_t* codes, int32_t start, int32_t stop, int32_t* scratch) noexcept nogil
    cdef void scan(self, const uint64_t* keys, int n, int32_t last_cut, Cut* best) noexcept nogil
    cdef bint allows(self, int32_t cut) noexcept nogil
    cdef double side_value(self, bint left) noexcept nogil

    cdef double ceiling(self, const int32_t* positions, int n) noexcept nogil
    cdef void pair(self, const int32_t* codes, Cut* best) noexcept nogil
    cdef Bounds bound(self, const int32_t* codes, const Bins* bins) noexcept nogil
    cdef int count_views(self) noexcept nogil
    cdef void add_view(self, int view, const int32_t* groups, int64_t* sums) noexcept nogil
    cdef double describe(self, double* value) noexcept nogil


cdef inline int64_t fixed_weight(Criterion criterion, Py_ssize_t position) noexcept nogil:
    return criterion.counts[position] if criterion.counts else criterion.real_weights[position]


cdef inline double true_weight(Criterion criterion, Py_ssize_t position) noexcept nogil:
    return criterion.counts[position] if criterion.counts else criterion.tree_weights.real[criterion.rows[position]]
