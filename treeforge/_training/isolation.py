"""Growing isolation trees. Each copies its few rows, so that the rest of the table is never read."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from treeforge._data.sparse import read_by_column
from treeforge._kernels.sampling import subsample
from treeforge._kernels.table.layout import Dense, Table
from treeforge._kernels.tree.arrays import LEAF, Routing, ValueLeaves
from treeforge._model.task import Floats, Task
from treeforge._model.tree import Tree
from treeforge._sampling.all_rows import AllRows
from treeforge._sampling.bootstrap import Bootstrap
from treeforge._sampling.sampler import Sampler
from treeforge._sampling.subsample import Subsample
from treeforge._sampling.weighted_subsample import WeightedSubsample
from treeforge._tasks.isolation import Isolation, average_path_length
from treeforge._tasks.regression import Regression
from treeforge._training.builder import TreeBuilder, TreePlan, index_table
from treeforge._training.settings import Arguments

AUTO_ROWS = 256
MIN_THREADED_ROWS = 2048


@dataclass(frozen=True, eq=False)
class IsolationArguments(Arguments):
    asked_rows: float | str = "auto"

    @property
    def build_on_copy(self) -> Callable[[TreePlan, int], Tree]:
        return _build_tree

    @property
    def repays_threads(self) -> bool:
        assert isinstance(self.task, Isolation)
        return self.task.max_samples >= MIN_THREADED_ROWS

    def for_rows(self, task: Task, n_rows: int) -> Self:
        asked = AUTO_ROWS if isinstance(self.asked_rows, str) else self.asked_rows
        count = min(int(asked), n_rows) if isinstance(asked, Integral) else max(1, int(asked * n_rows))
        if asked is self.asked_rows and asked > n_rows:
            warnings.warn(
                f"max_samples={asked} is more than the {n_rows} rows of X, so each tree takes them all.", stacklevel=3
            )
        assert isinstance(task, Isolation)
        tree = replace(self.tree, max_depth=max(1, (count - 1).bit_length()))
        return replace(self, task=replace(task, max_samples=count), tree=tree)

    def plan_sampler(self, n_rows: int, weights: Floats | None, *others: Any, **named: Any) -> Sampler:
        assert isinstance(self.task, Isolation)
        kind = Bootstrap if self.bootstrap else Subsample if weights is None else WeightedSubsample
        return kind(n_rows, weights, self.task.max_samples)


def _build_tree(plan: TreePlan, seed: int) -> Tree:
    assert isinstance(plan.task, Isolation)
    rows = np.sort(plan.sampler.list_rows(seed))
    rows = rows[np.append(True, rows[1:] != rows[:-1])]  # np.unique takes several times as long
    table, features = _copy_cells(plan, rows, plan.task.draw_features(plan.table.shape[1], seed))
    n_levels = plan.settings.n_levels
    own_levels = n_levels[features] if n_levels is not None and n_levels[features].any() else None
    settings = replace(plan.settings, n_levels=own_levels)
    targets = subsample.draw(len(rows), len(rows), seed).astype(np.float64)[:, None]
    sampler = AllRows(len(rows))
    index, ranks = index_table(table, settings, sampler, n_trees=1, n_threads=1)
    builder = TreeBuilder(TreePlan(table, index, ranks, Regression(), targets, sampler, plan.criterion, settings))
    tree = builder.build(seed)

    routing, n_rows = tree.routing, tree.leaves.n_rows
    if len(routing.n_levels):
        assert isinstance(table, Dense)
        routing = _send_absent_levels_aside(tree, table.blocks[0], builder.apply(tree))
    routing = replace(routing, feature=np.append(features, [LEAF] * -LEAF).astype(np.int32)[routing.feature])
    lengths = tree.count_depths()[tree.leaf_nodes()] + average_path_length(n_rows)
    if own_levels is not None:
        guarded = features[own_levels > 0]
        routing = _isolate_unseen_levels(routing, guarded)
        n_rows, lengths = np.insert(n_rows, [0] * len(guarded), 1), np.insert(lengths, [0] * len(guarded), 1)
    return Tree(tree.criterion, routing, ValueLeaves(n_rows, n_rows.astype(np.float64), lengths[:, None], 0 * lengths))


def _copy_cells(plan: TreePlan, rows: NDArray[np.int32], features: NDArray[np.intp]) -> tuple[Table, NDArray[np.intp]]:
    """A table of these rows, and which of the features it has: it leaves out numbers that are all zero there."""
    if (whole := plan.by_row) is not None:
        from scipy.sparse import csr_array  # a worker process may not have loaded it

        matrix = csr_array((whole.data, whole.indices, whole.indptr), whole.shape)[rows]
        kept = np.intersect1d(features, matrix.indices[matrix.data != 0]).astype(np.intp)
        kept = kept if len(kept) else features[:1]
        return read_by_column(matrix[:, kept]), kept
    assert isinstance(plan.table, Dense)
    cells = np.concatenate([block[rows] for block in plan.table.blocks], axis=1, dtype=np.float64)
    is_kept = np.logical_or(cells.any(axis=0), False if plan.settings.n_levels is None else plan.settings.n_levels)
    kept = features[is_kept[features]] if is_kept[features].any() else features[:1]
    return Dense((cells[:, kept],), (len(rows), len(kept))), kept


def _send_absent_levels_aside(tree: Tree, cells: Floats, leaves: NDArray[np.intp]) -> Routing:
    """A level that a node's rows lack is rare there, so it should go to the smaller side, not to the larger.

    It goes with the missing values, so a node that has some of those stays as it is.
    """
    routing, sizes = tree.routing, tree.count_rows()
    nodes = tree.split_nodes()[routing.is_categorical]
    by_leaf = leaves.argsort(kind="stable")  # each node's rows are then a run
    starts, n_sets = leaves[by_leaf].searchsorted(nodes), len(nodes)
    split = np.arange(n_sets).repeat(sizes[nodes])
    place = np.arange(len(split)) - (np.cumsum(sizes[nodes]) - sizes[nodes])[split]
    levels, is_left = (
        cells[by_leaf[starts[split] + place], routing.feature[nodes][split]],
        place < sizes[nodes + 1][split],
    )

    missing_left = routing.missing_left.copy()
    has_missing = np.bincount(split, np.isnan(levels), n_sets) > 0
    sides = np.where(has_missing, missing_left[routing.is_categorical], 2 * sizes[nodes + 1] < sizes[nodes])
    missing_left[routing.is_categorical] = sides
    is_listed = is_left != sides[split]
    pairs = np.unique(split[is_listed] << 32 | levels[is_listed].astype(np.int64))
    n_levels = np.bincount(pairs >> 32, minlength=n_sets).astype(np.int32)
    return replace(routing, missing_left=missing_left, n_levels=n_levels, levels=pairs.astype(np.int32))


def _isolate_unseen_levels(routing: Routing, features: NDArray[np.intp]) -> Routing:
    """Above the root, give each categorical feature a leaf for the levels that the fit never saw, which read as -1."""
    guards = np.column_stack([features, np.full(len(features), LEAF)]).ravel()
    return replace(
        routing,
        feature=np.append(guards, routing.feature).astype(np.int32),
        threshold=np.append(np.full(len(features), -0.5), routing.threshold),
        missing_left=np.append(np.zeros(len(features), np.uint8), routing.missing_left),
    )
