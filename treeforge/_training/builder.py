"""Growing trees. Threads, processes and Dask all drive a `TreeBuilder`."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, is_dataclass
from itertools import starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.schema import Schema
from treeforge._kernels.common.aligned import StaysAligned
from treeforge._kernels.common.buffer import as_arrays
from treeforge._kernels.common.sorting import Sorter
from treeforge._kernels.grow import to_arrays
from treeforge._kernels.grow.constant_features import ConstantFeatures
from treeforge._kernels.grow.feature_codes import FeatureCodes
from treeforge._kernels.grow.grower import Grower
from treeforge._kernels.grow.settings import Settings
from treeforge._kernels.grow.sparse_splitter import SparseSplitter
from treeforge._kernels.grow.split_search import SplitSearch
from treeforge._kernels.grow.splitter import Splitter
from treeforge._kernels.table.columns import Columns
from treeforge._kernels.table.layout import Ranks, Sparse, SparseIndex, Table, Targets
from treeforge._kernels.tree.arrays import Routing
from treeforge._model.predictor import Predictor
from treeforge._model.pruning import prune
from treeforge._model.task import Fields, Task
from treeforge._model.tree import Tree
from treeforge._sampling.sampler import Bag, Sampler
from treeforge._training.ranks import rank_columns
from treeforge._training.settings import Arguments, plan_settings
from treeforge._training.sparse_index import index_sparse

READS_PER_RANK = 8  # random thresholds repay the ranking of a cell if they would read it so often
READS_PER_SPARSE_RANK = 2  # likewise the best cuts of a sparse table, whose nodes can also rank their own entries
SPARSE_SKEW = 6  # a sparse column parts few rows from many, so a tree is about so much deeper than a balanced one


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The user's data, checked."""

    table: Table
    schema: Schema
    task: Task
    targets: Targets
    sampler: Sampler


@dataclass(frozen=True, eq=False)
class TreePlan(StaysAligned):
    """All that a tree grows from, but for its seed. Threads share it, and a worker process is sent it once."""

    table: Table
    sparse_index: SparseIndex | None
    ranks: Ranks | None  # of a dense table; a few random trees need none
    task: Task
    targets: Targets
    sampler: Sampler
    criterion: str
    settings: Settings
    ccp_alpha: float = 0.0
    build_on_copy: Callable[["TreePlan", int], Tree] | None = None

    @property
    def by_row(self) -> Sparse | None:
        """A sparse table once more. It must have been indexed for reading rows."""
        if (index := self.sparse_index) is None:
            return None
        assert len(index.row_values) == len(index.row_features)
        return Sparse(index.row_values, index.row_features, index.row_starts, self.table.shape)

    def __sizeof__(self) -> int:
        """Dask goes by this to count a worker's memory, and the cost of moving a task."""
        return count_bytes(self)


def plan_trees(arguments: Arguments, data: TrainingSet, n_threads: int, n_trees: int = 1) -> TreePlan:
    table, task, targets, sampler, tree = data.table, data.task, data.targets, data.sampler, arguments.tree
    task.find_criterion(tree.criterion).check_targets(targets, sampler.weights)
    settings = plan_settings(arguments, data.schema, task, sampler.n_weighted_rows)
    alpha, build_on_copy = float(tree.ccp_alpha), arguments.build_on_copy
    reads_rows = build_on_copy is not None or task.applies_trees
    index, ranks = index_table(table, settings, sampler, 0 if build_on_copy else n_trees, n_threads, reads_rows)
    return TreePlan(table, index, ranks, task, targets, sampler, tree.criterion, settings, alpha, build_on_copy)


def index_table(
    table: Table, settings: Settings, sampler: Sampler, n_trees: int, n_threads: int, reads_rows: bool = False
) -> tuple[SparseIndex | None, Ranks | None]:
    """A plan's `sparse_index` and `ranks`, for so many trees that grow on the table itself."""
    if isinstance(table, Sparse):
        may_rank = not (settings.random_thresholds or reads_rows)  # the rows' values take the codes' room
        n_reads = n_trees * _count_reads(settings, sampler, SPARSE_SKEW) if may_rank else 0
        with_codes = READS_PER_SPARSE_RANK * table.shape[1] <= n_reads
        return index_sparse(table, n_threads, with_codes, with_values=reads_rows), None
    if not settings.random_thresholds:
        return None, rank_columns(table, n_threads)
    if n_trees > 1 and READS_PER_RANK * table.shape[1] <= n_trees * _count_reads(settings, sampler):
        return None, rank_columns(table, n_threads, keeps_values=True)
    return None, None


