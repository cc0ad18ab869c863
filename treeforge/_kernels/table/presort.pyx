"""Filling a table of rank codes; _training/ranks.py lays it out and shares the work among threads."""

from cython cimport floating
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from treeforge._kernels.common.addresses cimport address
from treeforge._kernels.common.interrupt cimport count_work
from treeforge._kernels.common.numbers cimport bit_length
from treeforge._kernels.common.sorting cimport Sorter
from treeforge._kernels.common.workspace cimport Workspace
from treeforge._kernels.simd.compiler cimport CACHE_LINE, prefetch_far
from treeforge._kernels.simd.vectors cimport PADDING
from treeforge._kernels.table.cells cimport FLOAT32, FLOAT64, Cells, read_cell
from treeforge._kernels.table.columns cimport Columns
from treeforge._kernels.table.ranking cimport Ranking, rank, rank_singles

import numpy as np

cdef enum:
    TILE_ROWS = 128  # rows of a transposition that stay in the first-level cache


cdef class Presorter(Workspace):
    """One thread's buffers for ranking up to `group_size` columns at a time, as floats of `value_bytes`."""

    cdef Columns columns
    cdef Sorter sorter
    cdef bint holds_singles
    cdef void* values
    cdef int32_t* codes

    def __init__(self, Columns columns, Py_ssize_t group_size, Py_ssize_t value_bytes):
        self.columns, self.sorter, self.holds_singles = columns, Sorter(columns.n_rows), value_bytes == sizeof(float)
        self.buffers.append(values := np.empty((group_size * columns.n_rows + PADDING) * value_bytes, np.uint8))
        self.values = address(values)  # all are written, so they need neither clearing nor fresh pages
        self.codes = <int32_t*>self.reserve(columns.n_rows, sizeof(int32_t))

    def rank(
        self,
        const int64_t[::1] features,
        uint8_t[:, ::1] by_column,
        uint8_t[::1] bits,
        uint8_t[::1] has_missing,
        list values,
    ):
        """Unless `values` is empty, each feature's place in it gets the value of each of its codes."""
        cdef bint keeps_values = len(values) > 0
        cdef Py_ssize_t n = self.columns.n_rows, member, feature
        cdef float* singles = <float*>self.values
        cdef double* doubles = <double*>self.values
        cdef Ranking ranking
        with nogil:
            if self.holds_singles:
                read_group(self.columns, features, singles, &self.sorter.work)
            else:
                read_group(self.columns, features, doubles, &self.sorter.work)
            for member in range(features.shape[0]):
                if self.holds_singles:
                    rank_singles(singles + member * n, n, self.codes, self.sorter, &ranking)
                else:
                    rank(doubles + member * n, n, self.codes, self.sorter, &ranking)
                feature = features[member]
                bits[feature], has_missing[feature] = bit_length(ranking.highest | 1), ranking.has_missing
                count_work(&self.sorter.work, n)
                write_codes(self.codes, n, (bits[feature] + 7) // 8, &by_column[feature, 0])
                if keeps_values:
                    with gil:
                        if self.holds_singles:
                            values[feature] = list_values(singles + member * n, self.codes, n, ranking.highest + 1)
                        else:
                            values[feature] = list_values(doubles + member * n, self.codes, n, ranking.highest + 1)


cdef list_values(const floating* values, const int32_t* codes, Py_ssize_t n, Py_ssize_t n_codes):
    array = np.empty(n_codes, np.float32 if floating is float else np.float64)
    cdef floating[::1] of_code = array
    cdef Py_ssize_t row
    with nogil:
        for row in range(n):
            of_code[codes[row]] = values[row]
    return array


cdef int read_group(Columns columns, const int64_t[::1] features, floating* values, int64_t* work) except -1 nogil:
    """Neighbouring columns are read together, since in a C-ordered array they share cache lines."""
    cdef Py_ssize_t n = columns.n_rows, n_members = features.shape[0], member, tile, start, stop
    cdef Cells cells
    for tile in range(n // TILE_ROWS + 1):
        count_work(work, TILE_ROWS * n_members)
        start, stop = tile * TILE_ROWS, min((tile + 1) * TILE_ROWS, n)
        for member in range(n_members):
            cells = columns.cells[features[member]]
            if n_members > 1:
                fetch_ahead(columns, features, member, sizeof(floating), stop)
            if cells.type == FLOAT32:  # with the type spelt out, the loop has no choice left in it
                read_tile(Cells(cells.data, cells.stride, FLOAT32), start, stop, values + member * n)
            elif cells.type == FLOAT64:
                read_tile(Cells(cells.data, cells.stride, FLOAT64), start, stop, values + member * n)
            else:
                read_tile(cells, start, stop, values + member * n)
    return 0


cdef inline void fetch_ahead(
    Columns columns, const int64_t[::1] features, Py_ssize_t member, Py_ssize_t item_size, Py_ssize_t start
) noexcept nogil:
    """Fetch this member's share of the next tile's rows. All at once, the processor would only wait for them."""
    cdef Py_ssize_t n_members = features.shape[0], other = 0, row, step = CACHE_LINE // item_size
    cdef Py_ssize_t stop = min(start + TILE_ROWS * (member + 1) // n_members, columns.n_rows)
    cdef Cells cells
    start += TILE_ROWS * member // n_members
    while other < n_members - 1 + step:  # a member in each cache line of a row, and the last
        cells, other = columns.cells[features[min(other, n_members - 1)]], other + step
        for row in range(start, stop):
            prefetch_far(cells.data + row * cells.stride)


cdef inline void read_tile(Cells cells, Py_ssize_t start, Py_ssize_t stop, floating* values) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(start, stop):
        values[row] = <floating>read_cell(cells, row)


cdef inline void write_codes(const int32_t* codes, Py_ssize_t n, int width, uint8_t* column) noexcept nogil:
    cdef Py_ssize_t row
    if width == 1:
        for row in range(n):
            column[row] = codes[row]
    elif width == 2:
        for row in range(n):
            column[2 * row], column[2 * row + 1] = codes[row], codes[row] >> 8
    else:
        for row in range(n):
            write_four(codes[row], column + row * width)


cdef inline void write_four(uint32_t code, uint8_t* to) noexcept nogil:
    """Write a code of any width, little-endian. The next code, or padding, covers the excess."""
    to[0], to[1], to[2], to[3] = code, code >> 8, code >> 16, code >> 24


def transpose(
    const uint8_t[:, ::1] by_column, const uint8_t[::1] bits, uint8_t[:, ::1] by_row, Py_ssize_t start, Py_ssize_t stop
):
    """Copy the codes of the rows from `start` to `stop`, so that each row has its own side by side."""
    cdef uint32_t codes[TILE_ROWS]
    cdef uint32_t words[TILE_ROWS]  # of each row, the `n_pending` bits that do not yet fill one
    cdef Py_ssize_t n, feature, row, width, offset, pitch = by_row.shape[1]
    cdef int n_pending
    with nogil:
        while start < stop:
            n, offset, n_pending = min(<Py_ssize_t>TILE_ROWS, stop - start), 0, 0
            for row in range(n):
                words[row] = 0
            for feature in range(bits.shape[0]):
                width = (bits[feature] + 7) // 8
                read_codes(&by_column[feature, start * width], n, width, codes)
                for row in range(n):
                    words[row] |= codes[row] << n_pending
                n_pending += bits[feature]
                if n_pending >= 32:
                    write_words(words, n, &by_row[start, offset], pitch)
                    offset, n_pending = offset + 4, n_pending - 32
                    for row in range(n):  # in two steps, since a shift by 32 is undefined
                        words[row] = codes[row] >> 1 >> bits[feature] - n_pending - 1
            if offset < pitch:
                write_words(words, n, &by_row[start, offset], pitch)
            start += n


cdef inline void read_codes(const uint8_t* column, Py_ssize_t n, int width, uint32_t* codes) noexcept nogil:
    """Also fetch the next tile's, since the processor cannot follow as many streams as a table has columns."""
    cdef uint32_t mask = (1ULL << 8 * width) - 1
    cdef const uint8_t* b
    cdef Py_ssize_t row, line
    for line in range(TILE_ROWS // CACHE_LINE + 1):
        prefetch_far(column + n * width + line * CACHE_LINE)
    if width == 1:
        for row in range(n):
            codes[row] = column[row]
    elif width == 2:
        for row in range(n):
            codes[row] = column[2 * row] | column[2 * row + 1] << 8
    else:
        for row in range(n):
            b = column + row * width
            codes[row] = (b[0] | b[1] << 8 | b[2] << 16 | <uint32_t>b[3] << 24) & mask


cdef inline void write_words(const uint32_t* words, Py_ssize_t n, uint8_t* to, Py_ssize_t pitch) noexcept nogil:
    cdef Py_ssize_t row
    for row in range(n):
        write_four(words[row], to + row * pitch)
