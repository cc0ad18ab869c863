"""How much worse one tree predicts when a feature's values are passed round among the rows, for every feature.

A row's leaf can change only with a feature on its path. So the rows go down once. Then each sends off a detour at the
first split on each feature where the value from its donor takes the other side, and the detours go down. All that reach
a node pass it together: its column and test are then fixed, and no branch depends on the data.
"""

import numpy as np

cimport cython
from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from treeforge._kernels.table.cells cimport FLOAT32, FLOAT64, Cells, read_cell
from treeforge._kernels.table.columns cimport Columns
from treeforge._kernels.tree.unpacked_nodes cimport UnpackedNode, goes_right, unpack_nodes
from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.workspace cimport Workspace

cdef enum:
    NO_FEATURE = -1
    DETOURS_PER_ROW = 8  # held at once
    BISECTION_COST = 16  # in entries of a sparse column that could be unpacked in the same time


cdef struct Walker:
    int32_t place  # of its row in the circle
    int32_t feature  # whose value it takes from a donor


cdef struct NodeTraffic:
    int32_t first_row, n_rows  # those that pass it, in `by_leaf`
    int32_t next_split  # on the same feature, in preorder; or -1
    int32_t n_joining  # walkers that start here,
    Py_ssize_t first_joining  # in `joining`
    Py_ssize_t n_arriving  # walkers from its parent


