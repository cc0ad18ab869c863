"""Runs of a table's rows, for work whose scratch memory grows with the rows."""

from treeforge._data.table import Dense, Sparse, Table


def cut_rows(n_rows: int, most: int, n_threads: int = 1) -> list[slice]:
    """Even runs of at most `most` rows, or of one. Their number is a multiple of the threads, if the rows allow."""
    n_runs = min(n_threads * -(-n_rows // (n_threads * max(most, 1))), n_rows)
    return [slice(i * n_rows // n_runs, (i + 1) * n_rows // n_runs) for i in range(n_runs)]


def take_rows(table: Table, rows: slice) -> Table:
    """A view of a run from `cut_rows`. A sparse table must be by row."""
    shape = (rows.stop - rows.start, table.shape[1])
    if isinstance(table, Dense):
        return Dense(tuple(block[rows] for block in table.blocks), shape)
    starts = table.indptr[rows.start : rows.stop + 1]
    cells = slice(starts[0], starts[-1])
    return Sparse(table.data[cells], table.indices[cells], starts - starts[0], shape)
