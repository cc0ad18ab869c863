"""Predicting numbers. A leaf votes with the mean or the median of each output."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from treeforge._checks import whole_number
from treeforge._data.targets import read_values
from treeforge._kernels.common.buffer import Buffer
from treeforge._kernels.grow import to_arrays
from treeforge._kernels.grow.criteria import base
from treeforge._kernels.grow.criteria.absolute_error import AbsoluteError
from treeforge._kernels.grow.criteria.poisson import Poisson
from treeforge._kernels.grow.criteria.squared_error import SquaredError
from treeforge._kernels.grow.grower import Grower
from treeforge._kernels.grow.settings import Strategy
from treeforge._kernels.predict.votes import ValueVotes, Votes
from treeforge._kernels.table.layout import Targets
from treeforge._kernels.tree import preorder
from treeforge._kernels.tree.arrays import LeafTargets, ValueLeaves
from treeforge._model.task import Criterion, Fields, Floats, Task, shares_of
from treeforge._model.tree import Tree
from treeforge._sampling.sampler import Bag


def _check_counts(values: Floats, weights: Floats | None) -> None:
    if values.min() < 0:
        raise ValueError(f"criterion='poisson' needs y without negative values, but y holds {values.min()}.")
    if not (values if weights is None else values[weights > 0]).any():
        raise ValueError("criterion='poisson' needs a positive value in y, but y is zero in every row that has weight.")


@dataclass(frozen=True, eq=False)
class Regression(Task):
    name = "regression"
    score_name = "R²"
    criteria: ClassVar[tuple[Criterion, ...]] = (
        Criterion("squared_error", SquaredError, aliases=("friedman_mse",)),
        Criterion("absolute_error", AbsoluteError, keeps_nodes=True),
        Criterion("poisson", Poisson, check_targets=_check_counts, is_deviance=True),
    )
    leaf_type = ValueLeaves

    n_values: int = 1  # that a leaf holds
    keep_targets: bool = False

    @property
    def widths(self) -> tuple[int, ...]:
        return (1,) * self.n_values

    @property
    def n_slots(self) -> int:
        return self.n_values

    def read_targets(self, y: Any, n_rows: int) -> tuple[Self, Targets]:
        values = read_values(y, n_rows)
        return replace(self, n_values=values.shape[1]), values

    def start_criterion(self, criterion: Criterion, targets: Targets, strategy: Strategy) -> base.Criterion:
        return criterion.kernel(targets, strategy)

    def list_leaves(self, grower: Grower, n_rows: Buffer) -> Fields:
        return to_arrays.value_leaves(grower, n_rows)

    def merge_leaves(self, tree: Tree, is_leaf: NDArray[np.bool_]) -> ValueLeaves:
        keeps_nodes = self.find_criterion(tree.criterion).keeps_nodes
        value = self.node_values(tree)[:, :, 0] if keeps_nodes else self._average_nodes(tree)
        weight, impurity = self.weigh_nodes(tree), self.node_impurities(tree)
        return ValueLeaves(
            tree.count_rows()[is_leaf].astype(np.int32), weight[is_leaf], value[is_leaf], impurity[is_leaf]
        )

    @property
    def applies_trees(self) -> bool:
        return self.keep_targets

    def fill_leaves(self, tree: Tree, bag: Bag, targets: Targets, apply: Callable[[], NDArray[np.intp]]) -> Tree:
        if not self.keep_targets:
            return tree
        rows = np.flatnonzero(bag.filling)
        rows = rows[preorder.group_by_leaf(apply()[rows].astype(np.int32), tree.n_nodes)[0]]
        # Adding zero makes one target of -0.0 and 0.0.
        return replace(tree, targets=LeafTargets(targets[rows] + 0.0, bag.filling[rows].astype(np.float64)))

    def collect_votes(self, trees: Sequence[Tree]) -> Votes:
        def read(tree: Tree) -> Floats:
            return _leaves_of(tree).value if tree.node_value is None else tree.node_value[tree.leaf_nodes()]

        return ValueVotes(list(map(read, trees)))

    def arrange(self, values: Floats) -> Any:
        """A single output has no axis."""
        return values[..., 0] if values.shape[-1] == 1 else values

    def score(self, targets: Targets, decisions: Targets, weights: Floats | None = None) -> float:
        """R², averaged over the outputs. A constant output scores 1 if it is met exactly, and otherwise 0."""
        if len(targets) < 2:
            return np.nan
        # Scaling by a power of two is exact, and keeps the squares from overflowing or vanishing.
        _, exponent = np.frexp(np.abs(targets).max(axis=0))
        targets, decisions = np.ldexp(targets, -exponent), np.ldexp(decisions, -exponent)
        error = np.average((targets - decisions) ** 2, axis=0, weights=weights)
        shifted = targets - targets[0]  # exactly zero for a constant output, which its rounded mean need not give
        spread = np.average((shifted - np.average(shifted, axis=0, weights=weights)) ** 2, axis=0, weights=weights)
        return float(1 - np.divide(error, spread, out=np.sign(error), where=spread > 0).mean())

    def measure_losses(self, targets: Targets, weights: Floats | None) -> tuple[Floats, Callable[[Tree], Floats], bool]:
        scored = targets if weights is None else targets[weights > 0]
        _, exponent = np.frexp(np.abs(scored).max(axis=0))  # keeps the squares in range
        scored = np.ldexp(scored, -exponent)
        spread = (scored - scored[0]).std(axis=0)

        def scale(values: Floats) -> Floats:
            with np.errstate(over="ignore"):  # only in rows of weight zero
                scaled: Floats = (np.ldexp(values, -exponent) - scored[0]) / np.where(spread > 0, spread, np.inf)
            return scaled

        return scale(targets), lambda tree: scale(self.tabulate_votes(tree)), False

    def weigh_nodes(self, tree: Tree) -> Floats:
        return tree.sum_leaves(tree.leaves.weight)

    def node_values(self, tree: Tree) -> Floats:
        return (self._average_nodes(tree) if tree.node_value is None else tree.node_value)[:, :, None]

    def node_impurities(self, tree: Tree) -> Floats:
        """A subtree's cost is that of its leaves plus the gains of its splits."""
        if tree.node_impurity is not None:
            return tree.node_impurity
        leaves, weights, costs = tree.leaf_nodes(), self.weigh_nodes(tree), self.node_gains(tree)
        shares = shares_of(weights)
        costs[leaves] = shares[leaves] * _leaves_of(tree).impurity
        preorder.add_up(tree.right_children(), costs[:, None])
        with np.errstate(over="ignore"):
            impurity: Floats = np.divide(costs, shares, out=costs, where=costs > 0)
        impurity[leaves] = _leaves_of(tree).impurity
        return impurity

    def node_gains(self, tree: Tree, any_unit: bool = False) -> Floats:
        """From the means, since a difference of impurities would cancel."""
        if tree.node_impurity is not None:
            return super().node_gains(tree)
        right, weights, means = tree.right_children(), self.weigh_nodes(tree), self._average_nodes(tree)
        if any_unit:  # keeps extreme targets in range
            means = np.ldexp(means, -np.frexp(np.abs(means).max())[1])
        gains = np.zeros(tree.n_nodes)
        for output in means.T:
            preorder.add_gains(right, weights, output, self.find_criterion(tree.criterion).is_deviance, gains)
        gains *= shares_of(weights)
        return gains / self.n_values

    def describe(self) -> dict[str, Any]:
        return {"n_outputs": self.n_values}

    @classmethod
    def restore(cls, stored: Any) -> Self:
        return cls(n_values=whole_number(stored["n_outputs"], 1, np.inf, "the number of outputs"))

    def _average_nodes(self, tree: Tree) -> Floats:
        means = tree.spread(_leaves_of(tree).value, tree.leaf_nodes())
        preorder.average_up(tree.right_children(), self.weigh_nodes(tree), means)
        return means


def _leaves_of(tree: Tree) -> ValueLeaves:
    assert isinstance(tree.leaves, ValueLeaves)
    return tree.leaves
