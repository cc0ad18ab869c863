"""The default scores. Both take arrays of shape (rows, outputs), and positive weights or None."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def accuracy(truth: NDArray[Any], predicted: NDArray[Any], weights: NDArray[np.float64] | None = None) -> float:
    """Return the share of rows that are right in every output."""
    return float(np.average((truth == predicted).all(axis=1), weights=weights))


def r_squared(
    truth: NDArray[np.float64], predicted: NDArray[np.float64], weights: NDArray[np.float64] | None = None
) -> float:
    """Return R², averaged over the outputs. A constant output scores 1 if it is met exactly, and otherwise 0."""
    if len(truth) < 2:
        return np.nan
    # Scaling by a power of two is exact, and keeps the squares from overflowing or vanishing.
    _, exponent = np.frexp(np.abs(truth).max(axis=0))
    truth, predicted = np.ldexp(truth, -exponent), np.ldexp(predicted, -exponent)
    error = np.average((truth - predicted) ** 2, axis=0, weights=weights)
    shifted = truth - truth[0]  # exactly zero for a constant output, which its rounded mean need not give
    spread = np.average((shifted - np.average(shifted, axis=0, weights=weights)) ** 2, axis=0, weights=weights)
    return float(1 - np.divide(error, spread, out=np.sign(error), where=spread > 0).mean())
