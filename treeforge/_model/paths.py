"""The nodes that rows pass through."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.table.layout import Table
from treeforge._kernels.tree.preorder import count_depths, right_children, write_paths
from treeforge._model.predictor import Predictor

if TYPE_CHECKING:
    from treeforge._model.tree import Tree


def decision_path(
    trees: Sequence[Tree], table: Table, n_threads: int
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """`indices` and `indptr` of a CSR matrix of rows by all trees' nodes, and the column where each tree starts."""
    leaves = Predictor(trees, n_threads=n_threads).apply(table, n_threads)
    offsets = np.cumsum([0, *(tree.node_count for tree in trees)], dtype=np.intp)
    rights = [right_children(tree.arrays.routing.feature) for tree in trees]
    lengths = sum(count_depths(right)[leaves[:, i]] for i, right in enumerate(rights))
    indptr = np.cumsum(np.append(0, lengths), dtype=np.intp)
    indices, cursors = np.empty(indptr[-1], np.intp), indptr[:-1].copy()
    for i, right in enumerate(rights):
        write_paths(right, leaves[:, i], offsets[i], cursors, indices)
    return indices, indptr, offsets


def as_matrix(indices: NDArray[np.intp], indptr: NDArray[np.intp], offsets: NDArray[np.intp]) -> Any:
    from scipy.sparse import csr_matrix

    return csr_matrix((np.ones_like(indices), indices, indptr), shape=(len(indptr) - 1, offsets[-1]))
