"""Predictions of a list of trees. docs/prediction.md describes the method."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.predict.packing import PackedForest, Payloads
from treeforge._kernels.predict.tiles import DenseRows, Rows, SparseRows
from treeforge._kernels.predict.votes import ClassVotes, Record, Tally, ValueVotes, Votes
from treeforge._kernels.predict.walk import walk
from treeforge._kernels.table.layout import Dense, Table
from treeforge._kernels.tree.arrays import ClassLeaves, ValueLeaves
from treeforge._parallel import Derived, run_tasks

if TYPE_CHECKING:
    from treeforge._model.tree import Tree

# The size of a task, in steps from a node to its child. A thread takes as long to start as the smallest takes to
# run, and the largest ends soon enough for Ctrl-C.
MIN_TASK_STEPS = 300_000
MAX_TASK_STEPS = 100_000_000
TASKS_PER_THREAD = 8
MAX_RECORDS_PER_ROW = 8  # of one tree, for each row of a task
STEPS_TO_PACK_A_NODE = 3
BAGS_AT_ONCE = 128  # a bit for each row and bag; their count fits a byte


class Predictor:
    """Packs the trees on first use. Any number of threads may use it at once."""

    def __init__(self, trees: Sequence[Tree], *, hard_voting: bool = False, n_threads: int = 1) -> None:
        packed = Derived()
        self._voting_forest = lambda: packed.get("votes", lambda: _pack_votes(trees, hard_voting, n_threads))
        self._numbering_forest = lambda: packed.get("numbers", lambda: _pack(trees, Payloads(), n_threads))

    def predict(self, table: Table, n_threads: int) -> NDArray[np.float64]:
        """The trees' mean, with a column for each class of each output, or for each output of a regressor."""
        forest, votes = self._voting_forest()
        rows = _read_rows(table)
        totals = np.zeros((rows.n_rows, votes.n_slots))
        tally = Tally(votes, totals)

        def predict_rows(start: int, stop: int) -> None:
            walk(forest, rows, tally, start, stop)
            totals[start:stop] /= forest.n_trees * votes.scale

        _share_rows(predict_rows, forest, rows, forest.total_depth + votes.n_additions + votes.n_slots, n_threads)
        return totals

    def apply(self, table: Table, n_threads: int) -> NDArray[np.intp]:
        """The node where each row ends in each tree."""
        forest, rows = self._numbering_forest(), _read_rows(table)
        leaves = np.empty((rows.n_rows, forest.n_trees), np.intp)
        record, row_steps = Record(leaves), forest.total_depth + forest.n_trees
        _share_rows(lambda start, stop: walk(forest, rows, record, start, stop), forest, rows, row_steps, n_threads)
        return leaves

    def predict_out_of_bag(
        self, table: Table, bag_of_tree: Callable[[int], NDArray[np.int32]], n_threads: int
    ) -> NDArray[np.float64]:
        """Like `predict`, but each row's mean is over the trees that did not draw it, and NaN if all did."""
        forest, votes = self._voting_forest()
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

            run_tasks(mark_bag, range(len(trees)), n_threads)
            row_steps = (forest.total_depth + votes.n_additions) * len(trees) // forest.n_trees
            _share_rows(add_rows, forest, rows, row_steps, n_threads)

        for first in range(0, forest.n_trees, BAGS_AT_ONCE):
            add_trees(range(first, min(first + BAGS_AT_ONCE, forest.n_trees)))
        totals /= np.where(n_voters > 0, n_voters * votes.scale, np.nan)[:, None]
        return totals


def _pack_votes(trees: Sequence[Tree], hard_voting: bool, n_threads: int) -> tuple[PackedForest, Votes]:
    votes: Votes
    if isinstance(trees[0].arrays.leaves, ClassLeaves):
        output_ends = np.cumsum(trees[0].n_classes, dtype=np.int64)
        votes = ClassVotes([_class_leaves(tree) for tree in trees], output_ends, hard_voting)
    else:
        votes = ValueVotes([_leaf_values(tree) for tree in trees])
    return _pack(trees, votes, n_threads), votes


def _pack(trees: Sequence[Tree], payloads: Payloads, n_threads: int) -> PackedForest:
    forest = PackedForest([tree.arrays.routing for tree in trees], trees[0].n_features)
    steps = sum(tree.node_count for tree in trees) * STEPS_TO_PACK_A_NODE
    _share(lambda start, stop: forest.pack(payloads, start, stop), len(trees), steps, n_threads)
    return forest


def _class_leaves(tree: Tree) -> ClassLeaves:
    """The weights that a tree predicts from, which monotonic constraints may have clipped."""
    leaves, clipped = tree.arrays.leaves, tree.arrays.node_value
    assert isinstance(leaves, ClassLeaves)
    if clipped is None or tree.max_n_classes == 1:
        return leaves
    share, n_leaves = clipped[tree._leaves, 0], tree.n_leaves
    n_entries, slot = np.full(n_leaves, 2, np.int32), np.tile(np.arange(2, dtype=np.int32), n_leaves)
    return ClassLeaves(leaves.n_rows, n_entries, slot, np.column_stack([1 - share, share]).ravel())


def _leaf_values(tree: Tree) -> NDArray[np.float64]:
    leaves, given = tree.arrays.leaves, tree.arrays.node_value
    assert isinstance(leaves, ValueLeaves)
    return leaves.value if given is None else given[tree._leaves]


def _read_rows(table: Table) -> Rows:
    return DenseRows(table) if isinstance(table, Dense) else SparseRows(table)


def _share_rows(
    task: Callable[[int, int], None], forest: PackedForest, rows: Rows, row_steps: int, n_threads: int
) -> None:
    """Threads differ in speed, so each gets several tasks, if these have rows enough to be worth reading the trees."""
    steps = rows.n_cells + rows.n_rows * row_steps
    n_worthwhile = rows.n_rows * forest.n_trees * MAX_RECORDS_PER_ROW // forest.n_records
    _share(task, rows.n_rows, steps, n_threads, min(n_worthwhile, TASKS_PER_THREAD * n_threads))


def _share(task: Callable[[int, int], None], n_items: int, steps: int, n_threads: int, n_wanted: int = 1) -> None:
    """Call `task(start, stop)` on equal ranges of the items, which together take about `steps`."""
    most = min(steps // MIN_TASK_STEPS, n_items)
    if most < 2:
        return task(0, n_items)
    n_rounds = max(n_wanted // n_threads if n_threads > 1 else 1, -(-steps // (n_threads * MAX_TASK_STEPS)))
    n_tasks = min(n_rounds * n_threads, most)
    run_tasks(lambda i: task(i * n_items // n_tasks, (i + 1) * n_items // n_tasks), range(n_tasks), n_threads)
