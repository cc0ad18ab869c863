"""Permutation importance, measured on the rows that each tree did not draw."""

from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treeforge._data.sparse import by_row
from treeforge._data.tables import read_table
from treeforge._estimators.base import fitted_of, n_jobs_of
from treeforge._estimators.base_forest import Forest
from treeforge._kernels.explain.permutation import Scorer
from treeforge._kernels.table.columns import Columns
from treeforge._kernels.table.layout import Dense, Table, Targets
from treeforge._model.task import MismatchError, Task
from treeforge._parallel import count_threads, iterate_results
from treeforge._sampling.sampler import Sampler
from treeforge._training.fingerprint import fingerprint

Floats: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Importances:
    """For each feature, the mean and the standard deviation over the trees."""

    importances_mean: Floats
    importances_std: Floats
    feature_names: list[str]


def oob_importance(forest: Any, X: Any, y: Any) -> Importances:
    """Return how far each tree's out-of-bag score falls when a feature is shuffled among its out-of-bag rows.

    `X` and `y` must be the training data. The score is accuracy or R², averaged over the outputs. The result has
    `importances_mean`, `importances_std` and `feature_names`, with the features in the order of the fit. The shuffles
    follow from the trees' seeds, so one forest always gives one result.
    """
    fitted = fitted_of(forest, "oob_importance")
    if not isinstance(forest, Forest):
        raise TypeError(f"oob_importance takes a forest, not a single {type(forest).__name__}.")
    bags = fitted.known_bags("oob_importance")
    task, sampler = fitted.task, bags.sampler
    if not sampler.leaves_rows_out:
        raise ValueError("oob_importance needs a forest fitted with bootstrap=True: without it no row is out of bag.")
    table = _by_column(read_table(X, fitted.schema))
    targets = _read_targets(y, table.shape[0], task)
    if targets is None or fingerprint(table, targets) != bags.fingerprint:
        raise ValueError(
            f"oob_importance needs the training data: the {sampler.n_rows} rows of X and y that the forest was "
            "fitted on, unchanged and in the same order. For other rows, use sklearn.inspection.permutation_importance."
        )
    columns = Columns(table)
    truth, predict, counts_errors = task.measure_losses(targets, sampler.weights)

    def score_tree(index: int) -> Floats | None:
        tree = fitted.trees[index]
        rows = shuffle_out_of_bag(sampler, fitted.seeds[index])
        if len(rows) < 2:
            return None
        scorer = Scorer(columns, tree.routing, rows, truth[rows], predict(tree), counts_errors)
        return scorer.sum_losses() / (len(rows) * task.n_outputs)

    drops = _Moments(fitted.schema.n_features)
    for drop in iterate_results(score_tree, range(len(fitted.trees)), count_threads(n_jobs_of(forest))):
        drops.add(drop)
    if not drops.count:
        raise ValueError("oob_importance needs a tree that left two rows out of its bag. Lower max_samples.")
    return Importances(drops.mean, np.sqrt(drops.squares / drops.count), fitted.schema.name_features())


def shuffle_out_of_bag(sampler: Sampler, seed: int) -> NDArray[np.int32]:
    """A tree's out-of-bag rows in a random circle. Each takes a shuffled feature's value from the next."""
    is_out = np.ones(sampler.n_rows, bool) if sampler.weights is None else sampler.weights > 0
    is_out &= ~sampler.mark_bag(seed)
    return np.random.default_rng(seed).permutation(np.flatnonzero(is_out)).astype(np.int32)


class _Moments:
    """Welford's running mean and sum of squared deviations."""

    def __init__(self, size: int) -> None:
        self.count, self.mean, self.squares = 0, np.zeros(size), np.zeros(size)

    def add(self, values: Floats | None) -> None:
        if values is not None:
            self.count += 1
            deviation = values - self.mean
            self.mean += deviation / self.count
            self.squares += deviation * (values - self.mean)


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
