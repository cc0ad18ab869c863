"""How each column becomes numbers: decided at fit, remembered by the model, and done again at predict."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.arrays import warn_if_merged
from treeforge._data.column import Column
from treeforge._data.distinct import object_array
from treeforge._data.kinds import IN_WORDS, Kind, classify, to_numbers
from treeforge._data.levels import declared_levels, find_levels, index_levels, match_levels


@dataclass(frozen=True, eq=False)
class Feature:
    """How a column becomes numbers.

    With levels, a value becomes its position among them. Without, dates and times become seconds (since 1970 or
    since midnight), and an "empty" column, which had no values at fit, is all gaps whatever it holds.
    """

    kind: Kind
    levels: NDArray[Any] | None = None
    ordered: bool = False  # the levels are split at a threshold, not into two sets

    @cached_property
    def index(self) -> dict[Any, int]:
        return {} if self.levels is None else index_levels(self.levels)


NUMBER = Feature("number")
BOOLEAN = Feature("number")  # read as any number is; a schema only notes its position, in `booleans`


@dataclass(frozen=True, eq=False)
class Schema:
    n_features: int
    columns: tuple[str, ...] | None = None  # a data frame's labels, as text
    has_names: bool = False  # whether every label was text to begin with
    encoded: dict[int, Feature] = field(default_factory=dict)  # the features that are not plain numbers
    booleans: frozenset[int] = frozenset()  # the plain numbers that were True and False at fit, to show them so

    @cached_property
    def names(self) -> NDArray[np.object_] | None:
        """`feature_names_in_`."""
        return object_array(list(self.columns)) if self.columns and self.has_names else None

    def name_features(self) -> list[str]:
        """The names, or else x0, x1 and so on."""
        return [f"x{index}" for index in range(self.n_features)] if self.names is None else self.names.tolist()

    def describe(self, position: int) -> str:
        """A feature as a message names it."""
        return f"feature {int(position) if self.columns is None else self.columns[position]!r}"

    @cached_property
    def levels(self) -> tuple[NDArray[Any] | None, ...] | None:
        """The levels of each categorical feature and None for each other, or just None if none is categorical."""
        found = {
            at: feature.levels
            for at, feature in self.encoded.items()
            if feature.levels is not None and not feature.ordered
        }
        return tuple(map(found.get, range(self.n_features))) if found else None

    @cached_property
    def n_levels(self) -> NDArray[np.int32] | None:
        """The lengths of `levels`, with zero for None."""
        if self.levels is None:
            return None
        return np.array([0 if levels is None else len(levels) for levels in self.levels], np.int32)


def learn_feature(
    column: Column, categorical: bool, weights: NDArray[np.float64] | None
) -> tuple[Feature, NDArray[Any]]:
    """How this training column is to be read, and its numbers. `categorical` is the user's wish."""
    kind, column = classify(column)
    if kind == "empty":
        return Feature(kind), _gaps(column)
    if column.declared in ("ordered", "conflicting") and not categorical:
        feature = Feature(kind, declared_levels(column), ordered=True)
        return feature, _encode(column, feature)
    if categorical or column.declared == "categories" or kind in ("text", "bytes"):
        levels, numbers = find_levels(column, weights)
        return Feature(kind, levels) if len(levels) else Feature("empty"), numbers
    numbers = to_numbers(column)
    warn_if_merged(column.values, column.name)
    if kind != "number":
        return Feature(kind), numbers
    return BOOLEAN if column.values.dtype == bool else NUMBER, numbers


def apply_feature(column: Column, feature: Feature) -> NDArray[Any]:
    """The numbers of a column at predict."""
    if feature.kind == "empty":
        return _gaps(column)
    kind, column = classify(column)
    if (feature.kind, kind) == ("date", "datetime"):
        # Thresholds lie between midnights, so an afternoon would otherwise count as the next day.
        column = replace(column, values=column.values.astype("M8[D]"))
    elif kind != feature.kind and (feature.kind, kind) != ("datetime", "date"):
        if not len(column.distinct()[0]):  # a column of gaps has whatever type its library guessed
            return _gaps(column)
        raise ValueError(f"{column.name} held {IN_WORDS[feature.kind]} at fit, but now holds {IN_WORDS[kind]}.")
    return _encode(column, feature)


def _encode(column: Column, feature: Feature) -> NDArray[Any]:
    return to_numbers(column) if feature.levels is None else match_levels(column, feature.levels, feature.index)


def _gaps(column: Column) -> NDArray[np.float32]:
    return np.full(len(column), np.nan, np.float32)
