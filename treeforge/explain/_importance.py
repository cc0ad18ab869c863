"""Permutation importance, measured on the rows that each tree did not draw."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treeforge._data.sparse import by_row
from treeforge._data.tables import read_table
from treeforge._data.targets import read_labels, read_values
from treeforge._estimator.ensemble import Forest
from treeforge._kernels.explain.permutation import Scorer
from treeforge._kernels.table.columns import Columns
from treeforge._kernels.table.layout import Dense, Labels, Table, Targets
from treeforge._model.tree import Tree
from treeforge._parallel import count_threads, iterate_results
from treeforge._training.bags import Sampling, draw_rows
from treeforge._training.fingerprint import fingerprint
from treeforge._training.fitted import Classes
from treeforge.explain._models import fitted_state, leaf_values, leaf_winners, name_features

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
    fitted = fitted_state(forest, "oob_importance")
    if not isinstance(forest, Forest):
        raise TypeError(f"oob_importance takes a forest, not a single {type(forest).__name__}.")
    bags = fitted.known_bags("oob_importance")
    sampling = bags.sampling
    if sampling.n_draws is None:
        raise ValueError("oob_importance needs a forest fitted with bootstrap=True: without it no row is out of bag.")
    table = _by_column(read_table(X, fitted.schema))
    targets = _read_targets(y, table.shape[0], fitted.classes)
    if targets is None or fingerprint(table, targets) != bags.fingerprint:
        raise ValueError(
            f"oob_importance needs the training data: the {sampling.n_rows} rows of X and y that the forest was "
            "fitted on, unchanged and in the same order. For other rows, use sklearn.inspection.permutation_importance."
        )
    columns, classifies = Columns(table), isinstance(targets, Labels)
    truth, predict = _in_common_units(targets, sampling)

    def score_tree(index: int) -> Floats | None:
        tree = fitted.trees[index]
        rows = shuffle_out_of_bag(sampling, fitted.seeds[index])
        if len(rows) < 2:
            return None
        scorer = Scorer(columns, tree.arrays.routing, rows, truth[rows], predict(tree), classifies)
        return scorer.sum_losses() / (len(rows) * tree.n_outputs)

    drops = _Moments(fitted.schema.n_features)
    for drop in iterate_results(score_tree, range(len(fitted.trees)), count_threads(forest._n_jobs)):
        drops.add(drop)
    if not drops.count:
        raise ValueError("oob_importance needs a tree that left two rows out of its bag. Lower max_samples.")
    return Importances(drops.mean, np.sqrt(drops.squares / drops.count), name_features(fitted.schema))


def shuffle_out_of_bag(sampling: Sampling, seed: int) -> NDArray[np.int32]:
    """A tree's out-of-bag rows in a random circle. Each takes a shuffled feature's value from the next."""
    is_out = np.ones(sampling.n_rows, bool) if sampling.weights is None else sampling.weights > 0
    is_out[draw_rows(sampling, seed)] = False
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


def _read_targets(y: Any, n_rows: int, classes: Classes | None) -> Targets | None:
    """With the forest's class numbers; None if there are labels that it does not know."""
    if classes is None:
        return read_values(y, n_rows)
    labels, found = read_labels(y, n_rows)
    if len(found) != len(classes):
        return None
    codes = np.empty_like(labels.codes)
    for output, known in enumerate(classes):
        numbers = {label: number for number, label in enumerate(known.tolist())}
        codes[:, output] = np.take(
            [numbers.get(label, -1) for label in found[output].tolist()], labels.codes[:, output]
        )
    return Labels(codes, tuple(map(len, classes))) if codes.min() >= 0 else None


def _in_common_units(targets: Targets, sampling: Sampling) -> tuple[Floats, Callable[[Tree], Floats]]:
    """The targets, and a function for a tree's leaves: as slots, or scaled so that a mean squared error is 1 - R²."""
    if isinstance(targets, Labels):
        first_slots = np.cumsum(targets.n_classes, dtype=np.float64) - targets.n_classes
        return targets.codes + first_slots, lambda tree: leaf_winners(tree).astype(np.float64)
    scored = targets if sampling.weights is None else targets[sampling.weights > 0]
    _, exponent = np.frexp(np.abs(scored).max(axis=0))  # keeps the squares in range
    scored = np.ldexp(scored, -exponent)
    spread = (scored - scored[0]).std(axis=0)

    def scale(values: Floats) -> Floats:
        with np.errstate(over="ignore"):  # only in rows of weight zero
            scaled: Floats = (np.ldexp(values, -exponent) - scored[0]) / np.where(spread > 0, spread, np.inf)
        return scaled

    return scale(targets), lambda tree: scale(leaf_values(tree))


def _by_column(table: Table) -> Table:
    if isinstance(table, Dense):
        return table
    return replace(by_row(replace(table, shape=table.shape[::-1])), shape=table.shape)
