from libc.stdint cimport uintptr_t

from treeforge._kernels.table.cells cimport FLOAT32, FLOAT64, CellType, cell_type, read_cell


cdef class Columns(Workspace):
    """One thread's reader of the user's own values, dense or compressed by column."""

    def __init__(self, table):
        self.table = table
        self.n_rows, self.n_features = table.shape
        self.is_sparse = hasattr(table, "indptr")
        if self.is_sparse:
            self.data, self.indices, self.indptr = table.data, table.indices, table.indptr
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

    cdef void read(self, int feature, const int32_t* rows, int n, double* values) noexcept nogil:
        """Only for a dense table."""
        cdef Cells cells = self.cells[feature]
        if cells.type == FLOAT32:  # with the type spelt out, the loop has no choice left in it
            read_rows(Cells(cells.data, cells.stride, FLOAT32), rows, n, values)
        elif cells.type == FLOAT64:
            read_rows(Cells(cells.data, cells.stride, FLOAT64), rows, n, values)
        else:
            read_rows(cells, rows, n, values)

    cdef double value(self, int feature, int32_t row) noexcept nogil:
        if not self.is_sparse:
            return read_cell(self.cells[feature], row)
        cdef int64_t entry = self.indptr[feature], length = self.indptr[feature + 1] - entry
        if length == 0:
            return 0
        # In a nearly full column, a row's entry is not far before the row's own number.
        cdef int64_t half, n_zeros = self.n_rows - length, size = min(length, n_zeros + 1)
        entry += max(0, min(row - n_zeros, length - size))
        while size > 1:
            half = size // 2
            entry += half & -<int64_t>(self.indices[entry + half] <= row)
            size -= half
        return self.data[entry] if self.indices[entry] == row else 0


cdef inline void read_rows(Cells cells, const int32_t* rows, Py_ssize_t n, double* values) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        values[i] = read_cell(cells, rows[i])
