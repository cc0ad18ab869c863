"""The fit of a causal forest: centre the outcome and the treatment, grow the trees, and find the average effect."""

import copy
import math
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.frames import warn_if_misaligned
from treeforge._data.groups import read_groups
from treeforge._data.kinds import require_numbers
from treeforge._data.sparse import is_sparse
from treeforge._data.tables import count_rows, read_training_table
from treeforge._data.targets import read_columns, read_weights
from treeforge._exceptions import warn_about_data
from treeforge._model.fitted import Bags, Fitted, OutOfBag
from treeforge._model.task import Floats
from treeforge._sampling.honest import MIN_UNITS, Honest
from treeforge._tasks.causal import AverageEffect, Causal, HonestRegression
from treeforge._training.backends import build_forest
from treeforge._training.builder import TrainingSet
from treeforge._training.fingerprint import fingerprint
from treeforge._training.settings import Arguments

MIN_CENTRING_TREES = 50
CENTRING_LEAF_ROWS = 5
GOOD_OVERLAP = 0.05  # a propensity nearer than this to 0 or 1 is poor,
POOR_SHARE = 0.01  # and worth a warning in more than this share of the rows
LEAST_OVERLAP = 0.001  # a nearer one counts as this in the average effect


def fit_causal(
    arguments: Arguments, X: Any, y: Any, treatment: Any, groups: Any, propensity: Any, sample_weight: Any
) -> Fitted:
    if is_sparse(X):
        raise TypeError("CausalForest takes no sparse X. Pass X.toarray().")
    n_rows = count_rows(X)
    warn_if_misaligned(X, y=y, treatment=treatment, groups=groups, propensity=propensity, sample_weight=sample_weight)
    sampler = Honest(n_rows, copy.copy(read_weights(sample_weight, n_rows)), read_groups(groups, n_rows))
    if sampler.n_units < MIN_UNITS:
        units = "rows" if groups is None else "groups"
        raise ValueError(f"CausalForest needs at least {MIN_UNITS} {units} with weight, not {sampler.n_units}.")
    (y, y_range), (w, w_range) = (
        _scale(_read_numbers(values, name, n_rows), sampler.has_weight, name)
        for values, name in [(y, "y"), (treatment, "treatment")]
    )
    if not w.any():
        raise ValueError("treatment is the same in every row that has weight, so it can have no effect to estimate.")
    is_binary = bool(((w == 0) | (w == 1)).all())
    known = None if propensity is None else _read_propensity(propensity, n_rows, is_binary)
    table, schema = read_training_table(X, arguments.tree.categorical_features, sampler.weights)

    n_centring = max(MIN_CENTRING_TREES, arguments.n_estimators // 4)
    *centring_seeds, pair_seeds = np.split(
        np.array(replace(arguments, n_estimators=3 * n_centring + arguments.n_estimators).draw_seeds()),
        n_centring * np.arange(1, 4),
    )
    forests = _Forests(arguments, TrainingSet(table, schema, HonestRegression(), y, sampler))
    expected_w = forests.centre(w, centring_seeds[0]) if known is None else known
    y, w = y - forests.centre(y, centring_seeds[1]), w - expected_w
    variance = expected_w * (1 - expected_w) if is_binary else forests.centre(w * w, centring_seeds[2])
    variance = _check_overlap(variance, sampler.has_weight, is_binary)

    assert isinstance(arguments.task, Causal)
    unit, numbers = y_range / w_range, np.arange(arguments.n_estimators)
    if not 0 < unit < math.inf:
        raise ValueError("The ranges of y and treatment are too far apart for float64 to hold an effect. Rescale one.")
    fitted, votes = forests.grow(arguments.task, np.column_stack([y, w]), pair_seeds[numbers // 2] & ~1 | numbers % 2)
    estimate, std_error = _average_scores(arguments.task.finish(votes)[:, 0], y, w, variance, sampler)
    task = replace(arguments.task, unit=unit, average=AverageEffect(estimate * unit, std_error * unit))
    bags = Bags(sampler, fingerprint(table, np.column_stack([y, w])))
    return replace(fitted, task=task, bags=bags, out_of_bag=OutOfBag(votes, math.nan))


@dataclass(frozen=True)
class _Forests:
    """Grows honest forests on one table."""

    arguments: Arguments
    data: TrainingSet

    def grow(self, task: HonestRegression, targets: Floats, seeds: NDArray[np.int64]) -> tuple[Fitted, Floats]:
        """The forest, and each row's mean votes out of bag."""
        data, n_jobs, listed = replace(self.data, task=task, targets=targets), self.arguments.n_jobs, seeds.tolist()
        trees = build_forest(self.arguments, data, listed)
        fitted = Fitted(task, data.schema, tuple(trees), tuple(listed), self.arguments.tree)
        return fitted, fitted.predictor(n_jobs).predict_out_of_bag(
            data.table, lambda tree: data.sampler.mark_bag(listed[tree]), n_jobs
        )

    def centre(self, values: Floats, seeds: NDArray[np.int64]) -> Floats:
        """What each row's features predict of the values, from trees that saw neither the row nor its group."""
        tree = replace(
            self.arguments.tree, criterion="squared_error", min_samples_leaf=CENTRING_LEAF_ROWS, max_depth=None
        )
        plain = replace(self, arguments=replace(self.arguments, tree=tree))
        return plain.grow(HonestRegression(), values[:, None], seeds)[1][:, 0]


def _read_numbers(values: Any, name: str, n_rows: int) -> Floats:
    column, *others = read_columns(values, name, n_rows)
    if others:
        raise ValueError(f"{name} must be one column, not {1 + len(others)}.")
    numbers = np.array(require_numbers(column), np.float64)
    if not (finite := np.isfinite(numbers)).all():
        raise ValueError(f"{name} is missing (NaN) or infinite in row {finite.argmin()}.")
    return numbers


def _scale(values: Floats, has_weight: NDArray[np.bool_], name: str) -> tuple[Floats, float]:
    """The values from 0 to 1, so that no product leaves the range of float64, and what their range was."""
    low, high = float(values[has_weight].min()), float(values[has_weight].max())
    if high - low == math.inf:
        raise ValueError(f"{name} runs from {low} to {high}, which is too wide for float64. Scale it down.")
    return (np.where(has_weight, values, low) - low) / (high - low or 1), high - low or 1.0


def _read_propensity(propensity: Any, n_rows: int, is_binary: bool) -> Floats:
    if not is_binary:
        raise ValueError("propensity is the chance of being treated, so it needs a treatment with two values.")
    chances = _read_numbers(
        np.full(n_rows, propensity) if isinstance(propensity, Real) else propensity, "propensity", n_rows
    )
    if not (is_inside := (chances > 0) & (chances < 1)).all():
        row = is_inside.argmin()
        raise ValueError(f"propensity must lie strictly between 0 and 1, but it is {chances[row]} in row {row}.")
    return chances


def _check_overlap(variance: Floats, has_weight: NDArray[np.bool_], is_binary: bool) -> Floats:
    """The treatment's variance in each row, raised to the least that the average effect may divide by."""
    # For a continuous treatment, the usual variance stands where that of a fair coin does.
    fair = 0.25 if is_binary else variance[has_weight].mean()
    good, least = (4 * fair * chance * (1 - chance) for chance in (GOOD_OVERLAP, LEAST_OVERLAP))
    if not fair > 0:
        raise ValueError("The features decide the treatment in every row, so its effect cannot be told from theirs.")
    poor = variance[has_weight] < (good * (1 - 1e-9) if is_binary else good / 4)
    if poor.mean() > POOR_SHARE or variance[has_weight].min() < least:
        why = f"is below {GOOD_OVERLAP} or above {1 - GOOD_OVERLAP}" if is_binary else "hardly varies"
        warn_about_data(
            f"Poor overlap: in {poor.sum():,} of {len(poor):,} rows the {'propensity' if is_binary else 'treatment'} "
            f"{why}, given the features. Effects there rest on few rows, and the average effect may be unstable or "
            "biased. Leave out the rows that could not have had another treatment, or a feature that only predicts it."
        )
    return np.maximum(variance, least)


def _average_scores(effects: Floats, y: Floats, w: Floats, variance: Floats, sampler: Honest) -> tuple[float, float]:
    """The mean of the doubly robust scores, and its standard error, clustered by group."""
    weights = np.ones(len(y)) if sampler.weights is None else sampler.weights / sampler.weights.max()
    weights /= weights.sum()
    # A row that every tree drew has no effect of its own. Any estimate keeps its score unbiased.
    effects = np.where(np.isnan(effects), (weights * w * y).sum() / (weights * variance).sum(), effects)
    scores = effects + w / variance * (y - effects * w)
    estimate = (weights * scores).sum()
    parts = weights * (scores - estimate)
    if sampler.groups is not None:
        parts = np.bincount(sampler.groups, parts)
    return float(estimate), math.sqrt((parts**2).sum() * sampler.n_units / (sampler.n_units - 1))
