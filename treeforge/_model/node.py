"""A tree as linked nodes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from treeforge._model.tree import Tree


@dataclass(frozen=True, slots=True, repr=False)
class Node:
    """A view of one entry of a tree's arrays. What a node does not have, such as a leaf's children, is None."""

    _tree: Tree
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
        threshold = float(self._tree.threshold[self._index])
        return None if self.is_leaf or np.isnan(threshold) else threshold

    @property
    def left_levels(self) -> list[Any] | None:
        """The levels that a categorical split sends left, of those seen in training."""
        tree = self._tree
        if tree._levels is None or not np.isnan(tree.threshold[self._index]):
            return None
        levels = tree._levels[tree.feature[self._index]]
        goes_left = np.full(len(levels), tree.missing_go_to_left[self._index], bool)
        goes_left[tree._get_listed_levels(self._index)] ^= True
        return [levels[number] for number in np.flatnonzero(goes_left)]

    @property
    def value(self) -> NDArray[np.float64]:
        """This node's row of the tree's `value`, of shape (outputs, classes)."""
        value: NDArray[np.float64] = self._tree.value[self._index]
        return value
