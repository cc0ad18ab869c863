"""SHAP values: each prediction, shared out among the features or among their pairs."""

from collections.abc import Callable
from itertools import product
from math import prod
from typing import Any, TypeAlias

import numpy as np

from treeforge._data.tables import read_table
from treeforge._estimators.base import fitted_of, n_jobs_of
from treeforge._kernels.explain.background_shap import add_background_values
from treeforge._kernels.explain.path_shap import SLOTS_AT_ONCE, add_path_values
from treeforge._kernels.explain.unpacked_forest import UnpackedForest
from treeforge._kernels.table.layout import Table
from treeforge._model.fitted import Fitted
from treeforge._model.task import Floats
from treeforge._parallel import count_threads, cut_rows, iterate_results, run_tasks
from treeforge.explain._features import read_other_table
from treeforge.explain._outputs import split_results
from treeforge.explain._quadrature import gauss_legendre
from treeforge.explain._shap_results import Attributions, ShapInteractionValues, ShapValues
from treeforge.explain._unpacking import average_rows, average_votes, read_columns, unpack

VALUES_PER_TASK = 2**19
NODES_PER_TASK = 2**14  # at least, unless the forest has fewer

# Sums the values of a range of trees, for a range of slots and some columns. The rows come first and the slots last.
Method: TypeAlias = Callable[[range, range, Floats], Floats]


def shap_values(model: Any, X: Any, background: Any = None) -> Any:
    """Return the exact SHAP values of a tree's or forest's `predict` or `predict_proba`.

    A feature that is left out follows both sides of its splits by their training weight (path-dependent values). With
    a `background` table, it takes the value of each of that table's rows in turn (interventional values), and the base
    value is their mean prediction. The time grows with those rows; a hundred are usually enough.

    The result has `values`, `base_values`, `feature_names`, `plot()` and `to_shap()`, with the features in the order
    of the fit. `values` has the shape (rows, features) for a regressor, (rows, features, outputs) if it has several,
    and (rows, features, classes) for a classifier. `base_values` lacks the axis of the features. A classifier with
    several outputs gives a list of results, one for each.

    Examples
    --------
    >>> from treeforge import DecisionTreeRegressor
    >>> tree = DecisionTreeRegressor().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 2, 8, 10])
    >>> explained = shap_values(tree, [[1, 0]])
    >>> explained.values.round(9).tolist(), explained.base_values.tolist()
    ([[4.0, -1.0]], [5.0])
    >>> shap_values(tree, [[1, 0]], background=[[0, 0]]).values.tolist()
    [[8.0, 0.0]]
    """
    fitted, n_threads = fitted_of(model, "shap_values"), count_threads(n_jobs_of(model))
    table, (forest, base) = read_table(X, fitted.schema), unpack(fitted, n_threads)
    method = _by_paths(forest)
    if background is not None:
        method, base = _against(forest, read_other_table(background, fitted.schema, "background"), n_threads)
    return _explain(ShapValues, fitted, table, method, (forest.n_features,), base, n_threads)


def shap_interaction_values(model: Any, X: Any) -> Any:
    """Return the exact path-dependent SHAP interaction values of a tree or forest.

    The result is like that of `shap_values`, with a second axis of features after the first. A pair's interaction is
    halved between its two cells, and the diagonal has what is left to each feature alone, so the sum over either axis
    gives the SHAP values.

    Examples
    --------
    >>> from treeforge import DecisionTreeRegressor
    >>> tree = DecisionTreeRegressor().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 0, 8])
    >>> shap_interaction_values(tree, [[1, 1]]).values.round(9).tolist()
    [[[2.0, 1.0], [1.0, 2.0]]]
    """
    fitted, n_threads = fitted_of(model, "shap_interaction_values"), count_threads(n_jobs_of(model))
    table, (forest, base) = read_table(X, fitted.schema), unpack(fitted, n_threads)
    return _explain(ShapInteractionValues, fitted, table, _by_pairs(forest), (forest.n_features,) * 2, base, n_threads)


