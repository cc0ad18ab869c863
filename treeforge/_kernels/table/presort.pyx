"""Filling a table of rank codes; _training/ranks.py lays it out and shares the work among threads."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.numbers cimport bit_length
from treeforge._kernels.common.sorting cimport Sorter
from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.table.cells cimport Cells, read_cell
from treeforge._kernels.table.columns cimport Columns
from treeforge._kernels.table.ranking cimport Ranking, rank

cdef enum:
    TILE_ROWS = 128  # rows of a transposition that stay in the first-level cache


cdef class Presorter(Workspace):
    """One thread's buffers for ranking up to `group_size` columns at a time."""

    cdef Columns columns
    cdef Sorter sorter
    cdef double* values
    cdef int32_t* codes

    def __init__(self, Columns columns, Py_ssize_t group_size):
        self.columns, self.sorter = columns, Sorter(columns.n_rows)
        self.values = <double*>self.reserve(group_size * columns.n_rows, sizeof(double))
        self.codes = <int32_t*>self.reserve(columns.n_rows, sizeof(int32_t))

    def rank(
        self, const int64_t[::1] features, uint8_t[:, ::1] by_column, uint8_t[::1] widths, uint8_t[::1] has_missing
    ):
        """Neighbouring columns are read together, since in a C-ordered array they share cache lines."""
        cdef Py_ssize_t n = self.columns.n_rows, member, feature, tile, row
        cdef Cells cells
        cdef Ranking ranking
        cdef int width
        with nogil:
            for tile in range(n // TILE_ROWS + 1):
                count_work(&self.sorter.work, TILE_ROWS * features.shape[0])
                for member in range(features.shape[0]):
                    cells = self.columns.cells[features[member]]
                    for row in range(tile * TILE_ROWS, min((tile + 1) * TILE_ROWS, n)):
                        self.values[member * n + row] = read_cell(cells, row)
            for member in range(features.shape[0]):
                feature = features[member]
                rank(self.values + member * n, n, self.codes, self.sorter, &ranking)
                width = (bit_length(ranking.highest | 1) + 7) // 8
                widths[feature], has_missing[feature] = width, ranking.has_missing
                count_work(&self.sorter.work, n)
                write_codes(self.codes, n, width, &by_column[feature, 0])


cdef inline void write_codes(const int32_t* codes, Py_ssize_t n, int width, uint8_t* column) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(n):
        write_four(codes[row], column + row * width)


cdef inline void write_four(uint32_t code, uint8_t* to) noexcept nogil:
    """Write a code of any width, little-endian. The next code, or padding, covers the excess."""
    to[0], to[1], to[2], to[3] = code, code >> 8, code >> 16, code >> 24


def transpose(
    const uint8_t[:, ::1] by_column,
    const uint8_t[::1] widths,
    uint8_t[:, ::1] by_row,
    Py_ssize_t start,
    Py_ssize_t stop,
):
    """Copy the codes of the rows from `start` to `stop`, so that each row has its own side by side."""
    cdef Py_ssize_t tile_stop, feature, row, width, offset, pitch = by_row.shape[1]
    cdef const uint8_t* column
    cdef const uint8_t* b
    cdef uint8_t* target = &by_row[0, 0]
    with nogil:
        while start < stop:
            tile_stop, offset = min(start + TILE_ROWS, stop), 0
            for feature in range(widths.shape[0]):
                column, width = &by_column[feature, 0], widths[feature]
                for row in range(start, tile_stop):
                    b = column + row * width
                    write_four(b[0] | b[1] << 8 | b[2] << 16 | <uint32_t>b[3] << 24, target + row * pitch + offset)
                offset += width
            start = tile_stop
