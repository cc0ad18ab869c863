from libc.stdint cimport uintptr_t

from treeforge._kernels.common.numbers cimport bit_length
from treeforge._kernels.table.cells cimport FLOAT32, FLOAT64, CellType, cell_type, read_cell


cdef class Columns(Workspace):
    """One thread's reader of the user's own values, dense or compressed by column."""

    def __init__(self, table):
        self.table = table
        self.n_rows, self.n_features = table.shape
        self.is_sparse = hasattr(table, "indptr")
        if self.is_sparse:
            self.data, self.indices, self.indptr = table.data, table.indices, table.indptr
            self.place = <int32_t*>self.reserve(self.n_rows, sizeof(int32_t))
            self.offsets = <int32_t*>self.reserve(self.n_rows, sizeof(int32_t))
            self.positions = <int32_t*>self.reserve(self.n_rows, sizeof(int32_t))
            return

        cdef Py_ssize_t row_stride, column_stride, column, feature = 0
        cdef const char* data
        cdef CellType kind
        self.cells = <Cells*>self.reserve(self.n_features, sizeof(Cells))
        for block in table.blocks:
            data, kind = <const char*><uintptr_t>block.ctypes.data, cell_type(block.dtype)
            row_stride, column_stride = block.strides
            for column in range(block.shape[1]):
                self.cells[feature] = Cells(data + column * column_stride, row_stride, kind)
                feature += 1

    cdef void start_node(self, const int32_t* rows, int n) noexcept nogil:
        """Call before reading a node, and `end_node` after."""
        cdef int i
        for i in range(n if self.is_sparse else 0):
            self.place[rows[i]] = i + 1

    cdef void end_node(self, const int32_t* rows, int n) noexcept nogil:
        cdef int i
        for i in range(n if self.is_sparse else 0):
            self.place[rows[i]] = 0

    cdef int find(self, int feature, const int32_t* rows, int n) noexcept nogil:
        """How many of the node's rows the column has entries for. If it is sparse, `positions` says which."""
        if not self.is_sparse:
            return n
        cdef int64_t start = self.indptr[feature], stop = self.indptr[feature + 1]
        cdef int i, count = 0
        if stop - start <= <int64_t>n * (bit_length(count_candidates(self, feature) | 1) + 2):
            for i in range(stop - start):
                self.offsets[count] = i
                count += self.place[self.indices[start + i]] > 0
            for i in range(count):
                self.positions[i] = self.place[self.indices[start + self.offsets[i]]] - 1
        else:
            bisect(self, feature, rows, n, self.offsets)
            for i in range(n):
                self.offsets[count], self.positions[count] = self.offsets[i], i
                count += self.indices[start + self.offsets[i]] == rows[i]
        return count

    cdef void read(self, int feature, const int32_t* rows, int count, double* values) noexcept nogil:
        """Write the values just found. In a sparse column one more, a zero, stands for all the other rows."""
        cdef Cells cells
        cdef int i
        if self.is_sparse:
            for i in range(count):
                values[i] = self.data[self.indptr[feature] + self.offsets[i]]
            values[count] = 0
            return
        cells = self.cells[feature]
        if cells.type == FLOAT32:  # with the type spelt out, the loop has no choice left in it
            read_rows(Cells(cells.data, cells.stride, FLOAT32), rows, count, values)
        elif cells.type == FLOAT64:
            read_rows(Cells(cells.data, cells.stride, FLOAT64), rows, count, values)
        else:
            read_rows(cells, rows, count, values)

    cdef double value(self, int feature, int32_t row) noexcept nogil:
        if not self.is_sparse:
            return read_cell(self.cells[feature], row)
        cdef int64_t start = self.indptr[feature]
        cdef int32_t offset
        if start == self.indptr[feature + 1]:
            return 0
        bisect(self, feature, &row, 1, &offset)
        return self.data[start + offset] if self.indices[start + offset] == row else 0


cdef inline void read_rows(Cells cells, const int32_t* rows, Py_ssize_t n, double* values) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        values[i] = read_cell(cells, rows[i])


cdef inline int count_candidates(Columns columns, int feature) noexcept nogil:
    """The entries among which a row's may be. In a nearly full column, it is not far before the row's own number."""
    cdef int64_t n_entries = columns.indptr[feature + 1] - columns.indptr[feature]
    return min(n_entries, columns.n_rows - n_entries + 1)


cdef inline void bisect(Columns columns, int feature, const int32_t* rows, int n, int32_t* offsets) noexcept nogil:
    """Where each row's entry is, if it has one. All rows take a step together, so that no read waits for another."""
    cdef const int32_t* indices = &columns.indices[columns.indptr[feature]]
    cdef int32_t n_entries = columns.indptr[feature + 1] - columns.indptr[feature], n_zeros = columns.n_rows - n_entries
    cdef int32_t half, size = count_candidates(columns, feature)
    cdef Py_ssize_t i
    for i in range(n):
        offsets[i] = max(0, min(rows[i] - n_zeros, n_entries - size))
    while size > 1:
        half = size // 2
        for i in range(n):
            offsets[i] += half & -<int32_t>(indices[offsets[i] + half] <= rows[i])
        size -= half
