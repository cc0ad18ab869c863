"""What a split asks of a row, in the terms of the user's table."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from treeforge._data import words
from treeforge._data.schema import NUMBER, Schema
from treeforge._model.view import TreeView

# For each categorical feature that is split above a node, the numbers of the levels that can still get there.
Arriving: TypeAlias = Mapping[int, NDArray[np.integer]]
Conditions: TypeAlias = tuple[tuple[str, str], tuple[str, str]]  # a relation and a value for each side

_CONVERTED_ZERO = 2.0**-150  # where from_sklearn moves a threshold of 0: the last double whose float32 is 0


@dataclass(frozen=True, slots=True)
class Side:
    """The condition for one child: "age", "<=", "30"."""

    name: str
    relation: str
    value: str
    or_missing: bool  # the missing values come here, and the condition does not say so
    arriving: Arriving


@dataclass(frozen=True, slots=True)
class Rules:
    tree: TreeView
    listed: Mapping[int, NDArray[np.int32]]  # the levels of each categorical split
    schema: Schema
    names: list[str]
    decimals: int
    padded: bool
    max_levels: int | None
    show_missing: bool

    def sides(self, node: int, arriving: Arriving) -> tuple[Side, Side]:
        position, threshold = int(self.tree.feature[node]), float(self.tree.threshold[node])
        missing_left, left_arriving, right_arriving = bool(self.tree.missing_go_to_left[node]), arriving, arriving
        if node in self.listed:
            left, right = self._divide_levels(node, position, arriving)
            left_arriving, right_arriving = {**arriving, position: left}, {**arriving, position: right}
            conditions = self._level_conditions(position, left, right)
        else:
            conditions = self._threshold_conditions(position, threshold)
        says_missing = self.show_missing and conditions is not None
        if conditions is None:
            conditions = _both("is", "is not", "missing") if missing_left else _both("is not", "is", "missing")
        name = self.names[position]
        return (
            Side(name, *conditions[0], says_missing and missing_left, left_arriving),
            Side(name, *conditions[1], says_missing and not missing_left, right_arriving),
        )

    def _threshold_conditions(self, position: int, threshold: float) -> Conditions | None:
        """None if the split only sets the missing values apart."""
        feature = self.schema.encoded.get(position, NUMBER)
        if threshold == math.inf:
            return None
        if position in self.schema.booleans:
            return None if threshold >= 1 else (("is", "False"), ("is", "True"))
        if feature.marks_unseen:
            return ("is", "unseen"), ("is", "known")
        if feature.levels is not None:
            return _both("<=", ">", words.level(feature.levels[math.floor(threshold)], feature.kind))
        if feature.kind == "number":
            threshold = 0.0 if threshold == _CONVERTED_ZERO else threshold
            return _both("<=", ">", words.threshold(threshold, self.decimals, padded=self.padded))
        return _both("<=", ">", words.time(threshold, feature.kind, self.decimals))

    def _divide_levels(
        self, node: int, position: int, arriving: Arriving
    ) -> tuple[NDArray[np.integer], NDArray[np.integer]]:
        assert self.schema.n_levels is not None
        levels = arriving[position] if position in arriving else np.arange(self.schema.n_levels[position])
        goes_left = np.isin(levels, self.listed[node]) != self.tree.missing_go_to_left[node]
        return levels[goes_left], levels[~goes_left]

    def _level_conditions(
        self, position: int, left: NDArray[np.integer], right: NDArray[np.integer]
    ) -> Conditions | None:
        """Both sides are told by the smaller set."""
        feature, smaller = self.schema.encoded[position], min(left, right, key=len)
        assert feature.levels is not None
        if not len(smaller):
            return None
        shown = [words.level(value, feature.kind) for value in feature.levels[smaller[: self.max_levels]]]
        value = words.listing(shown, len(smaller))
        return _both("in", "not in", value) if smaller is left else _both("not in", "in", value)


def _both(left_relation: str, right_relation: str, value: str) -> Conditions:
    return (left_relation, value), (right_relation, value)
