from libc.stdint cimport uint32_t

from treeforge._kernels.grow.constant_features cimport holds
from treeforge._kernels.simd.compiler cimport prefetch
from treeforge._kernels.simd.vectors cimport PADDING, simd

cdef enum:
    LOOKAHEAD = 8  # rows
    CACHE_LINE = 64


cdef class SubtreeCodes(Workspace):
    """A copy of the codes of a subtree that fits the cache, which is partitioned along with its rows.

    Each word of a row of `Ranks.by_row` goes to a list of its own. A node then finds a feature's codes side by side.
    """

    def __init__(self, const uint8_t[:, ::1] by_row, Py_ssize_t n_bytes):
        self.by_row, self.n_words = by_row, by_row.shape[1] // 4
        self.capacity = min(by_row.shape[0], n_bytes // by_row.shape[1])
        self.pitch = (self.capacity + PADDING + 15) & ~15 | 16  # an odd number of cache lines spreads the lists out
        self.lists = <int32_t*>self.reserve(2 * self.n_words * self.pitch, sizeof(int32_t))

    cdef void start_tree(self) noexcept nogil:
        self.subtree = Stretch(0, 0)

    cdef void visit(self, const int32_t* rows, int start, int n) noexcept nogil:
        self.words = NULL
        if n > self.capacity:
            return
        if not holds(self.subtree, Stretch(start, start + n)):
            self.subtree = Stretch(start, start + n)
            copy_rows(&self.by_row[0, 0], self.n_words, rows, n, self.lists, self.pitch)
        self.words = self.lists + start - self.subtree.start

    cdef void partition(self, int n, const int32_t* codes, int32_t cut) noexcept nogil:
        """As `TreeRows.partition` does for the node last visited."""
        if self.words and n > 2:  # a single row's codes are never read
            simd.partition(codes, n, cut, self.words, self.n_words, self.pitch, self.lists + self.n_words * self.pitch)


cdef inline void copy_rows(
    const uint8_t* by_row, Py_ssize_t n_words, const int32_t* rows, Py_ssize_t n, int32_t* lists, Py_ssize_t pitch
) noexcept nogil:
    cdef Py_ssize_t i, word, line, row_bytes = 4 * n_words
    cdef const uint8_t* b
    for i in range(n):
        b = by_row + rows[min(i + LOOKAHEAD, n - 1)] * row_bytes
        for line in range((row_bytes + CACHE_LINE - 1) // CACHE_LINE):
            prefetch(b + line * CACHE_LINE)
        prefetch(b + row_bytes - 1)
        for word in range(n_words):
            b = by_row + rows[i] * row_bytes + 4 * word
            lists[word * pitch + i] = b[0] | b[1] << 8 | b[2] << 16 | <uint32_t>b[3] << 24
