"""The way in for what goes with the rows of X: class labels of any type, numbers, and weights."""

import datetime as dt
from dataclasses import replace
from decimal import Decimal
from enum import Enum
from math import inf
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.column import Column, column_of_array
from treeforge._data.distinct import Codes, object_array
from treeforge._data.frames import ArrayFrame, as_frame
from treeforge._data.kinds import exact_numbers, require_numbers
from treeforge._data.series import is_series, read_series
from treeforge._data.sparse import is_sparse
from treeforge._exceptions import NotAColumnError
from treeforge._kernels.table.layout import MAX_CLASSES


def read_labels(y: Any, n_rows: int) -> tuple[NDArray[np.int32], tuple[NDArray[Any], ...]]:
    """The class numbers, and for each output its sorted classes."""
    columns = read_columns(y, "y", n_rows)
    codes = np.empty((n_rows, len(columns)), np.int32)
    classes = []
    for output, column in enumerate(columns):
        distinct, codes[:, output] = _find_classes(column)
        if isinstance(y, list | tuple) and all(type(label) is str for label in distinct):
            distinct = distinct.astype(str)  # as numpy would have read the list
        classes.append(distinct)
    if codes.min() < 0:
        raise ValueError(f"y has a missing label (None or NaN) in row {np.argwhere(codes < 0)[0, 0]}.")
    if (n_classes := sum(map(len, classes))) > MAX_CLASSES:
        raise ValueError(f"y has {n_classes:,} classes, and the limit is {MAX_CLASSES:,}.")
    return codes, tuple(classes)


def read_values(y: Any, n_rows: int) -> NDArray[np.float64]:
    """A regressor's targets, of shape (rows, outputs)."""
    values = np.stack([require_numbers(column) for column in read_columns(y, "y", n_rows)], axis=1, dtype=np.float64)
    if not (finite := np.isfinite(values)).all():
        raise ValueError(f"y is missing (NaN) or infinite in row {np.argwhere(~finite)[0, 0]}.")
    return np.ascontiguousarray(values)


def read_weights(sample_weight: Any, n_rows: int) -> NDArray[np.float64] | None:
    """One weight a row, none negative, with a finite and positive sum."""
    if (weights := read_some_weights(sample_weight, n_rows)) is not None:
        check_total(weights, "sample_weight")
    return weights


def read_some_weights(sample_weight: Any, n_rows: int) -> NDArray[np.float64] | None:
    """The weights of a part of the rows, which may all be zero."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    columns = read_columns(sample_weight, "sample_weight", n_rows)
    if not is_series(sample_weight) and len(shape := as_frame(sample_weight, "sample_weight").shape) > 1:
        raise ValueError(f"sample_weight must have one number a row, in one dimension, but its shape is {shape}.")
    weights = np.array(require_numbers(columns[0]), np.float64)  # a copy, which no other thread can change
    if not (valid := (weights >= 0) & (weights < inf)).all():
        row = valid.argmin()
        raise ValueError(f"sample_weight must be finite and not negative, but it is {weights[row]} in row {row}.")
    return weights


def check_total(weights: NDArray[np.float64], name: str) -> None:
    with np.errstate(over="ignore"):
        total = weights.sum()
    if total == 0:
        raise ValueError(f"{name} leaves every row with a weight of zero; at least one must be positive.")
    if not total < inf:
        raise ValueError(f"{name} is so large that the sum of the weights overflows; scale it down.")


def read_columns(data: Any, name: str, n_rows: int) -> list[Column]:
    """The one column or several of something that goes with the rows of X."""
    if data is None:
        raise ValueError(f"This estimator requires {name} to be passed, but the target {name} is None.")
    if is_sparse(data):
        raise NotAColumnError(f"{name} cannot be sparse. Pass {name}.toarray().")
    if is_series(data):
        columns = [read_series(data, name)]
    elif isinstance(frame := as_frame(data, name), ArrayFrame) and len(frame.shape) == 1:
        columns = [column_of_array(frame.array, name)]
    elif len(frame.shape) == 2 and frame.shape[1]:
        columns = [frame.column(position) for position in range(frame.shape[1])]
    else:
        raise NotAColumnError(
            f"{name} must have a value for each of the {n_rows} rows of X, but its shape is {frame.shape}."
        )
    if len(columns[0]) != n_rows:
        raise ValueError(f"X has {n_rows} rows but {name} has {len(columns[0])}; they must be equally long.")
    return columns


def _find_classes(column: Column) -> tuple[NDArray[Any], Codes]:
    values = column.values
    if values.dtype == object and len(values) and all(map(_is_number, values)):
        column = replace(column, values=exact_numbers(values.tolist()))
    try:
        classes, codes = column.distinct()
    except TypeError:
        if len(types := {type(label).__name__ for label in values}) > 1:
            raise TypeError(
                f"{column.name} mixes labels of the types {', '.join(sorted(types))}. Use one type."
            ) from None
        # Labels without an order, such as an enum's members, stand in the order of their appearance.
        ranks, codes = replace(column, values=np.arange(len(values))).distinct()
        classes = values[ranks]
    if _is_continuous(classes):
        raise ValueError(
            f"{column.name} is continuous: a classifier's labels cannot be fractions or infinite. "
            "Use a regressor, or turn the labels into integers or text."
        )
    if column.zoned:
        classes = object_array([instant.replace(tzinfo=dt.UTC) for instant in classes.astype("M8[us]").tolist()])
    return classes, codes


def _is_number(label: object) -> bool:
    return isinstance(label, Real | Decimal | np.bool_) and not isinstance(label, Enum | np.timedelta64)


def _is_continuous(classes: NDArray[Any]) -> bool:
    if classes.dtype == object:
        return any(_is_number(label) and (abs(label) == np.inf or label != int(label)) for label in classes)
    return classes.dtype.kind == "f" and not (np.isfinite(classes) & (classes == np.floor(classes))).all()
