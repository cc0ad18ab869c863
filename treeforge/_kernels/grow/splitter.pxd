from libc.stdint cimport int32_t, int64_t, uint64_t

from treeforge._kernels.common.random cimport next_below
from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.grow.constant_features cimport ConstantFeatures
from treeforge._kernels.grow.criteria.base cimport Criterion
from treeforge._kernels.grow.feature_codes cimport FeatureCodes
from treeforge._kernels.grow.nodes cimport Node, Split
from treeforge._kernels.grow.split_search cimport SplitSearch
from treeforge._kernels.grow.subtree_codes cimport SubtreeCodes
from treeforge._kernels.simd.vectors cimport Draw


cdef class Splitter(Workspace):
    cdef Criterion criterion
    cdef SplitSearch search
    cdef FeatureCodes features
    cdef ConstantFeatures constants
    cdef SubtreeCodes subtree

    cdef int n_features, max_features, n_drawable
    cdef bint once_per_tree, stops_early, may_screen, may_queue
    cdef uint64_t random
    cdef int32_t* drawable
    cdef int32_t* drawn  # the features, in the order of their draws
    cdef int32_t* swaps  # the places in `drawable` that they came from
    cdef Draw* draws  # the features just drawn that may vary

    cdef int32_t[::1] level_sets
    cdef int64_t level_sets_size

    cdef void start_tree(self, uint64_t seed) noexcept nogil
    cdef int find_cut(self, const Node* node) except -1 nogil
    cdef int divide(self, const Node* node, Split* split) except -1 nogil
    cdef int list_levels(self, Split* split, const int32_t* rows, int n, int32_t* codes, int32_t cut) except -1 nogil


cdef inline void make_draws(Splitter self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
    """Fill these places of `drawn`. Dense and sparse tables share this, so that they draw the same features."""
    cdef int32_t* drawable = self.drawable
    cdef int32_t* drawn = self.drawn
    cdef int32_t* swaps = self.swaps
    cdef uint64_t random = self.random
    cdef Py_ssize_t place, other, n_drawable = self.n_drawable
    for place in range(start, stop):
        other = swaps[place] = place + next_below(&random, n_drawable - place)
        drawn[place], drawable[other] = drawable[other], drawable[place]
    self.random = random


cdef inline void undo_draws(Splitter self, Py_ssize_t n_drawn) noexcept nogil:
    cdef Py_ssize_t place
    for place in range(n_drawn - 1, -1, -1):
        self.drawable[self.swaps[place]] = self.drawn[place]