cdef class Detours(Workspace):
    """The `rows` stand in a circle, and each is the donor of the one before it. A subclass meets them at a leaf."""

    cdef Columns columns
    cdef const UnpackedNode* nodes
    cdef Py_ssize_t n_rows, n_nodes, room
    cdef const int32_t[::1] circle  # ends with its first row again
    cdef int64_t work

    cdef NodeTraffic* traffic
    cdef Walker* by_leaf
    cdef Walker* joining
    cdef Walker* stack
    cdef Walker* going_left
    cdef int32_t* last_detour  # by place: the feature of the row's latest
    cdef double* unpacked  # one sparse column
    cdef int32_t unpacked_feature
    cdef double* looked_up  # some cells of another

    def __cinit__(self, Columns columns, routing, rows, *more):
        self.buffers.append(routing)
        self.columns, self.nodes = columns, unpack_nodes(routing, self)
        self.n_rows, self.n_nodes, self.room = len(rows), len(routing.feature), DETOURS_PER_ROW * len(rows)
        self.circle = np.append(rows, rows[:1])
        self.traffic = <NodeTraffic*>self.reserve(self.n_nodes, sizeof(NodeTraffic))
        self.by_leaf = <Walker*>self.reserve(self.n_rows, sizeof(Walker))
        self.joining = <Walker*>self.reserve(self.room, sizeof(Walker))
        self.stack = <Walker*>self.reserve(self.room, sizeof(Walker))
        self.going_left = <Walker*>self.reserve(self.room, sizeof(Walker))
        self.last_detour = <int32_t*>self.reserve(self.n_rows, sizeof(int32_t))
        if columns.is_sparse:
            self.unpacked, self.unpacked_feature = <double*>self.reserve(columns.n_rows, sizeof(double)), NO_FEATURE
            self.looked_up = <double*>self.reserve(columns.n_rows, sizeof(double))

    cdef void arrive(self, const Walker* walkers, Py_ssize_t n, Py_ssize_t leaf, bint are_rows) noexcept nogil:
        """All rows arrive before any detour."""

    cdef int end_batch(self) except -1 nogil:
        """At most `room` detours have arrived since the last call."""
        return 0

    cdef int walk_all(self) except -1:
        cdef int32_t[::1] first_split = np.full(self.columns.n_features, -1, np.int32)
        cdef Py_ssize_t node, feature
        cdef Walker* end = self.joining
        with nogil:
            for node in reversed(range(self.n_nodes)):
                feature = self.nodes[node].feature
                if feature >= 0:
                    self.traffic[node].next_split, first_split[feature] = first_split[feature], node
            self.walk_rows()
            for feature in range(first_split.shape[0]):
                if end - self.joining + self.n_rows > self.room:
                    self.walk(self.stack, False)
                    self.end_batch()
                    end = self.joining
                node = first_split[feature]
                while node >= 0:
                    count_work(&self.work, self.traffic[node].n_rows)
                    end = self.start_detours(node, False, end)
                    end = self.start_detours(node, True, end)
                    node = self.traffic[node].next_split
            self.walk(self.stack, False)
        return self.end_batch()

    cdef int walk_rows(self) except -1 nogil:
        cdef Py_ssize_t i
        for i in range(self.n_rows):
            self.joining[i], self.last_detour[i] = Walker(i, NO_FEATURE), NO_FEATURE
        self.traffic[0].n_joining = self.n_rows
        return self.walk(self.by_leaf, True)

    cdef int walk(self, Walker* stack, bint are_rows) except -1 nogil:
        """Take the joining walkers to their leaves. In preorder, those of the next node are always on top."""
        cdef Py_ssize_t index, n, n_right, height = 0
        cdef const UnpackedNode* test
        cdef NodeTraffic* node
        for index in range(self.n_nodes):
            test, node = self.nodes + index, self.traffic + index
            copy(stack + height, self.joining + node.first_joining, node.n_joining)
            height += node.n_joining
            n = node.n_arriving + node.n_joining
            node.n_arriving = node.n_joining = 0
            count_work(&self.work, 1 + n)
            if are_rows:
                node.first_row, node.n_rows = height - n, n
            if test.feature < 0:
                height -= n
                self.arrive(stack + height, n, test.right, are_rows)
            elif n:
                n_right = self.split(test[0], stack + height - n, n)
                copy(stack + height - n + n_right, self.going_left, n - n_right)
                self.traffic[index + 1].n_arriving, self.traffic[test.right].n_arriving = n - n_right, n_right
        return 0

    @cython.final
    cdef Walker* start_detours(self, Py_ssize_t index, bint to_right, Walker* detours) noexcept nogil:
        """Write those that start at one child of a split, and return their end."""
        cdef const UnpackedNode* test = self.nodes + index
        cdef NodeTraffic* child = self.traffic + (test.right if to_right else index + 1)
        cdef const NodeTraffic* sibling = self.traffic + (index + 1 if to_right else test.right)
        cdef int32_t place, feature = test.feature
        cdef Py_ssize_t i, n_right, n = 0
        for i in range(sibling.first_row, sibling.first_row + sibling.n_rows):
            place = self.by_leaf[i].place
            detours[n] = Walker(place, feature)
            n += self.last_detour[place] != feature
        n_right = self.split(test[0], detours, n) if n else 0
        child.first_joining, child.n_joining = detours - self.joining, n_right if to_right else n - n_right
        if not to_right:
            copy(detours, self.going_left, child.n_joining)
        for i in range(child.n_joining):
            self.last_detour[detours[i].place] = feature
        return detours + child.n_joining

    @cython.final
    cdef Py_ssize_t split(self, UnpackedNode test, Walker* walkers, Py_ssize_t n) noexcept nogil:
        """Keep those that go right, and return their number. The others move to `going_left`."""
        cdef const int32_t* circle = &self.circle[0]
        cdef Cells cells
        if self.columns.is_sparse:
            cells = Cells(<char*>self.read_sparse(test.feature, walkers, n), sizeof(double), FLOAT64)
        else:
            cells = self.columns.cells[test.feature]
        # With the usual cases spelt out, their loops have no choice left in them.
        if cells.type == FLOAT32 and not isnan(test.threshold):
            return split_by(test, Cells(cells.data, cells.stride, FLOAT32), circle, walkers, n, self.going_left)
        if cells.type == FLOAT64 and not isnan(test.threshold):
            return split_by(test, Cells(cells.data, cells.stride, FLOAT64), circle, walkers, n, self.going_left)
        return split_by(test, cells, circle, walkers, n, self.going_left)

    cdef const double* read_sparse(self, int32_t feature, const Walker* walkers, Py_ssize_t n) noexcept nogil:
        """A dense column that is right at least where these walkers read it."""
        cdef const int64_t* starts = &self.columns.indptr[0]
        cdef int64_t i, row
        if feature == self.unpacked_feature:
            return self.unpacked
        if starts[feature + 1] - starts[feature] > n * BISECTION_COST:
            for i in range(n):
                row = self.circle[source(walkers[i], feature)]
                self.looked_up[row] = self.columns.value(feature, row)
            return self.looked_up
        if self.unpacked_feature != NO_FEATURE:
            for i in range(starts[self.unpacked_feature], starts[self.unpacked_feature + 1]):
                self.unpacked[self.columns.indices[i]] = 0
        for i in range(starts[feature], starts[feature + 1]):
            self.unpacked[self.columns.indices[i]] = self.columns.data[i]
        self.unpacked_feature = feature
        return self.unpacked


