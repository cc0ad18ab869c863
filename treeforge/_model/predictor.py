"""Predictions of a list of trees. docs/prediction.md describes the method."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from treeforge._data.table import Dense, Table
from treeforge._kernels.packing import PackedForest
from treeforge._kernels.tiles import DenseRows, Rows, SparseRows
from treeforge._kernels.votes import Record, Tally, Votes
from treeforge._kernels.walk import walk
from treeforge._model.arrays import ClassLeaves
from treeforge._model.tree import Tree
from treeforge._threads import run_tasks

# The size of a task, in steps from a node to its child. A thread takes as long to start as the smallest takes to
# run, and the largest ends soon enough for Ctrl-C.
MIN_TASK_STEPS = 300_000
MAX_TASK_STEPS = 50_000_000
NODES_PER_PACKING_THREAD = 50_000
BAGS_AT_ONCE = 128


class Predictor:
    """Packs the trees on first use. Any number of threads may use it at once."""

    def __init__(self, trees: Sequence[Tree], *, hard_voting: bool = False, n_threads: int = 1) -> None:
        self._trees = list(trees)
        self._hard_voting = hard_voting
        self._n_threads = n_threads

    def predict(self, table: Table, n_threads: int) -> NDArray[np.float64]:
        """The trees' mean, with a column for each class of each output, or for each output of a regressor."""
        forest, votes = self._voting_forest
        rows = _read_rows(table)
        totals = np.zeros((rows.n_rows, votes.n_slots))
        tally = Tally(votes, totals)

        def predict_rows(start: int, stop: int) -> None:
            walk(forest, rows, tally, start, stop)
            totals[start:stop] /= forest.n_trees * tally.scale

        _share_rows(predict_rows, forest, rows, n_threads)
        return totals

    def apply(self, table: Table, n_threads: int) -> NDArray[np.intp]:
        """The node where each row ends in each tree."""
        forest, rows = self._numbering_forest, _read_rows(table)
        leaves = np.empty((rows.n_rows, forest.n_trees), np.intp)
        record = Record(leaves)
        _share_rows(lambda start, stop: walk(forest, rows, record, start, stop), forest, rows, n_threads)
        return leaves

    def predict_out_of_bag(
        self, table: Table, bag_of_tree: Callable[[int], NDArray[np.int32]], n_threads: int
    ) -> NDArray[np.float64]:
        """Like `predict`, but each row's mean is over the trees that did not draw it, and NaN if all did."""
        forest, votes = self._voting_forest
        rows = _read_rows(table)
        totals, n_voters = np.zeros((rows.n_rows, votes.n_slots)), np.zeros(rows.n_rows)
        tally = Tally(votes, totals)

        def add_trees(trees: range) -> None:
            in_bag = np.empty((len(trees), -(-rows.n_rows // 8)), np.uint8)

            def mark_bag(i: int) -> None:
                drawn = np.zeros(rows.n_rows, bool)
                drawn[bag_of_tree(trees[i])] = True
                in_bag[i] = np.packbits(drawn, bitorder="little")

            def add_rows(start: int, stop: int) -> None:
                walk(forest, rows, tally, start, stop, trees.start, in_bag)
                drawn = np.unpackbits(in_bag[:, start // 8 : stop // 8 + 1], axis=1, bitorder="little")
                n_voters[start:stop] += len(trees) - drawn.sum(axis=0, dtype=np.uint8)[start % 8 :][: stop - start]

            run_tasks(mark_bag, len(trees), n_threads)
            _share_rows(add_rows, forest, rows, n_threads)

        for first in range(0, forest.n_trees, BAGS_AT_ONCE):
            add_trees(range(first, min(first + BAGS_AT_ONCE, forest.n_trees)))
        totals /= np.where(n_voters > 0, n_voters * tally.scale, np.nan)[:, None]
        return totals

    @cached_property
    def _voting_forest(self) -> tuple[PackedForest, Votes]:
        output_ends = np.cumsum(self._trees[0].n_classes, dtype=np.int64)
        votes = Votes(len(self._trees), output_ends[-1], isinstance(self._trees[0].arrays.leaves, ClassLeaves))

        def add_votes(index: int, tree: Tree) -> NDArray[np.int32]:
            leaves, given = tree.arrays.leaves, tree.arrays.node_value
            if not isinstance(leaves, ClassLeaves):
                return votes.add_values(index, leaves.value if given is None else given[tree._leaves])
            if given is not None and votes.n_slots == 2:
                leaves = _with_second_share(leaves, given[tree._leaves, 0])
            return votes.add_classes(index, leaves, output_ends, self._hard_voting)

        return self._pack(add_votes), votes

    @cached_property
    def _numbering_forest(self) -> PackedForest:
        return self._pack(lambda _, tree: tree._leaves.astype(np.int32))

    def _pack(self, make_payloads: Callable[[int, Tree], NDArray[np.int32]]) -> PackedForest:
        trees = self._trees
        forest = PackedForest([tree.arrays.routing for tree in trees], trees[0].n_features)
        n_threads = min(self._n_threads, sum(tree.node_count for tree in trees) // NODES_PER_PACKING_THREAD)
        run_tasks(lambda index: forest.pack(index, make_payloads(index, trees[index])), len(trees), n_threads)
        return forest


def _read_rows(table: Table) -> Rows:
    return DenseRows(table) if isinstance(table, Dense) else SparseRows(table)


def _share_rows(task: Callable[[int, int], None], forest: PackedForest, rows: Rows, n_threads: int) -> None:
    n_rows = rows.n_rows
    steps = n_rows * (forest.total_depth + (rows.n_features if isinstance(rows, DenseRows) else 0))
    if steps < 2 * MIN_TASK_STEPS:
        return task(0, n_rows)
    n_threads = min(n_threads, steps // MIN_TASK_STEPS)
    n_tasks = min(n_threads * -(-steps // (n_threads * MAX_TASK_STEPS)), n_rows)
    return run_tasks(lambda i: task(i * n_rows // n_tasks, (i + 1) * n_rows // n_tasks), n_tasks, n_threads)


def _with_second_share(leaves: ClassLeaves, share: NDArray[np.float64]) -> ClassLeaves:
    """Leaves of two classes, weighted as monotonic constraints have clipped them."""
    return replace(
        leaves,
        n_entries=np.full(len(share), 2, np.int32),
        slot=np.tile(np.arange(2, dtype=np.int32), len(share)),
        weight=np.column_stack([1 - share, share]).ravel(),
    )
