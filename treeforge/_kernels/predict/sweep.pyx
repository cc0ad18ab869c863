"""Sends many rows through small trees, faster than walking them.

Each cell becomes its rank among the forest's thresholds for its feature, which fits 16 bits and settles every split.
All splits of a tree are then tried on all rows. That is more work than one path, but fetches nothing lane by lane.
"""

from treeforge._kernels.simd.dispatch import LEVEL

import numpy as np

cimport cython
from libc.math cimport isnan, log2
from libc.stdint cimport INT16_MAX, int16_t, int32_t, int64_t

from treeforge._kernels.predict.packing cimport FLAG_BITS, MISSING_LEFT, PackedForest, PackedSplit, PackedTree, allocate
from treeforge._kernels.predict.walk cimport Batch, Sink
from treeforge._kernels.table.cells cimport Cells, read_cell
from treeforge._kernels.table.columns cimport Columns

cdef extern from "simd/sweep.h" nogil:
    enum:
        N_ROWS "TF_SWEEP_ROWS"

    ctypedef struct SweptSplit "tf_swept_split":
        int16_t column, rank, left, right

    void tf_sweep(int level, const SweptSplit* splits, int n_splits, const int16_t* columns, int16_t* stack)

cdef enum:
    MAX_SPLITS = 255  # of one tree
    MAX_FEATURES = 256  # that the trees split on; the ranks of a block of rows then stay in the cache

# So many of each take as long as one step of a walk.
cdef double SPLITS_PER_STEP = 18
cdef double BISECTIONS_PER_STEP = 1.6

cdef int level = LEVEL


def plan_sweep(PackedForest forest):
    """A SweptForest, or None if the trees cannot be swept or are walked as fast."""
    cdef Py_ssize_t tree, i, record
    cdef const PackedSplit* split
    if forest.has_levels or any([forest.trees[tree].n_splits > MAX_SPLITS for tree in range(forest.n_trees)]):
        return None
    if count_steps(forest, [forest.n_records]) > forest.total_depth:  # even if all splits had one feature
        return None
    arrays = np.empty(forest.n_records, np.int64), np.zeros(forest.n_records)
    cdef int64_t[::1] features = arrays[0]
    cdef double[::1] thresholds = arrays[1]
    for tree in range(forest.n_trees):
        for record in range(forest.trees[tree].root, forest.trees[tree + 1].root):
            split, i = forest.splits + record, record - forest.trees[tree].root
            if min(split.child[0], split.child[1]) < ~INT16_MAX:
                return None
            features[record] = split.test >> FLAG_BITS
            if forest.trees[tree].n_splits:
                thresholds[record] = forest.trees[tree].thresholds[i]

    used, columns, counts = np.unique(arrays[0], return_inverse=True, return_counts=True)
    if len(used) > MAX_FEATURES or counts.max() >= INT16_MAX or count_steps(forest, counts) > forest.total_depth:
        return None
    return SweptForest(forest, used, columns, arrays[1], counts)


cdef double count_steps(PackedForest forest, counts) except -1:
    """The time of sweeping a row, in steps of a walk, if the features in use have so many splits each."""
    return forest.n_records / SPLITS_PER_STEP + sum([log2(count) + 4 for count in counts]) / BISECTIONS_PER_STEP


@cython.final
cdef class SweptForest:
    """A feature has two columns of ranks: one where a missing value is highest, and one where it is lowest."""

    cdef PackedForest forest
    cdef const int64_t[::1] features, starts  # those in use, and where the thresholds of each begin
    cdef const double[::1] thresholds  # ascending for each feature
    cdef SweptSplit* splits
    cdef list owned

    def __cinit__(self, PackedForest forest, features, const int64_t[::1] columns, thresholds, counts):
        order = np.lexsort((thresholds, columns))
        self.forest, self.features, self.owned = forest, features, []
        self.thresholds, self.starts = thresholds[order], np.cumsum(np.append(0, counts))
        self.splits = <SweptSplit*>allocate(self.owned, forest.n_records * sizeof(SweptSplit))
        cdef const PackedSplit* split
        cdef Py_ssize_t place, record
        for place, record in enumerate(order.tolist()):
            split = forest.splits + record
            self.splits[record] = SweptSplit(
                2 * columns[record] + (split.test & MISSING_LEFT),
                place - self.starts[columns[record]],
                ~split.child[0],
                ~split.child[1],
            )

    def sweep(self, Columns table, Sink sink, Py_ssize_t start, Py_ssize_t stop):
        """As `walk` does, for a dense table."""
        if table.is_sparse or table.n_features != self.forest.n_features:
            raise ValueError(f"X must be dense, and have the {self.forest.n_features} features of the trees.")
        cdef list scratch = []
        cdef int16_t* columns = <int16_t*>allocate(scratch, 2 * len(self.features) * N_ROWS * sizeof(int16_t))
        cdef int16_t* stack = <int16_t*>allocate(scratch, MAX_SPLITS * N_ROWS * sizeof(int16_t))
        cdef int32_t[N_ROWS] payloads
        cdef Batch batch = Batch(start, 0, 0, 1)
        cdef const PackedTree* tree
        cdef Py_ssize_t i, index
        with nogil:
            while batch.first_row < stop:
                batch.n_rows = min(<Py_ssize_t>N_ROWS, stop - batch.first_row)
                for i in range(self.features.shape[0]):
                    self.rank_cells(i, table.cells[self.features[i]], batch, columns + 2 * i * N_ROWS)
                for index in range(self.forest.n_trees):
                    batch.first_tree, tree = index, self.forest.trees + index
                    tf_sweep(level, self.splits + tree.root, tree[1].root - tree.root, columns, stack)
                    for i in range(N_ROWS):
                        payloads[i] = stack[i]
                    sink.take(batch, payloads)
                batch.first_row += batch.n_rows

    cdef void rank_cells(self, Py_ssize_t column, Cells cells, Batch batch, int16_t* ranks) noexcept nogil:
        """Count the thresholds below each cell. All rows take a step together, so that no read waits for another."""
        cdef const double* thresholds = &self.thresholds[self.starts[column]]
        cdef int32_t half, size = self.starts[column + 1] - self.starts[column] + 1
        cdef double[N_ROWS] values
        cdef int32_t[N_ROWS] below
        cdef Py_ssize_t i
        for i in range(N_ROWS):
            values[i], below[i] = read_cell(cells, batch.first_row + min(i, batch.n_rows - 1)), 0
        while size > 1:
            half = size // 2
            for i in range(N_ROWS):
                below[i] += half & -<int32_t>(thresholds[below[i] + half - 1] < values[i])
            size -= half
        for i in range(N_ROWS):
            ranks[i], ranks[N_ROWS + i] = INT16_MAX if isnan(values[i]) else below[i], below[i]
