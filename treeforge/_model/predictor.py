"""Predictions of a list of trees. docs/prediction.md describes the method."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.predict.packing import PackedForest, Payloads
from treeforge._kernels.predict.sweep import plan_sweep
from treeforge._kernels.predict.tiles import DenseRows, Rows, SparseRows
from treeforge._kernels.predict.votes import Record, Tally, Votes
from treeforge._kernels.predict.walk import walk
from treeforge._kernels.table.columns import Columns
from treeforge._kernels.table.layout import Dense, Table
from treeforge._kernels.tree.preorder import count_depths, write_paths
from treeforge._model.tree import Tree
from treeforge._parallel import Derived, count_threads, run_tasks

# The size of a task, in steps from a node to its child. A thread takes as long to start as the smallest takes to
# run, and the largest ends soon enough for Ctrl-C.
MIN_TASK_STEPS = 300_000
MAX_TASK_STEPS = 100_000_000
TASKS_PER_THREAD = 8
MAX_RECORDS_PER_ROW = 8  # of one tree, for each row of a task
STEPS_TO_PACK_A_NODE = 3
MIN_SWEPT_ROWS = 4096  # fewer would not repay sorting the thresholds
BAGS_AT_ONCE = 128  # a bit for each row and bag; their count fits a byte


class Predictor:
    """Packs the trees on first use. Any number of threads may use it at once."""

    def __init__(
        self,
        trees: Sequence[Tree],
        n_features: int,
        collect_votes: Callable[[Sequence[Tree]], Votes],
        packing_jobs: int | None = 1,
    ) -> None:
        self._trees, self._n_features, self._collect_votes = trees, n_features, collect_votes
        self._packing_jobs, self._packed = packing_jobs, Derived()

    def predict(self, table: Table, n_jobs: int | None) -> NDArray[np.float64]:
        """The trees' mean votes, of shape (rows, slots)."""
        forest, votes = self._voting_forest()
        rows = _read_rows(table)
        totals = np.zeros((rows.n_rows, votes.n_slots))
        tally = Tally(votes, totals)
        may_sweep = isinstance(table, Dense) and rows.n_rows >= MIN_SWEPT_ROWS
        swept = self._packed.get("swept", lambda: plan_sweep(forest)) if may_sweep else None
        send = partial(swept.sweep, Columns(table)) if swept else partial(walk, forest, rows)

        def predict_rows(start: int, stop: int) -> None:
            send(tally, start, stop)
            if forest.n_trees > 1:
                totals[start:stop] /= forest.n_trees * votes.scale

        _share_rows(predict_rows, forest, rows, forest.total_depth + votes.n_additions + votes.n_slots, n_jobs)
        return totals

    def apply(self, table: Table, n_jobs: int | None) -> NDArray[np.intp]:
        """The node where each row ends in each tree."""
        return _record_payloads(self._numbering_forest(), _read_rows(table), n_jobs)

    def find_payloads(self, table: Table, n_jobs: int | None) -> NDArray[np.intp]:
        """What the votes know each of those leaves by. For `ValueVotes`, that is its number among the leaves."""
        return _record_payloads(self._voting_forest()[0], _read_rows(table), n_jobs)

    def predict_out_of_bag(
        self, table: Table, mark_bag: Callable[[int], NDArray[np.bool_]], n_jobs: int | None
    ) -> NDArray[np.float64]:
        """Like `predict`, but each row's mean is over the trees that did not draw it, and NaN if all did."""
        return next(self.stage_out_of_bag(table, mark_bag, [len(self._trees)], n_jobs))

    def stage_out_of_bag(
        self, table: Table, mark_bag: Callable[[int], NDArray[np.bool_]], stages: Sequence[int], n_jobs: int | None
    ) -> Iterator[NDArray[np.float64]]:
        """The same for the first trees, at each of these ascending numbers of them. Each tree is walked once."""
        forest, votes = self._voting_forest()
        rows = _read_rows(table)
        totals, n_voters = np.zeros((rows.n_rows, votes.n_slots)), np.zeros(rows.n_rows)
        tally = Tally(votes, totals)

        def pack_bag(tree: int) -> NDArray[np.uint8]:
            return np.packbits(mark_bag(tree), bitorder="little")

        def add_trees(trees: range) -> None:
            in_bag = np.array(run_tasks(pack_bag, trees, count_threads(n_jobs)))

            def add_rows(start: int, stop: int) -> None:
                walk(forest, rows, tally, start, stop, trees.start, in_bag)
                drawn = np.unpackbits(in_bag[:, start // 8 : stop // 8 + 1], axis=1, bitorder="little")
                n_voters[start:stop] += len(trees) - drawn.sum(axis=0, dtype=np.uint8)[start % 8 :][: stop - start]

            row_steps = (forest.total_depth + votes.n_additions) * len(trees) // forest.n_trees
            _share_rows(add_rows, forest, rows, row_steps, n_jobs)

        for start, stop in pairwise([0, *stages]):
            for first in range(start, stop, BAGS_AT_ONCE):
                add_trees(range(first, min(first + BAGS_AT_ONCE, stop)))
            divisors = np.where(n_voters > 0, n_voters * votes.scale, np.nan)[:, None]
            yield np.divide(totals, divisors, out=totals if stop == stages[-1] else None)

    def trace_paths(self, table: Table, n_jobs: int | None) -> tuple[Any, NDArray[np.intp]]:
        """A CSR matrix of rows by all trees' nodes, with a one where a row passes, and each tree's first column."""
        from scipy.sparse import csr_matrix

        leaves, rights = self.apply(table, n_jobs), [tree.right_children() for tree in self._trees]
        offsets = np.cumsum([0, *map(len, rights)], dtype=np.intp)
        lengths = sum(count_depths(right)[leaves[:, i]] for i, right in enumerate(rights))
        indptr = np.cumsum(np.append(0, lengths), dtype=np.intp)
        indices, cursors = np.empty(indptr[-1], np.intp), indptr[:-1].copy()
        for i, right in enumerate(rights):
            write_paths(right, leaves[:, i], int(offsets[i]), cursors, indices)
        return csr_matrix((np.ones_like(indices), indices, indptr), shape=(len(leaves), offsets[-1])), offsets

    def _voting_forest(self) -> tuple[PackedForest, Votes]:
        return self._packed.get("votes", lambda: (self._pack(votes := self._collect_votes(self._trees)), votes))

    def _numbering_forest(self) -> PackedForest:
        return self._packed.get("numbers", lambda: self._pack(Payloads()))

    def _pack(self, payloads: Payloads) -> PackedForest:
        forest = PackedForest([tree.routing for tree in self._trees], self._n_features)
        steps = sum(tree.n_nodes for tree in self._trees) * STEPS_TO_PACK_A_NODE
        _share(lambda start, stop: forest.pack(payloads, start, stop), forest.n_trees, steps, self._packing_jobs)
        return forest


def _read_rows(table: Table) -> Rows:
    return DenseRows(table) if isinstance(table, Dense) else SparseRows(table)


def _record_payloads(forest: PackedForest, rows: Rows, n_jobs: int | None) -> NDArray[np.intp]:
    payloads = np.empty((rows.n_rows, forest.n_trees), np.intp)
    record, row_steps = Record(payloads), forest.total_depth + forest.n_trees
    _share_rows(lambda start, stop: walk(forest, rows, record, start, stop), forest, rows, row_steps, n_jobs)
    return payloads


def _share_rows(
    task: Callable[[int, int], None], forest: PackedForest, rows: Rows, row_steps: int, n_jobs: int | None
) -> None:
    """Threads differ in speed, so each gets several tasks, if these have rows enough to be worth reading the trees."""
    steps = rows.n_cells + rows.n_rows * row_steps
    n_worthwhile = rows.n_rows * forest.n_trees * MAX_RECORDS_PER_ROW // forest.n_records
    _share(task, rows.n_rows, steps, n_jobs, n_worthwhile)


def _share(
    task: Callable[[int, int], None], n_items: int, steps: int, n_jobs: int | None, n_worthwhile: int = 1
) -> None:
    """Call `task(start, stop)` on equal ranges of the items, which together take about `steps`."""
    most = min(steps // MIN_TASK_STEPS, n_items)
    if most < 2:
        return task(0, n_items)
    n_threads = count_threads(n_jobs)  # only now, as counting the cores takes longer than a small prediction
    n_wanted = min(n_worthwhile, TASKS_PER_THREAD * n_threads)
    n_rounds = max(n_wanted // n_threads if n_threads > 1 else 1, -(-steps // (n_threads * MAX_TASK_STEPS)))
    n_tasks = min(n_rounds * n_threads, most)
    run_tasks(lambda i: task(i * n_items // n_tasks, (i + 1) * n_items // n_tasks), range(n_tasks), n_threads)
