"""One schema and one list of classes for tables that were read apart."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.column import column_of_array
from treeforge._data.kinds import IN_WORDS
from treeforge._data.levels import find_levels
from treeforge._data.schema import NUMBER, Feature, Schema, learn_feature
from treeforge._data.targets import read_labels
from treeforge._data.text import is_text, parse_column, warn_if_not_categories

Numbers = NDArray[np.int32]  # for each of one table's levels or classes, its number among those of all tables


def unite_schemas(
    schemas: Sequence[Schema], blanks: Sequence[Collection[int]], subject: str
) -> tuple[Schema, list[dict[int, Numbers]]]:
    """The schema with the levels of all, and for each the new numbers of its categorical features' levels.

    `blanks` has for each schema the features that pass for numbers but may have held only missing values, and so
    agree with any type. Any other difference is an error that begins with `subject`.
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
        united, renumbered = _unite_features(list(features.values()), first.describe(position), subject)
        if united is not NUMBER:
            encoded[position] = united
        elif all(position in schemas[index].booleans for index in features):
            booleans.add(position)
        for index, new in zip(features, renumbered, strict=False):
            numbers[index][position] = new
    return replace(first, encoded=encoded, booleans=frozenset(booleans)), numbers


def find_disputed_text(schemas: Sequence[Schema], text_cells: Sequence[dict[int, int]]) -> set[int]:
    """The columns of text that one part of a table read as numbers, say, and another as levels.

    `text_cells` has for each part the cells with a value in each column that was plain text.
    """
    kinds: dict[int, set[str]] = {}
    for schema, counts in zip(schemas, text_cells, strict=True):
        for position in filter(counts.get, counts):
            kinds.setdefault(position, set()).add(schema.encoded.get(position, NUMBER).kind)
    return {position for position, found in kinds.items() if len(found) > 1}


def settle_text(schema: Schema, text_cells: Sequence[dict[int, int]]) -> Schema:
    """Read the united levels of each column of plain text as the whole column would be read, with its warnings."""
    encoded = dict(schema.encoded)
    for position in sorted(set().union(*text_cells)):
        if (levels := encoded.get(position, NUMBER).levels) is None:
            continue
        column = column_of_array(levels, f"Column {schema.columns[position] if schema.columns else position!r} of X")
        if is_text(column) and (parsed := parse_column(column)):
            encoded[position], _ = learn_feature(parsed, False, None)
        else:
            warn_if_not_categories(column.name, levels, sum(counts.get(position, 0) for counts in text_cells))
    return replace(schema, encoded={at: feature for at, feature in encoded.items() if feature is not NUMBER})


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
            return f"type or levels of {ours.describe(position)}"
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
        kinds = " in one, and ".join(sorted(set(map(_in_words, features)))[:2])
        raise ValueError(f"{subject} differ in the type of {name}: {kinds} in another.")
    # Ordered levels are split at a threshold, which cannot treat a level between two others as missing.
    if first.ordered and any(feature.index != first.index for feature in features):
        raise ValueError(f"{subject} differ in the ordered levels of {name}. Declare one list of levels for all.")
    if first.ordered or first.levels is None:
        return first, []
    lists = [feature.levels for feature in features if feature.levels is not None]
    levels, numbers = find_levels(column_of_array(_concatenate(lists), name), None)
    return Feature(first.kind, levels), _split_like(numbers, lists)


def _in_words(feature: Feature) -> str:
    sort = "" if feature.levels is None else " as ordered levels" if feature.ordered else " as levels"
    return IN_WORDS[feature.kind] + sort


def _concatenate(lists: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Without numpy's promotions, which would spell out numbers beside text and round integers beside floats."""
    if len({values.dtype for values in lists}) > 1:  # by way of text, float32's 0.1 becomes float64's
        lists = [values.astype(str).astype(float) if values.dtype == np.float32 else values for values in lists]
    return np.concatenate(lists, dtype=None if len({values.dtype.kind for values in lists}) == 1 else object)


def _split_like(numbers: NDArray[Any], lists: Sequence[NDArray[Any]]) -> list[Numbers]:
    return np.split(numbers.astype(np.int32), np.cumsum([len(values) for values in lists[:-1]], dtype=np.intp))
