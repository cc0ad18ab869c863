"""A fitted tree as scikit-learn's parallel arrays, each derived from `TreeArrays` when it is first read."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from treeforge._data.schema import Schema
from treeforge._data.tables import read_table
from treeforge._kernels.tree import preorder
from treeforge._kernels.tree.arrays import LEAF, ClassLeaves, TreeArrays
from treeforge._model.node import Node
from treeforge._model.paths import as_matrix, decision_path
from treeforge._model.predictor import Predictor

Scalar = TypeVar("Scalar", bound=np.generic)


class Tree:
    """The nodes of a tree in preorder: node 0 is the root, and a left child follows its parent.

    Each array has one read-only entry for each node. At a leaf, the children are -1, and `feature` and `threshold`
    are -2. A categorical split has a NaN threshold; `root` leads to its `left_levels`.
    """

    def __init__(
        self,
        arrays: TreeArrays,
        n_features: int,
        n_classes: tuple[int, ...] | None,
        criterion: str,
        levels: Sequence[Any] | None = None,
    ) -> None:
        self.arrays = arrays
        self.n_features = n_features
        self._n_classes = n_classes
        self._criterion = criterion
        self._levels = levels

    def __repr__(self) -> str:
        return f"<Tree of {self.node_count} nodes>"

    @property
    def root(self) -> Node:
        return Node(self, 0)

    @property
    def node_count(self) -> int:
        return len(self.arrays.routing.feature)

    capacity = node_count

    @property
    def n_leaves(self) -> int:
        return len(self.arrays.leaves.n_rows)

    @cached_property
    def max_depth(self) -> int:
        return int(self._blank().compute_node_depths().max()) - 1

    @property
    def n_outputs(self) -> int:
        return len(self.n_classes)

    @cached_property
    def n_classes(self) -> NDArray[np.intp]:
        """For each output; one for a regressor's."""
        leaves = self.arrays.leaves
        counts = self._n_classes if isinstance(leaves, ClassLeaves) else [1] * leaves.value.shape[1]
        return _read_only(np.array(counts, np.intp))

    @property
    def max_n_classes(self) -> int:
        return int(self.n_classes.max())

    @cached_property
    def feature(self) -> NDArray[np.intp]:
        return _read_only(self.arrays.routing.feature.astype(np.intp))

    @cached_property
    def threshold(self) -> NDArray[np.float64]:
        return _read_only(self._spread(self.arrays.routing.threshold, self._splits, LEAF))

    @cached_property
    def missing_go_to_left(self) -> NDArray[np.uint8]:
        return _read_only(self._spread(self.arrays.routing.missing_left, self._splits))

    @cached_property
    def children_left(self) -> NDArray[np.intp]:
        return _read_only(self._spread(self._splits + 1, self._splits, -1))

    @cached_property
    def children_right(self) -> NDArray[np.intp]:
        return _read_only(preorder.right_children(self.arrays.routing.feature))

    @cached_property
    def n_node_samples(self) -> NDArray[np.intp]:
        return _read_only(self._sum_leaves(self.arrays.leaves.n_rows.astype(np.float64)).astype(np.intp))

    @cached_property
    def weighted_n_node_samples(self) -> NDArray[np.float64]:
        leaves = self.arrays.leaves
        weights = leaves.weight
        if isinstance(leaves, ClassLeaves):
            of_first_output = np.where(leaves.slot < self.n_classes[0], weights, 0)
            weights = np.add.reduceat(of_first_output, np.cumsum(leaves.n_entries) - leaves.n_entries)
        return _read_only(self._sum_leaves(weights))

    @cached_property
    def value(self) -> NDArray[np.float64]:
        """Of shape (nodes, outputs, classes): each class's share of the node, or a regressor's prediction."""
        leaves, given = self.arrays.leaves, self.arrays.node_value
        if not isinstance(leaves, ClassLeaves):
            return _read_only((self._means if given is None else given)[:, :, None])
        if given is not None:
            return _read_only(np.stack([1 - given, given], axis=2)[:, :, : self.max_n_classes])
        is_class = np.arange(self.max_n_classes) < self.n_classes[:, None]
        weights = np.zeros((self.node_count, is_class.size))
        weights[np.repeat(self._leaves, leaves.n_entries), np.flatnonzero(is_class)[leaves.slot]] = leaves.weight
        preorder.add_up(self.children_right, weights)
        shares = weights.reshape(-1, *is_class.shape)
        shares /= shares.sum(axis=2, keepdims=True)
        return _read_only(shares)

    @cached_property
    def impurity(self) -> NDArray[np.float64]:
        leaves = self.arrays.leaves
        if self.arrays.node_impurity is not None:
            return _read_only(self.arrays.node_impurity.view())
        if isinstance(leaves, ClassLeaves):
            output_ends = np.cumsum(self.n_classes, dtype=np.int64)
            return _read_only(
                preorder.class_impurities(self.children_right, leaves, output_ends, self._criterion != "gini")
            )
        costs = self._compute_gains()
        costs[self._leaves] = self._shares[self._leaves] * leaves.impurity
        preorder.add_up(self.children_right, costs[:, None])
        with np.errstate(over="ignore"):
            impurity = np.divide(costs, self._shares, out=costs, where=costs > 0)
        impurity[self._leaves] = leaves.impurity
        return _read_only(impurity)

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The leaf that each row reaches. X holds numbers, a categorical column those of its levels."""
        return self._predictor.apply(read_table(X, Schema(self.n_features)), 1)[:, 0]

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The `value` of each row's leaf, without the axis of outputs if there is only one."""
        values = self.value[self.apply(X)]
        return values[:, 0] if self.n_outputs == 1 else values

    def decision_path(self, X: Any) -> Any:
        """A CSR matrix of shape (rows, nodes), with a one for each node that a row passes. Needs scipy."""
        return as_matrix(*decision_path([self], read_table(X, Schema(self.n_features)), 1))

    def compute_node_depths(self) -> NDArray[np.int64]:
        """The depth of each node, the root's being 1."""
        return preorder.count_depths(self.children_right)

    def compute_feature_importances(self, normalize: bool = True) -> NDArray[np.float64]:
        """How much the splits on each feature lower the tree's impurity; with `normalize`, as shares of the total."""
        tree = self._blank()  # a forest should not keep every tree's derived arrays for this
        gains = tree._compute_gains(any_unit=normalize)[tree._splits]
        importances = np.zeros(self.n_features)
        np.add.at(importances, self.arrays.routing.feature[tree._splits], gains)
        if normalize and (total := importances.sum()) > 0:
            importances /= total
        return importances

    def _blank(self) -> "Tree":
        """The same tree, with nothing derived yet."""
        return Tree(self.arrays, self.n_features, self._n_classes, self._criterion, self._levels)

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor([self._blank()])

    def _compute_gains(self, any_unit: bool = False) -> NDArray[np.float64]:
        """By how much each split lowers the impurity of the whole tree. `any_unit` keeps extreme targets in range."""
        right = self.children_right
        if isinstance(self.arrays.leaves, ClassLeaves) or self.arrays.node_impurity is not None:
            costs, splits = self._shares * self.impurity, self._splits
            return self._spread(np.maximum(costs[splits] - costs[splits + 1] - costs[right[splits]], 0), splits)
        means, gains = self._means, np.zeros(self.node_count)
        if any_unit:
            means = np.ldexp(means, -np.frexp(np.abs(means).max())[1])
        for output in means.T:
            preorder.add_gains(right, self.weighted_n_node_samples, output, self._criterion == "poisson", gains)
        return gains * self._shares / self.n_outputs

    def _get_listed_levels(self, node: int) -> NDArray[np.int32]:
        """The numbers of the levels that a categorical split sends the other way than the gaps."""
        routing = self.arrays.routing
        start, stop = self._level_starts[node : node + 2]
        return routing.levels[start:stop]

    @cached_property
    def _level_starts(self) -> NDArray[np.intp]:
        lengths = self._spread(self.arrays.routing.n_levels, np.flatnonzero(np.isnan(self.threshold)))
        return np.concatenate([[0], np.cumsum(lengths, dtype=np.intp)])

    @cached_property
    def _splits(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.arrays.routing.feature != LEAF)

    @property
    def _leaves(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.arrays.routing.feature == LEAF)

    @property
    def _shares(self) -> NDArray[np.float64]:
        """Each node's part of the tree's weight."""
        shares: NDArray[np.float64] = self.weighted_n_node_samples / self.weighted_n_node_samples[0]
        return shares

    @cached_property
    def _means(self) -> NDArray[np.float64]:
        assert not isinstance(self.arrays.leaves, ClassLeaves)
        means = self._spread(self.arrays.leaves.value, self._leaves)
        preorder.average_up(self.children_right, self.weighted_n_node_samples, means)
        return means

    def _sum_leaves(self, of_leaves: NDArray[np.float64]) -> NDArray[np.float64]:
        sums = self._spread(of_leaves, self._leaves)
        preorder.add_up(self.children_right, sums[:, None])
        return sums

    def _spread(self, values: NDArray[Scalar], where: NDArray[np.intp], elsewhere: int = 0) -> NDArray[Scalar]:
        spread = np.full((self.node_count, *values.shape[1:]), elsewhere, values.dtype)
        spread[where] = values
        return spread


def _read_only(array: NDArray[Scalar]) -> NDArray[Scalar]:
    array.flags.writeable = False
    return array
