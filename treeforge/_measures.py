"""The impurity measures on their own."""

import math
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treeforge._data.targets import read_labels


def gini(y: ArrayLike) -> float:
    """Return the chance that two labels drawn from `y`, with replacement, differ."""
    shares = _shares(_class_numbers(y))
    return float(1 - shares @ shares)


def entropy(y: ArrayLike) -> float:
    """Return the entropy of the labels `y`, in bits."""
    return _entropy(_class_numbers(y))


def information_gain(x: ArrayLike, y: ArrayLike, threshold: float) -> float:
    """Return the bits of entropy that the labels `y` lose when their rows are parted by `x <= threshold`.

    Rows where `x` is NaN go together to the side where they gain more, as they do in a tree.
    """
    codes = _class_numbers(y)
    values = np.asarray(x, dtype=np.float64)
    if values.shape != codes.shape:
        raise ValueError(f"x must hold one number for each of the {len(codes)} labels, but has shape {values.shape}.")
    if not isinstance(threshold, Real) or math.isnan(threshold):
        raise ValueError(f"threshold must be a number, not {threshold!r}.")

    def entropy_after(left: NDArray[np.bool_]) -> float:
        return sum(len(side) / len(codes) * _entropy(side) for side in (codes[left], codes[~left]))

    return max(0.0, _entropy(codes) - min(entropy_after(values <= threshold), entropy_after(~(values > threshold))))


def _class_numbers(y: Any) -> NDArray[np.int32]:
    shape = np.shape(y)
    if len(shape) != 1 or shape == (0,):
        raise ValueError(f"y must be a sequence of one or more labels, but has shape {shape}.")
    return read_labels(y, shape[0])[0][:, 0]


def _shares(codes: NDArray[np.int32]) -> NDArray[np.float64]:
    counts = np.bincount(codes)
    return counts[counts > 0] / len(codes)


def _entropy(codes: NDArray[np.int32]) -> float:
    shares = _shares(codes)
    return float(shares @ np.log2(1 / shares))
