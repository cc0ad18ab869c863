"""Pictures of SHAP values: a waterfall for one row, a swarm for many, and bars for several outputs and for pairs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.schema import Schema
from treeforge.explain import _drawing as drawing
from treeforge.explain._features import to_text
from treeforge.explain._outputs import Outputs

MOST_FEATURES = 15
MOST_DOTS = 2000  # for each feature
SWARM_BINS = 100
SWARM_HEIGHT = 0.33  # on either side of a feature's line


def plot_values(
    ax: Any,
    values: NDArray[np.float64],
    base: NDArray[np.float64],
    rows: NDArray[np.float64],
    schema: Schema,
    outputs: Outputs,
    output: Any,
) -> Any:
    """`values` has the shape (rows, features, outputs)."""
    if len(values) == 1:
        shown = outputs.choose(output, base + values[0].sum(axis=0), 1)
        return _draw_waterfall(ax, values[0, :, shown[0]], base[shown[0]], rows[0], schema, outputs.describe(shown))
    sizes = np.abs(values).mean(axis=0)
    shown = outputs.choose(output, sizes.sum(axis=0), drawing.MOST_LINES)
    if len(shown) == 1:
        return _draw_swarm(ax, values[..., shown[0]], rows, schema, outputs.describe(shown))
    order, names = drawing.largest(sizes.sum(axis=1), MOST_FEATURES), schema.name_features()
    ax, sizes = drawing.start_rows(ax, [names[i] for i in order]), sizes[order][:, shown].T
    bars = [ax.barh(range(len(order)), size, left=end - size) for size, end in zip(sizes, sizes.cumsum(0), strict=True)]
    drawing.add_legend(ax, bars, [outputs.name(index) for index in shown])
    drawing.set_label(ax.xaxis, f"Average size of the effect on the {outputs.describe(shown)}")
    return ax


def plot_interactions(ax: Any, values: NDArray[np.float64], names: list[str], outputs: Outputs, output: Any) -> Any:
    """`values` has the shape (rows, features, features, outputs). One row keeps its signs."""
    sizes = np.abs(values).mean(axis=0)
    shown = outputs.choose(output, sizes.sum(axis=(0, 1)), 1)
    first, second = np.triu_indices(len(names))
    effects = (values[0] if len(values) == 1 else sizes)[first, second, shown[0]] * np.where(first == second, 1, 2)
    order = drawing.largest(np.abs(effects), MOST_FEATURES + 5)
    first, second, effects = first[order], second[order], effects[order]
    labels = [names[i] if i == j else f"{names[i]} & {names[j]}" for i, j in zip(first, second, strict=True)]
    ax, bars, kinds = drawing.start_rows(ax, labels), [], []
    for kind, color, where in ("on its own", drawing.BLUE, first == second), ("together", drawing.RED, first != second):
        if where.any():
            bars.append(ax.barh(np.flatnonzero(where), effects[where], color=color))
            kinds.append(kind)
    drawing.add_legend(ax, bars, kinds)
    measure = "Effect" if len(values) == 1 else "Average size of the effect"
    drawing.set_label(ax.xaxis, f"{measure} on the {outputs.describe(shown)}")
    return ax


def _draw_waterfall(
    ax: Any, values: NDArray[np.float64], base: float, row: NDArray[np.float64], schema: Schema, quantity: str
) -> Any:
    order, names = drawing.largest(np.abs(values), len(values)), schema.name_features()
    shown = order if len(order) <= MOST_FEATURES else order[: MOST_FEATURES - 1]
    steps, labels = values[shown], [f"{names[i]} = {to_text(row[i], schema, i)}" for i in shown]
    if len(others := order[len(shown) :]):
        steps, labels = np.append(steps, values[others].sum()), [*labels, f"{len(others):,} other features"]
    ends, places = base + np.cumsum(steps), np.arange(1, len(steps) + 1)
    ax = drawing.start_rows(ax, ["Base value", *labels, "This row"])
    ax.barh(places, steps, left=ends - steps, height=0.7, color=np.where(steps > 0, drawing.RED, drawing.BLUE))
    ax.vlines(np.append(base, ends), np.append(0, places), np.append(1, places + 1), color=drawing.GREY, lw=0.7)
    ax.plot([base, ends[-1]], [0, len(steps) + 1], "o", color="black")
    # All figures have the digits that give the largest step three.
    decimals = int(np.clip(2 - np.floor(np.log10(np.abs(steps).max() or 1)), 0, 12))
    figures = [f"{base:,.{decimals}f}", *(f"{step:+z,.{decimals}f}" for step in steps), f"{ends[-1]:,.{decimals}f}"]
    for place, (figure, right) in enumerate(
        zip(figures, [base, *np.maximum(ends, ends - steps), ends[-1]], strict=True)
    ):
        ax.annotate(figure, (right, place), (6, 0), textcoords="offset points", va="center", size="small")
    ax.use_sticky_edges = False
    ax.margins(x=0.18)
    drawing.set_label(ax.xaxis, quantity[0].upper() + quantity[1:])
    return ax


def _draw_swarm(ax: Any, values: NDArray[np.float64], rows: NDArray[np.float64], schema: Schema, quantity: str) -> Any:
    """A dot's color is the rank of its value. Levels have no rank, so those at the two ends are named instead."""
    order, names = drawing.largest(np.abs(values).mean(axis=0), MOST_FEATURES), schema.name_features()
    every = -(-len(values) // MOST_DOTS)
    ax, values, rows = drawing.start_rows(ax, [names[i] for i in order], height=1.5), values[::every], rows[::every]
    ax.axvline(0, color=drawing.GREY, lw=0.7, zorder=0)
    span = np.ptp(values[:, order]) or 1
    for place, feature in enumerate(order):
        effects, column = values[:, feature], rows[:, feature]
        is_category = schema.levels is not None and schema.levels[feature] is not None
        ranked = ~np.isnan(column) & (not is_category)
        heights = place + _stack_dots(effects / span)
        distinct, ranks = np.unique(column[ranked], return_inverse=True)
        ax.scatter(effects[~ranked], heights[~ranked], 9, color=drawing.GREY, lw=0, alpha=0.7)
        dots = ax.scatter(effects[ranked], heights[ranked], 9, ranks / max(len(distinct) - 1, 1), cmap="coolwarm", lw=0)
        dots.set_clim(0, 1)
        if is_category:
            _name_levels(ax, effects, column, place, schema, feature)
    drawing.add_colorbar(ax, dots, "The row's value of the feature").set_ticks([0, 1], labels=["low", "high"])
    drawing.set_label(ax.xaxis, f"Effect on the {quantity} (each dot is a row)")
    return ax


def _name_levels(
    ax: Any, effects: NDArray[np.float64], column: NDArray[np.float64], place: int, schema: Schema, feature: int
) -> None:
    levels, codes = np.unique(column, return_inverse=True)
    means = np.bincount(codes, effects) / np.bincount(codes)
    for level, side in {means.argmin(): "right", means.argmax(): "left"}.items():
        drawing.add_note(ax, to_text(levels[level], schema, feature), means[level], place - SWARM_HEIGHT, side)


def _stack_dots(shares: NDArray[np.float64]) -> NDArray[np.float64]:
    """Heights that put the dots of one bin above and below each other in turn."""
    bins = np.round(shares * SWARM_BINS)
    order = np.argsort(bins, kind="stable")
    layers = np.empty(len(bins))
    layers[order] = np.arange(len(bins)) - np.searchsorted(bins[order], bins[order])
    heights: NDArray[np.float64] = np.ceil(layers / 2) * (-1) ** layers
    return SWARM_HEIGHT * heights / max(np.abs(heights).max(), 4)
