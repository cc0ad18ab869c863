"""Drawing rows without replacement, with chances in proportion to their weights."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from treeforge._checks import require
from treeforge._sampling.bootstrap import MAX_DRAWS, Bootstrap
from treeforge._sampling.sampler import RowWeights
from treeforge._sampling.subsample import Subsample

TRIES_PER_ROW = 4


@dataclass(frozen=True, eq=False)
class WeightedSubsample(Subsample):
    """The weights decide which rows are drawn, so in the tree each row counts once."""

    name = "weighted_subsample"

    def list_rows(self, seed: int) -> NDArray[np.int32]:
        """Draw with replacement and skip the repeats. If that leaves too few, the others race by exponential clocks."""
        assert self.weights is not None
        tries = self._with_replacement.list_rows(seed)
        rows = tries[np.sort(np.unique(tries, return_index=True)[1])][: self.n_draws]
        if len(rows) < self.n_draws:
            others = np.setdiff1d(self._weighted_rows, rows, assume_unique=True)
            clocks = np.log(np.random.RandomState(seed).standard_exponential(len(others))) - np.log(
                self.weights[others]
            )
            rows = np.append(rows, others[clocks.argsort(kind="stable")[: self.n_draws - len(rows)]])
        return rows

    def weigh(self, rows: NDArray[np.int32]) -> RowWeights:
        return np.bincount(rows, minlength=self.n_rows).astype(np.int32)

    @classmethod
    def restore(cls, stored: Any) -> Self:
        require(stored["weights"] is not None, "a weighted subsample has no weights")
        return super().restore(stored)

    @cached_property
    def _with_replacement(self) -> Bootstrap:
        return Bootstrap(self.n_rows, self.weights, min(TRIES_PER_ROW * self.n_draws, MAX_DRAWS))
