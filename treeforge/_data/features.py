"""The way in for X: at fit, where it sets the schema, and at predict, where it has to match it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data import sparse
from treeforge._data.arrays import KERNEL_DTYPES, as_array, as_numbers
from treeforge._data.limits import MAX_ROWS, check_shape
from treeforge._data.schema import Schema
from treeforge._data.table import Dense, Table


def read_training_table(
    X: Any, categorical_features: Any = None, weights: NDArray[np.float64] | None = None
) -> tuple[Table, Schema]:
    if categorical_features is not None:
        raise ValueError("categorical_features is not supported yet.")
    if sparse.is_sparse(X):
        check_shape(X.shape)
        return sparse.as_table(sparse.compress(X, "csc")), Schema(X.shape[1])
    array = as_array(X, "X")
    check_shape(array.shape)
    return Dense((as_numbers(array, "X"),), array.shape), Schema(array.shape[1])


def read_table(X: Any, schema: Schema) -> Table:
    if type(X) is np.ndarray and X.dtype in KERNEL_DTYPES and X.flags.aligned:
        shape = X.shape
        if len(shape) == 2 and shape[1] == schema.n_features and 0 < shape[0] <= MAX_ROWS:
            return Dense((X,), shape)
    if sparse.is_sparse(X):
        _check_width(X.shape, schema)
        return sparse.as_table(sparse.compress(X, "csr"))
    array = as_array(X, "X")
    _check_width(array.shape, schema)
    return Dense((as_numbers(array, "X"),), array.shape)


def count_rows(X: Any) -> int:
    """The length of X, for checking the weights that `read_training_table` takes."""
    shape = tuple(X.shape) if hasattr(X, "shape") else as_array(X, "X").shape
    check_shape(shape)
    return int(shape[0])


def _check_width(shape: tuple[int, ...], schema: Schema) -> None:
    check_shape(shape)
    if shape[1] != schema.n_features:
        raise ValueError(
            f"X has {shape[1]} features, but treeforge is expecting {schema.n_features} features as input."
        )
