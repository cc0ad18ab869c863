"""Predictions for the training rows, each by the trees that did not draw it, and their score."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.sparse import by_row
from treeforge._kernels.table.layout import Labels, Sparse, Table, Targets
from treeforge._parallel import count_threads
from treeforge._training.bags import draw_rows
from treeforge._training.fitted import Classes, Fitted, OutOfBag
from treeforge._training.scores import accuracy, r_squared

_CALLER_OF_FIT = 6


def score_out_of_bag(
    fitted: Fitted,
    table: Table,
    targets: Targets,
    metric: Callable[[Any, Any], float] | None,
    hard_voting: bool,
    n_jobs: int | None,
) -> OutOfBag:
    """Score the rows that have weight and a prediction. A classifier's `metric` is given class numbers."""
    sampling = fitted.known_bags("oob_score").sampling
    prediction = fitted.predictor(hard_voting, n_jobs).predict_out_of_bag(
        by_row(table) if isinstance(table, Sparse) else table,
        lambda tree: draw_rows(sampling, fitted.seeds[tree]),
        count_threads(n_jobs),
    )
    missed = np.isnan(prediction[:, 0])
    scored = ~missed if sampling.weights is None else ~missed & (sampling.weights > 0)
    truth: NDArray[Any] = targets.codes if isinstance(targets, Labels) else targets
    if missed.any():
        _warn_of_missed_rows(missed, scored, truth, fitted.classes)
    if not scored.any():
        return OutOfBag(prediction, np.nan)

    truth, predicted = truth[scored], prediction[scored]
    if fitted.classes:
        predicted = np.column_stack([shares.argmax(axis=1) for shares in split_outputs(predicted, fitted.classes)])
    if metric is None:
        return OutOfBag(prediction, (accuracy if fitted.classes else r_squared)(truth, predicted))
    if truth.shape[1] == 1:
        truth, predicted = truth[:, 0], predicted[:, 0]
    return OutOfBag(prediction, metric(truth, predicted))


def split_outputs(shares: NDArray[np.float64], classes: Classes) -> list[NDArray[np.float64]]:
    """Cut the class shares of all outputs, which lie side by side, into one array for each output."""
    return np.split(shares, np.cumsum([len(labels) for labels in classes[:-1]], dtype=np.intp), axis=1)


def _warn_of_missed_rows(
    missed: NDArray[np.bool_], scored: NDArray[np.bool_], truth: NDArray[Any], classes: Classes | None
) -> None:
    message = (
        f"{missed.sum()} of {len(missed)} rows were drawn by every tree, so their out-of-bag predictions are NaN "
        "and oob_score_ leaves them out."
    )
    for output, labels in enumerate(classes or ()):
        if unscored := labels[np.setdiff1d(truth[missed, output], truth[scored, output])].tolist():
            message += f" No row of class {', '.join(map(repr, unscored[:10]))} is ever out of bag."
    warnings.warn(f"{message} Raise n_estimators or lower max_samples.", stacklevel=_CALLER_OF_FIT)
