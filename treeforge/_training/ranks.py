"""The columns' rank codes, made once for a whole forest."""

import math
import threading
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from treeforge._data.table import Dense
from treeforge._kernels import presort
from treeforge._kernels.columns import Columns
from treeforge._threads import run_tasks

SPARE_BYTES = 3  # a code of any width is read and written as four bytes
CACHE_LINE = 64
GROUP_BYTES = 32 << 20  # of columns that a thread holds as float64 while it ranks them
GROUP_COLUMNS = CACHE_LINE // 4  # of float32
CELLS_PER_THREAD = 1 << 15  # fewer are not worth starting a thread for
CELLS_PER_TASK = 1 << 24


@dataclass(frozen=True, slots=True)
class Ranks:
    """Each code is as narrow as its column allows, and is held twice.

    A large node streams through `by_column`. The rows of a small one lie far apart there, but in `by_row` they fit
    the cache, with all their features, for the whole subtree. A column that is not ranked has width zero.
    """

    by_column: NDArray[np.uint8]
    by_row: NDArray[np.uint8]
    widths: NDArray[np.uint8]
    has_gaps: NDArray[np.uint8]

    def break_even(self, n_tried: int) -> float:
        """The size of a node that touches as many cache lines by row as by column."""
        n_rows, row_bytes = self.by_row.shape
        column_lines = n_rows * row_bytes / len(self.widths) / CACHE_LINE
        return float(n_tried * column_lines / min(n_tried, row_bytes / CACHE_LINE + 1))


def rank_columns(table: Dense, features: NDArray[np.int64], n_threads: int) -> Ranks:
    n_rows, n_features = table.shape
    n_threads = min(n_threads, math.ceil(n_rows * n_features / CELLS_PER_THREAD))
    widest = min(max(block.itemsize for block in table.blocks), math.ceil(n_rows.bit_length() / 8))
    by_column = np.zeros((n_features, n_rows * widest + SPARE_BYTES), np.uint8)
    widths, has_gaps = np.zeros(n_features, np.uint8), np.zeros(n_features, np.uint8)

    largest_group = max(1, min(GROUP_BYTES // (8 * n_rows), max(GROUP_COLUMNS, CELLS_PER_THREAD // n_rows)))
    n_groups = n_threads * math.ceil(len(features) / (largest_group * n_threads))
    groups = np.array_split(features, max(1, n_groups))
    columns, own = Columns(table), threading.local()

    def rank_group(index: int) -> None:
        if not hasattr(own, "presorter"):
            own.presorter = presort.Presorter(columns, len(groups[0]))
        own.presorter.rank(groups[index], by_column, widths, has_gaps)

    run_tasks(rank_group, len(groups), n_threads)
    own = threading.local()  # frees this thread's buffers

    by_row = np.empty((n_rows, int(widths.sum()) + SPARE_BYTES + 1), np.uint8)
    n_parts = max(n_threads, n_rows * n_features // CELLS_PER_TASK)

    def transpose_part(index: int) -> None:
        presort.transpose(by_column, widths, by_row, n_rows * index // n_parts, n_rows * (index + 1) // n_parts)

    run_tasks(transpose_part, n_parts, n_threads)
    return Ranks(by_column, by_row, widths, has_gaps)
