cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t

from treeforge._kernels.common.numbers cimport bit_length, power_of_two
from treeforge._kernels.common.sorting cimport code_of, position_of
from treeforge._kernels.grow.criteria.base cimport MIN_SCREEN_ROWS, fixed_weight, true_weight
from treeforge._kernels.grow.criteria.coarse cimport Coarsener
from treeforge._kernels.grow.criteria.sums cimport Sums, add_terms, imbalance
from treeforge._kernels.grow.limits cimport Limits
from treeforge._kernels.simd.vectors cimport MAX_PAIR_ROWS, MAX_PAIR_WEIGHT, TARGET_BITS, Cut, Screen, simd

cdef enum:
    MAX_IDEAL_ROWS = 8
    RESIDUAL_BITS = 17  # what simd/fit/screen.h has room for


cdef class SquaredError(Sums):
    def __init__(self, y, strategy):
        Sums.__init__(self, y, strategy)
        self.node.words = <int32_t*>self.reserve(2 * MAX_PAIR_ROWS, sizeof(int32_t))
        self.coarsener = Coarsener(self.capacity, self.capacity, self.n_outputs, False)

    cdef int scan(self, const uint64_t* keys, int n, int32_t last_cut, Limits* limits, Cut* best) except -1 nogil:
        return scan_rows(self, keys, n, last_cut, limits, best)

    cdef int load(self) except -1 nogil:
        if not Sums.load(self):
            return False
        self.gain_unit = self.weight_unit / (<double>self.weight * self.n_outputs) / self.scale / self.scale
        self.negligible_gain = self.n_outputs * (self.resolution * self.weight) * (self.resolution * self.weight) / 4
        cdef bint is_light = self.counts != NULL and self.n_outputs == 1 and self.weight <= MAX_PAIR_WEIGHT
        self.node.weight, self.node.sum = self.weight, self.totals[0]
        self.shortcuts.has_screen = is_light and MIN_SCREEN_ROWS < self.n <= self.screen_rows
        if is_light and self.n <= self.pair_rows:
            self.offer_pairs()
        elif self.n_outputs == 1 or not self.offer_cuts():
            self.offer_bounds(self.weight)
        return True

    @cython.final
    cdef inline void start_scan(self) noexcept nogil:
        pass

    @cython.final
    cdef inline void move_left(self, Py_ssize_t position) noexcept nogil:
        add_terms(self, position)

    @cython.final
    cdef inline double gain(self, double to_beat) noexcept nogil:
        cdef double squares = 0, difference
        cdef Py_ssize_t output
        for output in range(self.n_outputs):
            difference = imbalance(self, output)
            squares += difference * difference
        return squares / (<double>self.left_weight * <double>(self.weight - self.left_weight))

    cdef void offer_pairs(self) noexcept nogil:
        cdef int i
        for i in range(self.n):
            self.node.words[2 * i] = self.terms[i] & 0x7FFFFF
            self.node.words[2 * i + 1] = <int32_t>(self.terms[i] >> 23 << 8 | self.counts[i])
        self.shortcuts.has_pairs = True
        if 2 < self.n <= MAX_IDEAL_ROWS:
            self.unbeatable_gain = self.ideal_gain()

    cdef double ideal_gain(self) noexcept nogil:
        """No feature does better than the targets' own order. Among few rows, one often does as well."""
        cdef int32_t ranks[MAX_PAIR_ROWS]
        cdef Cut ideal = Cut(-INFINITY, 0, 0)
        simd.count_lower_values(self.targets, self.n, ranks)
        simd.pair_sums(ranks, self.n, 0, 1, &self.node, &ideal)
        return ideal.gain

    cdef int screen(self, const Screen* features, double* gain_per_bound) except -1 nogil:
        """No side's residuals add up to more than a quarter of the node's weight times the targets' range."""
        cdef int shift = TARGET_BITS + bit_length(self.weight) - 2 - (RESIDUAL_BITS - 1)
        gain_per_bound[0] = self.weight * self.weight * power_of_two(2 * shift) * (1 + 1e-5)
        return simd.screen_sums(features, self.n, self.counts, self.terms, &self.node, shift)

    cdef int pair(self, const int32_t* codes, const Limits* limits, Cut* best) except -1 nogil:
        if self.n_outputs == 1:
            simd.pair_sums(codes, self.n, limits.first_cut, limits.min_rows, &self.node, best)
            return 0
        cdef double highest = simd.score_cuts(codes, limits.first_cut, limits.min_rows, &self.cuts)
        cdef int cut
        if highest > best.gain:
            best.gain = highest
            cut = simd.take_best_cut(&self.cuts, &highest)
            best.code, best.left_weight = self.cuts.codes[cut], self.cuts.weights[cut]
        return 0

    cdef double describe(self, double* value) except? -1 nogil:
        cdef double weight = self.weigh(), impurity = 0, share, error
        cdef Py_ssize_t i, output
        for output in range(self.n_outputs):
            value[output] = self.mean(output, weight)
            for i in range(self.n if self.n > 1 else 0):
                share, error = true_weight(self, i) / weight, self.y[self.rows[i], output] - value[output]
                if share > 0:  # one that underflows would make NaN of an error that overflows
                    impurity += share * error * error
        return impurity / self.n_outputs


ctypedef SquaredError Scanned
include "scan.pxi"
