"""What all the trees of a forest grow from, and the kernels put together to grow one."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.sparse import by_row
from treeforge._kernels.common.aligned import StaysAligned
from treeforge._kernels.common.sorting import Sorter
from treeforge._kernels.grow import to_arrays
from treeforge._kernels.grow.constant_features import ConstantFeatures
from treeforge._kernels.grow.criteria.absolute_error import AbsoluteError
from treeforge._kernels.grow.criteria.base import Criterion
from treeforge._kernels.grow.criteria.entropy import Entropy
from treeforge._kernels.grow.criteria.gini import Gini
from treeforge._kernels.grow.criteria.poisson import Poisson
from treeforge._kernels.grow.criteria.squared_error import SquaredError
from treeforge._kernels.grow.feature_codes import FeatureCodes
from treeforge._kernels.grow.grower import Grower
from treeforge._kernels.grow.settings import Settings
from treeforge._kernels.grow.split_search import SplitSearch
from treeforge._kernels.grow.splitter import Splitter
from treeforge._kernels.table.columns import Columns
from treeforge._kernels.table.layout import Labels, Sparse, Table, Targets
from treeforge._kernels.tree.arrays import ClassLeaves, Routing, TreeArrays, ValueLeaves
from treeforge._training.bags import Sampling, weigh_rows
from treeforge._training.ranks import Ranks, rank_columns

CLASS_CRITERIA = {"gini": Gini, "entropy": Entropy}
VALUE_CRITERIA = {"squared_error": SquaredError, "poisson": Poisson, "absolute_error": AbsoluteError}


@dataclass(frozen=True)
class Nursery(StaysAligned):
    """Read-only: threads share it, and a worker process is sent it once."""

    table: Table
    ranks: Ranks | None
    by_row: tuple[NDArray[np.int32], NDArray[np.int64]] | None  # a sparse table's columns in each row, as in CSR
    targets: Targets
    settings: Settings
    sampling: Sampling

    def __sizeof__(self) -> int:
        """Dask goes by this to count a worker's memory, and the cost of moving a task."""
        return count_bytes(self)


def prepare(table: Table, targets: Targets, settings: Settings, sampling: Sampling, n_threads: int) -> Nursery:
    """Random thresholds need no ranks, and a sparse column's few values are ranked in each node."""
    if isinstance(table, Sparse):
        rows = by_row(table)
        return Nursery(table, None, (rows.indices, rows.indptr), targets, settings, sampling)
    ranks = None if settings.random_thresholds else rank_columns(table, np.arange(table.shape[1]), n_threads)
    return Nursery(table, ranks, None, targets, settings, sampling)


class Gardener:
    """One thread's kernels and buffers, reused from tree to tree."""

    def __init__(self, nursery: Nursery) -> None:
        self.nursery, settings = nursery, nursery.settings
        sorter = Sorter(nursery.table.shape[0], settings.strategy.counting_rows)
        split_search = SplitSearch(make_criterion(nursery.targets, settings), sorter)
        features = FeatureCodes(Columns(nursery.table), nursery.ranks, split_search, settings)
        constants = ConstantFeatures(nursery.table.shape[1], settings.max_features, nursery.by_row)
        self.grower = Grower(Splitter(features, constants, settings), settings)

    def grow(self, seed: int) -> TreeArrays:
        grower, targets, settings = self.grower, self.nursery.targets, self.nursery.settings
        grower.grow(weigh_rows(self.nursery.sampling, targets, seed), seed)

        fields, n_rows = to_arrays.routing(grower)
        leaves: ClassLeaves | ValueLeaves
        if isinstance(targets, Labels):
            leaves = ClassLeaves(n_rows, *to_arrays.class_leaves(grower, n_rows))
        else:
            leaves = ValueLeaves(n_rows, *to_arrays.value_leaves(grower, n_rows))
        has_medians = settings.criterion == "absolute_error"
        if not has_medians and settings.monotonic is None:
            return TreeArrays(Routing(*fields), leaves)
        value, impurity = to_arrays.every_node(grower)
        return TreeArrays(Routing(*fields), leaves, value, impurity if has_medians else None)


def make_criterion(targets: Targets, settings: Settings) -> Criterion:
    if not isinstance(targets, Labels):
        return VALUE_CRITERIA[settings.criterion](targets, settings.strategy)
    first_slots = np.cumsum([0, *targets.n_classes[:-1]], dtype=np.int32)
    slots = targets.codes + first_slots if len(first_slots) > 1 else targets.codes
    return CLASS_CRITERIA[settings.criterion](slots, sum(targets.n_classes), settings.strategy)


def count_bytes(value: Any) -> int:
    if dataclasses.is_dataclass(value):
        return sum(count_bytes(getattr(value, field.name)) for field in dataclasses.fields(value))
    if isinstance(value, tuple):
        return sum(map(count_bytes, value))
    return value.nbytes if isinstance(value, np.ndarray) else 0
