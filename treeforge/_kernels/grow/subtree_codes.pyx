from treeforge._kernels.grow.constant_features cimport holds
from treeforge._kernels.grow.tree_rows cimport MAX_SWAPPED_ROWS, is_swapped
from treeforge._kernels.simd.vectors cimport PADDING, simd

cdef enum:
    ROWS_AT_ONCE = 128


cdef class SubtreeCodes(Workspace):
    """A copy of the codes of a subtree that fits the cache, which is partitioned along with its rows.

    Each word of a row of `Ranks.by_row` goes to a list of its own. A node then finds a feature's codes side by side.
    """

    def __init__(self, const uint8_t[:, ::1] by_row, Py_ssize_t n_bytes):
        self.by_row, self.n_words = by_row, by_row.shape[1] // 4
        self.capacity = min(by_row.shape[0], n_bytes // by_row.shape[1], <Py_ssize_t>MAX_SWAPPED_ROWS)
        self.pitch = (self.capacity + 2 * PADDING + 15) & ~15 | 16  # an odd number of cache lines spreads them out
        self.lists = <int32_t*>self.reserve(self.n_words * self.pitch, sizeof(int32_t))

    cdef void start_tree(self) noexcept nogil:
        self.subtree = Stretch(0, 0)

    cdef void visit(self, const int32_t* rows, int start, int n) noexcept nogil:
        self.words = NULL
        if not self.batch_rows < n <= self.capacity:
            return
        if not holds(self.subtree, Stretch(start, start + n)):
            self.subtree = Stretch(start, start + n)
            copy_rows(&self.by_row[0, 0], self.n_words, rows, n, self.lists, self.pitch)
        self.words = self.lists + start - self.subtree.start

    cdef void partition(self, int n, const int32_t* codes, int32_t cut, const Swaps* swaps) noexcept nogil:
        """As `TreeRows.partition` has just done for the node last visited."""
        if self.words and is_swapped(n):
            simd.swap_items(swaps, self.words, self.n_words, self.pitch)
        elif self.words and n > 2:  # a single row's codes are never read
            simd.partition(codes, n, cut, self.words, self.n_words, self.pitch, self.lists + self.capacity + PADDING)


cdef inline void copy_rows(
    const uint8_t* by_row, Py_ssize_t n_words, const int32_t* rows, Py_ssize_t n, int32_t* lists, Py_ssize_t pitch
) noexcept nogil:
    """A few rows at a time, so that they stay in the cache from their first word to their last."""
    cdef Py_ssize_t word, size, start = 0
    while start < n:
        size = min(n - start, <Py_ssize_t>ROWS_AT_ONCE)
        for word in range(n_words):
            simd.gather(by_row + 4 * word, 4 * n_words, 0, -1, rows + start, size, lists + word * pitch + start)
        start += size
