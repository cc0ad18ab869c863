"""Which rows each tree grows on, and how much each weighs."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.common.aligned import StaysAligned
from treeforge._kernels.sampling import bootstrap
from treeforge._kernels.table.layout import Labels, Targets

MAX_WHOLE_TOTAL = 2**30  # up to here, whole weights are summed in 32 bits


@dataclass(frozen=True)
class Sampling(StaysAligned):
    """With a bootstrap of `n_draws` rows the weights are the draw probabilities; without one they are weights."""

    n_rows: int
    weights: NDArray[np.float64] | None = None
    n_draws: int | None = None
    balance_classes: bool = False  # give the classes equal weight within each bag

    @cached_property
    def buckets(self) -> NDArray[np.uint32] | None:
        """Rows of weight zero get no bucket, so they do not even shift the draws."""
        if self.weights is None:
            return None
        rows = np.flatnonzero(self.weights).astype(np.int32)
        shares = self.weights[rows] / self.weights.max()
        return bootstrap.alias_table(shares / shares.mean(), rows)

    @cached_property
    def fixed_weights(self) -> NDArray[np.int32] | NDArray[np.float64]:
        """The weights without a bootstrap; as integers where they are whole, which is the faster way."""
        if self.weights is None:
            return np.ones(self.n_rows, np.int32)
        if self.weights.sum() <= MAX_WHOLE_TOTAL and np.array_equal(self.weights, np.floor(self.weights)):
            return self.weights.astype(np.int32)
        return np.ascontiguousarray(self.weights)


def draw_rows(sampling: Sampling, seed: int) -> NDArray[np.int32]:
    """One tree's rows, with repeats, in the order drawn."""
    if sampling.n_draws is None:
        return np.flatnonzero(sampling.fixed_weights).astype(np.int32)
    return bootstrap.draw(sampling.buckets, sampling.n_rows, sampling.n_draws, seed, counted=False)


def weigh_rows(sampling: Sampling, targets: Targets, seed: int) -> NDArray[np.int32] | NDArray[np.float64]:
    """Each row's weight in one tree."""
    weights: NDArray[Any]
    if sampling.n_draws is None:
        weights = sampling.fixed_weights
    else:
        weights = bootstrap.draw(sampling.buckets, sampling.n_rows, sampling.n_draws, seed, counted=True)
    if not (sampling.balance_classes and isinstance(targets, Labels)):
        return weights
    balanced = weights.astype(np.float64)
    for labels in targets.codes.T:
        totals = np.bincount(labels, weights)
        fair_share = totals.sum() / np.count_nonzero(totals)
        factors = np.divide(fair_share, totals, out=np.zeros_like(totals), where=totals > 0)
        balanced *= factors[labels]
    return balanced
