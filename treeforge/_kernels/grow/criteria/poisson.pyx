cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t

from treeforge._kernels.common.numbers cimport deviance
from treeforge._kernels.common.sorting cimport code_of, position_of
from treeforge._kernels.grow.criteria.base cimport fixed_weight, true_weight
from treeforge._kernels.grow.criteria.sums cimport Sums, add_terms, imbalance
from treeforge._kernels.grow.limits cimport Limits
from treeforge._kernels.simd.vectors cimport Cut

cdef double LARGEST_LOGARITHM = 44  # of a ratio of weights; no output gains more than this times its sum


@cython.final
cdef class Poisson(Sums):
    """Half the Poisson deviance. A side must have a positive sum in every output, as it must predict one."""

    cdef bint bounds_first

    def __init__(self, y, strategy):
        Sums.__init__(self, y, strategy)
        self.bounds_first, self.row_cost = strategy.chi_squared_bound, 8 * self.n_outputs
        self.keeps_lowest_origin = True
        self.reserve_shortcuts(True)

    cdef int scan(self, const uint64_t* keys, int n, int32_t last_cut, Limits* limits, Cut* best) except -1 nogil:
        return scan_rows(self, keys, n, last_cut, limits, best)

    cdef int load(self) except -1 nogil:
        if not Sums.load(self):
            return False
        self.gain_unit = self.weight_unit / self.scale / self.n_outputs
        cdef double step = self.resolution * self.weight, total
        cdef Py_ssize_t output
        for output in range(self.n_outputs):
            total = self.totals[output] + self.origins[output] * self.weight
            self.negligible_gain += min(step * step / (8 * total), LARGEST_LOGARITHM * total) if total else 0
        self.offer_bounds(1)
        return True

    cdef void fix_terms(self, Py_ssize_t output) noexcept nogil:
        """No positive target may round to zero."""
        cdef Py_ssize_t i, start = output * self.capacity
        Sums.fix_terms(self, output)
        for i in range(start, start + self.n if self.origins[output] == 0 else start):
            if (self.terms[i] == 0) & (self.targets[i] > 0):
                self.terms[i] = 1
                self.totals[output] += 1

    cdef inline void start_scan(self) noexcept nogil:
        pass

    cdef inline void move_left(self, Py_ssize_t position) noexcept nogil:
        add_terms(self, position)

    cdef inline double gain(self, double to_beat) noexcept nogil:
        cdef double left_weight = self.left_weight, right_weight = self.weight - self.left_weight
        cdef double gain = 0, chi_squared = 0, difference, left, right, mean, excess
        cdef Py_ssize_t output
        for output in range(self.n_outputs if self.bounds_first and to_beat > 0 else 0):
            difference = imbalance(self, output)
            chi_squared += difference * difference / (self.totals[output] + self.origins[output] * self.weight)
        if 0 < chi_squared < to_beat * left_weight * right_weight:
            return -INFINITY  # chi-squared is an upper bound on the gain, and needs no logarithm

        self.effort.logarithmic_gains += 1
        for output in range(self.n_outputs):
            left = self.left[output] + self.origins[output] * left_weight
            right = self.totals[output] - self.left[output] + self.origins[output] * right_weight
            if left <= 0 or right <= 0:
                return -INFINITY
            mean, excess = (left + right) / self.weight, imbalance(self, output) / self.weight
            gain += deviance(left, left_weight * mean, excess) + deviance(right, right_weight * mean, -excess)
        return gain

    cdef double describe(self, double* value) except? -1 nogil:
        cdef double weight = self.weigh(), impurity = 0, y, mean, unit
        cdef Py_ssize_t i, output
        for output in range(self.n_outputs):
            mean = value[output] = self.mean(output, weight)
            unit = 1 << 16 if mean > 1e200 else 1  # or a deviance could overflow on the way, and give NaN
            mean /= unit
            for i in range(self.n if self.n > 1 and mean > 0 else 0):
                y = self.y[self.rows[i], output] / unit
                impurity += true_weight(self, i) / weight * deviance(y, mean, y - mean) * unit
        return max(impurity, 0.0) / self.n_outputs


ctypedef Poisson Scanned
include "scan.pxi"