@cython.final
cdef class Scorer(Detours):
    """`truth` has the targets of each of the rows, and `predicted` those of each leaf."""

    cdef const double[:, ::1] truth, predicted
    cdef bint classifies
    cdef double* own_loss  # by place
    cdef double[::1] added_loss  # by feature

    def __cinit__(self, Columns columns, routing, rows, truth, predicted, bint classifies):
        self.truth, self.predicted, self.classifies = truth, predicted, classifies
        self.own_loss = <double*>self.reserve(self.n_rows, sizeof(double))
        self.added_loss = np.zeros(columns.n_features)

    def sum_losses(self):
        """For each feature, the loss that its donors add. Call it once."""
        self.walk_all()
        return np.asarray(self.added_loss)

    cdef void arrive(self, const Walker* walkers, Py_ssize_t n, Py_ssize_t leaf, bint are_rows) noexcept nogil:
        """A loss is a sum over the outputs: of wrong classes, or of squared errors."""
        cdef Py_ssize_t i, output
        cdef double error, loss
        self.work += n * self.truth.shape[1]
        for i in range(n):
            loss = 0
            for output in range(self.truth.shape[1]):
                error = self.predicted[leaf, output] - self.truth[walkers[i].place, output]
                loss += <double>(error != 0) if self.classifies else error * error
            if are_rows:
                self.own_loss[walkers[i].place] = loss
            else:
                self.added_loss[walkers[i].feature] += loss - self.own_loss[walkers[i].place]


@cython.final
cdef class Recorder(Detours):
    """For any other score, the leaves themselves."""

    cdef int32_t[::1] own_leaf  # by place
    cdef int32_t[:, ::1] batch  # the detours' places, features and leaves
    cdef Py_ssize_t n_arrived
    cdef list batches

    def __cinit__(self, Columns columns, routing, rows):
        self.own_leaf = np.empty(self.n_rows, np.int32)
        self.batch, self.batches = np.empty((3, self.room), np.int32), []

    def find_leaves(self):
        """Each row's leaf; and for each detour its row's place, its feature and its leaf. Call it once."""
        self.walk_all()
        return np.asarray(self.own_leaf), *np.hstack(self.batches)

    cdef void arrive(self, const Walker* walkers, Py_ssize_t n, Py_ssize_t leaf, bint are_rows) noexcept nogil:
        cdef Py_ssize_t i, at
        for i in range(n):
            if are_rows:
                self.own_leaf[walkers[i].place] = leaf
            else:
                at = self.n_arrived
                self.batch[0, at], self.batch[1, at], self.batch[2, at] = walkers[i].place, walkers[i].feature, leaf
                self.n_arrived += 1

    cdef int end_batch(self) except -1 nogil:
        with gil:
            self.batches.append(np.array(self.batch[:, :self.n_arrived]))
        self.n_arrived = 0
        return 0


cdef inline Py_ssize_t source(Walker walker, int32_t feature) noexcept nogil:
    """The place of the row that gives a walker this feature's value."""
    return <Py_ssize_t>walker.place + (walker.feature == feature)


cdef inline Py_ssize_t split_by(
    UnpackedNode test, Cells cells, const int32_t* circle, Walker* walkers, Py_ssize_t n, Walker* left
) noexcept nogil:
    """Reading has a loop of its own, so that its cache misses overlap: a load may wait for any earlier store."""
    cdef Walker* right = walkers
    cdef Py_ssize_t i, start, stop = 0
    cdef uint64_t sides
    cdef Walker walker
    while stop < n:
        start, stop, sides = stop, min(stop + 64, n), 0
        for i in reversed(range(start, stop)):
            sides = 2 * sides + goes_right(&test, read_cell(cells, circle[source(walkers[i], test.feature)]))
        for i in range(start, stop):
            walker = walkers[i]
            left[i] = right[0] = walker
            right += sides & 1
            left -= sides & 1
            sides >>= 1
    return right - walkers


cdef inline void copy(Walker* to, const Walker* walkers, Py_ssize_t n) noexcept nogil:
    memcpy(to, walkers, n * sizeof(Walker))
