"""Checked input, in the form that the kernels read."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treeforge._data.aligned import StaysAligned


@dataclass(frozen=True, slots=True)
class Dense(StaysAligned):
    """Two-dimensional blocks side by side: one for an array, one a column for a data frame.

    A block has any strides. It is aligned and in native byte order, and holds booleans, integers, float32 or
    float64. NaN is a gap. A categorical column holds the numbers of its levels, from zero.
    """

    blocks: tuple[NDArray[Any], ...]
    shape: tuple[int, int]


@dataclass(frozen=True, slots=True)
class Sparse(StaysAligned):
    """A compressed matrix: by column (CSC) for growing trees, by row (CSR) for walking them.

    The arrays are contiguous. Within a column or row the indices are in range and strictly ascending.
    """

    data: NDArray[np.float64]
    indices: NDArray[np.int32]
    indptr: NDArray[np.int64]
    shape: tuple[int, int]


Table: TypeAlias = Dense | Sparse


@dataclass(frozen=True, slots=True)
class Labels(StaysAligned):
    """A classifier's targets: C-ordered class numbers of shape (rows, outputs), each output's from zero."""

    codes: NDArray[np.int32]
    n_classes: tuple[int, ...]


# A regressor's targets are finite and C-ordered, of shape (rows, outputs).
Targets: TypeAlias = Labels | NDArray[np.float64]
