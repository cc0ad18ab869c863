"""From `sampling`, `max_samples` and the data to a sampler."""

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.table.layout import Targets
from treeforge._sampling.bootstrap import Bootstrap
from treeforge._sampling.grouped import Grouped, mark_groups
from treeforge._sampling.sampler import Sampler
from treeforge._sampling.stratified import Stratified
from treeforge._sampling.subsample import Subsample

BY_STRATA = ("stratified", "balanced")


def plan_draws(
    sampling: str,
    max_samples: float | None,
    n_rows: int,
    weights: NDArray[np.float64] | None,
    strata: NDArray[np.int32] | None = None,
    groups: NDArray[np.int32] | None = None,
) -> Sampler:
    """`sampling` is "bootstrap", "subsample" or one of `BY_STRATA`, which need the `strata`."""

    def plan(n: int, weights: NDArray[np.float64] | None, strata: NDArray[np.int32] | None, unit: str) -> Sampler:
        if strata is not None:
            return Stratified.plan(strata, weights, max_samples, balanced=sampling == "balanced")
        if sampling == "subsample":
            return Subsample.plan(n, weights, max_samples, unit)
        return Bootstrap.plan(n, weights, max_samples)

    if groups is None:
        return plan(n_rows, weights, strata, "rows")
    if strata is not None:
        strata = _stratify_groups(strata, groups, weights, sampling)
    of_groups = plan(int(groups.max()) + 1, mark_groups(groups, weights), strata, "groups")
    return Grouped(n_rows, weights, groups=groups, of_groups=of_groups)


def stratify(labels: Targets) -> NDArray[np.int32]:
    """With several outputs, each combination of classes is a stratum."""
    strata = labels if labels.shape[1] == 1 else np.unique(labels, axis=0, return_inverse=True)[1]
    return strata.ravel().astype(np.int32)


def _stratify_groups(
    strata: NDArray[np.int32], groups: NDArray[np.int32], weights: NDArray[np.float64] | None, sampling: str
) -> NDArray[np.int32]:
    """A group is in the rarest stratum of its rows, so that a rare one is in every bag."""
    rarest = np.zeros(groups.max() + 1, np.intp)
    if weights is not None:
        strata, groups = strata[weights > 0], groups[weights > 0]
    commonest_first = (-np.bincount(strata)).argsort(kind="stable")
    rarity = commonest_first.argsort()[strata]
    np.maximum.at(rarest, groups, rarity)
    if sampling == "balanced" and (rarest[groups] != rarity).any():
        raise ValueError(
            "sampling='balanced' cannot draw whole groups that hold several classes. Use sampling='stratified' with "
            "class_weight='balanced_subsample', which balances the classes by weight."
        )
    return commonest_first[rarest].astype(np.int32)
