cimport cython
from libc.stdint cimport INT32_MAX, int32_t, uint64_t

from treeforge._kernels.common.sorting cimport code_of
from treeforge._kernels.grow.criteria.base cimport true_weight
from treeforge._kernels.grow.criteria.squared_error cimport SquaredError
from treeforge._kernels.grow.limits cimport Limits
from treeforge._kernels.simd.vectors cimport NOT_SKETCHED, PURE, Bins, Bounds, Cut, Span

import numpy as np

cdef enum:
    OUTCOME, TREATMENT


@cython.final
cdef class TreatmentEffect(SquaredError):
    """Squared error of pseudo-outcomes, which each node makes anew: how far a row pulls on the node's own effect.

    Each side of a cut needs `min_side_rows` rows below the node's mean treatment, and as many others. The cuts that
    allow this are one range of codes, to which each way of searching is narrowed.
    """

    cdef const double[:, ::1] residuals  # of the outcome and the treatment
    cdef double[:, ::1] pseudo_outcomes
    cdef int min_side_rows
    cdef int32_t* by_treatment  # the positions below the mean treatment, and then the others
    cdef int n_below
    cdef int32_t* heap
    cdef int32_t* clamped
    cdef Span allowed  # the cuts above `low`, and up to `high`
    cdef bint is_past_allowed

    def __init__(self, const double[:, ::1] residuals, int min_side_rows, strategy):
        self.residuals, self.min_side_rows = residuals, min_side_rows
        self.pseudo_outcomes = np.zeros((residuals.shape[0], 1))
        SquaredError.__init__(self, self.pseudo_outcomes, strategy)
        self.by_treatment = <int32_t*>self.reserve(self.capacity, sizeof(int32_t))
        self.clamped = <int32_t*>self.reserve(self.capacity, sizeof(int32_t))
        self.heap = <int32_t*>self.reserve(min_side_rows, sizeof(int32_t))
        self.narrows_cuts, self.sketches_batches = True, False

    cdef int load(self) except -1 nogil:
        return self.relabel() and SquaredError.load(self)

    cdef int make_sketch(self) noexcept nogil:
        if self.n > self.screen_rows:
            return NOT_SKETCHED
        return SquaredError.make_sketch(self) if self.relabel() else PURE

    cdef bint relabel(self) noexcept nogil:
        """Tell whether the treatment varies enough for a split, and if so write the pseudo-outcomes."""
        if self.n // 4 < self.min_side_rows:
            return False
        cdef double per_weight = 1 / self.weigh(), mean_y = 0, mean_w = 0, covariance = 0, variance = 0, share, y, w
        cdef int i, last_other = self.n - 1
        for i in range(self.n):
            share = true_weight(self, i) * per_weight
            mean_y += share * self.residuals[self.rows[i], OUTCOME]
            mean_w += share * self.residuals[self.rows[i], TREATMENT]
        self.n_below = 0
        for i in range(self.n):
            y, w = self.residuals[self.rows[i], OUTCOME] - mean_y, self.residuals[self.rows[i], TREATMENT] - mean_w
            share = true_weight(self, i) * per_weight
            covariance += share * w * y
            variance += share * w * w
            self.by_treatment[self.n_below] = self.by_treatment[last_other] = i
            self.n_below += w < 0
            last_other -= w >= 0
        if min(self.n_below, self.n - self.n_below) // 2 < self.min_side_rows or not variance > 1e-200:
            return False
        cdef double effect = covariance / variance
        for i in range(self.n):
            y, w = self.residuals[self.rows[i], OUTCOME] - mean_y, self.residuals[self.rows[i], TREATMENT] - mean_w
            self.pseudo_outcomes[self.rows[i], 0] = w * (y - effect * w)
        return True

    cdef bint find_allowed(self, const int32_t* codes) noexcept nogil:
        """Tell whether any cut is allowed."""
        cdef const int32_t* below = self.by_treatment
        cdef const int32_t* others = below + self.n_below
        cdef int n_others = self.n - self.n_below
        self.allowed = Span(
            max(self.select(codes, below, self.n_below, 1), self.select(codes, others, n_others, 1)),
            -max(self.select(codes, below, self.n_below, -1), self.select(codes, others, n_others, -1)),
        )
        return self.allowed.low < self.allowed.high

    cdef inline int32_t select(self, const int32_t* codes, const int32_t* positions, int n, int sign) noexcept nogil:
        """The largest of the `min_side_rows` smallest of these codes times the sign. Most fail the first test."""
        cdef int32_t* heap = self.heap
        cdef int32_t code
        cdef int i, hole, child, size = self.min_side_rows
        for i in range(size):
            heap[i] = INT32_MAX
        for i in range(n):
            code = sign * codes[positions[i]]
            if code >= heap[0]:
                continue
            hole, child = 0, 1
            while child < size:
                child += child + 1 < size and heap[child + 1] > heap[child]
                if heap[child] <= code:
                    break
                heap[hole], hole, child = heap[child], child, 2 * child + 1
            heap[hole] = code
        return heap[0]

    cdef void move_between(self, const int32_t* codes, int32_t start, int32_t stop, int32_t* scratch) noexcept nogil:
        """Every scan follows a call to this, which is where it learns of the codes."""
        self.is_past_allowed = not self.find_allowed(codes) or stop > self.allowed.high
        SquaredError.move_between(self, codes, start, stop, scratch)

    cdef int scan(self, const uint64_t* keys, int n, int32_t last_cut, Limits* limits, Cut* best) except -1 nogil:
        if self.is_past_allowed:
            return 0
        cdef Limits narrowed = limits[0]
        narrowed.first_cut = max(limits.first_cut, self.allowed.low + 1)
        while n and <int32_t>code_of(keys[n - 1]) >= self.allowed.high:
            n -= 1
        return SquaredError.scan(self, keys, n, min(last_cut, self.allowed.high), &narrowed, best)

    cdef Span narrow(self, const int32_t* codes, Span span) noexcept nogil:
        self.find_allowed(codes)
        return Span(max(span.low, self.allowed.low), min(span.high, self.allowed.high))

    cdef int bound(self, const int32_t* codes, const Bins* bins, Bounds* bounds) except -1 nogil:
        """The rows beyond the allowed range join the lowest and the highest code, so no bin ends among them."""
        cdef int i
        if not self.find_allowed(codes):
            bounds[0] = Bounds(-1, -1)
            return 0
        cdef Span span = bins.span
        cdef int32_t low = self.allowed.low, high = self.allowed.high
        for i in range(self.n):
            self.clamped[i] = span.low if codes[i] <= low else span.high if codes[i] >= high else codes[i]
        SquaredError.bound(self, self.clamped, bins, bounds)
        cdef int highest = (span.high + (1 << bins.shift) - 1 - high) >> bins.shift
        bins.upper_bounds[highest] = max(bins.upper_bounds[highest], bins.upper_bounds[0])  # where that cut truly is
        return 0
