from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.grow.batch_features cimport BatchFeatures
from treeforge._kernels.grow.criteria.base cimport Criterion
from treeforge._kernels.grow.nodes cimport Node, Split
from treeforge._kernels.grow.splitter cimport Splitter
from treeforge._kernels.grow.tree_rows cimport TreeRows
from treeforge._kernels.grow.waiting_nodes cimport WaitingNodes
from treeforge._kernels.simd.vectors cimport MOST_LANES, Batch


cdef class BatchSplitter(Workspace):
    cdef Splitter splitter
    cdef Criterion criterion
    cdef TreeRows tree_rows
    cdef BatchFeatures features
    cdef WaitingNodes waiting
    cdef int most_rows

    cdef Batch batch
    cdef Node nodes[MOST_LANES]
    cdef unsigned undecided  # a bit for each node that is left to `splitter`; `batch.decided` has those with a cut

    cdef int start_tree(self) noexcept nogil
    cdef int find_cuts(self) except -1 nogil
    cdef int divide(self, int lane, Split* split) except -1 nogil


cdef bint can_batch(Splitter splitter, settings) except -1
