from libc.stdint cimport int32_t, uint64_t

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.random cimport next_below
from treeforge._kernels.grow.constant_features cimport holds
from treeforge._kernels.grow.nodes cimport Node
from treeforge._kernels.grow.sparse_search cimport SparseSearch, is_unbeatable
from treeforge._kernels.grow.splitter cimport Splitter
from treeforge._kernels.simd.compiler cimport prefetch
from treeforge._kernels.table.sparse_entries cimport SparseEntries

cdef enum:
    BATCH = 64  # of draws


cdef class SparseSplitter(Splitter):
    """Draws the same features as `Splitter`, but in batches, since most of them have no entries in a node."""

    cdef SparseSearch sparse
    cdef int32_t* drawn  # the features, in the order of their draws
    cdef int32_t candidates[BATCH]  # the places in `drawn` of those that may vary

    def __init__(self, features, constants, settings, SparseEntries entries):
        Splitter.__init__(self, features, constants, settings)
        self.sparse = SparseSearch(entries, self.search, settings)
        self.drawn = <int32_t*>self.reserve(self.n_features, sizeof(int32_t))

    cdef int find_cut(self, const Node* node) except -1 nogil:
        cdef int i, place, n_drawn = 0, size, stop = self.n_drawable
        self.random = node.seed
        self.constants.visit(self.criterion.rows, node.start, node.n)
        self.sparse.start_node(node.seed)
        while n_drawn < stop:
            size = min(<int>BATCH, (self.max_features if n_drawn < self.max_features < stop else stop) - n_drawn)
            for i in range(draw_batch(self, n_drawn, n_drawn + size)):
                place = self.candidates[i]
                if place >= stop:
                    break
                if not self.sparse.try_feature(self.drawn[place], place + 1):
                    self.constants.constant_in[self.drawn[place]] = self.constants.node
                else:
                    stop = 0 if is_unbeatable(self.sparse) else min(stop, self.max_features)
                count_work(&self.criterion.work, node.n)
            n_drawn += size
            count_work(&self.criterion.work, size)
        undo_draws(self, n_drawn)
        return self.sparse.finish_node()


cdef inline int draw_batch(SparseSplitter self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Return the number of candidates. Nothing here branches, so the reads of many features overlap."""
    cdef int32_t* drawable = self.drawable
    cdef int32_t* drawn = self.drawn
    cdef int32_t* swaps = self.swaps
    cdef int32_t* candidates = self.candidates
    cdef const int32_t* indices = &self.sparse.entries.indices[0] if self.sparse.entries.indices.shape[0] else NULL
    cdef uint64_t random = self.random
    cdef Py_ssize_t i, other, place, n_drawable = self.n_drawable, n_occupied = 0, count = 0
    cdef int32_t feature
    cdef const unsigned char* stamps = self.constants.stamps
    cdef unsigned char stamp = self.constants.stamp
    cdef bint is_unsurveyed = not self.constants.is_surveyed
    for place in range(start, stop):
        other = place + next_below(&random, n_drawable - place)
        feature = drawable[other]
        drawn[place], swaps[place], drawable[other] = feature, other, drawable[place]
        candidates[n_occupied] = place
        n_occupied += is_unsurveyed | (stamps[feature] == stamp)
    self.random = random
    for i in range(n_occupied):
        place = candidates[count] = candidates[i]
        count += not holds(self.constants.constant_in[drawn[place]], self.constants.node)
        prefetch(indices + self.sparse.entries.indptr[drawn[place]])
    return count


cdef inline void undo_draws(SparseSplitter self, Py_ssize_t n_drawn) noexcept nogil:
    cdef Py_ssize_t place
    for place in range(n_drawn - 1, -1, -1):
        self.drawable[self.swaps[place]] = self.drawn[place]
