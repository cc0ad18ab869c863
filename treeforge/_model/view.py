"""`tree_`: a fitted tree as scikit-learn's parallel arrays, and as linked nodes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from treeforge._data.schema import Schema
from treeforge._data.tables import read_table
from treeforge._kernels.tree.arrays import LEAF
from treeforge._model.predictor import Predictor
from treeforge._model.task import Task
from treeforge._model.tree import Tree

Value = TypeVar("Value")

VALUES_AT_ONCE = 2**21


class TreeView:
    """The nodes of a tree in preorder: node 0 is the root, and a left child follows its parent.

    Each array has one read-only entry for each node. At a leaf, the children are -1, and `feature` and `threshold`
    are -2. A categorical split has a NaN threshold; `root` leads to its `left_levels`.
    """

    def __init__(self, tree: Tree, task: Task, n_features: int, levels: Sequence[Any] | None = None) -> None:
        self._tree, self._task, self._n_features, self._levels = tree, task, n_features, levels

    def __repr__(self) -> str:
        return f"<Tree of {self.node_count} nodes>"

    @property
    def root(self) -> Node:
        return Node(self, 0)

    @property
    def node_count(self) -> int:
        return self._tree.n_nodes

    capacity = node_count

    @property
    def n_leaves(self) -> int:
        return self._tree.n_leaves

    @property
    def n_features(self) -> int:
        return self._n_features

    @cached_property
    def max_depth(self) -> int:
        return int(self._tree.count_depths().max())

    @property
    def n_outputs(self) -> int:
        return self._task.n_outputs

    @cached_property
    def n_classes(self) -> NDArray[np.intp]:
        """For each output; one for a regressor's."""
        return _read_only(np.array(self._task.widths, np.intp))

    @property
    def max_n_classes(self) -> int:
        return max(self._task.widths)

    @cached_property
    def feature(self) -> NDArray[np.intp]:
        return _read_only(self._tree.routing.feature.astype(np.intp))

    @cached_property
    def threshold(self) -> NDArray[np.float64]:
        return _read_only(self._tree.spread(self._tree.routing.threshold, self._tree.split_nodes(), LEAF))

    @cached_property
    def missing_go_to_left(self) -> NDArray[np.uint8]:
        return _read_only(self._tree.spread(self._tree.routing.missing_left, self._tree.split_nodes()))

    @cached_property
    def children_left(self) -> NDArray[np.intp]:
        splits = self._tree.split_nodes()
        return _read_only(self._tree.spread(splits + 1, splits, -1))

    @cached_property
    def children_right(self) -> NDArray[np.intp]:
        return _read_only(self._tree.right_children())

    @cached_property
    def n_node_samples(self) -> NDArray[np.intp]:
        return _read_only(self._tree.count_rows())

    @cached_property
    def weighted_n_node_samples(self) -> NDArray[np.float64]:
        return _read_only(self._task.weigh_nodes(self._tree))

    @cached_property
    def value(self) -> NDArray[np.float64]:
        """Of shape (nodes, outputs, classes): each class's share of the node, or a regressor's prediction."""
        return _read_only(self._task.node_values(self._tree))

    @cached_property
    def impurity(self) -> NDArray[np.float64]:
        return _read_only(self._task.node_impurities(self._tree))

    @property
    def arrays(self) -> Tree:
        """The compact arrays that the others are derived from."""
        return _read_only(self._tree)

    def apply(self, X: Any) -> NDArray[np.intp]:
        """Return the leaf that each row reaches. X holds numbers, a categorical column those of its levels."""
        return self._predictor.apply(read_table(X, Schema(self.n_features)), 1)[:, 0]

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Return the `value` of each row's leaf, without the axis of outputs if there is only one."""
        leaves, positions = np.unique(self.apply(X), return_inverse=True)
        values = self._task.values_at(self._tree, leaves)[positions]
        return values[:, 0] if self.n_outputs == 1 else values

    def decision_path(self, X: Any) -> Any:
        """Return a CSR matrix of shape (rows, nodes), with a one for each node that a row passes. Needs scipy."""
        return self._predictor.trace_paths(read_table(X, Schema(self.n_features)), 1)[0]

    def compute_node_depths(self) -> NDArray[np.int64]:
        """Return the depth of each node, the root's being 1."""
        return self._tree.count_depths() + 1

    def compute_feature_importances(self, normalize: bool = True) -> NDArray[np.float64]:
        """Return how much the splits on each feature lower the impurity; with `normalize`, as shares of the total."""
        splits, importances = self._tree.split_nodes(), np.zeros(self.n_features)
        gains = self._task.node_gains(self._tree, any_unit=normalize)
        np.add.at(importances, self._tree.routing.feature[splits], gains[splits])
        if normalize and (total := importances.sum()) > 0:
            importances /= total
        return importances

    @cached_property
    def _predictor(self) -> Predictor:
        return Predictor([self._tree], self.n_features, self._task.collect_votes)

    @cached_property
    def _listed_levels(self) -> dict[int, NDArray[np.int32]]:
        return self._tree.list_levels()

    @cached_property
    def _node_values(self) -> NodeValues:
        return NodeValues(self._tree, self._task)


