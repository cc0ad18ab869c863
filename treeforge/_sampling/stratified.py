"""Drawing a set number of rows from each stratum, such as a class, with replacement."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from treeforge._checks import require, whole_numbers
from treeforge._kernels.common.interrupt import check_interrupt
from treeforge._kernels.sampling import bootstrap
from treeforge._parallel import cut_rows
from treeforge._sampling.bootstrap import MAX_DRAWS, check_draws, count_draws, make_buckets
from treeforge._sampling.sampler import Bag, Sampler

DRAWS_PER_CALL = 2**22  # Ctrl-C is heard between two calls


@dataclass(frozen=True, eq=False)
class Stratified(Sampler):
    """A bootstrap within each stratum."""

    name = "stratified"

    strata: NDArray[np.int32] = field(kw_only=True)  # of each row
    n_draws: NDArray[np.int32] = field(kw_only=True)  # from each stratum; none where no row has weight

    @classmethod
    def plan(
        cls, strata: NDArray[np.int32], weights: NDArray[np.float64] | None, max_samples: float | None, balanced: bool
    ) -> Self:
        """Each stratum gets its share of the weight or, if `balanced`, an equal share; and at least one draw."""
        sizes = np.bincount(strata, None if weights is None else weights > 0).astype(np.int64)
        present = sizes > 0
        if balanced:
            total = count_draws(max_samples, int(sizes[present].min() * present.sum()))
            n_draws = np.full(len(sizes), total // present.sum())
        else:
            n_draws = _apportion(count_draws(max_samples, int(sizes.sum())), np.bincount(strata, weights))
        n_draws = np.where(present, np.maximum(n_draws, 1), 0)
        check_draws(n_draws.sum(), max_samples)
        return cls(len(strata), weights, strata=strata, n_draws=n_draws.astype(np.int32))

    def draw(self, seed: int) -> Bag:
        counts = np.zeros(self.n_rows, np.int32)
        rows = self.list_rows(seed)
        for run in cut_rows(len(rows), DRAWS_PER_CALL):
            np.add.at(counts, rows[run], np.int32(1))
            check_interrupt()
        return Bag(counts, counts)

    def list_rows(self, seed: int) -> NDArray[np.int32]:
        """With repeats, stratum after stratum."""
        return np.concatenate(
            [
                bootstrap.draw(buckets, self.n_rows, self.n_draws[stratum], stratum << 32 | seed)
                for stratum, buckets in self._buckets.items()
            ]
        )

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"strata": self.strata, "n_draws": self.n_draws}

    @classmethod
    def restore(cls, stored: Any) -> Self:
        n_rows, weights = cls.restore_rows(stored)
        n_draws = whole_numbers(stored["n_draws"], len(stored["n_draws"]), MAX_DRAWS, "the numbers of draws")
        strata = whole_numbers(stored["strata"], n_rows, len(n_draws) - 1, "the rows' strata")
        require(n_draws.sum(dtype=np.int64) <= MAX_DRAWS, "there are too many draws")
        present = np.bincount(strata, weights, len(n_draws)) > 0
        require(np.array_equal(n_draws > 0, present), "the draws do not match the strata")
        return cls(n_rows, weights, strata=strata, n_draws=n_draws)

    @cached_property
    def _buckets(self) -> dict[int, NDArray[np.uint32]]:
        rows = np.flatnonzero(self.has_weight).astype(np.int32)
        strata = self.strata[rows]
        members = np.split(rows[strata.argsort(kind="stable")], np.bincount(strata).cumsum()[:-1])
        return {stratum: make_buckets(own, self.weights) for stratum, own in enumerate(members) if len(own)}


def _apportion(total: int, weights: NDArray[Any]) -> NDArray[np.int64]:
    """Whole numbers in proportion to the weights that add up to the total. The largest remainders are rounded up."""
    quotas = weights / weights.sum() * total
    counts: NDArray[np.int64] = quotas.astype(np.int64)
    counts[(counts - quotas).argsort(kind="stable")[: total - counts.sum()]] += 1
    return counts
