"""The rows that a forest takes to be alike."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.tables import read_table
from treeforge._estimators.base import fitted_of, n_jobs_of
from treeforge._kernels.explain.neighbors import LeafIndex
from treeforge._kernels.table.layout import Table, take_rows
from treeforge._kernels.tree.preorder import group_by_leaf
from treeforge._model.predictor import Predictor
from treeforge._model.tree import Tree
from treeforge._parallel import count_threads, cut_rows, run_tasks
from treeforge.explain._features import read_other_table

CELLS_PER_TASK = 500_000


def neighbors(forest: Any, X: Any, reference: Any, k: int) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Return `(proximity, index)` of the `k` rows of `reference` that share most leaves with each row of `X`.

    Both have the shape (rows, k), with the nearest first. A proximity is the share of the trees in which the two rows
    reach the same leaf. An index is a position in `reference`; ties go to the lowest.

    Examples
    --------
    >>> from treeforge import RandomForestClassifier
    >>> X = [[1], [2], [8], [9]]
    >>> forest = RandomForestClassifier(bootstrap=False).fit(X, [0, 0, 1, 1])
    >>> proximity, index = neighbors(forest, [[7]], X, k=3)
    >>> proximity.tolist(), index.tolist()
    ([[1.0, 1.0, 0.0]], [[2, 3, 0]])
    """
    fitted = fitted_of(forest, "neighbors")
    table, known = read_table(X, fitted.schema), read_other_table(reference, fitted.schema, "reference")
    if isinstance(k, bool) or not isinstance(k, Integral) or not 1 <= k <= known.shape[0]:
        raise ValueError(f"k must be an int from 1 to {known.shape[0]}, the number of reference rows, not {k!r}.")
    predictor, n_threads = fitted.predictor(n_jobs_of(forest)), count_threads(n_jobs_of(forest))
    by_leaf, n_trees = _index_leaves(fitted.trees, predictor, known, n_threads), len(fitted.trees)
    proximity, index = np.empty((table.shape[0], k)), np.empty((table.shape[0], k), np.intp)

    def search(rows: slice) -> None:
        keys = by_leaf.find_nearest(predictor.apply(take_rows(table, rows), 1), k)
        n_unshared, index[rows] = np.divmod(np.sort(keys), 2**32)
        proximity[rows] = (n_trees - n_unshared) / n_trees

    run_tasks(search, cut_rows(len(index), CELLS_PER_TASK // max(n_trees, k), n_threads), n_threads)
    return proximity, index


def _index_leaves(trees: tuple[Tree, ...], predictor: Predictor, table: Table, n_threads: int) -> LeafIndex:
    leaves = np.empty((len(trees), table.shape[0]), np.int32)
    pieces = cut_rows(table.shape[0], CELLS_PER_TASK // len(trees), n_threads)
    starts = [np.empty(0, np.int32)] * len(trees)

    def find_leaves(rows: slice) -> None:
        leaves[:, rows] = predictor.apply(take_rows(table, rows), 1).T

    def group_rows(tree: int) -> None:
        leaves[tree], starts[tree] = group_by_leaf(leaves[tree], trees[tree].n_nodes)

    run_tasks(find_leaves, pieces, n_threads)
    run_tasks(group_rows, range(len(trees)), n_threads)
    return LeafIndex(list(zip(leaves, starts, strict=True)))
