"""Every tree grows on all the rows, with their own weights."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from treeforge._sampling.sampler import Bag, RowWeights, Sampler

MAX_WHOLE_TOTAL = 2**30  # up to here, whole weights are summed in 32 bits


@dataclass(frozen=True, eq=False)
class AllRows(Sampler):
    name = "all_rows"
    leaves_rows_out = False

    def draw(self, seed: int) -> Bag:
        return Bag(self._row_weights, self._row_weights)

    @cached_property
    def _row_weights(self) -> RowWeights:
        if self.weights is None:
            return np.ones(self.n_rows, np.int32)
        if self.weights.sum() <= MAX_WHOLE_TOTAL and np.array_equal(self.weights, np.floor(self.weights)):
            return self.weights.astype(np.int32)
        return np.ascontiguousarray(self.weights)
