cimport cython
from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from treeforge._kernels.criteria.base cimport MAX_BINS
from treeforge._kernels.criteria.counts cimport ClassCounts
from treeforge._kernels.sorting cimport code_of, position_of
from treeforge._kernels.vectors cimport MAX_PAIR_ROWS, MAX_PAIR_WEIGHT, PADDING, Bins, Bounds, ClassNode, Cut, simd

cdef enum:
    MAX_PLANES = 1024

import os
cdef double PER_ROW = float(os.environ.get("G_PER_ROW", 0.5))


@cython.final
cdef class Gini(ClassCounts):
    """A side's weight times its impurity is its weight less the sum of its squared class weights over its weight."""

    cdef bint is_incremental  # whether the sums of squares fit integers
    cdef int64_t left_squares, right_squares
    cdef ClassNode node
    cdef int32_t* words
    cdef int32_t* amounts
    cdef int32_t* planes
    cdef int32_t* by_class

    def __init__(self, labels, n_slots, strategy):
        ClassCounts.__init__(self, labels, n_slots, strategy)
        self.words = <int32_t*>self.reserve(MAX_PAIR_ROWS * MAX_PAIR_ROWS // 4, sizeof(int32_t))
        self.amounts = <int32_t*>self.reserve(self.capacity, sizeof(int32_t))
        self.planes = <int32_t*>self.reserve(min(n_slots, MAX_PLANES) * (MAX_BINS + PADDING), sizeof(int32_t))
        self.by_class = <int32_t*>self.reserve(n_slots, sizeof(int32_t))

    cdef void scan(self, const uint64_t* keys, int n, int32_t last_cut, Cut* best) noexcept nogil:
        scan_rows(self, keys, n, last_cut, best)

    cdef bint load(self, const int32_t* rows, int n) noexcept nogil:
        if not ClassCounts.load(self, rows, n):
            return False
        cdef double squares = 0, weight = self.weight
        cdef int k
        for k in range(self.n_present):
            squares += <double>self.totals[self.present[k]] * self.totals[self.present[k]]
        self.node = ClassNode(self.n_present, <int32_t>self.weight, self.present, self.totals, self.words, squares / weight)
        self.gain_unit = self.weight_unit / self.n_outputs
        self.is_incremental = weight * weight * self.n_outputs < 4e18
        if self.tree_weights.whole and self.n_outputs == 1:
            if n <= self.pair_rows and self.weight <= MAX_PAIR_WEIGHT:
                self.offer_pairs()
            elif n >= self.bin_rows and self.n_slots <= MAX_PLANES:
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
        cdef int64_t weight = self.weights[position], left
        cdef Py_ssize_t output, slot
        for output in range(self.n_outputs):
            slot = self.slots[position * self.n_outputs + output]
            left = self.left[slot]
            self.left[slot] = left + weight
            if self.is_incremental:
                self.left_squares += weight * (2 * left + weight)
                self.right_squares -= weight * (2 * (self.totals[slot] - left) - weight)

    cdef inline double gain(self, double bar) noexcept nogil:
        """Over one denominator, so that equal gains are rounded alike."""
        cdef double left_squares = self.left_squares, right_squares = self.right_squares, left, right
        cdef int k
        for k in range(0 if self.is_incremental else self.n_present):
            left, right = self.left[self.present[k]], self.totals[self.present[k]] - self.left[self.present[k]]
            left_squares += left * left
            right_squares += right * right
        left, right = self.left_weight, self.weight - self.left_weight
        return (left_squares * right + right_squares * left) / (left * right) - self.node.unsplit

    cdef void offer_pairs(self) noexcept nogil:
        cdef int i, k, n = self.n
        for k in range(self.n_present):
            self.by_class[self.present[k]] = k
        if self.n_present > 4:
            memset(self.words, 0, (self.n_present + 3) // 4 * n * sizeof(int32_t))
        for i in range(n):
            k = self.by_class[self.slots[i]]
            self.words[(k >> 2) * n + i] = <int32_t>(self.weights[i] << 8 * (k & 3))
        self.shortcuts.has_pairs = True
        self.unbeatable_gain = self.weight - self.node.unsplit

    cdef void pair(self, const int32_t* codes, Cut* best) noexcept nogil:
        simd.pair_classes(codes, self.n, self.limits.first_cut, &self.node, best)

    cdef void offer_bins(self) noexcept nogil:
        cdef int i
        for i in range(self.n):
            self.amounts[i] = <int32_t>self.weights[i]
        self.shortcuts.max_bins = <int>(self.n * PER_ROW / self.n_present) + 1
        self.shortcuts.gain_per_bound = self.weight * (2.0 if self.n_present == 2 else 1.0)
        self.shortcuts.bound_error = 1e-6 * sqrt(self.weight)

    cdef Bounds bound(self, const int32_t* codes, const Bins* bins) noexcept nogil:
        cdef int k
        for k in range(self.n_present):
            memset(self.planes + self.present[k] * bins.stride, 0, bins.stride * sizeof(int32_t))
        simd.tally(codes, self.n, bins, self.slots, self.amounts, NULL, self.planes)
        return simd.bound_gini(bins, self.planes, &self.node, self.by_class)


ctypedef Gini Scanned
include "scan.pxi"
