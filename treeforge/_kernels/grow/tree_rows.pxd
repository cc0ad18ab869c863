from libc.stdint cimport int32_t

from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.simd.vectors cimport Swaps

cdef enum:
    COUNT_LIST = -1  # it lies before the rows, so that it is easily left out
    ROW_LIST, FIRST_LABEL_LIST

cdef enum:
    MIN_SWAPPED_ROWS = 17  # fewer take a shuffle or two
    MAX_SWAPPED_ROWS = 1 << 15  # more must stay in the order of the table, to stream through it


cdef struct Weights:  # of all the table's rows, for one tree
    const int32_t* whole  # NULL if they are real
    const double* real


cdef class TreeRows(Workspace):
    cdef Py_ssize_t capacity, n_lists, pitch
    cdef int32_t* lists  # `pitch` apart, and then some for partitioning
    cdef const int32_t[:, ::1] labels
    cdef Swaps swaps  # of the node last swapped

    cdef int n
    cdef Py_ssize_t first_moved  # of the lists; counts that are all one, or unused, need no partitioning
    cdef Weights weights
    cdef int32_t largest_count  # zero if the weights are real
    cdef double scale  # a power of two that keeps sums of real weights from underflowing
    cdef double total_weight  # times `scale`

    cdef void start_tree(self, Weights weights) noexcept nogil
    cdef int partition(self, int start, int n, const int32_t* codes, int32_t cut) noexcept nogil


cdef inline bint is_swapped(int n) noexcept nogil:
    """Whether a node of `n` rows is partitioned by swaps, or else stably.

    Sums of floats depend on the order of the rows, so nothing but the node's size may decide this.
    """
    return MIN_SWAPPED_ROWS <= n <= MAX_SWAPPED_ROWS
