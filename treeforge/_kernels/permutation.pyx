"""How much worse one tree predicts when a feature's values are passed round among the rows, for every feature.

A row's leaf can change only with a feature on its path. So each row goes down once, and sends off a detour at the
first split on each feature where the value from its donor takes the other side. As in predicting, many walks take
turns, a step at a time and without branches.
"""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint64_t

from treeforge._kernels.cells cimport Cells, cell_type, read_cell
from treeforge._kernels.forks cimport Fork, goes_right, lay_out
from treeforge._kernels.stopping cimport StopFlag, watch
from treeforge._kernels.workspace cimport Workspace

cdef enum:
    BATCH = 64  # rows, one for each bit of a word


cdef struct Matrix:
    Cells across  # the first row; or all stored cells, if there are `indices`
    Py_ssize_t row_stride
    const int32_t* indices
    const int64_t* indptr


cdef struct Detour:
    int32_t node, member, feature  # `member` is the row's place in the batch
    double value


cdef inline double read(const Matrix* matrix, Py_ssize_t row, Py_ssize_t feature) noexcept nogil:
    cdef Cells cells = matrix.across
    if not matrix.indptr:
        cells.data += row * matrix.row_stride
        return read_cell(cells, feature)
    cdef int64_t half, i = matrix.indptr[row], n_cells = matrix.indptr[row + 1] - i
    while n_cells > 1:
        half = n_cells // 2
        i += half * (matrix.indices[i + half] <= feature)
        n_cells -= half
    return read_cell(cells, i) if n_cells and matrix.indices[i] == feature else 0


@cython.final
cdef class Scorer(Workspace):
    """`table` is sparse by row, or a single block. `truth` is each row's targets and `predicted` each leaf's."""

    cdef Matrix matrix
    cdef const Fork* forks
    cdef const double[:, ::1] truth, predicted
    cdef bint classifies
    cdef const int32_t[::1] rows, shifts
    cdef uint64_t* has_detour  # for each feature, a bit for each member
    cdef Detour* detours
    cdef int32_t* walking

    def __cinit__(self, table, truth, routing, predicted, bint classifies):
        self.buffers += [table, routing]
        self.forks, self.truth, self.predicted, self.classifies = lay_out(routing, self), truth, predicted, classifies
        cells = table.blocks[0] if hasattr(table, "blocks") else table.data[None]
        self.matrix.across = Cells(<char*><size_t>cells.ctypes.data, cells.strides[1], cell_type(cells.dtype))
        self.matrix.row_stride = cells.strides[0]
        if hasattr(table, "indptr"):
            self.matrix.indices = <int32_t*><size_t>table.indices.ctypes.data
            self.matrix.indptr = <int64_t*><size_t>table.indptr.ctypes.data
        most_detours = BATCH * min(table.shape[1], len(routing.threshold)) + 1
        self.has_detour = <uint64_t*>self.reserve(table.shape[1], sizeof(uint64_t))
        self.detours = <Detour*>self.reserve(most_detours, sizeof(Detour))
        self.walking = <int32_t*>self.reserve(max(most_detours, BATCH), sizeof(int32_t))

    def sum_losses(self, rows, shifts, bytearray stop):
        """For each feature, the added loss when each of `rows` takes it from the one `shifts[feature]` places on."""
        self.rows, self.shifts = rows, shifts
        result = np.zeros(len(shifts))
        cdef double[::1] added = result
        cdef StopFlag stopped = watch(stop)
        cdef int32_t[BATCH] leaves
        cdef Py_ssize_t i, row, n_detours, first = 0
        cdef Detour detour
        with nogil:
            while first < self.rows.shape[0] and not stopped[0] and self.forks.feature >= 0:
                n_detours = self.walk_rows(first, leaves)
                self.walk_detours(first, n_detours)
                for i in range(n_detours):
                    detour = self.detours[i]
                    row = self.rows[first + detour.member]
                    added[detour.feature] += self.loss(row, detour.node) - self.loss(row, leaves[detour.member])
                    self.has_detour[detour.feature] = 0
                first += BATCH
        return result

    cdef Py_ssize_t walk_rows(self, Py_ssize_t first, int32_t* nodes) noexcept nogil:
        """Find the leaves of a batch, and return the number of its detours."""
        cdef Matrix matrix = self.matrix
        cdef const Fork* fork
        cdef const int32_t* rows = &self.rows[0]
        cdef Py_ssize_t i, member, donor, n_kept, n_rows = self.rows.shape[0], n_detours = 0
        cdef Py_ssize_t n_walking = min(n_rows - first, <Py_ssize_t>BATCH)
        cdef uint64_t right, is_new
        cdef int32_t[2] children
        cdef double value
        for i in range(n_walking):
            self.walking[i], nodes[i] = i, 0
        while n_walking:
            n_kept = 0
            for i in range(n_walking):
                member = self.walking[i]
                fork = self.forks + nodes[member]
                children[0], children[1] = nodes[member] + 1, fork.right
                right = goes_right(fork, read(&matrix, rows[first + member], fork.feature))
                donor = first + member + self.shifts[fork.feature]
                value = read(&matrix, rows[donor - n_rows * (donor >= n_rows)], fork.feature)
                is_new = (right ^ goes_right(fork, value)) & ~(self.has_detour[fork.feature] >> member)
                self.has_detour[fork.feature] |= is_new << member
                self.detours[n_detours] = Detour(children[right ^ 1], member, fork.feature, value)
                n_detours += is_new
                nodes[member] = children[right]
                self.walking[n_kept] = member
                n_kept += self.forks[nodes[member]].feature >= 0
            n_walking = n_kept
        return n_detours

    cdef void walk_detours(self, Py_ssize_t first, Py_ssize_t n_detours) noexcept nogil:
        cdef Matrix matrix = self.matrix
        cdef const Fork* fork
        cdef const int32_t* rows = &self.rows[first]
        cdef Detour* detour
        cdef Py_ssize_t i, n_kept, n_walking = 0
        cdef int32_t[2] children
        cdef double[2] values
        for i in range(n_detours):
            self.walking[n_walking] = i
            n_walking += self.forks[self.detours[i].node].feature >= 0
        while n_walking:
            n_kept = 0
            for i in range(n_walking):
                detour = self.detours + self.walking[i]
                fork = self.forks + detour.node
                children[0], children[1] = detour.node + 1, fork.right
                values[0], values[1] = read(&matrix, rows[detour.member], fork.feature), detour.value
                detour.node = children[goes_right(fork, values[fork.feature == detour.feature])]
                self.walking[n_kept] = self.walking[i]
                n_kept += self.forks[detour.node].feature >= 0
            n_walking = n_kept

    cdef inline double loss(self, Py_ssize_t row, Py_ssize_t node) noexcept nogil:
        """Summed over the outputs: wrong classes, or squared errors."""
        cdef Py_ssize_t output
        cdef double error, loss = 0
        for output in range(self.truth.shape[1]):
            error = self.predicted[self.forks[node].right, output] - self.truth[row, output]
            loss += <double>(error != 0) if self.classifies else error * error
        return loss
