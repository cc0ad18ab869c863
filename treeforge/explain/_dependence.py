"""Partial dependence: how the prediction changes with one feature or two, while the others stay as they are."""

from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.decoding import to_values
from treeforge._data.tables import read_table
from treeforge._estimators.base import fitted_of, n_jobs_of
from treeforge._kernels.table.layout import Dense, Table
from treeforge._parallel import count_threads, cut_rows, run_tasks
from treeforge.explain._dependence_plot import Axis, plot_dependence
from treeforge.explain._features import find_feature
from treeforge.explain._grids import choose_points, is_size
from treeforge.explain._outputs import Outputs, split_results
from treeforge.explain._unpacking import VALUES_AT_ONCE, average_rows, average_votes, read_columns, unpack


@dataclass(frozen=True, eq=False)
class PartialDependence:
    """`individual[i]` is the prediction for row i at each point of the `grid`, and `average` is their mean."""

    grid: Any
    average: NDArray[np.float64]
    individual: NDArray[np.float64] = field(repr=False)
    feature_names: list[str]
    _axes: list[Axis] = field(repr=False)
    _outputs: Outputs = field(repr=False)

    def plot(self, ax: Any = None, *, output: Any = None) -> Any:
        """Draw the average on a matplotlib Axes, or on a new figure, and return the Axes.

        One feature gives a curve, or a dot for each level, and a pair gives a map. `output` is the class, or the
        number of a regressor's output, to draw. Without it, a map has the one that changes most.
        """
        average = self.average.reshape(*(len(axis.points) for axis in self._axes), -1)
        return plot_dependence(ax, self._axes, average, self._outputs, output)


def partial_dependence(model: Any, X: Any, features: Any, grid: Any = None) -> Any:
    """Return what a model predicts for the rows of `X` when one feature, or a pair, is set to each point of a grid.

    Parameters
    ----------
    features : name or position, or a pair of them
    grid : None, int or a list of values; for a pair, also a pair of these
        By default, a category has all its levels. Any other feature has its distinct values in `X`, if there are at
        most 100 (25 in a pair), or else that many even steps from its 5th to its 95th percentile. An int replaces
        that number, and keeps a category's most common levels. Values are given as a table would hold them.

    Returns
    -------
    A result with `grid`, the values in the feature's own terms, or a tuple of two such arrays; `individual`, of shape
    (rows, points) or (rows, points, points); `average`, its mean over the rows; and `plot()`. The classes of a
    classifier's probabilities, or a regressor's several outputs, add a last axis. A classifier with several outputs
    gives a list of results, one for each.

    Examples
    --------
    >>> from treeforge import DecisionTreeRegressor
    >>> X = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> result = partial_dependence(DecisionTreeRegressor().fit(X, [0, 2, 8, 10]), X, 0)
    >>> result.grid.tolist(), result.average.tolist()
    ([0.0, 1.0], [1.0, 9.0])
    """
    fitted = fitted_of(model, "partial_dependence")
    schema, task, n_threads = fitted.schema, fitted.task, count_threads(n_jobs_of(model))
    positions = [find_feature(schema, each) for each in (features if np.ndim(features) else [features])]
    if not len(set(positions)) == len(positions) in (1, 2):
        raise ValueError(f"features must be one feature or a pair of different ones, not {features!r}.")
    table, axes = read_table(X, schema), []
    for position, wanted in zip(positions, _grid_of_each(grid, len(positions)), strict=True):
        column = _read_column(table, position)
        points = choose_points(wanted, len(positions), column, schema, position)
        axes.append(Axis(schema, position, points, _find_deciles(column)))

    (forest, base), sizes = unpack(fitted, n_threads), [len(axis.points) for axis in axes]
    individual = np.empty((table.shape[0], *sizes, task.finish(base[None]).shape[-1]))

    def predict_rows(rows: slice) -> None:
        means = average_votes(forest, read_columns(table, rows), *((axis.position, axis.points) for axis in axes))
        individual[rows] = task.finish(means.reshape(-1, task.n_slots)).reshape(individual[rows].shape)

    row_size = max(schema.n_features, prod(sizes) * task.n_slots)
    run_tasks(predict_rows, cut_rows(len(individual), VALUES_AT_ONCE // row_size, n_threads), n_threads)
    values = tuple(to_values(axis.points, schema, axis.position) for axis in axes)
    names = [schema.name_features()[position] for position in positions]
    grid = values if len(axes) > 1 else values[0]
    return split_results(
        task,
        task.prediction_name,
        [average_rows(individual, forest.scale), individual],
        lambda parts, outputs: PartialDependence(grid, parts[0], parts[1], names, axes, outputs),
    )


def _grid_of_each(grid: Any, n_axes: int) -> list[Any]:
    if n_axes == 1 or grid is None or is_size(grid):
        return [grid] * n_axes
    if not isinstance(grid, list | tuple) or len(grid) != 2:
        raise ValueError(
            "For a pair of features, grid must be None, a number of points, or a pair with a grid for each."
        )
    return list(grid)


def _read_column(table: Table, position: int) -> NDArray[np.float64]:
    if isinstance(table, Dense):
        for block in table.blocks:
            if position < block.shape[1]:
                break
            position -= block.shape[1]
        return block[:, position].astype(np.float64)
    column, cells = np.zeros(table.shape[0]), np.flatnonzero(table.indices == position)
    column[np.searchsorted(table.indptr, cells, side="right") - 1] = table.data[cells]
    return column


def _find_deciles(column: NDArray[np.float64]) -> NDArray[np.float64]:
    present = column[np.isfinite(column)]
    return np.quantile(present, np.arange(1, 10) / 10, method="nearest") if len(present) else present