class NodeValues:
    """The rows of `tree_.value`, made a block at a time. With many classes, the whole would take gigabytes."""

    def __init__(self, tree: Tree, task: Task) -> None:
        self._size = size = max(1, VALUES_AT_ONCE // (task.n_outputs * max(task.widths)))
        self._block = lru_cache(maxsize=1)(
            lambda block: _read_only(
                task.values_at(tree, np.arange(block * size, min((block + 1) * size, tree.n_nodes)))
            )
        )

    def __getitem__(self, node: int) -> NDArray[np.float64]:
        value: NDArray[np.float64] = self._block(node // self._size)[node % self._size]
        return value


def take_apart(view: TreeView) -> tuple[Tree, Task, int, Sequence[Any] | None]:
    """What the view was made from."""
    return view._tree, view._task, view._n_features, view._levels


@dataclass(frozen=True, slots=True, repr=False)
class Node:
    """A view of one entry of a tree's arrays. What a node does not have, such as a leaf's children, is None."""

    _tree: TreeView
    _index: int

    def __repr__(self) -> str:
        if self.is_leaf:
            return f"<Node {self._index}: leaf>"
        rule = f"in {self.left_levels}" if self.threshold is None else f"<= {self.threshold}"
        return f"<Node {self._index}: feature {self.feature} {rule}>"

    @property
    def is_leaf(self) -> bool:
        return bool(self._tree.children_right[self._index] < 0)

    @property
    def left(self) -> Node | None:
        return None if self.is_leaf else Node(self._tree, self._index + 1)

    @property
    def right(self) -> Node | None:
        return None if self.is_leaf else Node(self._tree, int(self._tree.children_right[self._index]))

    @property
    def feature(self) -> int | None:
        return None if self.is_leaf else int(self._tree.feature[self._index])

    @property
    def threshold(self) -> float | None:
        """Values up to this one go left. A categorical split has `left_levels` instead."""
        has_none = self.is_leaf or self._index in self._tree._listed_levels
        return None if has_none else float(self._tree.threshold[self._index])

    @property
    def left_levels(self) -> list[Any] | None:
        """The levels that a categorical split sends left, of those seen in training."""
        tree = self._tree
        if tree._levels is None or self._index not in tree._listed_levels:
            return None
        levels = tree._levels[tree.feature[self._index]]
        goes_left = np.full(len(levels), tree.missing_go_to_left[self._index], bool)
        goes_left[tree._listed_levels[self._index]] ^= True
        return [levels[number] for number in np.flatnonzero(goes_left)]

    @property
    def value(self) -> NDArray[np.float64]:
        """This node's row of the tree's `value`, of shape (outputs, classes)."""
        return self._tree._node_values[self._index]


def _read_only(value: Value) -> Value:
    """An array, or a record of arrays, that cannot be written to."""
    if is_dataclass(value) and not isinstance(value, type):
        return replace(value, **{field.name: _read_only(getattr(value, field.name)) for field in fields(value)})
    if isinstance(value, np.ndarray):
        return np.asarray(value.data.toreadonly())  # type: ignore[return-value]
    return value
