"""Quantiles of the targets of the training rows that share leaves with a given row.

`leaves` are node numbers, of shape (rows, trees). A tree's rows lie leaf after leaf, and a leaf's run is from
`starts[node]` to `starts[node + 1]`.
"""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from treeforge._kernels.common.random cimport next_bits
from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.simd.compiler cimport prefetch

# Masses are whole numbers, so their sums do not depend on the order. This much of a sum may be lost to rounding.
cdef double TOTAL_MASS = 2.0 ** 62, TOLERANCE = 1e-12


cdef struct Pool:
    const int32_t* starts
    const double* value
    const double* weight


cdef struct Target:
    double value
    int64_t mass


cdef struct Boundary:  # no target before it is larger than one after it
    Py_ssize_t place
    int64_t mass_before


@cython.final
cdef class TargetPools(Workspace):
    """Each tree's kept targets. `add` all trees before asking for quantiles."""

    cdef readonly Py_ssize_t n_trees, n_outputs
    cdef Py_ssize_t most_targets  # that one row can meet
    cdef Pool* pools

    def __cinit__(self, Py_ssize_t room, Py_ssize_t n_outputs):
        self.n_outputs = n_outputs
        self.pools = <Pool*>self.reserve(room, sizeof(Pool))

    def add(self, const int32_t[::1] starts, const double[:, ::1] value, const double[::1] weight):
        if not starts[starts.shape[0] - 1] == value.shape[0] == weight.shape[0] or value.shape[1] != self.n_outputs:
            raise ValueError("A tree's kept targets do not match its leaves.")
        self.buffers += [starts, value, weight]
        self.pools[self.n_trees] = Pool(&starts[0], &value[0, 0], &weight[0])
        self.most_targets += int(np.diff(starts).max())
        self.n_trees += 1

    def find_quantiles(self, const Py_ssize_t[:, ::1] leaves, const double[::1] ascending):
        """Of shape (rows, outputs, quantiles)."""
        result = np.empty((leaves.shape[0], self.n_outputs, ascending.shape[0]))
        cdef Workspace scratch = Workspace()
        cdef double[:, :, ::1] out = result
        cdef Target* targets = <Target*>scratch.reserve(self.most_targets, sizeof(Target))
        cdef Boundary* stack = <Boundary*>scratch.reserve(self.most_targets, sizeof(Boundary))
        cdef int64_t work = 0
        cdef Py_ssize_t row, output
        with nogil:
            for row in range(leaves.shape[0]):
                if row + 1 < leaves.shape[0]:
                    self.prefetch_leaves(&leaves[row + 1, 0])
                for output in range(self.n_outputs):
                    self.gather(&leaves[row, 0], output, targets, stack, &work)
                    select_quantiles(targets, stack, &ascending[0], ascending.shape[0], &out[row, output, 0], &work)
        return result

    cdef void prefetch_leaves(self, const Py_ssize_t* leaves) noexcept nogil:
        cdef Py_ssize_t tree, start
        for tree in range(self.n_trees):
            start = self.pools[tree].starts[leaves[tree]]
            prefetch(self.pools[tree].weight + start)
            prefetch(self.pools[tree].value + start * self.n_outputs)

    cdef int gather(
        self, const Py_ssize_t* leaves, Py_ssize_t output, Target* targets, Boundary* last, int64_t* work
    ) except -1 nogil:
        """Each leaf shares the same mass out among its rows, and none gets nothing. Sets `last` to their end."""
        cdef Py_ssize_t tree, i, start, stop
        cdef Boundary end = Boundary(0, 0)
        cdef double total, mass_of_leaf = TOTAL_MASS / self.n_trees
        cdef int64_t mass
        cdef Pool pool
        for tree in range(self.n_trees):
            pool = self.pools[tree]
            start, stop, total = pool.starts[leaves[tree]], pool.starts[leaves[tree] + 1], 0
            for i in range(start, stop):
                total += pool.weight[i]
            for i in range(start, stop):
                mass = <int64_t>(pool.weight[i] / total * mass_of_leaf) + 1
                targets[end.place] = Target(pool.value[i * self.n_outputs + output], mass)
                end = Boundary(end.place + 1, end.mass_before + mass)
            count_work(work, stop - start)
        last[0] = end
        return 0


cdef int select_quantiles(
    Target* targets, Boundary* stack, const double* ascending, Py_ssize_t n_quantiles, double* out, int64_t* work
) except -1 nogil:
    """Quickselect for one quantile after another. The stack holds the boundaries that lie ahead, at first the end."""
    cdef Boundary start = Boundary(0, 0), middle
    cdef int64_t wanted, total = stack.mass_before
    cdef uint64_t random = 0
    cdef Py_ssize_t i
    cdef double pivot
    for i in range(n_quantiles):
        wanted = total if ascending[i] == 1 else <int64_t>(ascending[i] * (1 - TOLERANCE) * total)
        while True:
            while stack.mass_before < wanted:
                start = stack[0]
                stack -= 1
            pivot = targets[start.place + (next_bits(&random) >> 1) % (stack.place - start.place)].value
            count_work(work, stack.place - start.place)
            middle = partition(targets, start, stack.place, pivot, False)
            if middle.place == start.place:
                count_work(work, stack.place - start.place)
                middle = partition(targets, start, stack.place, pivot, True)
                if middle.mass_before >= wanted:
                    break
            stack += 1
            stack[0] = middle
        out[i] = pivot
    return 0


cdef inline Boundary partition(
    Target* targets, Boundary boundary, Py_ssize_t end, double pivot, bint with_equals
) noexcept nogil:
    """Move the targets below the pivot to the front, without a branch, and the boundary past them."""
    cdef Py_ssize_t i
    cdef Target target
    cdef int64_t is_below
    for i in range(boundary.place, end):
        target = targets[i]
        is_below = target.value <= pivot if with_equals else target.value < pivot
        targets[i] = targets[boundary.place]
        targets[boundary.place] = target
        boundary.place += is_below
        boundary.mass_before += target.mass & -is_below
    return boundary
