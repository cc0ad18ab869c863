"""Predictions for the training rows, each by the trees that did not draw it, and their score."""

import warnings

import numpy as np
from numpy.typing import NDArray

from treeforge._data.sparse import by_row
from treeforge._kernels.table.layout import Sparse, Targets
from treeforge._model.fitted import Fitted, OutOfBag
from treeforge._model.intervals import LeafMoments
from treeforge._model.task import Task
from treeforge._sampling.sampler import Sampler
from treeforge._training.builder import TrainingSet
from treeforge._training.scoring import find_score
from treeforge._training.settings import Arguments

_CALLER_OF_FIT = 4
_MOST_CLASSES_NAMED = 10
_NOTABLE_SHARE = 0.3  # of a class's rows


def score_out_of_bag(arguments: Arguments, fitted: Fitted, data: TrainingSet) -> OutOfBag:
    """Score the rows that have weight and a prediction. Where the trees keep targets, calibrate intervals on them."""
    task, sampler, n_jobs = data.task, data.sampler, arguments.n_jobs
    table = by_row(data.table) if isinstance(data.table, Sparse) else data.table

    def mark_bag(tree: int) -> NDArray[np.bool_]:
        return sampler.mark_bag(fitted.seeds[tree])

    votes = fitted.predictor(n_jobs).predict_out_of_bag(table, mark_bag, n_jobs)
    missed = np.isnan(votes[:, 0])
    if missed.any():
        advice = advise_on_missed_rows(missed, task, data.targets, sampler)
        warnings.warn(
            f"{missed.sum()} of {len(missed)} rows were drawn by every tree, so their out-of-bag predictions are NaN "
            f"and oob_score_ leaves them out. {advice or 'Raise n_estimators or lower max_samples.'}",
            stacklevel=_CALLER_OF_FIT,
        )
    scored = ~missed & sampler.has_weight
    if not scored.any():
        return OutOfBag(votes, np.nan)

    targets, calibration = data.targets[scored], None
    if all(tree.targets is not None for tree in fitted.trees):
        moments = LeafMoments(fitted.trees, fitted.schema.n_features, n_jobs)
        calibration = moments.calibrate(moments.predictor.predict_out_of_bag(table, mark_bag, n_jobs)[scored], targets)
    score = find_score(arguments.oob_score, task, targets, "oob_score", _CALLER_OF_FIT)
    return OutOfBag(votes, score(targets, votes[scored]), calibration)


def advise_on_missed_rows(missed: NDArray[np.bool_], task: Task, targets: Targets, sampler: Sampler) -> str:
    """Name any classes that are in every bag far more often than others, and say what helps."""
    has_weight, sentences, is_heavy = sampler.has_weight, [], False
    for output, labels in enumerate(task.classes):
        codes = targets[has_weight, output]
        sizes, n_missed = np.bincount(codes), np.bincount(codes, missed[has_weight]).astype(np.intp)
        shares = n_missed / np.maximum(sizes, 1)
        # One tree misses most rows of all classes alike, which hides none of them.
        hidden = np.flatnonzero(shares > shares[sizes > 0].min() + _NOTABLE_SHARE)[:_MOST_CLASSES_NAMED]
        for label, n, size in zip(labels[hidden].tolist(), n_missed[hidden], sizes[hidden], strict=True):
            sentences.append(
                f"No row of class {label!r} is ever out of bag."
                if n == size
                else f"{n} of the {size} rows of class {label!r} are never out of bag."
            )
        if sampler.weights is not None:
            weights = sampler.weights[has_weight] / sampler.weights.max()
            is_heavy |= bool((np.bincount(codes, weights)[hidden] > 1.5 * weights.mean() * sizes[hidden]).any())
    if not sentences:
        return ""
    advice = (
        "Heavy rows are drawn more often. Use sampling='balanced' or class_weight='balanced_subsample' in place of "
        "the weights, or keep them with sampling='subsample' or a lower max_samples."
        if is_heavy
        else "Raise n_estimators or lower max_samples."
    )
    return " ".join([*sentences, advice])
