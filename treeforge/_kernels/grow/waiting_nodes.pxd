from libc.stdint cimport int32_t, uint8_t, uint64_t

from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.grow.nodes cimport Node
from treeforge._kernels.simd.vectors cimport BATCH_ROWS

cdef enum:
    MAX_PILES = 32


cdef class WaitingNodes(Workspace):
    cdef Py_ssize_t lanes, pitch
    cdef uint8_t pile_of[BATCH_ROWS + 1]  # each size of node
    cdef int32_t heights[MAX_PILES]
    cdef Node* piles  # `pitch` apart
    cdef uint64_t full  # a bit for each pile that fills a batch

    cdef void clear(self) noexcept nogil
    cdef int take(self, Node* batch) noexcept nogil


cdef inline void add_if(WaitingNodes self, Node node, bint condition) noexcept nogil:
    """With no branch for the condition, which is hard to foresee."""
    cdef Py_ssize_t pile = self.pile_of[node.n], height = self.heights[pile]
    self.piles[pile * self.pitch + height] = node
    self.heights[pile] = height = height + condition
    self.full |= <uint64_t>(height >= self.lanes) << pile