def _count_reads(settings: Settings, sampler: Sampler, skew: float = 1) -> float:
    """About how many cells a tree reads, for each row of the table."""
    n_rows = int(np.count_nonzero(sampler.mark_bag(0)))
    depth = min(settings.max_depth or math.inf, skew * math.log2(min(settings.max_leaf_nodes or n_rows, n_rows) or 1))
    return depth * settings.max_features * n_rows / sampler.n_rows


class TreeBuilder:
    """One thread's kernels and buffers, reused from tree to tree."""

    def __init__(self, plan: TreePlan) -> None:
        self.plan, self.criterion = plan, plan.task.find_criterion(plan.criterion)
        (n_rows, n_features), settings = plan.table.shape, plan.settings
        criterion = plan.task.start_criterion(self.criterion, plan.targets, settings.strategy)
        search = SplitSearch(criterion, Sorter(n_rows, settings.strategy.counting_rows))
        codes = FeatureCodes(Columns(plan.table), plan.ranks, search, settings)
        parts = codes, ConstantFeatures(n_features), settings
        splitter = Splitter(*parts) if plan.sparse_index is None else SparseSplitter(*parts, plan.sparse_index)
        self.grower = Grower(splitter, settings)
        self._draw = plan.sampler.start_drawing()
        self._lists_every_node = self.criterion.keeps_nodes or settings.monotonic is not None

    def build(self, seed: int) -> Tree:
        plan, (bag, grown) = self.plan, self.grow(seed)
        tree = prune(self._assemble(*grown), plan.task, plan.ccp_alpha)
        return plan.task.fill_leaves(tree, bag, plan.targets, lambda: self.apply(tree))

    def build_each(self, seeds: Iterable[int]) -> list[Tree]:
        """Growing a tree drives Python out of the caches, so all that can wait is done for all trees at the end."""
        if self.plan.ccp_alpha or self.plan.task.applies_trees:  # unpruned trees, or their bags, would pile up
            return list(map(self.build, seeds))
        return list(starmap(self._assemble, [self.grow(seed)[1] for seed in seeds]))

    def grow(self, seed: int) -> tuple[Bag, tuple[Fields, ...]]:
        """The bag, which the next tree may overwrite, and the fields that make the tree."""
        task, grower = self.plan.task, self.grower
        bag = task.weigh_bag(self._draw(seed), self.plan.targets)
        grower.grow(bag.splitting, seed)
        routing, n_rows = to_arrays.routing(grower)
        leaves = task.list_leaves(grower, n_rows)
        return bag, (routing, leaves, to_arrays.every_node(grower) if self._lists_every_node else ())

    def _assemble(self, routing: Fields, leaves: Fields, nodes: Fields) -> Tree:
        records = Routing(*as_arrays(routing)), self.plan.task.leaf_type(*as_arrays(leaves))
        if not nodes:
            return Tree(self.criterion.name, *records)
        value, impurity = as_arrays(nodes)
        return Tree(self.criterion.name, *records, value, impurity if self.criterion.keeps_nodes else None)

    def apply(self, tree: Tree) -> NDArray[np.intp]:
        """The node where each training row ends."""
        table = self.plan.by_row or self.plan.table
        return Predictor([tree], table.shape[1], self.plan.task.collect_votes).apply(table, 1)[:, 0]


def build_trees(plan: TreePlan, seeds: Iterable[int]) -> list[Tree]:
    """The work of one thread, here or in another process. It takes each seed only when it is ready to grow it."""
    if plan.build_on_copy:
        return [plan.build_on_copy(plan, seed) for seed in seeds]
    return TreeBuilder(plan).build_each(seeds)


def count_bytes(value: Any) -> int:
    if is_dataclass(value):
        return sum(count_bytes(getattr(value, field.name)) for field in fields(value))
    if isinstance(value, tuple):
        return sum(map(count_bytes, value))
    return value.nbytes if isinstance(value, np.ndarray) else 0
