cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t, uint64_t

from treeforge._kernels.common.sorting cimport code_of, position_of
from treeforge._kernels.grow.criteria.base cimport Stake, fixed_weight, true_weight
from treeforge._kernels.grow.criteria.sums cimport Sums, add_terms, imbalance
from treeforge._kernels.grow.limits cimport Limits
from treeforge._kernels.simd.vectors cimport Cut


cdef class SquaredError(Sums):
    def __init__(self, y, strategy):
        Sums.__init__(self, y, strategy)
        self.has_stakes = True
        self.reserve_shortcuts(False)

    cdef int scan(self, const uint64_t* keys, int n, int32_t last_cut, Limits* limits, Cut* best) except -1 nogil:
        return scan_rows(self, keys, n, last_cut, limits, best)

    cdef int load(self) except -1 nogil:
        if not Sums.load(self):
            return False
        self.gain_unit = self.weight_unit / (<double>self.weight * self.n_outputs) / self.scale / self.scale
        self.negligible_gain = self.n_outputs * (self.resolution * self.weight) * (self.resolution * self.weight) / 4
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

    cdef void add_stakes(self, const int32_t* positions, int n, Stake* sums) noexcept nogil:
        """A row's is its squared error. With several outputs, no row pulls against another."""
        cdef double weight, residual, squares, per_weight = 1.0 / self.weight
        cdef Stake total = Stake(0, 0, 0)
        cdef Py_ssize_t i, output
        for i in range(n):
            weight = fixed_weight(self, positions[i])
            residual = self.terms[positions[i]] - weight * per_weight * self.totals[0]
            squares = residual * fabs(residual)  # its sign gives the side
            for output in range(1, self.n_outputs):
                residual = self.terms[output * self.capacity + positions[i]] - weight * per_weight * self.totals[output]
                squares = fabs(squares) + residual * residual
            squares *= 0.5 * self.weight / weight
            total.above += fabs(squares) + squares
            total.below += fabs(squares) - squares
            total.weight += weight
            sums[i + 1] = total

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
