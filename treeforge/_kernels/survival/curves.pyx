"""The mean curves of the leaves that a row reaches, from each leaf's own steps.

`leaves` are node numbers, of shape (rows, trees). A leaf's steps run from `starts[node]` to `starts[node + 1]`.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.workspace cimport Workspace


cdef struct Steps:
    const int32_t* starts
    const int32_t* time  # a position among the forest's event times
    const double* hazard


@cython.final
cdef class StepPools(Workspace):
    """Each tree's steps. `add` all trees before asking for curves."""

    cdef Py_ssize_t n_trees
    cdef Steps* trees

    def __cinit__(self, Py_ssize_t room):
        self.trees = <Steps*>self.reserve(room, sizeof(Steps))

    def add(self, const int32_t[::1] starts, const int32_t[::1] time, const double[::1] hazard):
        self.buffers += [starts, time, hazard]
        self.trees[self.n_trees].starts = &starts[0]
        if time.shape[0]:
            self.trees[self.n_trees].time, self.trees[self.n_trees].hazard = &time[0], &hazard[0]
        self.n_trees += 1

    def fill(
        self,
        double[:, ::1] curves,
        const Py_ssize_t[:, ::1] leaves,
        const Py_ssize_t[::1] column_of_time,
        bint survival,
        double scale,
    ):
        """Write Kaplan-Meier's survival, or else Nelson-Aalen's cumulative hazard.

        A step counts from its time's column on, which may be one past the last. The leaves' curves are multiplied by
        `scale` and added as whole numbers, so a value owes nothing to the other columns or to the order of the trees.
        """
        cdef Py_ssize_t row, tree, step, column, node, n_columns = curves.shape[1]
        cdef Workspace scratch = Workspace()
        cdef int64_t* jumps = <int64_t*>scratch.reserve(n_columns + 1, sizeof(int64_t))
        cdef int64_t before, after, total, work = 0, initial = <int64_t>scale if survival else 0
        cdef double value, divisor = scale * self.n_trees
        cdef Steps steps
        with nogil:
            for row in range(leaves.shape[0]):
                memset(jumps, 0, (n_columns + 1) * sizeof(int64_t))
                for tree in range(self.n_trees):
                    steps, node, value, before = self.trees[tree], leaves[row, tree], initial, initial
                    for step in range(steps.starts[node], steps.starts[node + 1]):
                        value = value * (1 - steps.hazard[step]) if survival else value + steps.hazard[step] * scale
                        after = <int64_t>value
                        jumps[column_of_time[steps.time[step]]] += after - before
                        before = after
                    count_work(&work, 1 + steps.starts[node + 1] - steps.starts[node])
                total = initial * self.n_trees
                for column in range(n_columns):
                    total += jumps[column]
                    curves[row, column] = total / divisor
                count_work(&work, n_columns)
