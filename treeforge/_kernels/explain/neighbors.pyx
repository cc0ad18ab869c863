"""The reference rows that share most leaves with a given row. `leaves` are node numbers, of shape (rows, trees)."""

import numpy as np

cimport cython
from libc.stdint cimport int32_t, int64_t

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.workspace cimport Workspace


cdef struct Residents:
    const int32_t* starts
    const int32_t* rows


@cython.final
cdef class LeafIndex(Workspace):
    """The reference rows in each leaf. `groups` has each tree's result of `group_by_leaf`."""

    cdef Py_ssize_t n_rows
    cdef Residents* trees

    def __cinit__(self, list groups):
        cdef const int32_t[::1] rows, starts
        cdef Py_ssize_t tree
        self.n_rows = len(groups[0][0])
        self.buffers += groups
        self.trees = <Residents*>self.reserve(len(groups), sizeof(Residents))
        for tree, (rows, starts) in enumerate(groups):
            self.trees[tree] = Residents(&starts[0], &rows[0])

    def find_nearest(self, const Py_ssize_t[:, ::1] leaves, Py_ssize_t k):
        """For each row, in no order, the k smallest keys: the leaves not shared, times 2**32, plus a reference row."""
        result = np.full((leaves.shape[0], k), np.iinfo(np.int64).max)
        cdef int64_t[:, ::1] heaps = result
        cdef int32_t[::1] n_shared = np.zeros(self.n_rows, np.int32), met = np.empty(self.n_rows + 1, np.int32)
        cdef int64_t work = 0
        cdef Py_ssize_t row, i, n_met, n_trees = leaves.shape[1]
        cdef int64_t key
        with nogil:
            for row in range(leaves.shape[0]):
                n_met = self.count_shared(&leaves[row, 0], n_trees, &n_shared[0], &met[0])
                count_work(&work, n_trees * (1 + n_met) + k)
                i = 0
                while n_met < k:  # strangers fill up
                    met[n_met] = i
                    n_met += not n_shared[i]
                    i += 1
                for i in range(n_met):
                    key = <int64_t>(n_trees - n_shared[met[i]]) << 32 | met[i]
                    n_shared[met[i]] = 0
                    if key < heaps[row, 0]:
                        replace_largest(&heaps[row, 0], k, key)
        return result

    cdef Py_ssize_t count_shared(
        self, const Py_ssize_t* leaves, Py_ssize_t n_trees, int32_t* n_shared, int32_t* met
    ) noexcept nogil:
        cdef Py_ssize_t tree, i, other, n_met = 0
        cdef Residents residents
        for tree in range(n_trees):
            residents = self.trees[tree]
            for i in range(residents.starts[leaves[tree]], residents.starts[leaves[tree] + 1]):
                other = met[n_met] = residents.rows[i]
                n_met += not n_shared[other]
                n_shared[other] += 1
        return n_met


cdef inline void replace_largest(int64_t* heap, Py_ssize_t size, int64_t key) noexcept nogil:
    cdef Py_ssize_t place = 0, child = 1
    while child < size:
        child += child + 1 < size and heap[child + 1] > heap[child]
        if heap[child] <= key:
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = key
