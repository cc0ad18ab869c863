"""Estimating the effect of a treatment (Athey, Tibshirani and Wager, 2019). docs/causal.md has the method."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from treeforge._checks import require
from treeforge._kernels.common.buffer import Buffer
from treeforge._kernels.grow.criteria import base
from treeforge._kernels.grow.criteria.treatment_effect import TreatmentEffect
from treeforge._kernels.grow.grower import Grower
from treeforge._kernels.grow.settings import Strategy
from treeforge._kernels.table.layout import Targets
from treeforge._kernels.tree.arrays import LEAF, ValueLeaves
from treeforge._model.pruning import keep_splits
from treeforge._model.task import Criterion, Fields, Floats
from treeforge._model.tree import Tree
from treeforge._sampling.sampler import Bag
from treeforge._tasks.regression import Regression

IMPORTANT_DEPTHS = 4
_NO_VARIANCE = 1e-12  # of the mean square; below it, a variance is rounding


class AverageEffect(NamedTuple):
    """The average effect of the treatment on the training rows' population, and its standard error."""

    estimate: float
    std_error: float


@dataclass(frozen=True, eq=False)
class HonestRegression(Regression):
    """A leaf holds means over the rows that fill it, none of which chose a split. A leaf without any is pruned."""

    def list_terms(self, targets: Targets) -> list[Floats]:
        """What a leaf takes the means of."""
        return list(targets.T)

    def list_leaves(self, grower: Grower, n_rows: Buffer) -> Fields:
        return n_rows, np.empty(0), np.empty(0), np.empty(0)  # `fill_leaves` makes them

    @property
    def applies_trees(self) -> bool:
        return True

    def fill_leaves(self, tree: Tree, bag: Bag, targets: Targets, apply: Callable[[], NDArray[np.intp]]) -> Tree:
        rows = np.flatnonzero(bag.filling)
        nodes, weights = apply()[rows], bag.filling[rows].astype(np.float64)
        n_rows = np.bincount(nodes, minlength=tree.n_nodes)
        totals = np.bincount(nodes, weights, tree.n_nodes).astype(np.float64, copy=False)
        shares, is_filled = weights / totals[nodes], n_rows > 0
        means = [np.bincount(nodes, shares * term, tree.n_nodes)[is_filled] for term in self.list_terms(targets[rows])]
        leaves = ValueLeaves(
            n_rows[is_filled].astype(np.int32), totals[is_filled], np.column_stack(means), np.zeros(len(means[0]))
        )
        # A split with an empty side gives way to its other side. In preorder, that only leaves nodes out.
        splits, has_rows = tree.split_nodes(), tree.sum_leaves(is_filled[tree.leaf_nodes()].astype(np.float64)) > 0
        is_kept = has_rows[splits + 1] & has_rows[tree.right_children()[splits]]
        feature = tree.routing.feature[is_filled | tree.spread(is_kept, splits)]
        return Tree(tree.criterion, keep_splits(tree.routing, feature, is_kept), leaves)


@dataclass(frozen=True, eq=False)
class Causal(HonestRegression):
    """The targets are the residuals y and w of the outcome and the treatment, each scaled to lie near 1.

    A leaf votes with the means of y, w, yw and w². The effect is cov(w, y) / var(w), from the trees' mean votes.
    """

    name = "treatment effects"
    prediction_name = "effect of the treatment"
    criteria = (Criterion("treatment_effect", TreatmentEffect),)
    unsupported = frozenset(
        {"merge", "oob_curve", "oob_importance", "shap_values", "shap_interaction_values", "to_onnx", "to_sklearn"}
        | {"treeforge.dask.fit"}
    )

    n_values: int = 4
    min_side_rows: int = 5
    unit: float = 1.0  # turns an effect on these scales into the user's
    average: AverageEffect = AverageEffect(math.nan, math.nan)  # noqa: RUF009

    @property
    def widths(self) -> tuple[int, ...]:
        return (self.n_values,)

    def start_criterion(self, criterion: Criterion, targets: Targets, strategy: Strategy) -> base.Criterion:
        return criterion.kernel(targets, min(self.min_side_rows, len(targets)), strategy)

    def list_terms(self, targets: Targets) -> list[Floats]:
        y, w = targets.T
        return [y, w, y * w, w * w]

    def finish(self, means: Floats) -> Floats:
        """NaN where the treatment does not vary in a row's leaves."""
        effect, _ = _solve(means)
        return effect[..., None] * self.unit

    def estimate_errors(self, votes: Floats) -> tuple[Floats, Floats]:
        """Each row's effect and its standard error, from votes of shape (trees, rows, slots).

        Two neighbouring trees share a half-sample. The variance between such pairs, less the noise within them, is that
        which comes from the data.
        """
        means = votes.cumsum(axis=0)[-1] / len(votes)  # in the trees' order, as a prediction adds them
        effect, variance = _solve(means)
        (y, w, yw, ww), (mean_y, mean_w) = np.moveaxis(votes, -1, 0), means.T[:2]
        pulls = (yw - mean_w * y - mean_y * (w - mean_w) - effect * (ww - mean_w * (2 * w - mean_w))) / variance
        first, second = pulls[: len(pulls) // 2 * 2 : 2], pulls[1::2]
        between, noise = ((((first + sign * second) / 2) ** 2).cumsum(axis=0)[-1] / len(first) for sign in (1, -1))
        return effect * self.unit, np.sqrt(_keep_positive(between, noise, len(first))) * self.unit

    def node_gains(self, tree: Tree, any_unit: bool = False) -> Floats:
        """There is no impurity. The splits of each of the first depths share a weight that falls with its square."""
        depths = tree.count_depths()
        counts = (tree.routing.feature != LEAF) & (depths < IMPORTANT_DEPTHS)
        gains = np.zeros(tree.n_nodes)
        gains[counts] = 1 / ((depths[counts] + 1) ** 2 * np.bincount(depths[counts])[depths[counts]])
        return gains

    def describe(self) -> dict[str, Any]:
        return {"unit": self.unit, "estimate": self.average.estimate, "std_error": self.average.std_error}

    @classmethod
    def restore(cls, stored: Any) -> Self:
        require(all(type(stored[key]) is float for key in ("unit", "estimate", "std_error")), "an effect is no number")
        return replace(cls(), unit=stored["unit"], average=AverageEffect(stored["estimate"], stored["std_error"]))

    def check_tree(self, tree: Tree) -> None:
        require(tree.node_value is None, "a causal tree cannot have node_value")


def _solve(means: Floats) -> tuple[Floats, Floats]:
    """The effect, and the variance of the treatment."""
    y, w, yw, ww = np.moveaxis(means, -1, 0)
    variance = ww - w * w
    variance = np.where(variance > _NO_VARIANCE * ww, variance, np.nan)
    return (yw - y * w) / variance, variance


def _keep_positive(between: Floats, noise: Floats, n_pairs: int) -> Floats:
    """The difference can be negative by chance. This is its posterior mean, under a flat prior on positive values."""
    error = np.maximum(between, noise) * math.sqrt(2 / n_pairs)
    # Far below zero, both the density and the tail would underflow.
    z = np.divide(between - noise, error, out=np.zeros_like(error), where=error > 0).clip(-30)
    tail = np.array(list(map(math.erfc, (-z / math.sqrt(2)).tolist()))) / 2
    positive: Floats = error * (z + np.exp(-z * z / 2) / math.sqrt(2 * math.pi) / tail)
    return positive
