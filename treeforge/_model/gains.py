"""How much a split lowers a node's impurity, from its children's means and their parts of its weight.

The formulas work on the difference of the means, so an offset common to all targets costs no digits.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]


def squared_error_gains(left_part: Floats, right_part: Floats, left_mean: Floats, right_mean: Floats) -> Floats:
    difference = left_mean - right_mean
    return (left_part * difference) * (right_part * difference)


def poisson_gains(left_part: Floats, right_part: Floats, left_mean: Floats, right_mean: Floats) -> Floats:
    mean = left_part * left_mean + right_part * right_mean
    difference = np.divide(left_mean - right_mean, mean, out=np.zeros_like(mean), where=mean > 0)
    left, right = _half_deviance(right_part * difference), _half_deviance(-left_part * difference)
    return mean * (left_part * left + right_part * right)


def _half_deviance(excess: Floats) -> Floats:
    """Of the value 1 + `excess` from the mean 1. Near zero the formula cancels, and its series takes over."""
    series = excess**2 * (1 / 2 - excess * (1 / 6 - excess * (1 / 12 - excess / 20)))
    formula = (1 + excess) * np.log1p(excess, out=np.zeros_like(excess), where=excess > -1) - excess
    return np.where(np.abs(excess) < 1e-3, series, formula)
