"""What `keep_targets` adds to each grown tree."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from treeforge._data.sparse import by_row
from treeforge._kernels.table.layout import Sparse, Table, take_rows
from treeforge._kernels.tree.arrays import LeafTargets, TreeArrays
from treeforge._kernels.tree.preorder import group_by_leaf
from treeforge._model.predictor import Predictor
from treeforge._model.tree import Tree
from treeforge._parallel import cut_rows, run_tasks
from treeforge._training.bags import Sampling, weigh_rows

ROWS_BETWEEN_STOPS = 100_000


def collect_targets(
    trees: Sequence[Tree],
    table: Table,
    targets: NDArray[np.float64],
    sampling: Sampling,
    seeds: Sequence[int],
    n_threads: int,
) -> list[TreeArrays]:
    """Send the training rows down each tree, and return its arrays with the targets of those that it grew on."""
    targets = targets + 0.0  # -0.0 and 0.0 are one target
    table = by_row(table) if isinstance(table, Sparse) else table
    pieces = [take_rows(table, rows) for rows in cut_rows(len(targets), ROWS_BETWEEN_STOPS)]

    def collect(index: int) -> TreeArrays:
        tree, predictor = trees[index], Predictor([trees[index]])
        leaves = [predictor.apply(piece, 1)[:, 0] for piece in pieces]
        weights = weigh_rows(sampling, targets, seeds[index])
        bag = np.flatnonzero(weights)
        order, _ = group_by_leaf(np.concatenate(leaves, dtype=np.int32)[bag], tree.node_count)
        rows = bag[order]
        return replace(tree.arrays, targets=LeafTargets(targets[rows], weights[rows].astype(np.float64)))

    return run_tasks(collect, range(len(trees)), n_threads)
