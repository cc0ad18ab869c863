"""The data that a forest was fitted on, given again by the user, for whatever is measured out of bag."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.sparse import by_row
from treeforge._data.tables import read_table
from treeforge._estimators.base import fitted_of
from treeforge._estimators.base_forest import Forest
from treeforge._kernels.table.layout import Dense, Table, Targets
from treeforge._model.fitted import Fitted
from treeforge._model.task import MismatchError, Task
from treeforge._training.builder import TrainingSet
from treeforge._training.fingerprint import fingerprint
from treeforge._training.out_of_bag import advise_on_missed_rows

_SPELT_OUT = {"neg": "negative", "roc": "ROC", "auc": "AUC", "brier": "Brier", "r2": "R²", "f1": "F1"}


def read_training_data(forest: Any, X: Any, y: Any, function: str) -> tuple[Fitted, TrainingSet]:
    """Refuse any other data, and any model without out-of-bag rows. A sparse table comes by column."""
    fitted = fitted_of(forest, function)
    if not isinstance(forest, Forest):
        raise TypeError(f"{function} takes a forest, not a single {type(forest).__name__}.")
    bags = fitted.known_bags(function)
    if not bags.sampler.leaves_rows_out:
        raise ValueError(f"{function} needs a fit with bootstrap=True or a sampling: otherwise no row is out of bag.")
    table = _by_column(read_table(X, fitted.schema))
    targets = _read_targets(y, table.shape[0], fitted.task)
    if targets is None or fingerprint(table, targets) != bags.fingerprint:
        raise ValueError(
            f"{function} needs the training data: the {bags.sampler.n_rows} rows of X and y that the forest was "
            "fitted on, unchanged and in the same order. For other rows, use sklearn.inspection.permutation_importance "
            "or sklearn.metrics."
        )
    return fitted, TrainingSet(table, fitted.schema, fitted.task, targets, bags.sampler)


def warn_of_hidden_classes(missed: NDArray[np.bool_], data: TrainingSet, function: str) -> None:
    """`missed` marks the rows that are in every bag."""
    if advice := advise_on_missed_rows(missed, data.task, data.targets, data.sampler):
        warnings.warn(f"{function} cannot see all classes. {advice}", stacklevel=3)


def name_score(scoring: Any, task: Task) -> str:
    """For a picture."""
    if scoring is None:
        return task.score_name
    if not isinstance(scoring, str):
        name = getattr(scoring, "__name__", "")
        return name if name.isidentifier() else "score"
    return " ".join(_SPELT_OUT.get(word, word) for word in scoring.split("_"))


def _read_targets(y: Any, n_rows: int, known: Task) -> Targets | None:
    """As the forest read them; None if it cannot have been fitted on them."""
    task, targets = known.read_targets(y, n_rows)
    try:
        return task.conform(targets, known)[1]
    except MismatchError:
        return None


def _by_column(table: Table) -> Table:
    if isinstance(table, Dense):
        return table
    return replace(by_row(replace(table, shape=table.shape[::-1])), shape=table.shape)
