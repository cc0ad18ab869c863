"""A sparse table's index, made once for a whole forest."""

import math
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.table import sparse_indexing
from treeforge._kernels.table.layout import BLOCK_ROWS, Sparse, SparseIndex
from treeforge._parallel import run_tasks

ENTRIES_PER_BLOCK = 4  # so that the bitmaps take at most two bytes for each entry of the table
ENTRIES_PER_TASK = 1 << 16  # fewer are not worth starting a thread for


def index_sparse(table: Sparse, n_threads: int, with_codes: bool = False, with_values: bool = False) -> SparseIndex:
    (n_rows, n_features), n_entries = table.shape, int(table.indptr[-1])
    n_blocks = math.ceil(n_rows / BLOCK_ROWS)
    bitmap_of = _number_longest(np.diff(table.indptr), n_entries // (ENTRIES_PER_BLOCK * n_blocks))
    index = SparseIndex(
        row_features=np.empty(n_entries, np.int32),
        row_starts=np.zeros(n_rows + 1, np.int64),
        row_values=np.empty(n_entries if with_values else 0),
        bitmap_of=bitmap_of,
        bitmaps=np.zeros((bitmap_of.max() + 1, n_blocks, 2), np.uint32),
        codes=np.empty(n_entries + n_features if with_codes else 0, np.int32),
    )
    tasks = [
        partial(sparse_indexing.list_by_row, table, index.row_features, index.row_starts, index.row_values),
        partial(sparse_indexing.fill_bitmaps, table, index.bitmap_of, index.bitmaps),
    ]
    n_threads = min(n_threads, n_entries // ENTRIES_PER_TASK + 1)
    if with_codes:
        edges = np.searchsorted(table.indptr, np.linspace(0, n_entries, 4 * n_threads, endpoint=False))
        runs = pairwise([*edges.tolist(), n_features])
        tasks += [partial(sparse_indexing.fill_codes, table, index.codes, *run) for run in runs]
    run_tasks(lambda task: task(), tasks, n_threads)
    return index


def _number_longest(lengths: NDArray[np.int64], count: int) -> NDArray[np.int32]:
    """A number for each of the `count` longest columns, and -1 for the others."""
    longest = np.argpartition(-lengths, min(count, len(lengths) - 1))[:count]
    numbers = np.full(len(lengths), -1, np.int32)
    numbers[longest] = np.arange(len(longest))
    return numbers
