from libc.string cimport memcpy, memset

from treeforge._kernels.simd.compiler cimport trailing_zeros64


cdef class WaitingNodes(Workspace):
    """Small nodes, in piles of about one size, until there are enough for a batch.

    The lowest full pile is taken first. It gives at most two children for each lane, so no pile outgrows three batches.
    """

    def __init__(self, Py_ssize_t lanes):
        cdef int n, pile = 0, smallest = 0
        for n in range(BATCH_ROWS + 1):
            if 4 * n > 5 * smallest:  # a batch costs as much as if all its nodes were the largest
                pile, smallest = pile + 1, n
            self.pile_of[n] = pile
        self.lanes, self.pitch = lanes, 3 * lanes + 1
        self.piles = <Node*>self.reserve((pile + 1) * self.pitch, sizeof(Node))

    cdef void clear(self) noexcept nogil:
        memset(self.heights, 0, sizeof(self.heights))
        self.full = 0

    cdef int take(self, Node* batch) noexcept nogil:
        """Take a batch from a full pile, or else the largest nodes that are left. Return their number."""
        cdef Py_ssize_t size, count = 0, pile = trailing_zeros64(self.full) if self.full else MAX_PILES - 1
        while pile >= 0 and count < self.lanes:
            size = min(self.heights[pile], self.lanes - count)
            self.heights[pile] -= size
            if size:
                memcpy(batch + count, self.piles + pile * self.pitch + self.heights[pile], size * sizeof(Node))
            self.full &= ~(<uint64_t>(self.heights[pile] < self.lanes) << pile)
            count, pile = count + size, pile - 1
        return count
