"""From a column to numbers: deciding how at fit, and doing the same again at predict."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.arrays import warn_if_merged
from treeforge._data.column import Column
from treeforge._data.kinds import IN_WORDS, classify
from treeforge._data.levels import declared_levels, find_levels, match_levels
from treeforge._data.quantities import to_numbers
from treeforge._data.schema import BOOLEAN, NUMBER, Feature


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
