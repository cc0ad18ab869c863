"""One schema and one list of classes for tables that were read apart."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.column import column_of_array
from treeforge._data.levels import find_levels
from treeforge._data.schema import NUMBER, Feature, Schema
from treeforge._data.targets import read_labels

Numbers = NDArray[np.int32]  # for each of one table's levels or classes, its number among those of all tables


def unite_schemas(
    schemas: Sequence[Schema], blanks: Sequence[Collection[int]], subject: str
) -> tuple[Schema, list[dict[int, Numbers]]]:
    """The schema with the levels of all, and for each the new numbers of its categorical features' levels.

    `blanks` has for each schema the features that pass for numbers but may have held only gaps, and so agree with any
    type. Any other difference is an error that begins with `subject`.
    """
    first = schemas[0]
    if any(schema.n_features != first.n_features for schema in schemas):
        raise ValueError(f"{subject} differ in the number of features.")
    if any(schema.columns != first.columns for schema in schemas):
        raise ValueError(f"{subject} differ in the names or order of the features.")

    encoded, booleans = {}, set()
    numbers: list[dict[int, Numbers]] = [{} for _ in schemas]
    for position in sorted({position for schema in schemas for position in (*schema.encoded, *schema.booleans)}):
        features = {index: schema.encoded.get(position, NUMBER) for index, schema in enumerate(schemas)}
        features = {index: feature for index, feature in features.items() if feature.kind != "empty"} or features
        features = {index: feature for index, feature in features.items() if position not in blanks[index]} or features
        name = f"feature {first.columns[position] if first.columns else position!r}"
        united, renumbered = _unite_features(list(features.values()), name, subject)
        if united is not NUMBER:
            encoded[position] = united
        elif all(position in schemas[index].booleans for index in features):
            booleans.add(position)
        for index, new in zip(features, renumbered, strict=False):
            numbers[index][position] = new
    return replace(first, encoded=encoded, booleans=frozenset(booleans)), numbers


def schema_difference(ours: Schema, theirs: Schema) -> str | None:
    """Name what the two read differently from a table, if there is anything."""
    if ours is theirs:
        return None
    if ours.n_features != theirs.n_features:
        return "number of features"
    if ours.columns and theirs.columns and ours.columns != theirs.columns:
        return "names or order of the features"
    for position in sorted(ours.encoded.keys() | theirs.encoded.keys()):
        our, their = ours.encoded.get(position, NUMBER), theirs.encoded.get(position, NUMBER)
        if (our.kind, our.ordered, our.index) != (their.kind, their.ordered, their.index):
            return f"type or levels of feature {ours.columns[position] if ours.columns else position!r}"
    return None


def unite_classes(lists: Sequence[NDArray[Any]]) -> tuple[NDArray[Any], list[Numbers]]:
    """The classes of one output that are in any of the lists, and the new numbers of those in each.

    If their types do not mix, the TypeError lists them.
    """
    labels = _concatenate(lists)
    try:
        numbers, (classes,) = read_labels(labels, len(labels))
    except TypeError:
        raise TypeError(", ".join(sorted({type(label).__name__ for label in labels}))) from None
    return classes, _split_like(numbers[:, 0], lists)


def _unite_features(features: list[Feature], name: str, subject: str) -> tuple[Feature, list[Numbers]]:
    first = features[0]
    if len({(feature.kind, feature.levels is None, feature.ordered) for feature in features}) > 1:
        raise ValueError(f"{subject} differ in the type of {name}.")
    # Ordered levels are split at a threshold, which cannot send a level from between two others with the gaps.
    if first.ordered and any(feature.index != first.index for feature in features):
        raise ValueError(f"{subject} differ in the ordered levels of {name}. Declare one list of levels for all.")
    if first.ordered or first.levels is None:
        return first, []
    lists = [feature.levels for feature in features if feature.levels is not None]
    levels, numbers = find_levels(column_of_array(_concatenate(lists), name), None)
    return Feature(first.kind, levels), _split_like(numbers, lists)


def _concatenate(lists: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Without numpy's promotions, which would spell out numbers beside text and round integers beside floats."""
    if len({values.dtype for values in lists}) > 1:  # by way of text, float32's 0.1 becomes float64's
        lists = [values.astype(str).astype(float) if values.dtype == np.float32 else values for values in lists]
    return np.concatenate(lists, dtype=None if len({values.dtype.kind for values in lists}) == 1 else object)


def _split_like(numbers: NDArray[Any], lists: Sequence[NDArray[Any]]) -> list[Numbers]:
    return np.split(numbers.astype(np.int32), np.cumsum([len(values) for values in lists[:-1]], dtype=np.intp))
