"""Predictions for the training rows, each by the trees that did not draw it, and their score."""

import warnings

import numpy as np
from numpy.typing import NDArray

from treeforge._data.sparse import by_row
from treeforge._kernels.table.layout import Sparse
from treeforge._model.fitted import Fitted, OutOfBag
from treeforge._training.builder import TrainingSet
from treeforge._training.settings import Arguments

_CALLER_OF_FIT = 5


def score_out_of_bag(arguments: Arguments, fitted: Fitted, data: TrainingSet) -> OutOfBag:
    """Score the rows that have weight and a prediction. A classifier's metric is given class numbers."""
    task, sampler = data.task, data.sampler
    votes = fitted.predictor(arguments.n_jobs).predict_out_of_bag(
        by_row(data.table) if isinstance(data.table, Sparse) else data.table,
        lambda tree: sampler.mark_bag(fitted.seeds[tree]),
        arguments.n_jobs,
    )
    missed = np.isnan(votes[:, 0])
    scored = ~missed if sampler.weights is None else ~missed & (sampler.weights > 0)
    if missed.any():
        _warn_of_missed_rows(missed, scored, data)
    if not scored.any():
        return OutOfBag(votes, np.nan)

    targets, decisions = data.targets[scored], task.decide(task.finish(votes[scored]))
    if not callable(arguments.oob_score):
        return OutOfBag(votes, task.score(targets, decisions))
    if task.n_outputs == 1:
        targets, decisions = targets[:, 0], decisions[:, 0]
    return OutOfBag(votes, arguments.oob_score(targets, decisions))


def _warn_of_missed_rows(missed: NDArray[np.bool_], scored: NDArray[np.bool_], data: TrainingSet) -> None:
    message = (
        f"{missed.sum()} of {len(missed)} rows were drawn by every tree, so their out-of-bag predictions are NaN "
        "and oob_score_ leaves them out."
    )
    for output, labels in enumerate(data.task.classes):
        if unscored := labels[np.setdiff1d(data.targets[missed, output], data.targets[scored, output])].tolist():
            message += f" No row of class {', '.join(map(repr, unscored[:10]))} is ever out of bag."
    warnings.warn(f"{message} Raise n_estimators or lower max_samples.", stacklevel=_CALLER_OF_FIT)
