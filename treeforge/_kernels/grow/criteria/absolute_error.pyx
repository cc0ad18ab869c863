cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.numbers cimport bit_length, exponent_above, power_of_two
from treeforge._kernels.common.sorting cimport Sorter, code_of, make_key, position_of
from treeforge._kernels.grow.criteria.base cimport fixed_weight, true_weight
from treeforge._kernels.grow.criteria.sums cimport Sums, add_terms
from treeforge._kernels.grow.limits cimport Limits
from treeforge._kernels.simd.vectors cimport Cut

import numpy as np


cdef struct WeightedSum:
    int64_t weight, term


cdef struct Median:
    Py_ssize_t place  # in the order of the node's targets
    WeightedSum below


@cython.final
cdef class AbsoluteError(Sums):
    """Fenwick trees over the node's targets, in order, find each side's weighted median in logarithmic time.

    One holds the whole node and one the left side; the right side is their difference. Entry 0 is unused.
    """

    cdef const int32_t[:, ::1] target_ranks
    cdef Sorter sorter
    cdef Py_ssize_t size, tree_pitch  # the trees have `size` entries, a power of two, and lie `tree_pitch` apart
    cdef int32_t* places  # of each position
    cdef double* ordered  # the targets, by place
    cdef WeightedSum* whole_tree
    cdef WeightedSum* left_tree
    cdef double unsplit

    def __init__(self, y, strategy):
        Sums.__init__(self, y, strategy)
        self.target_ranks = np.argsort(np.argsort(y, axis=0, kind="stable"), axis=0).astype(np.int32, order="C")
        self.sorter = Sorter(self.capacity)
        self.row_cost = bit_length(self.capacity) * self.n_outputs
        self.tree_pitch = <Py_ssize_t>1 << bit_length(self.capacity)
        self.places = <int32_t*>self.reserve(self.tree_pitch * self.n_outputs, sizeof(int32_t))
        self.ordered = <double*>self.reserve(self.tree_pitch * self.n_outputs, sizeof(double))
        self.whole_tree = <WeightedSum*>self.reserve(self.tree_pitch * self.n_outputs, sizeof(WeightedSum))
        self.left_tree = <WeightedSum*>self.reserve(self.tree_pitch * self.n_outputs, sizeof(WeightedSum))

    cdef int scan(self, const uint64_t* keys, int n, int32_t last_cut, Limits* limits, Cut* best) except -1 nogil:
        return scan_rows(self, keys, n, last_cut, limits, best)

    cdef int load(self) except -1 nogil:
        if not Sums.load(self):
            return False
        cdef Py_ssize_t output
        self.size = <Py_ssize_t>1 << bit_length(self.n)
        self.gain_unit = self.weight_unit / self.scale / self.n_outputs
        for output in range(self.n_outputs):
            self.build_tree(output)
        self.clear()
        self.unsplit = 0
        for output in range(self.n_outputs):
            self.unsplit += self.error(output, False)
        return True

    cdef int build_tree(self, Py_ssize_t output) except -1 nogil:
        cdef WeightedSum* tree = self.whole_tree + output * self.tree_pitch
        cdef Py_ssize_t place, position, entry, parent
        for position in range(self.n):
            self.sorter.keys[position] = make_key(self.target_ranks[self.rows[position], output], position)
        self.sorter.sort(self.sorter.keys, self.n, 0, self.capacity)
        memset(tree, 0, self.size * sizeof(WeightedSum))
        for place in range(self.n):
            position = position_of(self.sorter.keys[place])
            self.places[output * self.tree_pitch + position] = place
            self.ordered[output * self.tree_pitch + place] = self.targets[output * self.capacity + position]
            tree[place + 1] = WeightedSum(fixed_weight(self, position), self.terms[output * self.capacity + position])
        for entry in range(1, self.size):
            parent = entry + (entry & -entry)
            if parent < self.size:
                tree[parent].weight += tree[entry].weight
                tree[parent].term += tree[entry].term
        return count_work(&self.work, self.n * 8LL)

    cdef void clear(self) noexcept nogil:
        cdef Py_ssize_t output
        Sums.clear(self)
        for output in range(self.n_outputs):
            memset(self.left_tree + output * self.tree_pitch, 0, self.size * sizeof(WeightedSum))

    cdef void swap_sides(self) noexcept nogil:
        cdef Py_ssize_t output, entry
        Sums.swap_sides(self)
        for output in range(self.n_outputs):
            for entry in range(output * self.tree_pitch, output * self.tree_pitch + self.size):
                self.left_tree[entry] = self.side_entry(entry, False)

    cdef void move_rows(self, const int32_t* positions, int n) noexcept nogil:
        cdef int i
        self.left_rows += n
        for i in range(n):
            self.left_weight += fixed_weight(self, positions[i])
            self.move_left(positions[i])

    cdef inline void start_scan(self) noexcept nogil:
        pass

    cdef inline void move_left(self, Py_ssize_t position) noexcept nogil:
        cdef Py_ssize_t output, entry, size = self.size
        cdef int64_t weight = fixed_weight(self, position), term
        cdef WeightedSum* tree
        add_terms(self, position)
        for output in range(self.n_outputs):
            tree, term = self.left_tree + output * self.tree_pitch, self.terms[output * self.capacity + position]
            entry = self.places[output * self.tree_pitch + position] + 1
            while entry < size:
                tree[entry].weight += weight
                tree[entry].term += term
                entry += entry & -entry

    cdef inline double gain(self, double to_beat) noexcept nogil:
        cdef double split = 0
        cdef Py_ssize_t output
        for output in range(self.n_outputs):
            split += self.error(output, True) + self.error(output, False)
        return self.unsplit - split

    cdef inline WeightedSum side_entry(self, Py_ssize_t entry, bint left) noexcept nogil:
        cdef WeightedSum part = self.left_tree[entry], whole = self.whole_tree[entry]
        return part if left else WeightedSum(whole.weight - part.weight, whole.term - part.term)

    cdef inline Median descend(self, Py_ssize_t output, bint left, int64_t most) noexcept nogil:
        """The last place below which a side has at most the weight `most`."""
        cdef Median median = Median(0, WeightedSum(0, 0))
        cdef Py_ssize_t step = self.size >> 1
        cdef WeightedSum stretch
        cdef int64_t fits
        while step:
            stretch = self.side_entry(output * self.tree_pitch + median.place + step, left)
            fits = -<int64_t>(median.below.weight + stretch.weight <= most)
            median.place += step & fits
            median.below.weight += stretch.weight & fits
            median.below.term += stretch.term & fits
            step >>= 1
        return median

    cdef inline double error(self, Py_ssize_t output, bint left) noexcept nogil:
        """The weighted distances of a side's targets from their median."""
        cdef int64_t weight = self.left_weight if left else self.weight - self.left_weight
        cdef int64_t total = self.left[output] if left else self.totals[output] - self.left[output]
        cdef Median median = self.descend(output, left, weight >> 1)
        cdef double target = self.ordered[output * self.tree_pitch + min(median.place, self.n - 1)]
        target = target * self.scale - self.origins[output]
        if self.counts:
            target = <int64_t>(target + 0.5)  # as the terms were rounded
        return (total - median.below.term - median.below.term) + target * (2 * median.below.weight - weight)

    cdef double median(self, Py_ssize_t output, bint left) noexcept nogil:
        """Where the weight divides evenly between two targets, their mean."""
        cdef int64_t weight = self.left_weight if left else self.weight - self.left_weight
        cdef double low = self.ordered[output * self.tree_pitch + self.descend(output, left, (weight - 1) >> 1).place]
        cdef double high = self.ordered[output * self.tree_pitch + self.descend(output, left, weight >> 1).place]
        return low if low == high else low / 2 + high / 2

    cdef double side_value(self, bint left) noexcept nogil:
        return self.median(0, left)

    cdef double describe(self, double* value) except? -1 nogil:
        cdef double weight = self.weigh(), impurity = 0
        cdef double scale = power_of_two(-exponent_above(weight) - bit_length(self.n_outputs))  # against overflow
        cdef bint differ = self.load()
        cdef Py_ssize_t i, output
        for output in range(self.n_outputs):
            value[output] = self.median(output, False) if differ else self.y[self.rows[0], output]
            for i in range(self.n):
                impurity += true_weight(self, i) * scale * fabs(self.y[self.rows[i], output] - value[output])
        return impurity / (weight * scale) / self.n_outputs


ctypedef AbsoluteError Scanned
include "scan.pxi"
