"""Every tree grows on all the rows, with their own weights."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from treeforge._sampling.sampler import Bag, Sampler, as_row_weights


@dataclass(frozen=True, eq=False)
class AllRows(Sampler):
    name = "all_rows"
    leaves_rows_out = False

    def draw(self, seed: int) -> Bag:
        return self._bag

    @cached_property
    def _bag(self) -> Bag:
        weights = np.ones(self.n_rows, np.int32) if self.weights is None else as_row_weights(self.weights)
        return Bag(weights, weights)
