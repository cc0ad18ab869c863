"""Gauss-Legendre quadrature on [0, 1]. numpy's takes cubic time, and its bits depend on the LAPACK in use."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

NEWTON_STEPS = 6  # the first guess has two digits, and each step doubles them


@lru_cache(maxsize=256)
def gauss_legendre(n_points: int) -> NDArray[np.float64]:
    """The rows t, 1 - t and weights of the rule that is exact for polynomials of degree below 2 * n_points."""
    # Rounding hides the last digits of the cosine, which vary by platform.
    x = np.cos(np.pi * (np.arange(n_points) + 0.75) / (n_points + 0.5)).astype(np.float32).astype(np.float64)
    for _ in range(NEWTON_STEPS):
        lower, value = np.ones(n_points), x
        for degree in range(2, n_points + 1):
            lower, value = value, ((2 * degree - 1) * x * value - (degree - 1) * lower) / degree
        slope = n_points * (lower - x * value) / ((1 - x) * (1 + x))
        x = x - value / slope
    return np.array([(1 - x) / 2, (1 + x) / 2, 1 / ((1 - x) * (1 + x) * slope**2)])
