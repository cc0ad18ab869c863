"""A tree or forest as an ONNX model: how its input is read, and what its outputs are."""

import json
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from treeforge._data.schema import NUMBER, UNSEEN, Feature, Schema
from treeforge._estimators.base import Model, fitted_of
from treeforge.convert._onnx_graph import Graph
from treeforge.convert._onnx_trees import add_trees


def to_onnx(model: Model, *, dtype: DTypeLike = np.float64) -> Any:
    """Return a fitted tree or forest as an `onnx.ModelProto` that predicts the same.

    Its input "X" is a matrix of `dtype`, float64 or float32, with NaN for missing values. Numbers are passed as they
    are, also where they are categories; other categories as their positions among the levels; dates and times as
    seconds. The metadata entry "features" lists the columns and their levels in JSON.

    A regressor's output is "prediction". A classifier has "label" and "probabilities", or with several outputs
    "label_0", "probabilities_0", "label_1" and so on. An isolation forest has "label" and "score".
    """
    fitted, dtype = fitted_of(model, "to_onnx"), np.dtype(dtype)
    if dtype not in (np.float32, np.float64):
        raise ValueError(f"dtype must be float64 or float32, not {dtype}.")
    graph, n_outputs = Graph(), fitted.task.n_outputs
    X, column_of = _add_input(graph, fitted.schema, dtype)
    means = add_trees(graph, X, fitted, column_of)

    if not fitted.task.classes:
        if n_outputs == 1:
            means = graph.add("Squeeze", means, [1])
        for name, (value, kind) in fitted.task.finish_in_onnx(graph.add, means).items():
            graph.output(name, value, kind, [] if n_outputs == 1 else [n_outputs])
    start = 0
    for output, labels in enumerate(map(_plain_labels, fitted.task.classes)):
        suffix = "" if n_outputs == 1 else f"_{output}"
        shares = graph.add("Slice", means, [start], [start + len(labels)], [1])
        winners = graph.add("ArgMax", shares, axis=1, keepdims=0)
        graph.output(f"label{suffix}", graph.add("Gather", labels, winners), labels.dtype, [])
        graph.output(f"probabilities{suffix}", shares, np.float64, [len(labels)])
        start += len(labels)
    graph.annotate("features", json.dumps(_describe_features(fitted.schema)))
    return graph.model


def _add_input(graph: Graph, schema: Schema, dtype: np.dtype[Any]) -> tuple[str, NDArray[np.intp]]:
    """Return X as doubles, with the level numbers of its numeric categories appended, and each feature's column."""
    X = graph.input("X", dtype, schema.n_features)
    columns, column_of = [X if dtype == np.float64 else graph.cast(X, np.float64)], np.arange(schema.n_features)
    for position, feature in schema.encoded.items():
        if feature.ordered and feature.kind != "number" and feature.levels is not None:
            # Its positions are looked up too, or a threshold would take the -1 of an unknown level for the lowest.
            feature = Feature("number", np.arange(len(feature.levels)))
        if feature.kind == "number" and feature.levels is not None:
            column_of[position] = schema.n_features + len(columns) - 1
            column = graph.add("Gather", columns[0], [position], axis=1)
            columns.append(_add_levels(graph, column, feature, dtype, schema.describe(position)))
    return graph.add("Concat", *columns, axis=1) if len(columns) > 1 else columns[0], column_of


def _add_levels(graph: Graph, column: str, feature: Feature, dtype: np.dtype[Any], name: str) -> str:
    """Return each value's level number, or NaN. As in treeforge, a fraction is its level also as a float32."""
    assert feature.levels is not None
    index = feature.index
    for number, level in enumerate(feature.levels.tolist()):
        with np.errstate(over="ignore"):
            if index.get(float(dtype.type(level))) != number:
                raise ValueError(f"to_onnx cannot convert {name}: an input of {dtype} cannot hold its level {level}.")
    if feature.levels.dtype == np.float32:
        rounded = graph.cast(graph.cast(column, np.float32), np.float64)
        column = graph.add("Where", graph.add("Less", graph.add("Abs", column), 2.0**23), rounded, column)
    keys, numbers = np.array(list(index), np.float64), np.array(list(index.values()), np.float64)
    other = np.array([UNSEEN if feature.marks_unseen else np.nan], np.float64)
    found = graph.add("LabelEncoder", column, keys_tensor=keys, values_tensor=numbers, default_tensor=other)
    return graph.add("Where", graph.add("IsNaN", column), column, found) if feature.marks_unseen else found


def _plain_labels(labels: NDArray[Any]) -> NDArray[Any]:
    if all(isinstance(label, str) for label in labels):
        return np.array(list(map(str.__str__, labels)), object)
    plain = np.array(labels.tolist()) if labels.dtype == object else labels
    if plain.dtype.kind not in "biuf" or plain.tolist() != labels.tolist():
        raise ValueError(f"to_onnx cannot convert labels such as {labels[-1]!r}: ONNX has only numbers and strings.")
    return plain


def _describe_features(schema: Schema) -> list[dict[str, Any]]:
    features = []
    for position in range(schema.n_features):
        feature = schema.encoded.get(position, NUMBER)
        entry: dict[str, Any] = {"name": schema.columns and schema.columns[position], "kind": feature.kind}
        if feature.levels is not None and feature.kind != "number":
            entry["levels"] = [
                level.decode("latin-1") if isinstance(level, bytes) else str(level) for level in feature.levels
            ]
        features.append(entry)
    return features
