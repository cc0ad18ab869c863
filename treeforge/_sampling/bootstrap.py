"""Drawing rows with replacement, with chances in proportion to their weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from treeforge._checks import whole_number
from treeforge._kernels.sampling import bootstrap
from treeforge._sampling.sampler import Bag, Sampler

MAX_DRAWS = 2**30


@dataclass(frozen=True, eq=False)
class Bootstrap(Sampler):
    """A row's weight in a tree is the number of times that it was drawn."""

    name = "bootstrap"

    n_draws: int = 1

    @classmethod
    def plan(cls, n_rows: int, weights: NDArray[np.float64] | None, max_samples: float | None) -> Self:
        sampler = cls(n_rows, weights)
        return replace(sampler, n_draws=count_draws(max_samples, sampler.n_weighted_rows))

    def draw(self, seed: int) -> Bag:
        return self.start_drawing()(seed)

    def start_drawing(self) -> Callable[[int], Bag]:
        counts = np.empty(self.n_rows, np.int32)
        bag, count = Bag(counts, counts), bootstrap.Counter(self._buckets, self.n_draws, counts).count

        def draw(seed: int) -> Bag:
            count(seed)
            return bag

        return draw

    def list_rows(self, seed: int) -> NDArray[np.int32]:
        """With repeats, in the order drawn."""
        return bootstrap.draw(self._buckets, self.n_rows, self.n_draws, seed)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"n_draws": self.n_draws}

    @classmethod
    def restore(cls, stored: Any) -> Self:
        n_draws = whole_number(stored["n_draws"], 1, MAX_DRAWS, "the number of draws")
        return replace(super().restore(stored), n_draws=n_draws)

    @cached_property
    def _buckets(self) -> NDArray[np.uint32] | None:
        """Rows of weight zero get no bucket, so they do not even shift the draws."""
        if self.weights is None:
            return None
        return make_buckets(np.flatnonzero(self.weights).astype(np.int32), self.weights)


def count_draws(max_samples: float | None, n_default: int) -> int:
    """`max_samples` is a count, or a multiple of the default."""
    n_draws = max(1, int(max_samples) if isinstance(max_samples, Integral) else float(max_samples or 1) * n_default)
    check_draws(n_draws, max_samples)
    return int(n_draws)


def check_draws(n_draws: float, max_samples: float | None) -> None:
    if n_draws > MAX_DRAWS:
        raise ValueError(f"max_samples={max_samples!r} asks for more than {MAX_DRAWS:,} draws a tree, the limit.")


def make_buckets(rows: NDArray[np.int32], weights: NDArray[np.float64] | None) -> NDArray[np.uint32]:
    """The table from which the kernels draw these rows, whose weights are positive."""
    shares = np.ones(len(rows)) if weights is None else weights[rows]
    shares /= shares.max()
    return bootstrap.alias_table(shares / shares.mean(), rows)
