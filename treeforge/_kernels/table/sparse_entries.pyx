from libc.stdint cimport INT32_MAX
from libc.string cimport memset

from treeforge._kernels.common.addresses cimport address
from treeforge._kernels.common.numbers cimport bit_length

cdef enum:
    ENTRIES_PER_STEP = 2  # so many are filtered in the time of one look into a bitmap, or one step of a bisection
    SHORT_COLUMN = 16  # entries, which are filtered however small the node


cdef class SparseEntries(Workspace):
    """One thread's finder of the entries that a sparse column has in a node."""

    def __init__(self, table, index):
        self.table, self.data, self.indptr, self.n_rows = table, table.data, table.indptr, table.shape[0]
        self.indices = <const int32_t*>address(table.indices)
        self.codes, self.bitmap_of, self.bitmaps = index.codes, index.bitmap_of, index.bitmaps
        self.places, self.first_place = <int32_t*>self.reserve(self.n_rows, sizeof(int32_t)), 1
        self.positions = <int32_t*>self.reserve(ENTRIES_AT_ONCE + self.n_rows, sizeof(int32_t))
        self.entries = <int64_t*>self.reserve(ENTRIES_AT_ONCE + self.n_rows, sizeof(int64_t))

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

    cdef int find(self, const int32_t* features, int n_features, Found* columns) noexcept nogil:
        """Find the entries of as many features as there is room for, and return how many. That is at least one."""
        cdef int32_t* positions = self.positions
        cdef int32_t first_place = self.first_place
        cdef Py_ssize_t i, count, k = 0, n_found = 0
        while k < n_features and n_found < ENTRIES_AT_ONCE:
            count = find_column(self, features[k], self.entries + n_found)
            columns[k] = Found(features[k], n_found, count)
            n_found += count
            k += 1
        for i in range(n_found):
            positions[i] = self.places[self.indices[self.entries[i]]] - first_place
        return k

    cdef void read_values(self, const Found* column, double* values) noexcept nogil:
        """Write the entries' values, and then a zero for all the other rows."""
        cdef const int64_t* entries = self.entries + column.first
        cdef Py_ssize_t i
        for i in range(column.count):
            values[i] = self.data[entries[i]]
        values[column.count] = 0

    cdef void read_codes(self, const Found* column, int32_t* codes) noexcept nogil:
        """Likewise."""
        cdef const int64_t* entries = self.entries + column.first
        cdef const int32_t* source = &self.codes[column.feature]  # each earlier column has a code for its zero
        cdef Py_ssize_t i, count = column.count
        for i in range(count):
            codes[i] = source[entries[i]]
        codes[count] = source[self.indptr[column.feature + 1]]


cdef inline Py_ssize_t find_column(SparseEntries self, Py_ssize_t feature, int64_t* entries) noexcept nogil:
    """Go through the column's entries or the node's rows, whichever is quicker."""
    cdef int64_t start = self.indptr[feature], length = self.indptr[feature + 1] - start
    if length > <int64_t>self.n * ENTRIES_PER_STEP + SHORT_COLUMN:
        if self.bitmap_of[feature] >= 0:
            return look_up_rows(self, &self.bitmaps[self.bitmap_of[feature], 0, 0], start, entries)
        if length > <int64_t>self.n * ENTRIES_PER_STEP * bit_length(length):
            return bisect_rows(self, start, length, entries)
    return filter_entries(self, start, start + length, entries)


cdef inline Py_ssize_t filter_entries(SparseEntries self, int64_t start, int64_t stop, int64_t* entries) noexcept nogil:
    cdef const uint32_t* places = <uint32_t*>self.places
    cdef uint32_t last_outside = self.first_place - 1
    cdef const int32_t* indices = self.indices
    cdef Py_ssize_t entry, count = 0
    for entry in range(start, stop):
        entries[count] = entry
        count += last_outside < places[indices[entry]]
    return count


cdef inline Py_ssize_t look_up_rows(
    SparseEntries self, const uint32_t* bitmap, int64_t start, int64_t* entries
) noexcept nogil:
    cdef const uint32_t* block
    cdef size_t row
    cdef Py_ssize_t i, count = 0
    for i in range(self.n):
        entries[count] = row = self.rows[i]
        count += bitmap[2 * (row >> 5)] >> (row & 31) & 1
    for i in range(count):
        row = entries[i]
        block = bitmap + 2 * (row >> 5)
        entries[i] = start + block[1] + count_ones(block[0] & ((1U << (row & 31)) - 1))
    return count


cdef inline uint32_t count_ones(uint32_t bits) noexcept nogil:
    """The compiler's own is a call into a library, unless it may assume a newer processor."""
    bits -= bits >> 1 & 0x55555555U
    bits = (bits & 0x33333333U) + (bits >> 2 & 0x33333333U)
    return ((bits + (bits >> 4)) & 0x0F0F0F0FU) * 0x01010101U >> 24


cdef inline Py_ssize_t bisect_rows(SparseEntries self, int64_t start, int64_t length, int64_t* entries) noexcept nogil:
    """All rows take a step together, so that no read waits for another."""
    cdef const int32_t* rows = self.rows
    cdef const int32_t* indices = self.indices
    cdef int64_t half, entry
    cdef Py_ssize_t i, count = 0, n = self.n
    for i in range(n):
        entries[i] = start
    while length > 1:
        half = length // 2
        for i in range(n):
            entries[i] += half & -<int64_t>(indices[entries[i] + half] <= rows[i])
        length -= half
    for i in range(n):
        entries[count] = entry = entries[i]
        count += indices[entry] == rows[i]
    return count
