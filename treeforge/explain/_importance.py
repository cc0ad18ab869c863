"""Permutation importance, measured on the rows that each tree did not draw."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._estimators.base import n_jobs_of
from treeforge._model.fitted import Fitted
from treeforge._model.task import Floats
from treeforge._parallel import count_threads, iterate_results
from treeforge._sampling.sampler import Sampler
from treeforge._training.builder import TrainingSet
from treeforge.explain import _drawing as drawing
from treeforge.explain._drops import ON_PROBABILITIES, choose_measure
from treeforge.explain._training_data import name_score, read_training_data, warn_of_hidden_classes

_MOST_BARS = 20
_TREES_LOOKED_AT = 10  # to learn which classes the leaves predict
_SELDOM = 0.1  # of a class's share of the rows


@dataclass(frozen=True, eq=False)
class Importances:
    """For each feature, the mean and the standard deviation over the trees."""

    importances_mean: Floats
    importances_std: Floats
    feature_names: list[str]
    _n_trees: int = field(repr=False)
    _score_name: str = field(repr=False)

    def plot(self, ax: Any = None) -> Any:
        """Draw the 20 most important features on a matplotlib Axes, or on a new figure, and return the Axes.

        A whisker spans two standard errors on either side of the mean. More trees shorten it.
        """
        order, n_features = drawing.largest(self.importances_mean, _MOST_BARS), len(self.feature_names)
        ax = drawing.start_rows(ax, [self.feature_names[i] for i in order])
        errors = 2 * self.importances_std[order] / np.sqrt(max(self._n_trees - 1, 1))
        ax.barh(range(len(order)), self.importances_mean[order], xerr=errors, color=drawing.BLUE, ecolor="black")
        ax.axvline(0, color=drawing.GREY, lw=0.7)
        change = f"Fall in {self._score_name}".replace("Fall in negative", "Rise in")
        drawing.set_label(ax.xaxis, f"{change} when the feature is shuffled")
        if n_features > len(order):
            drawing.set_label(ax.yaxis, f"The {len(order)} most important of {n_features:,} features")
        return ax


def oob_importance(forest: Any, X: Any, y: Any, scoring: Any = None) -> Importances:
    """Return how far each tree's out-of-bag score falls when a feature is shuffled among its out-of-bag rows.

    `X` and `y` must be the training data. By default the score is accuracy or R², averaged over the outputs, or a
    survival forest's concordance. For a rare class, let `scoring` be "neg_brier_score" or "neg_log_loss". Whatever
    else `oob_score` takes will do too, but is called for each tree and feature.

    The result has `importances_mean`, `importances_std` and `feature_names`, with the features in the order of the
    fit, and `plot`. The shuffles follow from the trees' seeds, so one forest always gives one result.
    """
    fitted, data = read_training_data(forest, X, y, "oob_importance")
    measure, missed = choose_measure(scoring, data), np.ones(data.sampler.n_rows, np.bool_)

    def score_tree(index: int) -> Floats | None:
        rows = shuffle_out_of_bag(data.sampler, fitted.seeds[index])
        missed[rows] = False
        return measure(fitted.trees[index], rows) if len(rows) > 1 else None

    drops = _Moments(fitted.schema.n_features)
    for drop in iterate_results(score_tree, range(len(fitted.trees)), count_threads(n_jobs_of(forest))):
        if drop is not None and not np.isnan(drop).any():
            drops.add(drop)
    warn_of_hidden_classes(missed, data, "oob_importance")
    if not drops.count:
        raise ValueError("oob_importance needs a tree that left out rows enough for a score. Lower max_samples.")
    score_name = name_score(scoring, data.task)
    if score_name == "accuracy" or (scoring not in ON_PROBABILITIES and not drops.mean.any()):
        _warn_of_unpredicted_classes(fitted, data, score_name)
    deviations = np.sqrt(drops.squares / drops.count)
    return Importances(drops.mean, deviations, fitted.schema.name_features(), drops.count, score_name)


def shuffle_out_of_bag(sampler: Sampler, seed: int) -> NDArray[np.int32]:
    """A tree's out-of-bag rows in a random circle. Each takes a shuffled feature's value from the next."""
    is_out = sampler.has_weight & ~sampler.mark_bag(seed)
    return np.random.default_rng(seed).permutation(np.flatnonzero(is_out)).astype(np.int32)


class _Moments:
    """Welford's running mean and sum of squared deviations."""

    def __init__(self, size: int) -> None:
        self.count, self.mean, self.squares = 0, np.zeros(size), np.zeros(size)

    def add(self, values: Floats) -> None:
        self.count += 1
        deviation = values - self.mean
        self.mean += deviation / self.count
        self.squares += deviation * (values - self.mean)


def _warn_of_unpredicted_classes(fitted: Fitted, data: TrainingSet, score_name: str) -> None:
    """A score of predicted classes does not change with a feature that tells only a class which is never predicted."""
    task, trees, unseen = data.task, fitted.trees[:_TREES_LOOKED_AT], []
    losses = task.measure_losses(data.targets, data.sampler.weights) if task.classes else None
    if losses is None:
        return
    slots, predict, _ = losses
    winners = np.concatenate([predict(tree) for tree in trees]).astype(np.intp)
    n_rows, has_weight = np.concatenate([tree.leaves.n_rows for tree in trees]), data.sampler.has_weight
    predicted = np.bincount(winners.ravel(), n_rows.repeat(task.n_outputs), task.n_slots) / n_rows.sum()
    actual = np.bincount(slots[has_weight].astype(np.intp).ravel(), minlength=task.n_slots) / has_weight.sum()
    is_unseen = np.split(predicted < _SELDOM * actual, np.cumsum(task.widths)[:-1])
    for labels, mask in zip(task.classes, is_unseen, strict=True):
        unseen += labels[mask].tolist()
    if unseen:
        warnings.warn(
            f"The trees seldom or never predict class {', '.join(map(repr, unseen[:10]))}, so {score_name} cannot "
            "show which features tell it. Pass scoring='neg_brier_score' or 'neg_log_loss'.",
            stacklevel=3,
        )
