"""The columns' rank codes, made once for a whole forest."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.common.pages import zeroed
from treeforge._kernels.table import presort
from treeforge._kernels.table.columns import Columns
from treeforge._kernels.table.layout import CACHE_LINE, Dense, Ranks
from treeforge._parallel import per_thread, run_tasks

SPARE_BYTES = 3  # a code of any width is read and written as four bytes
UNALIGNED_BITS = 25  # a longer one fits them only if it starts with a byte
GROUP_BYTES = 32 << 20  # of columns that a thread holds as floats while it ranks them
GROUP_ROW_BYTES = 2 * CACHE_LINE  # of one row of those columns; a shorter run would waste more of the lines at its ends
GROUPS_PER_THREAD = 3  # at least, since a column that must be sorted takes several times as long as another
CELLS_PER_THREAD = 1 << 15  # fewer are not worth starting a thread for
CELLS_PER_TASK = 1 << 24


def rank_columns(table: Dense, n_threads: int, keeps_values: bool = False) -> Ranks:
    n_rows, n_features = table.shape
    n_threads = min(n_threads, math.ceil(n_rows * n_features / CELLS_PER_THREAD))
    widest = min(max(block.itemsize for block in table.blocks), math.ceil(n_rows.bit_length() / 8))
    # A narrow column leaves most of its room unwritten. Trees that could do without ranks should not pay for that.
    room = zeroed(n_features * (n_rows * widest + SPARE_BYTES), huge_pages=not keeps_values)
    by_column = room.reshape(n_features, -1)
    bits, has_missing = np.zeros(n_features, np.uint8), np.zeros(n_features, np.uint8)

    value_bytes = 4 if all(np.can_cast(block.dtype, np.float32) for block in table.blocks) else 8
    values = [np.empty(0)] * n_features if keeps_values else []
    groups = _group_features(n_features, n_rows, value_bytes, n_threads)
    _rank_groups(Columns(table), groups, value_bytes, (by_column, bits, has_missing, values), n_threads)
    if bits.max() > UNALIGNED_BITS:
        bits += -bits % 8

    by_row = np.empty((n_rows, 4 * math.ceil(bits.sum() / 32)), np.uint8)
    n_parts = max(n_threads, n_rows * n_features // CELLS_PER_TASK)

    def transpose_part(index: int) -> None:
        presort.transpose(by_column, bits, by_row, n_rows * index // n_parts, n_rows * (index + 1) // n_parts)

    run_tasks(transpose_part, range(n_parts), n_threads)
    return Ranks(by_column, by_row, bits, has_missing, tuple(values))


def _group_features(n_features: int, n_rows: int, value_bytes: int, n_threads: int) -> list[NDArray[np.int64]]:
    """Runs of neighbouring features, of which the first is the longest."""
    n_neighbours = max(GROUP_ROW_BYTES // value_bytes, CELLS_PER_THREAD // n_rows)
    longest = max(1, min(GROUP_BYTES // (value_bytes * n_rows), n_neighbours))
    n_rounds = max(math.ceil(n_features / (longest * n_threads)), GROUPS_PER_THREAD if n_threads > 1 else 1)
    return np.array_split(np.arange(n_features, dtype=np.int64), min(n_rounds * n_threads, n_features))


def _rank_groups(
    columns: Columns, groups: list[NDArray[np.int64]], value_bytes: int, out: tuple[Any, ...], n_threads: int
) -> None:
    """The threads' buffers are freed on return, before the second copy of the codes is made."""
    presorter = per_thread(lambda: presort.Presorter(columns, len(groups[0]), value_bytes))
    run_tasks(lambda group: presorter().rank(group, *out), groups, n_threads)
