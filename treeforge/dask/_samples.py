"""Which rows each group of trees grows on. The seeds, the partitions' lengths and `sample_rows` alone decide it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from treeforge._sampling.bootstrap import MAX_DRAWS
from treeforge._sampling.subsample import Subsample
from treeforge._training.settings import Arguments


@dataclass(frozen=True, slots=True)
class Group:
    """Some trees, and their sample: from each partition a run of its rows in shuffled order, which may wrap around."""

    trees: range
    starts: NDArray[np.int64]
    counts: NDArray[np.int64]


def plan_groups(lengths: Sequence[int], sample_rows: int, n_trees: int) -> list[Group]:
    """As many groups as it takes to use every row, if there are trees enough. Each run begins where the last ended."""
    n_rows = sum(lengths)
    n_groups = min(n_trees, -(-n_rows // sample_rows))
    ends = np.cumsum([0, *lengths]).astype(object)  # the products below can pass 64 bits
    # A partition gives its share of each sample, rounded up as often as makes its total over the groups right too.
    bounds = [(ends * sample_rows * n_groups + index * n_rows) // (n_rows * n_groups) for index in range(n_groups)]
    counts = np.diff(np.array(bounds, np.int64), axis=1)
    starts = counts.cumsum(axis=0) - counts
    shares = np.array_split(np.arange(n_trees), n_groups)  # the larger first, so that a wave's groups end together
    return list(map(Group, (range(share[0], share[-1] + 1) for share in shares), starts, counts))


def pick_rows(shuffled: NDArray[np.int64], start: int, count: int) -> NDArray[np.int64]:
    """In the table's order, so that a sample of all rows is the table."""
    return np.sort(shuffled.take(np.arange(start, start + count), mode="wrap"))


def count_draws(arguments: Arguments, n_rows: int, sample_rows: int) -> float | None:
    """The `max_samples` that gives a tree as many distinct rows of a sample as it would get of the whole table.

    There it would draw at most `sample_rows` times. As many draws from the sample would miss over a third of it.
    """
    asked = arguments.max_samples
    if sample_rows == n_rows or arguments.sampling == "balanced" or not (arguments.bootstrap or arguments.sampling):
        return asked
    if arguments.sampling == "subsample":
        return min(sample_rows, Subsample.plan(n_rows, None, asked).n_draws)
    n_draws = min(sample_rows, asked if isinstance(asked, Integral) else (asked or 1) * n_rows)
    n_distinct = -n_rows * math.expm1(-n_draws / n_rows)
    return min(max(1, round(-sample_rows * math.log1p(-n_distinct / sample_rows))), MAX_DRAWS)