def _explain(
    result: type[Attributions],
    fitted: Fitted,
    table: Table,
    method: Method,
    shape: tuple[int, ...],
    base: Floats,
    n_threads: int,
) -> Any:
    """`shape` is that of the values of one row and slot."""
    task, forest, n_rows = fitted.task, unpack(fitted, n_threads).forest, table.shape[0]
    values, numbers = np.zeros((n_rows, *shape, task.n_slots)), np.empty(table.shape)
    is_mirrored = list(map(len, task.classes)) == [2]  # the first of two classes loses what the second gains
    slots = range(is_mirrored, task.n_slots)
    row_size = prod(shape) * min(len(slots), SLOTS_AT_ONCE)
    groups = _group_trees(forest, max(NODES_PER_TASK, row_size))
    pieces = cut_rows(n_rows, VALUES_PER_TASK // row_size, n_threads if len(groups) < 4 * n_threads else 1)

    def add_up(part: tuple[slice, range, range]) -> Floats:
        rows, run, trees = part
        return method(trees, run, numbers[rows].T.copy())

    for rows in pieces:
        numbers[rows] = read_columns(table, rows).T
    parts = list(product(pieces, _cut(slots, SLOTS_AT_ONCE), groups))
    for (rows, run, _), total in zip(parts, iterate_results(add_up, parts, n_threads), strict=True):
        values[rows, ..., run.start : run.stop] += total
    for rows in pieces:
        values[rows] /= forest.n_trees * forest.scale
        if is_mirrored:
            values[rows, ..., 0] -= values[rows, ..., 1]
    names = fitted.schema.name_features()
    return split_results(
        task,
        task.vote_name or task.prediction_name,
        [values, base[None].repeat(n_rows, axis=0)],
        lambda parts, outputs: result(parts[0], parts[1], names, numbers, fitted.schema, outputs),
    )


def _group_trees(forest: UnpackedForest, least_nodes: int) -> list[range]:
    """Each group is summed on its own. They depend on neither the threads nor the rows, and so the bits do not."""
    n_trees = -(-least_nodes * forest.n_trees // forest.n_nodes)
    return _cut(range(forest.n_trees), n_trees)


def _cut(items: range, size: int) -> list[range]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _by_paths(forest: UnpackedForest) -> Method:
    def add_up(trees: range, slots: range, columns: Floats) -> Floats:
        total = np.zeros((len(slots), 1, *columns.shape))
        add_path_values(forest, trees, slots, gauss_legendre, columns, total)
        return total[:, 0].T

    return add_up


def _by_pairs(forest: UnpackedForest) -> Method:
    def add_up(trees: range, slots: range, columns: Floats) -> Floats:
        total = np.zeros((len(slots), 1 + len(columns), *columns.shape))
        add_path_values(forest, trees, slots, gauss_legendre, columns, total)
        pairs, diagonal = (total[:, 1:] + total[:, 1:].swapaxes(1, 2)) / 2, np.arange(len(columns))
        # numpy's `sum` would choose its order by the number of rows.
        pairs[:, diagonal, diagonal] = total[:, 0] - sum(pairs[:, feature] for feature in diagonal)
        return pairs.T

    return add_up


def _against(forest: UnpackedForest, background: Table, n_threads: int) -> tuple[Method, Floats]:
    """The method, and the base value of each slot."""
    pieces = cut_rows(background.shape[0], VALUES_PER_TASK // max(forest.n_features, forest.n_slots))
    votes = run_tasks(lambda rows: average_votes(forest, read_columns(background, rows)), pieces, n_threads)
    weights = _weigh_coalitions(forest.most_on_path)

    def add_up(trees: range, slots: range, columns: Floats) -> Floats:
        total = np.zeros((len(slots), *columns.shape[::-1]))
        for rows in pieces:
            add_background_values(forest, trees, slots, columns, read_columns(background, rows), weights, total)
        return np.moveaxis(total, 0, -1) / background.shape[0]

    return add_up, average_rows(np.concatenate(votes), forest.scale)


def _weigh_coalitions(most: int) -> Floats:
    """a! b! / (a + b + 1)! at [a + 1, b + 1]: the chance that a feature comes after `a` given ones, and before `b`."""
    a, b = np.ogrid[: most + 1, : most + 1]
    return np.pad(np.cumprod(np.maximum(b, 1) / (a + b + 1), axis=1), (1, 0))
