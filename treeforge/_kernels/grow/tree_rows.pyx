from libc.stdint cimport INT32_MAX
from libc.string cimport memcpy, memset

from treeforge._kernels.common.numbers cimport exponent_above, power_of_two
from treeforge._kernels.simd.vectors cimport PADDING, simd

cdef enum:
    LISTS_AT_ONCE = 3


cdef class TreeRows(Workspace):
    """The rows that a tree grows on, in parallel lists: their numbers, their whole weights, and any labels.

    A node is the same stretch of every list. Vectors read past the last of its rows, and use what they find as rows,
    so only rows of the table may stand there.
    """

    def __init__(self, Py_ssize_t capacity, const int32_t[:, ::1] labels):
        self.capacity, self.pitch, self.labels = capacity, capacity + PADDING, labels
        self.n_lists = FIRST_LABEL_LIST + (0 if labels is None else labels.shape[1])
        self.lists = <int32_t*>self.reserve((1 + self.n_lists + LISTS_AT_ONCE) * self.pitch, sizeof(int32_t))
        self.lists += self.pitch  # past the counts
        self.swaps.places = self.lists + self.n_lists * self.pitch

    cdef void start_tree(self, Weights weights) noexcept nogil:
        """List the rows of positive weight."""
        cdef int32_t* rows = self.lists
        cdef int32_t* counts = self.lists + COUNT_LIST * self.pitch
        cdef int32_t* labels = self.lists + FIRST_LABEL_LIST * self.pitch
        cdef Py_ssize_t i, output, n = 0
        cdef int32_t whole_total = 0, largest_count = 1 if weights.whole else 0
        cdef double total = 0
        if weights.whole:
            memcpy(counts, weights.whole, self.capacity * sizeof(int32_t))  # where a vector may run over their end
            n = simd.select(counts, self.capacity, 1, INT32_MAX, rows)
            memset(rows + n, 0, PADDING * sizeof(int32_t))  # the selection has left others there
            for i in range(n):
                counts[i] = weights.whole[rows[i]]
                whole_total, largest_count = whole_total + counts[i], max(largest_count, counts[i])
            total = whole_total
        for i in range(0 if weights.whole else self.capacity):
            rows[n], total = i, total + weights.real[i]
            n += weights.real[i] > 0
        for output in range(self.n_lists - FIRST_LABEL_LIST):
            for i in range(n):
                labels[output * self.pitch + i] = self.labels[rows[i], output]
        self.first_moved = COUNT_LIST if whole_total > n else ROW_LIST
        self.n, self.weights, self.largest_count = n, weights, largest_count
        self.scale = 1 if weights.whole else power_of_two(-exponent_above(total))
        self.total_weight = total * self.scale

    cdef int partition(self, int start, int n, const int32_t* codes, int32_t cut) noexcept nogil:
        """Move a node's rows whose code is below `cut` to its front, and return their number."""
        cdef int32_t* scratch = self.lists + self.n_lists * self.pitch
        cdef Py_ssize_t first = self.first_moved, count
        cdef int n_left = 0
        if is_swapped(n):
            n_left = simd.find_swaps(codes, n, cut, &self.swaps)
            simd.swap_items(&self.swaps, self.lists + first * self.pitch + start, self.n_lists - first, self.pitch)
            return n_left
        while first < self.n_lists:
            count = min(self.n_lists - first, <Py_ssize_t>LISTS_AT_ONCE)
            n_left = simd.partition(codes, n, cut, self.lists + first * self.pitch + start, count, self.pitch, scratch)
            first += count
        return n_left
