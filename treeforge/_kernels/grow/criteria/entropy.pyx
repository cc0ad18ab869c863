cimport cython
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, int64_t, uint64_t

from treeforge._kernels.common.numbers cimport deviance, exponent_above, log, power_of_two
from treeforge._kernels.common.sorting cimport code_of, position_of
from treeforge._kernels.grow.criteria.base cimport fixed_weight
from treeforge._kernels.grow.criteria.counts cimport ClassCounts, class_imbalance
from treeforge._kernels.grow.limits cimport Limits
from treeforge._kernels.simd.vectors cimport Bins, Bounds, Cut, simd

cdef enum:
    MAX_TABLE = 1 << 20
    FACTORED = 1 << 12
    LOGARITHM_COST = 8  # for `count_work`

cdef double BITS_PER_NAT = 1.4426950408889634


@cython.final
cdef class Entropy(ClassCounts):
    """A side's weight times its entropy is f(weight) less the sum of f(class weight), where f(w) = w ln w.

    For whole weights f is in fixed point, so that the sum can follow the scan without drifting.
    """

    cdef bint bounds_first
    cdef int64_t* table
    cdef int64_t table_size
    cdef double table_total, scale
    cdef int64_t unsplit, class_terms
    cdef double rounding  # how far off a gain from the table can be

    def __init__(self, labels, n_slots, strategy):
        ClassCounts.__init__(self, labels, n_slots, strategy)
        self.bounds_first, self.is_entropy = strategy.chi_squared_bound, True
        self.has_stakes = True
        self.table = <int64_t*>self.reserve(MAX_TABLE, sizeof(int64_t))

    cdef int scan(self, const uint64_t* keys, int n, int32_t last_cut, Limits* limits, Cut* best) except -1 nogil:
        return scan_rows(self, keys, n, last_cut, limits, best)

    cdef void start_tree(self) noexcept nogil:
        if self.tree_rows.weights.whole and self.tree_rows.total_weight != self.table_total:
            self.fill_table(self.tree_rows.total_weight)

    cdef void fill_table(self, double total) noexcept nogil:
        """A small number's logarithm is the sum of its factors', so gains that are equal on paper come out equal."""
        cdef int64_t w, factor
        self.table_total, self.table_size = total, min(<int64_t>total + 1, <int64_t>MAX_TABLE)
        self.scale = power_of_two(61 - exponent_above(total * (log(total) + 1) * self.n_outputs))
        for w in range(1, self.table_size):
            factor = 2
            while w < FACTORED and factor * factor <= w and w % factor:
                factor += 1
            if w >= FACTORED:
                self.table[w] = <int64_t>(w * log(w) * self.scale)
            elif factor * factor > w:
                self.table[w] = w * <int64_t>(log(w) * self.scale + 0.5)
            else:
                self.table[w] = self.table[factor] * (w // factor) + self.table[w // factor] * factor

    cdef inline int64_t f(self, int64_t w) noexcept nogil:
        return self.table[w] if w < self.table_size else <int64_t>(w * log(w) * self.scale)

    cdef int load(self) except -1 nogil:
        if not ClassCounts.load(self):
            return False
        cdef int k
        self.gain_unit = BITS_PER_NAT * self.weight_unit / self.n_outputs
        if self.counts:
            self.gain_unit /= self.scale
            self.unsplit = self.n_outputs * self.f(self.weight)
            for k in range(self.n_present):
                self.unsplit -= self.f(self.totals[self.present[k]])
            self.unbeatable_gain = self.unsplit
            self.rounding = self.n_outputs * (24.0 * self.weight + 2e-15 * self.f(self.weight))
        self.row_cost = self.n_outputs if self.counts else LOGARITHM_COST * self.n_present
        cdef double gain_factor = self.scale if self.counts else 1
        if self.can_bin():
            self.weigh_for_bins()
            self.shortcuts.max_bins = self.n * self.n_outputs // (2 * self.n_present) + 1
            self.shortcuts.gain_per_bound = gain_factor * self.coarsener.unit
            self.shortcuts.bound_error = 2e-3 * sqrt(<double>self.node.weight * self.n_outputs)
            if self.coarsener.is_rounded:  # one more unit of weight adds at most 1 + ln(2**31) to weight times entropy
                self.shortcuts.bound_slack = 23.0 * self.n * self.n_outputs
        return True

    cdef double class_stake(self, double share) noexcept nogil:
        """Parted rows lose at most their own entropy, and the rest at most their chi-squared. This covers both."""
        return ((1 - share) * (1 - log(share)) + 1e-9) * (self.scale if self.counts else 1)

    cdef int bound(self, const int32_t* codes, const Bins* bins, Bounds* bounds) except -1 nogil:
        self.fill_histogram(codes, bins)
        bounds[0] = simd.bound_entropy(bins, self.histogram, &self.node, self.carries)
        return 0

    cdef inline void start_scan(self) noexcept nogil:
        cdef int k, slot
        self.class_terms = 0
        for k in range(self.n_present if self.counts else 0):
            slot = self.present[k]
            self.class_terms += self.f(self.left[slot]) + self.f(self.totals[slot] - self.left[slot])

    cdef inline void move_left(self, Py_ssize_t position) noexcept nogil:
        cdef int64_t weight = fixed_weight(self, position), left, right
        cdef Py_ssize_t output, slot
        for output in range(self.n_outputs):
            slot = self.slots[output * self.pitch + position]
            left, right = self.left[slot], self.totals[slot] - self.left[slot]
            self.left[slot] = left + weight
            if self.counts:
                self.class_terms += self.f(left + weight) - self.f(left) + self.f(right - weight) - self.f(right)

    cdef inline double gain(self, double to_beat) noexcept nogil:
        if not self.counts:
            return self.gain_by_class(to_beat)
        cdef int64_t sides = self.f(self.left_weight) + self.f(self.weight - self.left_weight)
        cdef double gain = self.unsplit + self.class_terms - self.n_outputs * sides
        if gain < 2e6 * self.rounding and gain + self.rounding > to_beat and gain != self.unsplit:
            return self.gain_by_class(-INFINITY) * self.scale
        return gain

    cdef double gain_by_class(self, double to_beat) noexcept nogil:
        """The deviance of the sides' class weights from the node's shares: a sum in which nothing cancels."""
        cdef double left = self.left_weight, right = self.weight - self.left_weight, per_weight = 1.0 / self.weight
        cdef double gain = 0, chi_squared = 0, excess, share
        cdef int k, slot
        if not (left and right):
            return -INFINITY
        for k in range(self.n_present if self.bounds_first and to_beat > 0 else 0):
            excess = class_imbalance(self, self.present[k])
            chi_squared += excess * excess / self.totals[self.present[k]]
        if 0 < chi_squared < to_beat * left * right:
            return -INFINITY  # chi-squared is an upper bound on the gain, and needs no logarithm

        self.effort.logarithmic_gains += 1
        for k in range(self.n_present):
            slot = self.present[k]
            excess, share = class_imbalance(self, slot) * per_weight, self.totals[slot] * per_weight
            gain += (
                deviance(self.left[slot], share * left, excess)
                + deviance(self.totals[slot] - self.left[slot], share * right, -excess)
            )
        return gain


ctypedef Entropy Scanned
include "scan.pxi"
