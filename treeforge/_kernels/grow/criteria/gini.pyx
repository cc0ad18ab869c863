cimport cython
from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t, uint64_t

from treeforge._kernels.common.sorting cimport code_of, position_of
from treeforge._kernels.grow.criteria.base cimport fixed_weight
from treeforge._kernels.grow.criteria.counts cimport ClassCounts, class_imbalance
from treeforge._kernels.grow.limits cimport Limits
from treeforge._kernels.simd.vectors cimport BYTE_WEIGHT, Bins, Bounds, Cut, simd


@cython.final
cdef class Gini(ClassCounts):
    """A side's weight times its impurity is its weight less the sum of its squared class weights over its weight."""

    cdef bint is_incremental  # whether the sums of squares fit integers
    cdef int64_t left_squares, right_squares
    cdef double unsplit
    cdef double least_quick_gain  # a lower one has lost too many digits in the subtraction

    def __cinit__(self):
        self.has_stakes = True

    cdef int scan(self, const uint64_t* keys, int n, int32_t last_cut, Limits* limits, Cut* best) except -1 nogil:
        return scan_rows(self, keys, n, last_cut, limits, best)

    cdef int load(self) except -1 nogil:
        if not ClassCounts.load(self):
            return False
        cdef double squares = 0, weight = self.weight, product
        cdef int k
        for k in range(self.n_present):
            squares += <double>self.totals[self.present[k]] * self.totals[self.present[k]]
        self.unsplit = squares / weight
        self.gain_unit = self.weight_unit / self.n_outputs
        self.is_incremental = weight * weight * self.n_outputs < 4e18
        self.least_quick_gain = 1e-8 * self.unsplit if weight > BYTE_WEIGHT else -1
        self.row_cost = self.n_outputs if self.is_incremental else self.n_present
        if not self.is_incremental and self.n_present == 2:  # the gain of parting the two classes
            product = <double>self.totals[self.present[0]] * self.totals[self.present[1]]
            self.unbeatable_gain = 2 * (product * product) / (product * weight)
        elif self.counts and weight <= BYTE_WEIGHT:
            self.unbeatable_gain = self.n_outputs * self.weight - self.unsplit
        if self.can_bin():
            self.offer_bins()
        return True

    cdef inline void start_scan(self) noexcept nogil:
        cdef int64_t left, right
        cdef int k
        self.left_squares = self.right_squares = 0
        for k in range(self.n_present if self.is_incremental else 0):
            left = self.left[self.present[k]]
            right = self.totals[self.present[k]] - left
            self.left_squares += left * left
            self.right_squares += right * right

    cdef inline void move_left(self, Py_ssize_t position) noexcept nogil:
        cdef int64_t weight = fixed_weight(self, position), left
        cdef Py_ssize_t output, slot
        for output in range(self.n_outputs):
            slot = self.slots[output * self.pitch + position]
            left = self.left[slot]
            self.left[slot] = left + weight
            if self.is_incremental:
                self.left_squares += weight * (2 * left + weight)
                self.right_squares -= weight * (2 * (self.totals[slot] - left) - weight)

    cdef inline double gain(self, double to_beat) noexcept nogil:
        """Over one denominator, so that equal gains are rounded alike."""
        if not self.is_incremental:
            return self.gain_by_class()
        cdef double left = self.left_weight, right = self.weight - self.left_weight
        cdef double gain = (self.left_squares * right + self.right_squares * left) / (left * right) - self.unsplit
        if gain < self.least_quick_gain and gain + 1e-6 * self.least_quick_gain > to_beat:
            return self.gain_by_class()
        return gain

    cdef inline double gain_by_class(self) noexcept nogil:
        """A sum of squares, in which nothing cancels."""
        cdef double squares = 0, imbalance
        cdef int k
        for k in range(self.n_present):
            imbalance = class_imbalance(self, self.present[k])
            squares += imbalance * imbalance
        squares /= <double>self.left_weight * (self.weight - self.left_weight) * self.weight
        return min(squares, self.unbeatable_gain)

    cdef double class_stake(self, double share) noexcept nogil:
        """Its squared distance from the class shares, and a little for what cancels."""
        return 1 - 2 * share + self.unsplit / (<double>self.weight * self.n_outputs) + 1e-9

    cdef void offer_bins(self) noexcept nogil:
        self.weigh_for_bins()
        cdef double weight = self.node.weight
        self.shortcuts.max_bins = self.n * self.n_outputs // self.n_present + 1
        self.shortcuts.gain_per_bound = weight * self.coarsener.unit * (2.0 if self.n_present == 2 else 1.0)
        self.shortcuts.bound_error = 1e-6 * sqrt(self.n_outputs * weight / self.coarsener.lightest)
        if self.coarsener.is_rounded:  # one more unit of weight adds at most two to a side's weight times impurity
            self.shortcuts.bound_slack = 2.0 * self.n * self.n_outputs / weight

    cdef int bound(self, const int32_t* codes, const Bins* bins, Bounds* bounds) except -1 nogil:
        self.fill_histogram(codes, bins)
        bounds[0] = simd.bound_gini(bins, self.histogram, &self.node, self.carries)
        return 0


ctypedef Gini Scanned
include "scan.pxi"
