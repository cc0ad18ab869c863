"""SHAP values: each prediction, shared out among the features."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from treeforge._data.tables import read_table
from treeforge._estimators.base import fitted_of, n_jobs_of
from treeforge._kernels.explain.shapley import Explainer
from treeforge._kernels.table.layout import Dense, Table, take_rows
from treeforge._kernels.tree.arrays import LEAF
from treeforge._model.task import Task
from treeforge._model.tree import Tree
from treeforge._parallel import count_threads, cut_rows, iterate_results
from treeforge.explain._quadrature import gauss_legendre

VALUES_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class ShapValues:
    """`values.sum(axis=1) + base_values` is the prediction."""

    values: NDArray[np.float64]
    base_values: NDArray[np.float64]
    feature_names: list[str] = field(repr=False)


class Part(NamedTuple):
    """One tree's part of the forest's explanation."""

    features: NDArray[np.intp]  # those that it splits on
    values: NDArray[np.float64]  # (slots, features, rows)
    base: NDArray[np.float64]  # (slots,)


def shap_values(model: Any, X: Any) -> Any:
    """Return the exact path-dependent SHAP values of a tree's or forest's `predict` or `predict_proba`.

    The result has `values`, `base_values` and `feature_names`, with the features in the order of the fit. `values`
    has the shape (rows, features) for a regressor, (rows, features, outputs) if it has several, and (rows, features,
    classes) for a classifier. `base_values` lacks the axis of the features. A classifier with several outputs gives
    a list of results, one for each.

    Examples
    --------
    >>> from treeforge import DecisionTreeRegressor
    >>> tree = DecisionTreeRegressor().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 2, 8, 10])
    >>> explained = shap_values(tree, [[1, 0]])
    >>> explained.values.round(9).tolist(), explained.base_values.tolist()
    ([[4.0, -1.0]], [5.0])
    """
    fitted = fitted_of(model, "shap_values")
    task, names = fitted.task, fitted.schema.name_features()
    values, base = _explain_forest(fitted.trees, task, read_table(X, fitted.schema), count_threads(n_jobs_of(model)))
    values, bases = task.arrange(values), task.arrange(np.tile(base, (len(values), 1)))
    if isinstance(values, list):
        return [ShapValues(*output, names) for output in zip(values, bases, strict=True)]
    return ShapValues(values, bases, names)


def _explain_forest(
    trees: tuple[Tree, ...], task: Task, table: Table, n_threads: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The values, of shape (rows, features, slots), and each slot's base."""
    (n_rows, n_features), n_slots = table.shape, task.n_slots
    values = np.empty((n_rows, n_features, n_slots))

    def explain_rows(rows: slice) -> NDArray[np.float64]:
        columns = _read_columns(take_rows(table, rows))
        total, base = np.zeros((n_slots, *columns.shape)), np.zeros(n_slots)

        for part in iterate_results(lambda tree: _explain_tree(tree, task, columns, len(trees)), trees, n_threads):
            total[:, part.features] += part.values
            base += part.base
        values[rows] = total.T
        return base

    bases = [explain_rows(rows) for rows in cut_rows(n_rows, VALUES_AT_ONCE // (n_features * n_slots))]
    return values, bases[0]


def _explain_tree(tree: Tree, task: Task, columns: NDArray[np.float64], n_trees: int) -> Part:
    routing, leaves, weight = tree.routing, tree.leaf_nodes(), task.weigh_nodes(tree)
    depth, widths = int(tree.count_depths().max()), np.array(task.widths)
    is_used = np.bincount(routing.feature - LEAF, minlength=len(columns) - LEAF)[-LEAF:] > 0
    features = np.flatnonzero(is_used)
    numbers = np.append(np.cumsum(is_used) - 1, [LEAF] * -LEAF).astype(np.int32)
    routing = replace(routing, feature=numbers[routing.feature])
    explainer = Explainer(routing, weight, depth, columns[features])
    most_on_a_path = max(1, min(depth, len(features)))
    rule = gauss_legendre(2 * math.ceil(most_on_a_path / 4))  # half as many points, in pairs

    n_slots, shares = task.n_slots, weight[leaves] / weight[0]
    values, base = np.zeros((n_slots, len(features), columns.shape[1])), np.zeros(n_slots)
    # The second of two classes gains what the first loses.
    mirrored = np.cumsum(widths)[widths == 2] - 1
    for slot, where, value in _votes_by_slot(tree, task):
        # The kernel gets values near 1 and, if they cover all leaves, without their mean, which changes no result.
        _, exponent = np.frexp(np.abs(value).max())
        value = np.ldexp(value, -exponent)
        mean = (shares[where] * value).sum()
        base[slot] = np.ldexp(mean / n_trees, exponent)
        if len(features) and slot not in mirrored:
            value = value - np.clip(mean, value.min(), value.max()) if len(value) == len(leaves) else value
            explainer.explain(leaves[where], value / n_trees, rule, values[slot])
            np.ldexp(values[slot], exponent, out=values[slot])
    values[mirrored] -= values[mirrored - 1]
    return Part(features, values, base)


def _votes_by_slot(tree: Tree, task: Task) -> Iterator[tuple[int, NDArray[np.int32], NDArray[np.float64]]]:
    """Each slot that some leaf votes for, with those leaves and their votes."""
    leaf, slot, share = task.list_votes(tree)
    order = np.argsort(slot, kind="stable")
    for entries in np.split(order, np.flatnonzero(np.diff(slot[order])) + 1):
        yield int(slot[entries[0]]), leaf[entries], share[entries]


def _read_columns(table: Table) -> NDArray[np.float64]:
    """Of shape (features, rows)."""
    columns = np.zeros(table.shape[::-1])
    if isinstance(table, Dense):
        return np.concatenate([block.T for block in table.blocks], out=columns)
    columns[table.indices, np.repeat(np.arange(table.shape[0]), np.diff(table.indptr))] = table.data
    return columns
