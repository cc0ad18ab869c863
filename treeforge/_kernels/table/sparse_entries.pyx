from libc.stdint cimport INT32_MAX
from libc.string cimport memset

from treeforge._kernels.common.numbers cimport bit_length


cdef class SparseEntries(Workspace):
    """One thread's finder of the entries that a sparse column has in a node."""

    def __init__(self, table, index):
        self.data, self.indices, self.indptr, self.n_rows = table.data, table.indices, table.indptr, table.shape[0]
        self.codes, self.bitmap_of, self.bitmaps = index.codes, index.bitmap_of, index.bitmaps
        self.places, self.first_place = <int32_t*>self.reserve(self.n_rows, sizeof(int32_t)), 1
        self.positions = <int32_t*>self.reserve(self.n_rows, sizeof(int32_t))
        self.offsets = <int32_t*>self.reserve(self.n_rows, sizeof(int32_t))

    cdef void start_node(self, const int32_t* rows, int n) noexcept nogil:
        """Each node's places lie above those of the last, which therefore need no clearing."""
        cdef int32_t* places = self.places
        cdef int32_t i, first = self.first_place + self.n
        if first > INT32_MAX - n:
            memset(places, 0, self.n_rows * sizeof(int32_t))
            first = 1
        for i in range(n):
            places[rows[i]] = first + i
        self.rows, self.n, self.first_place = rows, n, first

    cdef int find(self, int32_t feature) noexcept nogil:
        """Go through the column's entries or the node's rows, whichever is quicker. Return how many they share."""
        cdef int64_t start = self.indptr[feature]
        cdef int length = self.indptr[feature + 1] - start
        if length == 0:
            self.count = 0
        elif length > self.n and self.bitmap_of[feature] >= 0:
            self.count = look_up_rows(self, &self.bitmaps[self.bitmap_of[feature], 0, 0])
        elif length > <int64_t>self.n * (bit_length(length) + 2):
            self.count = bisect_rows(self, &self.indices[start], length)
        else:
            self.count = filter_entries(self, &self.indices[start], length)
        self.feature = feature
        return self.count

    cdef void read_values(self, double* values) noexcept nogil:
        """Write the values just found, and then a zero for all the other rows."""
        cdef const double* column = &self.data[self.indptr[self.feature]]
        cdef Py_ssize_t i
        for i in range(self.count):
            values[i] = column[self.offsets[i]]
        values[self.count] = 0

    cdef void read_codes(self, int32_t* codes) noexcept nogil:
        """Likewise."""
        cdef const int32_t* column = &self.codes[self.indptr[self.feature] + self.feature]
        cdef Py_ssize_t i, count = self.count
        for i in range(count):
            codes[i] = column[self.offsets[i]]
        codes[count] = self.codes[self.indptr[self.feature + 1] + self.feature]


cdef inline int filter_entries(SparseEntries self, const int32_t* indices, Py_ssize_t length) noexcept nogil:
    cdef const int32_t* places = self.places
    cdef int32_t* positions = self.positions
    cdef int32_t* offsets = self.offsets
    cdef int32_t position, first = self.first_place
    cdef Py_ssize_t i, count = 0
    for i in range(length):
        position = places[indices[i]] - first
        positions[count], offsets[count] = position, i
        count += position >= 0
    return count


cdef inline int look_up_rows(SparseEntries self, const uint32_t* bitmap) noexcept nogil:
    cdef const int32_t* rows = self.rows
    cdef int32_t* positions = self.positions
    cdef int32_t* offsets = self.offsets
    cdef const uint32_t* block
    cdef uint32_t row
    cdef Py_ssize_t i, count = 0
    for i in range(self.n):
        row, positions[count] = rows[i], i
        count += bitmap[2 * <size_t>(row >> 5)] >> (row & 31) & 1
    for i in range(count):
        row = rows[positions[i]]
        block = bitmap + 2 * <size_t>(row >> 5)
        offsets[i] = block[1] + count_ones(block[0] & ((1U << (row & 31)) - 1))
    return count


cdef inline uint32_t count_ones(uint32_t bits) noexcept nogil:
    """The compiler's own is a call into a library, unless it may assume a newer processor."""
    bits -= bits >> 1 & 0x55555555U
    bits = (bits & 0x33333333U) + (bits >> 2 & 0x33333333U)
    return ((bits + (bits >> 4)) & 0x0F0F0F0FU) * 0x01010101U >> 24


cdef inline int bisect_rows(SparseEntries self, const int32_t* indices, int32_t length) noexcept nogil:
    """All rows take a step together, so that no read waits for another."""
    cdef const int32_t* rows = self.rows
    cdef int32_t* offsets = self.offsets
    cdef int32_t half, offset
    cdef Py_ssize_t i, count = 0, n = self.n
    memset(offsets, 0, n * sizeof(int32_t))
    while length > 1:
        half = length // 2
        for i in range(n):
            offsets[i] += half & -<int32_t>(indices[offsets[i] + half] <= rows[i])
        length -= half
    for i in range(n):
        offset = offsets[i]
        offsets[count], self.positions[count] = offset, i
        count += indices[offset] == rows[i]
    return count
