from libc.stdint cimport int32_t

from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.grow.batch_splitter cimport BatchSplitter
from treeforge._kernels.grow.criteria.base cimport Criterion
from treeforge._kernels.grow.limits cimport Limits
from treeforge._kernels.grow.nodes cimport Node, Split
from treeforge._kernels.grow.splitter cimport Splitter


cdef struct Candidate:  # a node whose split is found, but not yet part of the tree
    Node node
    int32_t split
    double decrease


cdef class Grower(Workspace):
    cdef Splitter splitter
    cdef BatchSplitter batches  # None where it does not serve
    cdef Criterion criterion
    cdef Limits* limits
    cdef int max_depth, max_leaf_nodes, min_samples_split
    cdef double min_weight_fraction_leaf, min_impurity_decrease

    cdef const int32_t[::1] whole_weights
    cdef const double[::1] real_weights
    cdef Node* stack
    cdef Candidate* heap
    cdef Split* splits
    cdef int32_t n_found  # best-first growth finds more splits than it keeps
    cdef int32_t n_splits
    cdef int32_t root_split
    cdef Node root
