"""A cheap way to know the training data again."""

import zlib

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.table.layout import Dense, Sparse, Table, Targets

_SAMPLED_CELLS = 2048


def fingerprint(table: Table, targets: Targets) -> int:
    """Return a checksum of all targets and some evenly spaced rows, whatever their layout and dtype.

    It guards against mistakes such as other rows or another order, and may miss a change in a few cells.
    A sparse table must be by column, as it is for training.
    """
    n_rows, n_features = table.shape
    rows = np.arange(0, n_rows, max(1, n_rows // max(8, _SAMPLED_CELLS // n_features)))
    cells, values = _dense_entries(table, rows) if isinstance(table, Dense) else _sparse_entries(table, rows)
    checksum = 0
    for part in (
        np.array(table.shape, dtype="<i8"),
        cells.astype("<i8"),
        np.where(np.isnan(values), np.nan, values).astype("<f8"),  # a NaN has many bit patterns
        np.asarray(targets + 0, targets.dtype.newbyteorder("<")),  # adding zero turns -0.0 into 0.0
    ):
        checksum = zlib.crc32(part.data, checksum)
    return checksum


def _dense_entries(table: Dense, rows: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Return the positions and values of the non-zero cells of those rows, column by column."""
    values = np.concatenate([block[rows].T for block in table.blocks], dtype=np.float64).ravel()
    cells = np.flatnonzero(values)
    return cells, values[cells]


def _sparse_entries(table: Sparse, rows: NDArray[np.intp]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    is_sampled = np.zeros(table.shape[0], dtype=bool)
    is_sampled[rows] = True
    entries = np.flatnonzero(is_sampled[table.indices] & (table.data != 0))
    columns = np.searchsorted(table.indptr, entries, side="right") - 1
    return columns * len(rows) + np.searchsorted(rows, table.indices[entries]), table.data[entries]
