"""One grown tree, as the library holds it. Users see it through `TreeView`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.common.aligned import StaysAligned
from treeforge._kernels.tree import preorder
from treeforge._kernels.tree.arrays import LEAF, LeafTargets, Leaves, Routing

Scalar = TypeVar("Scalar", bound=np.generic)


@dataclass(frozen=True, slots=True, eq=False)
class Tree(StaysAligned):
    """Nothing that is derived from these arrays is kept here, so a forest stays small.

    `node_value` and `node_impurity` cover every node, and exist only where they do not follow from the leaves.
    Absolute error has both. Monotonic constraints have `node_value`, clipped, which then is what the tree predicts:
    for a classifier, the probability of the second class.
    """

    criterion: str
    routing: Routing
    leaves: Leaves
    node_value: NDArray[np.float64] | None = None  # (nodes, outputs)
    node_impurity: NDArray[np.float64] | None = None
    targets: LeafTargets | None = None  # where the leaves keep their training rows

    @property
    def n_nodes(self) -> int:
        return len(self.routing.feature)

    @property
    def n_leaves(self) -> int:
        return len(self.leaves.n_rows)

    def split_nodes(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.routing.feature != LEAF)

    def leaf_nodes(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.routing.feature == LEAF)

    def right_children(self) -> NDArray[np.intp]:
        """For each node; -1 at a leaf."""
        return preorder.right_children(self.routing.feature)

    def count_depths(self) -> NDArray[np.int64]:
        """For each node, the splits above it."""
        return preorder.count_depths(self.right_children()) - 1

    def count_leaves(self) -> NDArray[np.intp]:
        """For each node, the leaves of its subtree. In preorder, a subtree of n leaves is a run of 2n - 1 nodes."""
        return self.sum_leaves(np.ones(self.n_leaves)).astype(np.intp)

    def count_rows(self) -> NDArray[np.intp]:
        """For each node, its distinct training rows."""
        return self.sum_leaves(self.leaves.n_rows.astype(np.float64)).astype(np.intp)

    def sum_leaves(self, of_leaves: NDArray[np.float64]) -> NDArray[np.float64]:
        """For each node, the sum over the leaves of its subtree."""
        sums = self.spread(of_leaves, self.leaf_nodes())
        preorder.add_up(self.right_children(), sums[:, None])
        return sums

    def spread(self, values: NDArray[Scalar], nodes: NDArray[np.intp], elsewhere: int = 0) -> NDArray[Scalar]:
        """An entry for every node, from the values of some."""
        spread = np.full((self.n_nodes, *values.shape[1:]), elsewhere, values.dtype)
        spread[nodes] = values
        return spread

    def list_levels(self) -> dict[int, NDArray[np.int32]]:
        """For the node of each categorical split, the levels that do not go with the missing values."""
        routing = self.routing
        runs = np.split(routing.levels, np.cumsum(routing.n_levels))[:-1]
        return dict(zip(self.split_nodes()[routing.is_categorical].tolist(), runs, strict=True))

    def renumber_levels(self, numbers: Mapping[int, NDArray[np.int32]]) -> "Tree":
        """`numbers` has each categorical feature's new numbers. A new level goes with the missing values."""
        routing = self.routing
        features = routing.feature[self.split_nodes()[routing.is_categorical]].repeat(routing.n_levels)
        levels = routing.levels.copy()
        for feature, new in numbers.items():
            listed = features == feature
            levels[listed] = new[levels[listed]]
        return replace(self, routing=replace(routing, levels=levels[order_runs(levels, routing.n_levels)]))


def order_runs(values: NDArray[np.int32], lengths: NDArray[np.int32]) -> NDArray[np.intp]:
    """The order that sorts each run."""
    runs = np.arange(len(lengths), dtype=np.int64).repeat(lengths)
    return np.argsort(runs << 32 | values, kind="stable")  # one pass, if they are in order already
