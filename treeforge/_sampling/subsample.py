"""Drawing rows without replacement."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from treeforge._checks import whole_number
from treeforge._kernels.sampling import subsample
from treeforge._sampling.sampler import Bag, RowWeights, Sampler, as_row_weights

DEFAULT_SHARE = 0.632  # the share of distinct rows in a bootstrap


@dataclass(frozen=True, eq=False)
class Subsample(Sampler):
    """All rows of positive weight are equally likely, and keep their weights in the tree."""

    name = "subsample"

    n_draws: int = 1

    @classmethod
    def plan(
        cls, n_rows: int, weights: NDArray[np.float64] | None, max_samples: float | None, unit: str = "rows"
    ) -> Self:
        sampler = cls(n_rows, weights)
        available, asked = sampler.n_weighted_rows, max_samples or DEFAULT_SHARE
        n_draws = asked if isinstance(asked, Integral) else float(asked) * available
        if n_draws > available:
            raise ValueError(
                f"max_samples={max_samples!r} asks for more than the {available:,} {unit} that have weight, and "
                "a subsample draws none twice."
            )
        return replace(sampler, n_draws=max(1, int(n_draws)))

    def draw(self, seed: int) -> Bag:
        weights = self.weigh(self.list_rows(seed))
        return Bag(weights, weights)

    def list_rows(self, seed: int) -> NDArray[np.int32]:
        """In random order, so that any part of them is a subsample too. The other rows take no time."""
        if self.weights is None:
            return subsample.draw(self.n_rows, self.n_draws, seed)
        return self._weighted_rows[subsample.draw(len(self._weighted_rows), self.n_draws, seed)]

    def weigh(self, rows: NDArray[np.int32]) -> RowWeights:
        """The weights of a tree that has just these rows."""
        if self.weights is None:
            marks = np.zeros(self.n_rows, np.int32)
            marks[rows] = 1
            return marks
        weights = np.zeros_like(self._row_weights)
        weights[rows] = self._row_weights[rows]
        return weights

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"n_draws": self.n_draws}

    @classmethod
    def restore(cls, stored: Any) -> Self:
        sampler = super().restore(stored)
        n_draws = whole_number(stored["n_draws"], 1, sampler.n_weighted_rows, "the number of draws")
        return replace(sampler, n_draws=n_draws)

    @cached_property
    def _weighted_rows(self) -> NDArray[np.int32]:
        return np.flatnonzero(self.has_weight).astype(np.int32)

    @cached_property
    def _row_weights(self) -> RowWeights:
        assert self.weights is not None
        return as_row_weights(self.weights)
