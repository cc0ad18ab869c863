"""Checked input and its rank codes, in the form that the kernels read."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.common.aligned import StaysAligned

# The sizes that the kernels can index.
MAX_ROWS = 2**30
MAX_FEATURES = 2**30
MAX_CLASSES = 2**20

CACHE_LINE = 64
BLOCK_ROWS = 32  # of a sparse column's bitmap


@dataclass(frozen=True, slots=True)
class Dense(StaysAligned):
    """Two-dimensional blocks side by side: one for an array, one a column for a data frame.

    A block has any strides. It is aligned and in native byte order, and holds booleans, integers, float32 or
    float64. NaN is a missing value. A categorical column holds the numbers of its levels, from zero.
    """

    blocks: tuple[NDArray[Any], ...]
    shape: tuple[int, int]


@dataclass(frozen=True, slots=True)
class Sparse(StaysAligned):
    """A compressed matrix: by column (CSC) for growing trees, by row (CSR) for walking them.

    The arrays are contiguous. Within a column or row the indices are in range and strictly ascending.
    """

    data: NDArray[np.float64]
    indices: NDArray[np.int32]
    indptr: NDArray[np.int64]
    shape: tuple[int, int]


Table: TypeAlias = Dense | Sparse


def take_rows(table: Table, rows: slice) -> Table:
    """A view of a run of rows, whose start and stop are given. A sparse table must be by row."""
    shape = (rows.stop - rows.start, table.shape[1])
    if isinstance(table, Dense):
        return Dense(tuple(block[rows] for block in table.blocks), shape)
    starts = table.indptr[rows.start : rows.stop + 1]
    cells = slice(starts[0], starts[-1])
    return Sparse(table.data[cells], table.indices[cells], starts - starts[0], shape)


@dataclass(frozen=True, slots=True)
class Ranks(StaysAligned):
    """Each code is as narrow as its column allows, and is held twice.

    A large node streams through `by_column`, where a code is whole bytes. The rows of a small one lie far apart there,
    so it turns to `by_row`, where a row's codes follow each other bit by bit, and are filled up to words of four bytes.
    Both are little-endian.
    """

    by_column: NDArray[np.uint8]
    by_row: NDArray[np.uint8]
    bits: NDArray[np.uint8]
    has_missing: NDArray[np.uint8]
    values: tuple[NDArray[Any], ...]  # of each column's codes, for random thresholds; all float32 or all float64

    def break_even(self, n_tried: int) -> float:
        """The size of a node that touches as many cache lines by row as by column."""
        n_rows, row_bytes = self.by_row.shape
        column_lines = n_rows * np.ceil(self.bits / 8).mean() / CACHE_LINE
        return float(n_tried * column_lines / min(n_tried, row_bytes / CACHE_LINE + 1))


@dataclass(frozen=True, slots=True)
class SparseIndex(StaysAligned):
    """What trees need beside a sparse table by column.

    The longest columns have bitmaps, which find a row's entry in one step. A block of one is two words: a bit for each
    of its rows, and where in the column its first entry is. `row_values` and `codes` are empty unless asked for.
    """

    row_features: NDArray[np.int32]  # those that each row has entries for
    row_starts: NDArray[np.int64]
    row_values: NDArray[np.float64]
    bitmap_of: NDArray[np.int32]  # each feature, or -1
    bitmaps: NDArray[np.uint32]
    codes: NDArray[np.int32]  # of each column's entries, and then of its zero; from one up, and zero where missing


# Of shape (rows, columns), in C order: int32 class numbers, each output's from zero, or finite float64 values.
Targets: TypeAlias = NDArray[Any]
