from libc.stdint cimport int32_t, int64_t, uint64_t

from treeforge._kernels.grow.constant_features cimport ConstantFeatures
from treeforge._kernels.grow.split_search cimport SplitSearch
from treeforge._kernels.grow.criteria.base cimport Criterion
from treeforge._kernels.grow.feature_codes cimport FeatureCodes
from treeforge._kernels.grow.nodes cimport Node, Split
from treeforge._kernels.common.workspace cimport Workspace


cdef class Splitter(Workspace):
    cdef Criterion criterion
    cdef SplitSearch split_search
    cdef FeatureCodes features
    cdef ConstantFeatures constants
    cdef int64_t work, row_work

    cdef int n_features, max_features, n_candidates
    cdef bint once_per_tree
    cdef uint64_t random
    cdef int32_t* candidates
    cdef int32_t* swaps

    cdef int32_t[::1] level_sets
    cdef int64_t level_sets_size

    cdef void start_tree(self, uint64_t seed) noexcept nogil
    cdef int search(self, const Node* node) except -1 nogil
    cdef int divide(self, const Node* node, Split* split) except -1 nogil
