from libc.stdint cimport int32_t, uint8_t

from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.grow.constant_features cimport Stretch
from treeforge._kernels.simd.vectors cimport Swaps


cdef class SubtreeCodes(Workspace):
    cdef const uint8_t[:, ::1] by_row
    cdef Py_ssize_t n_words, capacity, pitch
    cdef int32_t* lists  # one for each word, `pitch` apart; each ends in room for partitioning a few rows
    cdef int batch_rows  # nodes of up to so many rows are split in batches, and leave their codes behind
    cdef Stretch subtree
    cdef int32_t* words  # where the node starts in the first list; NULL if it is too large

    cdef void start_tree(self) noexcept nogil
    cdef void visit(self, const int32_t* rows, int start, int n) noexcept nogil
    cdef void partition(self, int n, const int32_t* codes, int32_t cut, const Swaps* swaps) noexcept nogil
