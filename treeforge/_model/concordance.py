"""Harrell's concordance index."""

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.survival.concordance import weigh_pairs

TIED_WITHIN = 1e-8  # as in scikit-survival


def concordance_index(
    outcomes: NDArray[np.float64], risk: NDArray[np.float64], weights: NDArray[np.float64] | None = None
) -> float:
    """The share of comparable pairs whose earlier row has the higher risk, or NaN if there is no such pair.

    A pair is comparable if one row had its event before the other's time, or at the time of the other's censoring.
    Tied risks count half, and a pair weighs the product of its rows' weights.
    """
    event, time = outcomes.T
    order = np.lexsort([event, -time])
    weights = np.ones(len(risk)) if weights is None else weights[order] / weights.max()
    distinct, rank = np.unique(risk[order], return_inverse=True)
    first_tied = distinct.searchsorted(distinct - TIED_WITHIN, side="left")[rank]
    first_higher = distinct.searchsorted(distinct + TIED_WITHIN, side="right")[rank]
    concordant, comparable = weigh_pairs(
        time[order], event[order].astype(np.uint8), weights, rank, first_tied, first_higher
    )
    return min(concordant / comparable, 1.0) if comparable else np.nan
