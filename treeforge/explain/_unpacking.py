"""A model and a table in the form that the kernels for dependence and SHAP values read."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.explain.dependence import sum_over_grid
from treeforge._kernels.explain.unpacked_forest import UnpackedForest
from treeforge._kernels.table.layout import Dense, Table, take_rows
from treeforge._model.fitted import Fitted
from treeforge._parallel import cut_rows, run_tasks

VALUES_AT_ONCE = 2**21
NO_AXIS = (-1, np.zeros(1))  # the feature and the points of an axis that a grid lacks


class Unpacked(NamedTuple):
    forest: UnpackedForest
    base: NDArray[np.float64]  # for each slot: the mean vote, if each leaf counts by its training weight


def unpack(fitted: Fitted, n_threads: int) -> Unpacked:
    """The model keeps the result, which is about twice its size."""
    return fitted.derived.get("unpacked", lambda: _unpack(fitted, n_threads))


def _unpack(fitted: Fitted, n_threads: int) -> Unpacked:
    task, trees = fitted.task, fitted.trees
    forest = UnpackedForest(len(trees), fitted.schema.n_features, task.n_slots)

    def set_tree(index: int) -> NDArray[np.float64]:
        tree = trees[index]
        weight, (leaf, slot, value) = task.weigh_nodes(tree), task.list_votes(tree)
        return forest.set_tree(index, tree.routing, weight, leaf, slot, value)

    means = np.array(run_tasks(set_tree, range(len(trees)), n_threads))
    forest.measure()
    return Unpacked(forest, average_rows(means, forest.scale))


def read_columns(table: Table, rows: slice) -> NDArray[np.float64]:
    """Of shape (features, rows)."""
    table = take_rows(table, rows)
    columns = np.zeros(table.shape[::-1])
    if isinstance(table, Dense):
        return np.concatenate([block.T for block in table.blocks], out=columns)
    columns[table.indices, np.repeat(np.arange(table.shape[0]), np.diff(table.indptr))] = table.data
    return columns


def average_votes(
    forest: UnpackedForest,
    columns: NDArray[np.float64],
    *axes: tuple[int, NDArray[np.float64]],
) -> NDArray[np.float64]:
    """The trees' mean votes, of shape (rows, *points, slots). Each of up to two axes is a feature and its points."""
    totals = sum_over_grid(forest, columns, *[NO_AXIS, NO_AXIS, *axes][-2:])
    totals /= forest.n_trees * forest.scale
    return np.moveaxis(totals, 1, -1).reshape(len(totals), *(len(points) for _, points in axes), -1)


def average_rows(values: NDArray[np.float64], scale: float) -> NDArray[np.float64]:
    """The mean over the first axis, in steps that Ctrl-C can come between. The scale keeps the sum finite."""
    total = np.zeros(values.shape[1:])
    for rows in cut_rows(len(values), VALUES_AT_ONCE // total.size):
        total += (values[rows] * scale).sum(axis=0)
    return total / (len(values) * scale)
