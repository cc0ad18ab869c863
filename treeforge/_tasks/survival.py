"""Predicting the time to an event. A leaf holds the steps of its curves, and votes with its risk."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from treeforge._checks import floats, require
from treeforge._data.outcomes import read_outcomes
from treeforge._kernels.common.buffer import Buffer, as_arrays
from treeforge._kernels.common.interrupt import check_interrupt
from treeforge._kernels.grow.criteria import base
from treeforge._kernels.grow.criteria.log_rank import LogRank
from treeforge._kernels.grow.grower import Grower
from treeforge._kernels.grow.settings import Strategy
from treeforge._kernels.predict.votes import ValueVotes, Votes
from treeforge._kernels.survival.steps import leaf_steps
from treeforge._kernels.table.layout import Targets
from treeforge._kernels.tree import preorder
from treeforge._kernels.tree.arrays import SurvivalLeaves
from treeforge._model.concordance import concordance_index
from treeforge._model.task import Criterion, Fields, Floats, MismatchError, Task
from treeforge._model.tree import Tree
from treeforge._parallel import cut_rows
from treeforge._sampling.sampler import Bag

ROWS_AT_ONCE = 1 << 18  # between two looks for Ctrl-C


def _check_events(outcomes: Targets, weights: Floats | None) -> None:
    if not (outcomes[:, 0] if weights is None else outcomes[weights > 0, 0]).any():
        rows = "row" if weights is None else "row that has weight"
        raise ValueError(f"y has no event: every {rows} is censored, so there is nothing to learn.")


@dataclass(frozen=True, eq=False)
class Survival(Task):
    """The targets are an event and a time for each row. A risk is the cumulative hazard, summed over `event_times`."""

    name = "survival"
    score_name = "concordance"
    criteria = (Criterion("logrank", LogRank, check_targets=_check_events),)
    leaf_type = SurvivalLeaves
    unsupported = frozenset({"to_sklearn", "cost_complexity_pruning_path", "feature_importances_"})
    prediction_name = "risk"

    times: Floats = field(default_factory=lambda: np.empty(0))  # distinct and ascending, as the next are
    event_times: Floats = field(default_factory=lambda: np.empty(0))
    low_memory: bool = False  # the leaves keep their risk, but no steps

    @property
    def widths(self) -> tuple[int, ...]:
        return (1,)

    def read_targets(self, y: Any, n_rows: int) -> tuple[Self, Targets]:
        outcomes = read_outcomes(y, n_rows)
        event, time = outcomes.T
        return replace(self, times=np.unique(time), event_times=np.unique(time[event > 0])), outcomes

    def conform(self, targets: Targets, known: Self) -> tuple[Self, Targets]:
        self._check_memory(known)
        for ours, theirs in (self.times, known.times), (self.event_times, known.event_times):
            if len(new := np.setdiff1d(ours, theirs, assume_unique=True)):
                raise MismatchError(f"times, of which {new[0]} is new; merge can join forests whose times differ")
        return known, targets

    def weigh_bag(self, bag: Bag, targets: Targets) -> Bag:
        if bag.splitting.dtype.kind == "f" and (total := bag.splitting.sum()) < 2:
            raise ValueError(
                f"In a tree's rows sample_weight adds up to {total:g}, but the log-rank statistic takes a weight for a "
                "number of rows, and needs two. Scale the weights to a mean of one, or let each tree draw more rows."
            )
        return bag

    def start_criterion(self, criterion: Criterion, targets: Targets, strategy: Strategy) -> base.Criterion:
        labels = np.empty((len(targets), 1), np.int32)
        for rows in cut_rows(len(targets), ROWS_AT_ONCE):
            order = rows.start + targets[rows, 1].argsort()  # searching in order is several times as fast
            event, time = targets[order].T
            labels[order, 0] = 2 * self.event_times.searchsorted(time, side="right") + (event > 0)
            check_interrupt()
        return criterion.kernel(labels, len(self.event_times), strategy)

    def list_leaves(self, grower: Grower, n_rows: Buffer) -> Fields:
        weight, (n_steps, time, hazard) = leaf_steps(grower, *as_arrays((n_rows,)))
        risk = self._sum_risks(n_steps, time, hazard)
        if self.low_memory:
            n_steps, time, hazard = np.zeros_like(n_steps), np.empty(0, np.int32), np.empty(0)
        return n_rows, weight, risk, n_steps, time, hazard

    def collect_votes(self, trees: Sequence[Tree]) -> Votes:
        return ValueVotes([_leaves_of(tree).risk[:, None] for tree in trees])

    def arrange(self, values: Floats) -> Any:
        return values[..., 0]

    def score(self, targets: Targets, decisions: Targets, weights: Floats | None = None) -> float:
        return concordance_index(targets, decisions[:, 0], weights)

    def weigh_nodes(self, tree: Tree) -> Floats:
        return tree.sum_leaves(tree.leaves.weight)

    def node_values(self, tree: Tree) -> Floats:
        """An inner node has the mean risk of its rows."""
        risks = tree.spread(_leaves_of(tree).risk[:, None], tree.leaf_nodes())
        preorder.average_up(tree.right_children(), self.weigh_nodes(tree), risks)
        return risks[:, :, None]

    def node_impurities(self, tree: Tree) -> Floats:
        """The log-rank statistic compares two sides, and says nothing of one node."""
        return np.full(tree.n_nodes, np.nan)

    def check_alike(self, other: Self) -> None:
        super().check_alike(other)
        self._check_memory(other)
        if not (np.array_equal(self.times, other.times) and np.array_equal(self.event_times, other.event_times)):
            raise MismatchError("times")

    def unite(self, tasks: Sequence[Self]) -> Self:
        for task in tasks:
            self._check_memory(task)
        times = np.unique(np.concatenate([task.times for task in tasks]))
        return replace(self, times=times, event_times=np.unique(np.concatenate([task.event_times for task in tasks])))

    def adopt_trees(self, trees: Sequence[Tree], source: Self) -> Sequence[Tree]:
        """The curves stay as they are, but a risk is now a sum over more times."""
        if len(source.event_times) == len(self.event_times):
            return trees
        if self.low_memory:
            raise MismatchError("times of their events, and with low_memory=True the risks cannot be summed anew")
        numbers = self.event_times.searchsorted(source.event_times).astype(np.int32)

        def renumber(leaves: SurvivalLeaves) -> SurvivalLeaves:
            time = numbers[leaves.time]
            return replace(leaves, time=time, risk=self._sum_risks(leaves.n_steps, time, leaves.hazard))

        return [replace(tree, leaves=renumber(_leaves_of(tree))) for tree in trees]

    def describe(self) -> dict[str, Any]:
        return {"times": self.times, "is_event_time": self.is_event_time, "low_memory": self.low_memory}

    @classmethod
    def restore(cls, stored: Any) -> Self:
        times, is_event_time = floats(stored["times"], (len(stored["times"]),), "the times"), stored["is_event_time"]
        require(times[0] >= 0 and times[-1] < np.inf and (times[1:] > times[:-1]).all(), "the times do not ascend")
        require(is_event_time.dtype == bool and is_event_time.shape == times.shape, "is_event_time is not a mask")
        return cls(times=times, event_times=times[is_event_time], low_memory=stored["low_memory"] is True)

    def check_tree(self, tree: Tree) -> None:
        require(_leaves_of(tree).time.max(initial=-1) < len(self.event_times), "a step's time is out of range")

    @property
    def is_event_time(self) -> NDArray[np.bool_]:
        return np.isin(self.times, self.event_times, assume_unique=True)

    def _sum_risks(self, n_steps: NDArray[np.int32], time: NDArray[np.int32], hazard: Floats) -> Floats:
        """A step is part of the cumulative hazard at its own time and at every later one."""
        leaf = np.arange(len(n_steps)).repeat(n_steps)
        return np.bincount(leaf, hazard * (len(self.event_times) - time), len(n_steps)).astype(np.float64)

    def _check_memory(self, other: Self) -> None:
        if other.low_memory != self.low_memory:
            raise MismatchError("argument low_memory")


def _leaves_of(tree: Tree) -> SurvivalLeaves:
    assert isinstance(tree.leaves, SurvivalLeaves)
    return tree.leaves
