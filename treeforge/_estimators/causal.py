"""The forest that estimates for whom a treatment works."""

from __future__ import annotations  # so that help() does not spell out ArrayLike

import math
import warnings
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from treeforge._data.tables import read_table
from treeforge._estimators.arguments import CAUSAL_RULES
from treeforge._estimators.base import Model
from treeforge._estimators.docstrings import documented
from treeforge._kernels.table.layout import take_rows
from treeforge._model.fitted import Fitted
from treeforge._parallel import count_threads, cut_rows, run_tasks
from treeforge._tasks.causal import AverageEffect, Causal
from treeforge._training.causal import fit_causal
from treeforge._training.settings import RandomSource

ENOUGH_TREES = 100  # for an interval
VOTES_AT_ONCE = 2**20


@documented
class CausalForest(Model):
    """Honest trees that estimate how the effect of a treatment varies with the features.

    The treatment must be as good as random once the features are known: no estimator can see a confounder that is not
    among them. `fit` takes the treatment beside X and y. `predict` gives each row's effect, `predict_interval` its
    confidence interval, and `average_effect` the effect on the whole population.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X, treated = rng.random((2000, 2)), rng.random(2000) < 0.5
    >>> y = 4 * treated * (X[:, 0] > 0.5) + rng.normal(size=2000)
    >>> forest = CausalForest(100, random_state=0).fit(X, y, treatment=treated, propensity=0.5)
    >>> abs(forest.predict([[0.2, 0.5], [0.8, 0.5]])).round().tolist(), round(forest.average_effect().estimate)
    ([0.0, 4.0], 2)
    """

    _argument_docs = """
    n_estimators : int
        The number of trees. More of them make the intervals narrower and steadier.
    min_samples_leaf : int
        Each side of a split needs this many of the rows that choose it below the node's mean treatment, and as many
        at or above it. Larger leaves give smoother effects.
    """
    _task_type = Causal
    _is_forest = True
    _rules = CAUSAL_RULES

    min_samples_leaf: int

    def __init__(
        self,
        n_estimators: int = 1000,
        *,
        min_samples_leaf: int = 5,
        max_depth: int | None = None,
        max_features: float | str | None = 25,
        categorical_features: ArrayLike | None = None,
        n_jobs: int | None = None,
        random_state: RandomSource = None,
        verbose: int = 0,
    ) -> None:
        self._keep_arguments(locals())

    def _make_task(self) -> Causal:
        return Causal(min_side_rows=int(self.min_samples_leaf))

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        treatment: Any,
        groups: Any = None,
        propensity: Any = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Grow the trees. If that fails or is interrupted, an earlier fit stays as it was.

        Parameters
        ----------
        X : array or table of shape (rows, features)
            What was known of each row before its treatment.
        y : numbers
            The outcome.
        treatment : booleans or numbers
            With two values, an effect is that of the higher against the lower, divided by their difference. With
            more, it is the slope of the outcome in the treatment.
        groups : labels or None
            Rows that were treated or sampled together, such as a school's pupils. Trees draw whole groups, and the
            errors are clustered.
        propensity : a number, one for each row, or None
            The chance of the higher treatment, if an experiment set it. None estimates it from X.
        sample_weight : numbers or None
            How much each row counts, in the trees and in the average effect.
        """
        arguments = self._plan_fit()
        arguments = replace(arguments, tree=replace(arguments.tree, min_samples_leaf=1))  # the task has a stricter rule
        self._adopt(fit_causal(arguments, X, y, treatment, groups, propensity, sample_weight))
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Return the effect of the treatment on each row. For the training rows, use `oob_prediction_`."""
        effects: NDArray[np.float64] = self._predict(self._fitted, X)
        return _warn_of_missing(effects)

    def predict_interval(self, X: Any, coverage: float = 0.95) -> NDArray[np.float64]:
        """Return a confidence interval for each row's effect, of shape (rows, 2).

        It allows for the noise in the data, but not for smoothing: it covers less often where the effect bends sharply.
        """
        from statistics import NormalDist

        fitted, n_jobs = self._fitted, self._n_jobs
        if not (isinstance(coverage, Real) and 0 < coverage < 1):
            raise ValueError(f"coverage must be a number between 0 and 1, not {coverage!r}.")
        table, task, trees = read_table(X, fitted.schema), _task_of(fitted), fitted.trees
        if len(trees) < ENOUGH_TREES:
            warnings.warn(
                f"{len(trees)} trees are too few for an interval, whose width is then mostly their own noise. Fit with "
                f"n_estimators of at least {ENOUGH_TREES}, and better 1,000 or more.",
                stacklevel=2,
            )
        if len(trees) == 1:
            return np.tile([-math.inf, math.inf], (table.shape[0], 1))
        predictor, z = fitted.predictor(n_jobs), -NormalDist().inv_cdf((1 - coverage) / 2)

        def find_ends(rows: slice) -> NDArray[np.float64]:
            leaves = predictor.find_payloads(take_rows(table, rows), 1).T
            votes = np.array([tree.leaves.value.take(own, axis=0) for tree, own in zip(trees, leaves, strict=True)])
            effect, error = task.estimate_errors(votes)
            return np.column_stack([effect - z * error, effect + z * error])

        n_threads = count_threads(n_jobs)
        pieces = cut_rows(table.shape[0], VOTES_AT_ONCE // len(trees), n_threads)
        return _warn_of_missing(np.concatenate(run_tasks(find_ends, pieces, n_threads)))

    def average_effect(self) -> AverageEffect:
        """Return the average effect over the training rows, as `estimate` and `std_error`."""
        return _task_of(self._fitted).average

    @property
    def oob_prediction_(self) -> NDArray[np.float64]:
        """The effect on each training row, from the trees that did not draw it; NaN if all did."""
        fitted = self._fitted
        if fitted.out_of_bag is None:
            raise AttributeError("This copy of the forest has no oob_prediction_.")
        return fitted.task.finish(fitted.out_of_bag.prediction)[:, 0]

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each feature's share of the splits near the roots. It shows what the effect varies with."""
        return super().feature_importances_


def _task_of(fitted: Fitted) -> Causal:
    assert isinstance(fitted.task, Causal)
    return fitted.task


def _warn_of_missing(effects: NDArray[np.float64]) -> NDArray[np.float64]:
    if np.isnan(effects).any():
        warnings.warn(
            "Some effects are NaN, since the treatment does not vary in those rows' leaves. Raise n_estimators or "
            "min_samples_leaf.",
            stacklevel=3,
        )
    return effects
