"""Every tree grows on all the rows, with their own weights."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from treeforge._sampling.sampler import Bag, RowWeights, Sampler, as_row_weights


@dataclass(frozen=True, eq=False)
class AllRows(Sampler):
    name = "all_rows"
    leaves_rows_out = False

    def draw(self, seed: int) -> Bag:
        return Bag(self._row_weights, self._row_weights)

    @cached_property
    def _row_weights(self) -> RowWeights:
        return np.ones(self.n_rows, np.int32) if self.weights is None else as_row_weights(self.weights)
