"""The description of a tree that the text, the graph and the plot are all made from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data import words
from treeforge._estimators.base import fitted_of
from treeforge._estimators.base_tree import SingleTree
from treeforge._export.rules import Rules, Side
from treeforge._model.view import NodeValues


@dataclass(frozen=True, slots=True)
class Entry:
    node: int
    depth: int
    parent: int | None
    side: Side | None  # what leads here from the parent
    question: Side | None  # the condition for the left child, if the children are shown
    cut: bool  # it lies just below the depth limit, and stands for its whole branch


class Outline:
    """Yields an `Entry` for each node that is shown, in preorder."""

    def __init__(
        self,
        model: Any,
        *,
        max_depth: int | None,
        feature_names: Iterable[Any] | None,
        unnamed: str,
        class_names: Iterable[Any] | None,
        decimals: int,
        padded: bool,
        max_levels: int | None,
        show_missing: bool,
    ) -> None:
        if not isinstance(model, SingleTree):
            raise TypeError(
                f"decision_tree must be a single treeforge tree, not {type(model).__name__}. For a forest, pass one "
                "of its trees, such as forest[0]; for a scikit-learn tree, pass treeforge.convert.from_sklearn(tree)."
            )
        fitted = fitted_of(model, "a picture")
        schema, classes = fitted.schema, fitted.task.shown_classes
        self.tree, self.criterion = fitted.view(), fitted.trees[0].criterion
        self.node_values = NodeValues(fitted.trees[0], fitted.task)
        self._max_depth = None if max_depth is None else check_count("max_depth", max_depth)
        self._n_leaves = fitted.trees[0].count_leaves()

        if feature_names is None:
            feature_names = schema.columns if schema.has_names else map(unnamed.format, range(schema.n_features))
        if class_names is not None and classes:
            if len(classes) > 1:
                raise ValueError("class_names cannot be used with several outputs, whose own labels are shown.")
            self.classes = [_check_names("class_names", class_names, len(classes[0]))]
        else:
            self.classes = [list(map(words.printable, labels)) for labels in classes]
        names = _check_names("feature_names", feature_names, schema.n_features)
        max_levels = None if max_levels is None else check_count("max_levels", max_levels, 1)
        listed = fitted.trees[0].list_levels()
        self._rules = Rules(self.tree, listed, schema, names, decimals, padded, max_levels, show_missing)

    def __iter__(self) -> Iterator[Entry]:
        waiting: list[tuple[int, int, int | None, Side | None]] = [(0, 0, None, None)]
        while waiting:
            node, depth, parent, side = waiting.pop()
            cut, right_child = self._max_depth is not None and depth > self._max_depth, self.tree.children_right[node]
            left = None
            if right_child >= 0 and not cut:
                left, right = self._rules.sides(node, side.arriving if side else {})
                waiting += [(int(right_child), depth + 1, node, right), (node + 1, depth + 1, node, left)]
            yield Entry(node, depth, parent, side, left, cut)

    def number(self, value: float) -> str:
        return words.number(value, self._rules.decimals, padded=self._rules.padded)

    def values(self, node: int, *, weighted: bool) -> list[NDArray[np.float64]]:
        """The class shares or class weights of each output, or one array of what a regressor predicts."""
        value = self.node_values[node]
        if not self.classes:
            return [value[:, 0]]
        scale = self.tree.weighted_n_node_samples[node] if weighted else 1
        return [shares[: len(names)] * scale for shares, names in zip(value, self.classes, strict=True)]

    def predicted_class(self, node: int) -> str:
        names = [names[best] for names, best in zip(self.classes, self.node_values[node].argmax(axis=1), strict=True)]
        return names[0] if len(names) == 1 else f"[{', '.join(names)}]"

    def branch_size(self, node: int) -> str:
        return words.count(int(self._n_leaves[node]), "leaf", "leaves")


def check_count(argument: str, value: Any, lowest: int = 0) -> int:
    if not isinstance(value, Integral) or int(value) < lowest:
        raise ValueError(f"{argument} must be an int of at least {lowest}, not {value!r}.")
    return int(value)


def _check_names(argument: str, given: Any, expected: int) -> list[str]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise TypeError(f"{argument} must be a sequence of names, not {given!r}.")
    names = list(map(words.printable, given))
    if len(names) != expected:
        raise ValueError(f"{argument} has {len(names)} entries, but the tree needs {expected}.")
    return names
