"""Scoring predictions that are already made, by whatever `oob_score` or `scoring` names."""

import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treeforge._extras import require
from treeforge._kernels.table.layout import Targets
from treeforge._model.task import Classes, Floats, Task

Score: TypeAlias = Callable[[Targets, Floats], float]  # of some rows' targets and mean votes; more is better

_ABOUT_ONE_CLASS = ("average_precision", "f1", "jaccard", "precision", "recall")


def find_score(scoring: Any, task: Task, targets: Targets, argument: str, stacklevel: int) -> Score:
    """`scoring` is None or True for the task's own, a scorer of scikit-learn or its name, or a metric."""
    if scoring is None or isinstance(scoring, bool | np.bool_):
        return lambda targets, votes: task.score(targets, _decide(task, votes))
    if isinstance(scoring, str):
        labels = _label_for_names(task.classes)
        if scoring in _ABOUT_ONE_CLASS and task.widths == (2,) and labels[0] is not task.classes[0]:
            _warn_if_positive_is_common(scoring, task.classes[0].tolist(), targets, stacklevel + 1)
        return _Scorer(_look_up(scoring, argument), task, labels)
    if not callable(scoring):
        raise TypeError(f"{argument} must be None, a scorer, its name or a metric, not {scoring!r}.")
    if _is_scorer(scoring):
        return _Scorer(scoring, task, task.classes)
    return lambda targets, votes: scoring(_flatten(targets), _flatten(_decide(task, votes)))


def check_name(name: str, task: Task, targets: Targets, argument: str) -> None:
    """Try a scorer on a few rows of all classes, so that one which does not suit the targets costs no fit."""
    score = _Scorer(_look_up(name, argument), task, _label_for_names(task.classes))
    rows = np.arange(min(len(targets), 2))
    for output in range(len(task.classes)):
        rows = np.union1d(rows, np.unique(targets[:, output], return_index=True)[1])
    try:
        with warnings.catch_warnings(action="ignore"):
            score(targets[rows], np.tile(1 / np.repeat(task.widths, task.widths), (len(rows), 1)))
    except (ValueError, AttributeError) as error:
        # scikit-learn's AttributeError would name the stand-in, which the user has never seen.
        cause = "it needs class probabilities." if isinstance(error, AttributeError) else error
        raise ValueError(f"{argument}={name!r} cannot score this {task.name} model: {cause}") from error


@dataclass(frozen=True, eq=False)
class _Scorer:
    scorer: Callable[[Any, Any, Any], float]
    task: Task
    labels: Classes  # as the scorer is to see the classes

    def __call__(self, targets: Targets, votes: Floats) -> float:
        stand_in = (_Classifier if self.labels else _Regressor)(self.task, self.labels)
        try:
            return float(self.scorer(stand_in, votes, stand_in.label(targets)))
        except ValueError:
            # Few trees may leave no row of a class to score, which several metrics refuse.
            if any(len(np.unique(targets[:, at])) < len(labels) for at, labels in enumerate(self.labels)):
                return np.nan
            raise


@dataclass(frozen=True, eq=False)
class _Regressor:
    """Stands in for the forest before a scorer. Its X is the rows' mean votes."""

    task: Task
    labels: Classes

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags("classifier" if self.labels else "regressor", TargetTags(required=True))

    def label(self, targets: Targets) -> NDArray[Any]:
        if self.labels:
            targets = np.column_stack([labels[codes] for labels, codes in zip(self.labels, targets.T, strict=True)])
        return _flatten(targets)

    def predict(self, votes: Floats) -> NDArray[Any]:
        return self.label(_decide(self.task, votes))


class _Classifier(_Regressor):
    @property
    def classes_(self) -> Any:
        return self.labels[0] if len(self.labels) == 1 else list(self.labels)

    def predict_proba(self, votes: Floats) -> Any:
        return self.task.arrange(self.task.finish(votes))


def _decide(task: Task, votes: Floats) -> Targets:
    return task.decide(task.finish(votes))


def _flatten(columns: NDArray[Any]) -> NDArray[Any]:
    return columns[:, 0] if columns.shape[1] == 1 else columns


def _look_up(name: str, argument: str) -> Any:
    metrics = require("sklearn.metrics", f"{argument}={name!r}", "scikit-learn")
    if name not in metrics.get_scorer_names():
        raise ValueError(f"{argument}={name!r} is no scorer. sklearn.metrics.get_scorer_names() lists them.")
    return metrics.get_scorer(name)


def _is_scorer(function: Any) -> bool:
    """A scorer takes (estimator, X, y), and so cannot be called as a metric is."""
    try:
        inspect.signature(function).bind("y_true", "y_pred")
    except (TypeError, ValueError) as error:  # the latter for compiled code without a signature
        return isinstance(error, TypeError)
    return False


def _label_for_names(classes: Classes) -> Classes:
    """A name cannot say which class is positive. scikit-learn takes the label 1, and without one this is the second."""
    return tuple(
        labels if labels.dtype.kind in "biuf" and (len(labels) > 2 or 1 in labels) else np.arange(len(labels))
        for labels in classes
    )


def _warn_if_positive_is_common(name: str, labels: list[Any], targets: Targets, stacklevel: int) -> None:
    if targets.mean() > 2 / 3:
        warnings.warn(
            f"{name!r} scores the second class, {labels[1]!r}, which is the common one. For the other, pass "
            f"sklearn.metrics.make_scorer(..., pos_label={labels[0]!r}).",
            stacklevel=stacklevel + 1,
        )
