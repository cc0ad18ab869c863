"""Prediction intervals, calibrated on the out-of-bag rows. docs/out-of-bag.md has the method."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from treeforge._kernels.predict.votes import ValueVotes
from treeforge._kernels.table.layout import Targets
from treeforge._model.predictor import Predictor
from treeforge._model.task import Floats
from treeforge._model.tree import Tree

# Of the typical spread. A row whose leaves hold one value can still be wrong.
FLOOR_SHARE = 0.05


@dataclass(frozen=True, slots=True, eq=False)
class Calibration:
    errors: Floats  # (rows, outputs), each column ascending: out-of-bag errors, in units of the row's spread and floor
    floor: Floats  # for each output: added to every spread


class LeafMoments:
    """The mean and the standard deviation, or spread, of the kept targets that share leaves with a row."""

    def __init__(self, trees: Sequence[Tree], n_features: int, n_jobs: int | None) -> None:
        values = [tree.targets.value for tree in trees if tree.targets is not None]
        self._lowest = np.min([own.min(axis=0) for own in values], axis=0)
        self._highest = np.max([own.max(axis=0) for own in values], axis=0)
        # Scaling keeps the squares in range, and centring keeps their digits.
        self._exponent = np.frexp(np.maximum(-self._lowest, self._highest))[1]
        self._centre = np.median(np.ldexp(values[0], -self._exponent), axis=0)
        votes = [self._average_leaves(tree) for tree in trees]
        self.predictor = Predictor(trees, n_features, lambda trees: ValueVotes(votes), n_jobs)

    def calibrate(self, votes: Floats, targets: Targets) -> Calibration:
        """`votes` are the predictor's out of bag, for rows with these targets."""
        mean, spread = _mean_and_spread(votes)
        typical = np.array([np.median(own[own > 0]) if own.any() else 1.0 for own in spread.T])
        floor = FLOOR_SHARE * typical
        errors = (self._standardize(targets) - mean) / (spread + floor)
        return Calibration(np.sort(errors, axis=0), np.ldexp(floor, self._exponent))

    def bound(self, votes: Floats, calibration: Calibration, coverage: float) -> Floats:
        """The intervals of the rows that have these votes of the predictor, of shape (rows, outputs, 2)."""
        mean, spread = _mean_and_spread(votes)
        n_rows = len(calibration.errors)
        n_beyond = math.floor((n_rows + 1) * (1 - coverage) / 2 + 1e-9)  # on either side, with the new row's error
        if n_beyond < 1:
            warnings.warn(
                f"A coverage of {coverage} needs {math.ceil(2 / (1 - coverage) - 1 - 1e-9):,} out-of-bag rows, and the "
                f"fit had {n_rows:,}. Every interval is the whole range of the training targets, and may cover less.",
                stacklevel=3,
            )
            return np.tile(np.column_stack([self._lowest, self._highest]), (len(votes), 1, 1))
        unit = spread + np.ldexp(calibration.floor, -self._exponent)
        ends = mean + unit * calibration.errors[[n_beyond - 1, -n_beyond], None]
        with np.errstate(over="ignore"):
            ends = np.ldexp(ends + self._centre, self._exponent)
        return np.stack(list(ends.clip(self._lowest, self._highest)), axis=2)

    def _standardize(self, values: Targets) -> Floats:
        standardized: Floats = np.ldexp(values, -self._exponent) - self._centre
        return standardized

    def _average_leaves(self, tree: Tree) -> Floats:
        """Each leaf's mean target for all outputs, and then its mean square."""
        assert tree.targets is not None
        values, weights = self._standardize(tree.targets.value), tree.targets.weight[:, None]
        n_rows = tree.leaves.n_rows
        starts = np.cumsum(n_rows) - n_rows
        shares = weights / np.add.reduceat(weights, starts).repeat(n_rows, axis=0)
        return np.ascontiguousarray(np.add.reduceat(shares * np.hstack([values, values * values]), starts))


def read_coverage(coverage: Any) -> float:
    if not (isinstance(coverage, Real) and 0 < float(coverage) < 1):
        raise ValueError(f"coverage must be a number between 0 and 1, such as 0.9, not {coverage!r}.")
    return float(coverage)


def _mean_and_spread(votes: Floats) -> tuple[Floats, Floats]:
    """A variance within the rounding of the mean square is none."""
    mean, square = np.hsplit(votes, 2)
    variance = square - mean * mean
    return mean, np.sqrt(np.where(variance > 1e-14 * square, variance, 0))
