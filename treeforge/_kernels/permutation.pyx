"""How much worse one tree predicts when a feature's values are passed round among the rows, for every feature.

A row's leaf can change only with a feature on its path. So the rows go down once. Then each sends off a detour at the
first split on each feature where the value from its donor takes the other side, and the detours go down. All that reach
a node pass it together: its column and test are then fixed, and no branch depends on the data.
"""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from treeforge._kernels.cells cimport FLOAT32, FLOAT64, Cells, read_cell
from treeforge._kernels.columns cimport Columns
from treeforge._kernels.forks cimport Fork, goes_right, lay_out
from treeforge._kernels.stopping cimport StopFlag, watch
from treeforge._kernels.workspace cimport Workspace

cdef enum:
    NO_FEATURE = -1
    DETOURS_PER_ROW = 8  # held at once
    BISECTION_COST = 16  # in entries of a sparse column that could be unpacked in the same time


cdef struct Walker:
    int32_t place  # of its row in the circle
    int32_t feature  # whose value it takes from a donor


cdef struct Node:
    int32_t first_row, n_rows  # those that pass it, in `by_leaf`
    int32_t next_split  # on the same feature, in preorder; or -1
    int32_t n_joining  # walkers that start here,
    Py_ssize_t first_joining  # in `joining`
    Py_ssize_t n_arriving  # walkers from its parent


