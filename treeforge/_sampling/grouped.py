"""Drawing whole groups of rows, so that none is partly in a bag and partly out of it."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from treeforge._checks import require, whole_numbers
from treeforge._sampling.bootstrap import Bootstrap
from treeforge._sampling.sampler import Bag, RowWeights, Sampler, as_row_weights
from treeforge._sampling.stratified import Stratified
from treeforge._sampling.subsample import Subsample

_GROUP_SAMPLERS: dict[str, type[Sampler]] = {kind.name: kind for kind in (Bootstrap, Subsample, Stratified)}


@dataclass(frozen=True, eq=False)
class Grouped(Sampler):
    """A row's weight in a tree is its own, times the number of times that its group was drawn."""

    name = "grouped"

    groups: NDArray[np.int32] = field(kw_only=True)  # of each row
    of_groups: Sampler = field(kw_only=True)  # its rows are the groups, and its weights those of `mark_groups`

    def draw(self, seed: int) -> Bag:
        splitting, filling = self.of_groups.draw(seed)
        weights = self.spread(splitting)
        return Bag(weights, weights if filling is splitting else self.spread(filling))

    def spread(self, counts: RowWeights) -> RowWeights:
        """The rows' weights, from how often each group was drawn."""
        if self.weights is None:
            return as_row_weights(counts[self.groups])
        with np.errstate(over="ignore"):
            weights = counts[self.groups] * self.weights
            if not weights.sum() < np.inf:
                raise ValueError("sample_weight is so large that it overflows in a repeated group; scale it down.")
        return as_row_weights(weights)

    def list_rows(self, seed: int) -> NDArray[np.int32]:
        """With repeats, in ascending order."""
        counts = np.bincount(self.of_groups.list_rows(seed), minlength=self.of_groups.n_rows)
        return np.arange(self.n_rows, dtype=np.int32).repeat(counts[self.groups] * self.has_weight)

    def draws_like(self, other: Sampler) -> bool:
        return self is other or (
            isinstance(other, Grouped)
            and np.array_equal(self.groups, other.groups)
            and np.array_equal(np.asarray(self.weights), np.asarray(other.weights))
            and self.of_groups.draws_like(other.of_groups)
        )

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"groups": self.groups, "of_groups": self.of_groups.describe()}

    @classmethod
    def restore(cls, stored: Any) -> Self:
        n_rows, weights = cls.restore_rows(stored)
        of_groups = _GROUP_SAMPLERS[stored["of_groups"]["name"]].restore(stored["of_groups"])
        require(of_groups.n_rows <= n_rows, "there are more groups than rows")
        groups = whole_numbers(stored["groups"], n_rows, of_groups.n_rows - 1, "the rows' groups")
        return cls(n_rows, weights, groups=groups, of_groups=of_groups)


def mark_groups(groups: NDArray[np.int32], weights: NDArray[np.float64] | None) -> NDArray[np.float64] | None:
    """The weights to draw groups with: all are equally likely, but for those in which no row has weight."""
    return None if weights is None else (np.bincount(groups, weights) > 0).astype(np.float64)
