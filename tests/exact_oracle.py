"""Checks a tree's splits in exact arithmetic, for data on which float64 itself would cancel.

Gains are fractions. Only logarithms are rounded, and those to 60 digits.
"""

from decimal import Context, Decimal
from fractions import Fraction

import numpy as np

import oracle

AGREEMENT = Fraction(1, 10**6)  # rounding may reorder only cuts whose gains agree to six digits
DIGITS = Context(prec=60)


def deviance(found, expected):
    """found * ln(found / expected) - found + expected, which is never negative, to 20 digits."""
    excess = (found - expected) / expected
    if abs(excess) < Fraction(1, 10**10):
        return expected * (excess**2 / 2 - excess**3 / 6)
    ratio = DIGITS.divide(*map(Decimal, (found / expected).as_integer_ratio()))
    return (found * Fraction(DIGITS.ln(ratio)) if found else 0) - found + expected


def absolute_error(side):
    """A side maps each of its targets to its weight."""
    half, below = sum(side.values()) / 2, 0
    median = next(target for target in sorted(side) if (below := below + side[target]) >= half)
    return sum(weight * abs(target - median) for target, weight in side.items())


def gain(criterion, left, right):
    """None where the criterion forbids the cut."""
    node = {target: left.get(target, 0) + right.get(target, 0) for target in left | right}
    if criterion == "absolute_error":
        return absolute_error(node) - absolute_error(left) - absolute_error(right)
    sides, weights = (left, right), (sum(left.values()), sum(right.values()))
    if criterion in ("gini", "entropy"):
        sums = [[side.get(label, 0) for side in sides] for label in node]
    else:
        sums = [[sum(target * weight for target, weight in side.items()) for side in sides]]
    if criterion == "poisson" and not all(sums[0]):
        return None
    terms = [
        (found, sum(both) * weight / sum(weights), weight)
        for both in sums
        for found, weight in zip(both, weights, strict=True)
    ]
    if criterion in ("entropy", "poisson"):
        return sum(deviance(found, expected) for found, expected, _ in terms)
    return sum((found - expected) ** 2 / weight for found, expected, weight in terms)


def weigh_targets(y, weights):
    targets, numbers = np.unique(y, return_inverse=True)
    if weights.dtype.kind == "i":
        return dict(zip(map(Fraction, targets.tolist()), map(Fraction, np.bincount(numbers, weights)), strict=True))
    return {Fraction(value): sum(map(Fraction, weights[y == value].tolist())) for value in targets.tolist()}


def gain_of(criterion, goes_left, y, weights):
    return gain(criterion, *(weigh_targets(y[side], weights[side]) for side in (goes_left, ~goes_left)))


def check(tree, X, y, weights=None):
    """Every split gains the most, to six digits; and one that gains nothing is the nearest to its node's middle."""
    weights = np.ones(len(y), int) if weights is None else weights
    for number, _, rows, goes_left in oracle.walk(tree, X, np.arange(len(y))):
        if goes_left is None:
            continue
        node = y[rows], weights[rows]
        cuts = [
            (feature, x <= value, gain_of(tree.criterion, x <= value, *node))
            for feature, x in enumerate(X[rows].T)
            for value in np.unique(x)[:-1]
            if min(np.sum(x <= value), np.sum(x > value)) >= tree.min_samples_leaf
        ]
        best = max(gain for *_, gain in cuts if gain is not None)
        found = gain_of(tree.criterion, goes_left, *node)
        assert found >= best * (1 - AGREEMENT), f"node {number} gains {float(found / best)} of the best"
        if best == 0:
            offsets = [
                abs(node[1] @ (2 * left - 1))
                for feature, left, gain in cuts
                if feature == tree.tree_.feature[number] and gain is not None
            ]
            assert abs(node[1] @ (2 * goes_left - 1)) <= min(offsets) + 1e-9, f"node {number} is not cut in the middle"
