"""What all the trees of a forest grow from, and the kernels put together to grow one."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.aligned import StaysAligned
from treeforge._data.sparse import by_row
from treeforge._data.table import Labels, Sparse, Table, Targets
from treeforge._kernels import harvest
from treeforge._kernels.columns import Columns
from treeforge._kernels.constants import Constants
from treeforge._kernels.contest import Contest
from treeforge._kernels.criteria.absolute_error import AbsoluteError
from treeforge._kernels.criteria.base import Criterion
from treeforge._kernels.criteria.entropy import Entropy
from treeforge._kernels.criteria.gini import Gini
from treeforge._kernels.criteria.poisson import Poisson
from treeforge._kernels.criteria.squared_error import SquaredError
from treeforge._kernels.features import Features
from treeforge._kernels.grow import Grower
from treeforge._kernels.sorting import Sorter
from treeforge._kernels.splitter import Splitter
from treeforge._model.arrays import ClassLeaves, Routing, TreeArrays, ValueLeaves
from treeforge._training.bags import Sampling, weigh_rows
from treeforge._training.ranks import Ranks, rank_columns
from treeforge._training.settings import Settings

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

    def __init__(self, nursery: Nursery, check_interrupt: Callable[[], object]) -> None:
        self.nursery, settings = nursery, nursery.settings
        sorter = Sorter(nursery.table.shape[0], settings.strategy.counting_rows)
        contest = Contest(make_criterion(nursery.targets, settings), sorter)
        features = Features(Columns(nursery.table), nursery.ranks, contest, settings)
        constants = Constants(nursery.table.shape[1], settings.max_features, nursery.by_row)
        self.grower = Grower(Splitter(features, constants, settings, check_interrupt), settings)

    def grow(self, seed: int) -> TreeArrays:
        grower, targets, settings = self.grower, self.nursery.targets, self.nursery.settings
        grower.grow(weigh_rows(self.nursery.sampling, targets, seed), seed)

        fields, n_rows = harvest.routing(grower)
        leaves: ClassLeaves | ValueLeaves
        if isinstance(targets, Labels):
            leaves = ClassLeaves(n_rows, *harvest.class_leaves(grower, n_rows))
        else:
            leaves = ValueLeaves(n_rows, *harvest.value_leaves(grower, n_rows))
        has_medians = settings.criterion == "absolute_error"
        if not has_medians and settings.monotonic is None:
            return TreeArrays(Routing(*fields), leaves)
        value, impurity = harvest.every_node(grower)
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
