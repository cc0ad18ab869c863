"""The values at which a feature's partial dependence is taken."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.decoding import TIME_TYPES, get_kind, get_levels, to_times
from treeforge._data.schema import NUMBER, Schema, apply_feature
from treeforge._data.targets import read_columns
from treeforge._data.times import to_seconds

DEFAULT_SIZES = {1: 100, 2: 25}  # the points for each of one or two features
QUANTILES = (0.05, 0.95)  # where a grid ends, since the few rows beyond would stretch it


def choose_points(
    grid: Any, n_axes: int, column: NDArray[np.float64], schema: Schema, position: int
) -> NDArray[np.float64]:
    """The grid as the model's numbers. `grid` is None, a size or the values, and `column` has the feature's in X."""
    name = schema.name_features()[position]
    if grid is not None and not is_size(grid):
        return _read_points(grid, schema, position, f"The grid of {name!r}")
    if grid is not None and grid < 1:
        raise ValueError(f"A grid needs at least one point, not {grid}.")
    if (levels := get_levels(schema, position)) is not None:
        counts = np.bincount(column[np.isin(column, np.arange(len(levels)))].astype(np.intp), minlength=len(levels))
        return np.sort(np.argsort(-counts, kind="stable")[:grid]).astype(np.float64)
    if not len(present := column[np.isfinite(column)]):
        raise ValueError(f"X has no values of {name!r} to make a grid from. Pass some as grid.")
    points, kind = _spread_points(present, grid or DEFAULT_SIZES[n_axes]), get_kind(schema, position)
    return np.unique(to_seconds(to_times(points, kind)) if kind in TIME_TYPES else points)


def is_size(grid: Any) -> bool:
    return isinstance(grid, Integral) and not isinstance(grid, bool)


def _spread_points(values: NDArray[np.float64], size: int) -> NDArray[np.float64]:
    """The distinct values if they are few, or else even steps, which are whole if the values are."""
    distinct = np.unique(values)
    if len(distinct) <= size:
        return distinct
    low, high = np.quantile(values, QUANTILES, method="nearest")
    if low == high:
        low, high = distinct[0], distinct[-1]
    steps = np.linspace(0, 1, size)
    points: NDArray[np.float64] = low * (1 - steps) + high * steps
    return np.round(points) if (distinct == np.round(distinct)).all() else points


def _read_points(values: Any, schema: Schema, position: int, name: str) -> NDArray[np.float64]:
    if np.ndim(values) != 1 or not len(values):
        raise ValueError(f"{name} must be None, a number of points or a list of values, not {values!r}.")
    (column,) = read_columns(values, name, len(values))
    points = apply_feature(column, schema.encoded.get(position, NUMBER)).astype(np.float64)
    # A table's unknown level counts as missing, but here it is surely a slip.
    distinct, codes = column.distinct()
    if unknown := distinct[codes[np.isnan(points) & (codes >= 0)]].tolist():
        raise ValueError(f"{name} has the value {unknown[0]!r}, which was not seen at fit.")
    return points
