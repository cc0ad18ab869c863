"""scipy's sparse matrices. Whoever passes one has loaded scipy, so it is never imported for a dense table."""

import copy
import sys
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from treeforge._data.arrays import as_array, as_block, is_numeric, may_merge, warn_if_merged
from treeforge._kernels.table.layout import Sparse


def is_sparse(X: object) -> bool:
    scipy_sparse = sys.modules.get("scipy.sparse")
    return scipy_sparse is not None and bool(scipy_sparse.issparse(X))


def read_by_column(X: Any) -> Sparse:
    """For growing trees."""
    if X.format == "csc":  # its indices would reach the kernels as they are, and another thread could change them
        X = copy.copy(X)
        X.indices, X.indptr = X.indices.copy(), X.indptr.copy()
    matrix = _compress(X, "csc")
    if may_merge(matrix.data):
        for position in np.flatnonzero(np.diff(matrix.indptr) > 1):
            start, stop = matrix.indptr[position : position + 2]
            warn_if_merged(matrix.data[start:stop], f"Column {position} of X")
    return _as_table(matrix)


def read_by_row(X: Any) -> Sparse:
    """For walking trees."""
    return _as_table(_compress(X, "csr"))


def by_row(table: Sparse) -> Sparse:
    """The CSR form of a CSC table."""
    from scipy.sparse import csc_matrix  # a worker process may not have loaded it

    matrix = csc_matrix((table.data, table.indices, table.indptr), shape=table.shape)
    return _as_table(matrix.tocsr())


def _compress(X: Any, layout: Literal["csr", "csc"]) -> Any:
    """X in the given layout with its indices sorted and duplicates summed. X itself is left as it was."""
    if X.format in ("lil", "dok", "dia"):
        X = X.tocsr()
    # scipy's conversions trust the indices as blindly as our kernels do.
    if not _is_sound(X):
        raise ValueError(f"The sparse X is corrupt: its index arrays do not describe a matrix of shape {X.shape}.")
    if not is_numeric(data := as_array(X.data, "X")):
        raise ValueError(f"A sparse X must hold numbers, not {data.dtype}.")
    data = as_block(data)
    # A new object, because the user's may carry stale flags that call it sorted.
    parts = (X.row, X.col) if X.format == "coo" else (X.indices, X.indptr)
    matrix = type(X)((data, parts) if X.format == "coo" else (data, *parts), shape=X.shape).asformat(layout)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def _as_table(matrix: Any) -> Sparse:
    return Sparse(
        np.require(matrix.data, np.float64, ["C", "A"]),
        np.require(matrix.indices, np.int32, ["C", "A"]),
        np.require(matrix.indptr, np.int64, ["C", "A"]),
        (int(matrix.shape[0]), int(matrix.shape[1])),
    )


def _is_sound(X: Any) -> bool:
    n_stored = len(X.data)
    if X.format == "coo":
        return _are_indices(X.row, n_stored, X.shape[0]) and _are_indices(X.col, n_stored, X.shape[1])
    n_major, n_minor = X.shape[::-1] if X.format == "csc" else X.shape
    if X.format == "bsr":
        n_major, n_minor = n_major // X.blocksize[0], n_minor // X.blocksize[1]
    starts = X.indptr
    return (
        _are_indices(starts, n_major + 1, n_stored + 1)
        and starts[0] == 0
        and bool((starts[:-1] <= starts[1:]).all())
        and len(X.indices) == n_stored
        and _are_indices(X.indices[: starts[-1]], starts[-1], n_minor)
    )


def _are_indices(indices: NDArray[Any], count: int, stop: int) -> bool:
    if indices.shape != (count,) or indices.dtype.kind not in "iu":
        return False
    return bool(count == 0 or (indices.min() >= 0 and indices.max() < stop))
