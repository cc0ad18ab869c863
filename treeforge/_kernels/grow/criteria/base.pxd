from libc.stdint cimport int32_t, int64_t, uint64_t

from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.grow.limits cimport Limits
from treeforge._kernels.grow.tree_rows cimport TreeRows
from treeforge._kernels.simd.vectors cimport Batch, Bins, Bounds, Cut, Sketch, Span

cdef enum:
    MAX_BINS = 1024
    MAX_RESPONSES = 8


cdef struct Effort:  # so far; the tests read it to see that each shortcut saves work
    int64_t orderings, loaded_nodes, scanned_rows, logarithmic_gains
    int64_t reads_by_row, unpacked_reads, skipped_cuts, packed_nodes, batched_nodes


cdef struct Shortcuts:  # what a criterion offers in the loaded node, beside the scan
    bint tries_all_cuts
    int max_bins  # zero where it has no bounds for bins
    bint copies_bins  # it can count rows in several copies of a few bins
    double gain_per_bound
    double bound_error, bound_slack  # the root of a bound may be off by the first, and then the bound by the second


# A cut that parts some rows from the rest gains at most the greater of their stakes, over the rest's share of weight.
cdef struct Stake:
    double above, below  # rows on either side of a mean pull against each other
    double weight


cdef class Criterion(Workspace):
    cdef Py_ssize_t capacity, n_outputs
    cdef int bin_rows, screen_rows, max_sketch_words
    cdef TreeRows tree_rows
    cdef readonly Effort effort
    cdef int64_t work, row_cost  # for `count_work`; `row_cost` is that of moving a row left and scoring the cut

    # The loaded node. Its rows are known by position, and their weights are in fixed point.
    cdef int n
    cdef const int32_t* rows
    cdef const int32_t* counts  # NULL if the weights are real
    cdef int64_t* real_weights
    cdef int64_t weight
    cdef double weight_unit
    cdef double gain_unit  # the drop in weight times impurity for a gain of one
    cdef double negligible_gain  # rounding alone can gain this much, so it counts as nothing
    cdef double unbeatable_gain  # a cut that gains this much ends the search
    cdef Shortcuts shortcuts
    cdef Sketch sketch  # has no words unless the criterion makes sketches
    cdef bint narrows_cuts, has_stakes, sketches_batches

    # The rows moved left so far.
    cdef int left_rows
    cdef int64_t left_weight

    # Every criterion must define these.
    cdef int load(self) except -1 nogil
    cdef void move_rows(self, const int32_t* positions, int n) noexcept nogil
    cdef int scan(self, const uint64_t* keys, int n, int32_t last_cut, Limits* limits, Cut* best) except -1 nogil
    cdef double side_value(self, bint left) noexcept nogil
    cdef void sum_response(self, int response, const int32_t* groups, int64_t* sums) noexcept nogil
    cdef double describe(self, double* value) except? -1 nogil

    # It may extend these.
    cdef void start_tree(self) noexcept nogil
    cdef void visit(self, int start, int n) noexcept nogil
    cdef double weigh(self) noexcept nogil
    cdef void fix_weights(self) noexcept nogil
    cdef void clear(self) noexcept nogil
    cdef void swap_sides(self) noexcept nogil
    cdef void move_between(self, const int32_t* codes, int32_t start, int32_t stop, int32_t* scratch) noexcept nogil
    cdef int count_responses(self) noexcept nogil
    cdef int reserve_sketch(self, int kind, int n_words) except -1

    # Shortcuts, which are optional.
    cdef void add_stakes(self, const int32_t* positions, int n, Stake* sums) noexcept nogil
    cdef int make_sketch(self) noexcept nogil
    cdef bint sketch_batch(self, Batch* batch) noexcept nogil
    cdef Span narrow(self, const int32_t* codes, Span span) noexcept nogil
    cdef int try_all_cuts(self, const int32_t* codes, const Limits* limits, Cut* best) except -1 nogil
    cdef int bound(self, const int32_t* codes, const Bins* bins, Bounds* bounds) except -1 nogil


cdef inline int64_t fixed_weight(Criterion criterion, Py_ssize_t position) noexcept nogil:
    return criterion.counts[position] if criterion.counts else criterion.real_weights[position]


cdef inline double true_weight(Criterion criterion, Py_ssize_t position) noexcept nogil:
    if criterion.counts:
        return criterion.counts[position]
    return criterion.tree_rows.weights.real[criterion.rows[position]]
