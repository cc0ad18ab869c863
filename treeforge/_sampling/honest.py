"""Half-samples whose rows either choose a tree's splits or fill its leaves, but never both."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from treeforge._checks import require
from treeforge._kernels.sampling import subsample
from treeforge._sampling.sampler import Bag, RowWeights, Sampler, as_row_weights

MIN_UNITS = 4  # a half of a half must hold one
_SPLITTING, _FILLING = 1, 2


@dataclass(frozen=True, eq=False)
class Honest(Sampler):
    """Draws units, which are rows or whole groups. The seeds 2k and 2k + 1 divide one half-sample in two ways."""

    name = "honest"

    groups: NDArray[np.int32] | None = None

    @property
    def n_units(self) -> int:
        """Of those that have weight."""
        return self._units[0]

    def draw(self, seed: int) -> Bag:
        n_units, unit_of_row = self._units
        half = subsample.draw(n_units, n_units // 2, 2**32 + seed // 2)
        roles = np.zeros(n_units + 1, np.uint8)
        roles[half] = _FILLING
        roles[half[subsample.draw(len(half), len(half) // 2, seed)]] = _SPLITTING
        roles = roles.take(unit_of_row)
        return Bag(self._row_weights * (roles == _SPLITTING), self._row_weights * (roles == _FILLING))

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"groups": self.groups}

    @classmethod
    def restore(cls, stored: Any) -> Self:
        sampler, groups = super().restore(stored), stored["groups"]
        if groups is not None:
            require(groups.dtype == np.int32 and groups.shape == (sampler.n_rows,), "there is not a group for each row")
        return replace(sampler, groups=groups)

    @cached_property
    def _units(self) -> tuple[int, NDArray[np.intp]]:
        """Their number, and that of each row. A row without weight has one past the last."""
        labels = np.arange(self.n_rows) if self.groups is None else self.groups
        distinct, numbers = np.unique(labels[self.has_weight], return_inverse=True)
        unit_of_row = np.full(self.n_rows, len(distinct))
        unit_of_row[self.has_weight] = numbers
        return len(distinct), unit_of_row

    @cached_property
    def _row_weights(self) -> RowWeights:
        return np.ones(self.n_rows, np.int32) if self.weights is None else as_row_weights(self.weights)
