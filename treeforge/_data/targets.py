"""The way in for y: class labels of any type, or numbers, with one output or several."""

from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.arrays import as_array, as_numbers
from treeforge._data.distinct import number_values
from treeforge._data.limits import MAX_CLASSES
from treeforge._data.table import Labels


def read_labels(y: Any, n_rows: int) -> tuple[Labels, list[NDArray[Any]]]:
    """The class numbers, and for each output its sorted classes."""
    outputs = _read_outputs(y, n_rows)
    codes = np.empty(outputs.shape, np.int32)
    classes = []
    for index, output in enumerate(outputs.T):
        distinct, codes[:, index] = number_values(output)
        if all(isinstance(label, Number) for label in distinct):
            distinct = np.array(distinct.tolist(), None if distinct.dtype == object else distinct.dtype)
        if distinct.dtype.kind == "f" and not (np.isfinite(distinct) & (distinct == np.floor(distinct))).all():
            raise ValueError("y is continuous, and a classifier needs class labels. Use a regressor.")
        classes.append(distinct)
    if codes.min() < 0:
        raise ValueError(f"y has a missing label (None or NaN) in row {np.argwhere(codes < 0)[0, 0]}.")
    n_classes = tuple(map(len, classes))
    if sum(n_classes) > MAX_CLASSES:
        raise ValueError(f"y has {sum(n_classes):,} classes, and the limit is {MAX_CLASSES:,}.")
    return Labels(codes, n_classes), classes


def read_values(y: Any, n_rows: int) -> NDArray[np.float64]:
    """A regressor's targets, of shape (rows, outputs)."""
    values = np.ascontiguousarray(as_numbers(_read_outputs(y, n_rows), "y"), np.float64)
    if not np.isfinite(values).all():
        raise ValueError(f"y is missing (NaN) or infinite in row {np.argwhere(~np.isfinite(values))[0, 0]}.")
    return values


def _read_outputs(y: Any, n_rows: int) -> NDArray[Any]:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    array = as_array(y, "y")
    if array.ndim not in (1, 2) or 0 in array.shape[1:]:
        raise ValueError(f"y must have the shape (rows,) or (rows, outputs), not {array.shape}.")
    if len(array) != n_rows:
        raise ValueError(f"X has {n_rows} rows but y has {len(array)}; they must be as long as each other.")
    return array.reshape(n_rows, -1)
