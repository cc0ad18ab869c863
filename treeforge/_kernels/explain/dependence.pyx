"""What a forest predicts for each row, with one or two of its features set to each point of a grid.

The rows and the points of each axis go down a tree together, as three lists. A split divides the one list that has
its feature, and hands the other two to both children whole. A leaf then serves every combination of what reaches it.
"""

import numpy as np

cimport cython
from libc.math cimport isnan
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.explain.unpacked_forest cimport UnpackedForest, UnpackedTree
from treeforge._kernels.simd.compiler cimport prefetch
from treeforge._kernels.tree.unpacked_nodes cimport UnpackedNode, goes_right

cdef enum:  # the lists
    ROWS, OUTER, INNER


cdef struct Run:
    int32_t* items
    Py_ssize_t size


cdef struct Visit:
    Py_ssize_t node
    Run lists[3]


def sum_over_grid(UnpackedForest forest, columns, outer, inner):
    """The sums over the trees, times the forest's scale, of shape (rows, slots, outer points, inner points).

    `columns` has the shape (features, rows). Each axis is a feature and its points; one that is not needed has the
    feature -1 and one point. It is fastest if the inner points ascend.
    """
    cdef GridWalker walker = GridWalker(forest, columns, outer, inner)
    cdef Py_ssize_t tree
    with nogil:
        for tree in range(forest.n_trees):
            walker.walk(forest.trees + tree)
    return np.asarray(walker.totals)


@cython.final
cdef class GridWalker(Workspace):
    cdef const double[:, ::1] columns
    cdef const double[::1] outer_points, inner_points
    cdef Py_ssize_t outer_feature, inner_feature
    cdef bint is_sorted  # the inner points ascend and no split has moved one, so that their lists are ranges
    cdef double[:, :, :, ::1] totals
    cdef double scale
    cdef Visit root
    cdef Visit* waiting
    cdef int32_t* going_right
    cdef int64_t work

    def __cinit__(self, UnpackedForest forest, columns, outer, inner):
        cdef Py_ssize_t i, size
        self.columns, self.scale = columns, forest.scale
        self.outer_feature, self.outer_points = outer
        self.inner_feature, self.inner_points = inner
        self.is_sorted = np.array_equal(inner[1], np.sort(inner[1]))  # not if one is NaN
        sizes = columns.shape[1], len(self.outer_points), len(self.inner_points)
        self.totals = np.zeros((sizes[ROWS], forest.n_slots, sizes[OUTER], sizes[INNER]))
        for i, size in enumerate(sizes):
            self.root.lists[i] = Run(<int32_t*>self.reserve(size, sizeof(int32_t)), size)
        self.waiting = <Visit*>self.reserve(forest.depth + 1, sizeof(Visit))
        self.going_right = <int32_t*>self.reserve(max(sizes), sizeof(int32_t))

    cdef int walk(self, const UnpackedTree* tree) except -1 nogil:
        cdef Visit* visit = self.waiting
        cdef const UnpackedNode* node
        cdef const double* values
        cdef Py_ssize_t i, divided, n_left
        cdef Run run
        visit[0] = self.root
        for run in self.root.lists:
            for i in range(run.size):
                run.items[i] = i
        while visit >= self.waiting:
            node = tree.nodes + visit.node
            prefetch(tree.nodes + node.right)
            if node.feature < 0:
                for i in range(tree.starts[node.right], tree.starts[node.right + 1]):
                    self.add(visit, tree.slot[i], tree.value[i] * self.scale)
                visit -= 1
                continue
            if node.feature == self.inner_feature:
                divided, values = INNER, &self.inner_points[0]
                self.is_sorted &= not isnan(node.threshold)
            elif node.feature == self.outer_feature:
                divided, values = OUTER, &self.outer_points[0]
            else:
                divided, values = ROWS, &self.columns[node.feature, 0]
            run = visit.lists[divided]
            count_work(&self.work, run.size)
            if divided == INNER and self.is_sorted:
                n_left = count_up_to(values + run.items[0], run.size, node.threshold)
            else:
                n_left = partition(node[0], values, run, self.going_right)
            if n_left == run.size or n_left == 0:
                visit.node = visit.node + 1 if n_left else node.right
                continue
            visit[1] = visit[0]
            visit[1].node, visit[1].lists[divided] = visit.node + 1, Run(run.items, n_left)
            visit.node, visit.lists[divided] = node.right, Run(run.items + n_left, run.size - n_left)
            visit += 1
        return 0

    cdef inline int add(self, const Visit* visit, Py_ssize_t slot, double value) except -1 nogil:
        """Neighbouring inner points have neighbouring totals, and are added to in one loop."""
        cdef Run rows = visit.lists[ROWS], outer = visit.lists[OUTER], inner = visit.lists[INNER]
        cdef Py_ssize_t i, j, k, start, stop = 0
        cdef double* totals
        while stop < inner.size:
            start, stop = stop, inner.size if self.is_sorted else stop + 1
            while stop < inner.size and inner.items[stop] == inner.items[stop - 1] + 1:
                stop += 1
            for i in range(rows.size):
                totals = &self.totals[rows.items[i], slot, outer.items[0], inner.items[start]]
                prefetch(totals)
                prefetch(totals + stop - start - 1)
            for i in range(rows.size):
                for j in range(outer.size):
                    totals = &self.totals[rows.items[i], slot, outer.items[j], inner.items[start]]
                    for k in range(stop - start):
                        totals[k] += value
        return count_work(&self.work, rows.size * outer.size * inner.size)


cdef inline Py_ssize_t count_up_to(const double* ascending, Py_ssize_t n, double threshold) noexcept nogil:
    cdef Py_ssize_t half, count = 0, size = n + 1
    while size > 1:
        half = size // 2
        count += half & -<Py_ssize_t>(ascending[count + half - 1] <= threshold)
        size -= half
    return count


cdef inline Py_ssize_t partition(UnpackedNode split, const double* values, Run run, int32_t* right) noexcept nogil:
    """Put the items that go left first, each side in its old order, and return their number."""
    if isnan(split.threshold):  # each of the two copies of the loop has one kind of test
        return partition_by(split, values, run, right)
    return partition_by(split, values, run, right)


cdef inline Py_ssize_t partition_by(UnpackedNode split, const double* values, Run run, int32_t* right) noexcept nogil:
    cdef Py_ssize_t i, n_right = 0
    cdef int32_t item
    for i in range(run.size):
        item = run.items[i]
        run.items[i - n_right] = right[n_right] = item
        n_right += goes_right(&split, values[item])
    memcpy(run.items + run.size - n_right, right, n_right * sizeof(int32_t))
    return run.size - n_right