@cython.final
cdef class Scorer(Workspace):
    """The `rows` stand in a circle, and each has as its donor for a feature the one `shifts[feature]` places on.

    `truth` has the targets of each of these rows, and `predicted` those of each leaf.
    """

    cdef Columns columns
    cdef const Fork* forks
    cdef Py_ssize_t n_rows, n_nodes, room
    cdef const int32_t[::1] circle  # twice round
    cdef const int32_t[::1] shifts
    cdef const double[:, ::1] truth, predicted
    cdef bint classifies
    cdef StopFlag stopped

    cdef Node* nodes
    cdef Walker* by_leaf
    cdef Walker* joining
    cdef Walker* stack
    cdef Walker* going_left
    cdef uint8_t* sides
    cdef int32_t* last_detour  # the feature of each row's, in the order of `by_leaf`
    cdef double* own_loss  # by place
    cdef double[::1] added_loss  # by feature
    cdef double* unpacked  # one sparse column
    cdef int32_t unpacked_feature

    def __cinit__(self, Columns columns, routing, rows, shifts, truth, predicted, bint classifies, bytearray stop):
        self.buffers += [routing, stop]
        self.columns, self.forks, self.stopped = columns, lay_out(routing, self), watch(stop)
        self.n_rows, self.n_nodes, self.room = len(rows), len(routing.feature), DETOURS_PER_ROW * len(rows)
        self.circle, self.shifts = np.concatenate([rows, rows]), shifts
        self.truth, self.predicted, self.classifies = truth, predicted, classifies
        self.nodes = <Node*>self.reserve(self.n_nodes, sizeof(Node))
        self.by_leaf = <Walker*>self.reserve(self.n_rows, sizeof(Walker))
        self.joining = <Walker*>self.reserve(self.room, sizeof(Walker))
        self.stack = <Walker*>self.reserve(self.room, sizeof(Walker))
        self.going_left = <Walker*>self.reserve(self.room, sizeof(Walker))
        self.sides = <uint8_t*>self.reserve(self.room, sizeof(uint8_t))
        self.last_detour = <int32_t*>self.reserve(self.n_rows, sizeof(int32_t))
        self.own_loss = <double*>self.reserve(self.n_rows, sizeof(double))
        self.added_loss = np.zeros(columns.n_features)
        self.unpacked = <double*>self.reserve(columns.n_rows if columns.is_sparse else 0, sizeof(double))
        self.unpacked_feature = NO_FEATURE

    def sum_losses(self):
        """For each feature, the loss that its donors add. Call it once."""
        cdef int32_t[::1] first_split = np.full(self.columns.n_features, -1, np.int32)
        cdef Py_ssize_t node, feature, n_detours = 0
        with nogil:
            for node in reversed(range(self.n_nodes)):
                feature = self.forks[node].feature
                if feature >= 0:
                    self.nodes[node].next_split, first_split[feature] = first_split[feature], node
            self.walk_rows()
            for feature in range(first_split.shape[0]):
                if n_detours + self.n_rows > self.room:
                    self.walk(self.stack, False)
                    n_detours = 0
                node = first_split[feature]
                while node >= 0 and not self.stopped[0]:
                    n_detours = self.start_detours(node, n_detours)
                    node = self.nodes[node].next_split
            self.walk(self.stack, False)
        return np.asarray(self.added_loss)

    cdef void walk_rows(self) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.n_rows):
            self.joining[i], self.last_detour[i] = Walker(i, NO_FEATURE), NO_FEATURE
        self.nodes[0].n_joining = self.n_rows
        self.walk(self.by_leaf, True)

    cdef void walk(self, Walker* stack, bint are_rows) noexcept nogil:
        """Take the joining walkers to their leaves. In preorder, those of the next node are always on top."""
        cdef Py_ssize_t index, n, n_left, height = 0
        cdef const Fork* fork
        cdef Node* node
        for index in range(self.n_nodes):
            if self.stopped[0]:
                return
            fork, node = self.forks + index, self.nodes + index
            memcpy(stack + height, self.joining + node.first_joining, node.n_joining * sizeof(Walker))
            height += node.n_joining
            n = node.n_arriving + node.n_joining
            node.n_arriving = node.n_joining = 0
            if are_rows:
                node.first_row, node.n_rows = height - n, n
            if fork.feature < 0:
                height -= n
                self.score(stack + height, n, fork.right, are_rows)
            elif n:
                self.find_sides(fork, stack + height - n, n, &self.circle[0])
                n_left = partition(stack + height - n, n, self.sides, self.going_left)
                self.nodes[index + 1].n_arriving, self.nodes[fork.right].n_arriving = n_left, n - n_left

    cdef Py_ssize_t start_detours(self, Py_ssize_t index, Py_ssize_t n_detours) noexcept nogil:
        """Add those of one split to `joining`, and return the new number there."""
        cdef const Fork* fork = self.forks + index
        cdef Node* children[2]
        cdef Py_ssize_t side, i, first = self.nodes[index].first_row
        cdef int32_t feature = fork.feature
        cdef bint parts
        children[0], children[1] = self.nodes + index + 1, self.nodes + fork.right
        self.find_sides(fork, self.by_leaf + first, self.nodes[index].n_rows, &self.circle[self.shifts[feature]])
        for side in range(2):
            children[side].first_joining = n_detours
            for i in range(children[1 - side].first_row, children[1 - side].first_row + children[1 - side].n_rows):
                parts = (self.sides[i - first] == side) & (self.last_detour[i] != feature)
                self.last_detour[i] += parts * (feature - self.last_detour[i])
                self.joining[n_detours] = Walker(self.by_leaf[i].place, feature)
                n_detours += parts
            children[side].n_joining = n_detours - children[side].first_joining
        return n_detours

    cdef void find_sides(
        self, const Fork* fork, const Walker* walkers, Py_ssize_t n, const int32_t* circle
    ) noexcept nogil:
        cdef Py_ssize_t i, shift = self.shifts[fork.feature]
        cdef Cells cells
        if not self.columns.is_sparse:
            cells = self.columns.cells[fork.feature]
        elif self.unpack(fork.feature, n):
            cells = Cells(<char*>self.unpacked, sizeof(double), FLOAT64)
        else:
            for i in range(n):
                self.sides[i] = goes_right(
                    fork, self.columns.value(fork.feature, circle[source(walkers[i], fork.feature, shift)])
                )
            return
        if cells.type == FLOAT32:  # with the type spelt out, the loop has no choice left in it
            test_cells(fork[0], Cells(cells.data, cells.stride, FLOAT32), circle, shift, walkers, n, self.sides)
        elif cells.type == FLOAT64:
            test_cells(fork[0], Cells(cells.data, cells.stride, FLOAT64), circle, shift, walkers, n, self.sides)
        else:
            test_cells(fork[0], cells, circle, shift, walkers, n, self.sides)

    cdef bint unpack(self, int32_t feature, Py_ssize_t n_reads) noexcept nogil:
        """Write out a sparse column in full, unless it is quicker to search it for so few reads."""
        cdef const int64_t* starts = &self.columns.indptr[0]
        cdef int64_t entry
        if feature == self.unpacked_feature:
            return True
        if starts[feature + 1] - starts[feature] > n_reads * BISECTION_COST:
            return False
        if self.unpacked_feature != NO_FEATURE:
            for entry in range(starts[self.unpacked_feature], starts[self.unpacked_feature + 1]):
                self.unpacked[self.columns.indices[entry]] = 0
        for entry in range(starts[feature], starts[feature + 1]):
            self.unpacked[self.columns.indices[entry]] = self.columns.data[entry]
        self.unpacked_feature = feature
        return True

    cdef inline void score(self, const Walker* walkers, Py_ssize_t n, Py_ssize_t leaf, bint are_rows) noexcept nogil:
        """A loss is a sum over the outputs: of wrong classes, or of squared errors."""
        cdef Py_ssize_t i, output
        cdef double error, loss
        for i in range(n):
            loss = 0
            for output in range(self.truth.shape[1]):
                error = self.predicted[leaf, output] - self.truth[walkers[i].place, output]
                loss += <double>(error != 0) if self.classifies else error * error
            if are_rows:
                self.own_loss[walkers[i].place] = loss
            else:
                self.added_loss[walkers[i].feature] += loss - self.own_loss[walkers[i].place]


cdef inline Py_ssize_t source(Walker walker, int32_t feature, Py_ssize_t shift) noexcept nogil:
    """The place of the row that gives a walker this feature's value."""
    return walker.place + (shift & -<Py_ssize_t>(walker.feature == feature))


cdef inline void test_cells(
    Fork fork, Cells cells, const int32_t* circle, Py_ssize_t shift, const Walker* walkers, Py_ssize_t n, uint8_t* sides
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        sides[i] = goes_right(&fork, read_cell(cells, circle[source(walkers[i], fork.feature, shift)]))


cdef inline Py_ssize_t partition(Walker* walkers, Py_ssize_t n, const uint8_t* sides, Walker* spare) noexcept nogil:
    """Move those that go left to the end, and return their number."""
    cdef Py_ssize_t i, n_right = 0
    cdef Walker walker
    for i in range(n):
        walker = walkers[i]
        walkers[n_right] = spare[i - n_right] = walker
        n_right += sides[i]
    memcpy(walkers + n_right, spare, (n - n_right) * sizeof(Walker))
    return n - n_right
