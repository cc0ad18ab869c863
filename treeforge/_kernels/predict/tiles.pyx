"""The rows to predict. A few at a time are turned into a tile: their keys, row after row."""

cimport cython
from cpython.buffer cimport PyBUF_STRIDES, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport calloc, free, llabs, malloc

from treeforge._kernels.table.cells cimport FLOAT32, FLOAT64, UINT8, Cells, cell_type, read_cell
from treeforge._kernels.predict.keys cimport double_key, float_key


cdef class Rows:
    """What the walk needs from a table."""

    cdef int32_t* new_tile(self, Py_ssize_t n_rows) noexcept nogil:
        return <int32_t*>malloc(n_rows * self.n_features * sizeof(int32_t))

    cdef void load(self, Py_ssize_t start, Py_ssize_t stop, int32_t* tile) noexcept nogil:
        """Fill a new or unloaded tile."""

    cdef void unload(self, Py_ssize_t start, Py_ssize_t stop, int32_t* tile) noexcept nogil:
        """Make a tile ready for the next rows."""

    cdef double read(self, Py_ssize_t row, Py_ssize_t feature) noexcept nogil:
        """One cell, unrounded."""


cdef struct Block:
    Cells down  # its first column
    Py_ssize_t across  # bytes from one column to the next
    Py_ssize_t first, width


@cython.final
cdef class DenseRows(Rows):
    cdef tuple arrays
    cdef Block* blocks
    cdef Py_ssize_t n_blocks

    def __cinit__(self, table):
        cdef Py_buffer view
        self.arrays = table.blocks
        self.n_rows = table.shape[0]
        self.blocks = <Block*>malloc(len(self.arrays) * sizeof(Block))
        if not self.blocks:
            raise MemoryError
        for array in self.arrays:
            kind = cell_type(array.dtype)
            PyObject_GetBuffer(array, &view, PyBUF_STRIDES)
            self.blocks[self.n_blocks] = Block(
                Cells(<const char*>view.buf, view.strides[0], kind), view.strides[1], self.n_features, view.shape[1]
            )
            self.n_blocks += 1
            self.n_features += view.shape[1]
            PyBuffer_Release(&view)
        self.n_cells = self.n_rows * self.n_features

    def __dealloc__(self):
        free(self.blocks)

    cdef void load(self, Py_ssize_t start, Py_ssize_t stop, int32_t* tile) noexcept nogil:
        cdef Py_ssize_t i, row, column
        cdef Block block
        cdef const char* corner
        for i in range(self.n_blocks):
            block = self.blocks[i]
            corner = block.down.data + start * block.down.stride
            if block.width > 1 and llabs(block.across) <= llabs(block.down.stride):
                for row in range(stop - start):
                    write_keys(
                        Cells(corner + row * block.down.stride, block.across, block.down.type), block.width,
                        tile + row * self.n_features + block.first, 1,
                    )
            else:
                for column in range(block.width):
                    write_keys(
                        Cells(corner + column * block.across, block.down.stride, block.down.type), stop - start,
                        tile + block.first + column, self.n_features,
                    )

    cdef double read(self, Py_ssize_t row, Py_ssize_t feature) noexcept nogil:
        cdef Block* block = self.blocks
        cdef Py_ssize_t half, n_blocks = self.n_blocks
        while n_blocks > 1:
            half = n_blocks // 2
            block += half if block[half].first <= feature else 0
            n_blocks -= half
        cdef Cells cells = block.down
        cells.data += (feature - block.first) * block.across
        return read_cell(cells, row)


cdef inline void write_keys(Cells cells, Py_ssize_t n_cells, int32_t* keys, Py_ssize_t step) noexcept nogil:
    """The common types have loops of their own, which the compiler turns into vector code."""
    cdef Py_ssize_t i
    if cells.type == FLOAT32 and cells.stride == sizeof(float):
        for i in range(n_cells):
            keys[i * step] = float_key((<const float*>cells.data)[i])
    elif cells.type == FLOAT64 and cells.stride == sizeof(double):
        for i in range(n_cells):
            keys[i * step] = double_key((<const double*>cells.data)[i])
    elif cells.type == UINT8 and cells.stride == 1:
        for i in range(n_cells):
            keys[i * step] = float_key((<const uint8_t*>cells.data)[i])
    else:
        for i in range(n_cells):
            keys[i * step] = double_key(read_cell(cells, i))


@cython.final
cdef class SparseRows(Rows):
    """Only the non-zeros of a tile are ever written, so its width costs no time."""

    cdef const double[::1] data
    cdef const int32_t[::1] indices
    cdef const int64_t[::1] indptr

    def __cinit__(self, table):
        self.data, self.indices, self.indptr = table.data, table.indices, table.indptr
        self.n_rows, self.n_features = table.shape
        self.n_cells = len(table.data)

    cdef int32_t* new_tile(self, Py_ssize_t n_rows) noexcept nogil:
        return <int32_t*>calloc(n_rows * self.n_features, sizeof(int32_t))

    cdef void load(self, Py_ssize_t start, Py_ssize_t stop, int32_t* tile) noexcept nogil:
        cdef Py_ssize_t row, i
        for row in range(start, stop):
            for i in range(self.indptr[row], self.indptr[row + 1]):
                tile[(row - start) * self.n_features + self.indices[i]] = double_key(self.data[i])

    cdef void unload(self, Py_ssize_t start, Py_ssize_t stop, int32_t* tile) noexcept nogil:
        cdef Py_ssize_t row, i
        for row in range(start, stop):
            for i in range(self.indptr[row], self.indptr[row + 1]):
                tile[(row - start) * self.n_features + self.indices[i]] = 0

    cdef double read(self, Py_ssize_t row, Py_ssize_t feature) noexcept nogil:
        cdef int64_t half, i = self.indptr[row], n_cells = self.indptr[row + 1] - i
        while n_cells > 1:
            half = n_cells // 2
            i += half if self.indices[i + half] <= feature else 0
            n_cells -= half
        return self.data[i] if n_cells and self.indices[i] == feature else 0
