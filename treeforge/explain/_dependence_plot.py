"""Pictures of partial dependence: curves for numbers and times, dots for levels, and a map for a pair."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data import words
from treeforge._data.decoding import TIME_TYPES, get_kind, get_levels, to_times
from treeforge._data.schema import NUMBER, Schema
from treeforge._extras import require
from treeforge.explain import _drawing as drawing
from treeforge.explain._features import to_text
from treeforge.explain._outputs import Outputs


@dataclass(frozen=True, eq=False)
class Axis:
    """One feature of a grid."""

    schema: Schema
    position: int
    points: NDArray[np.float64]  # as the model's numbers
    deciles: NDArray[np.float64]  # of the rows

    @property
    def name(self) -> str:
        return self.schema.name_features()[self.position]

    @property
    def is_scale(self) -> bool:
        """Whether each point has a place on a line, rather than a label."""
        on_a_line = np.isfinite(self.points).all() and len(np.unique(self.points)) > 1
        return bool(on_a_line) and get_levels(self.schema, self.position) is None

    def labels(self) -> list[str]:
        return [to_text(point, self.schema, self.position) for point in self.points]

    def place(self, numbers: NDArray[np.float64]) -> NDArray[Any]:
        kind = get_kind(self.schema, self.position)
        return to_times(numbers, kind) if TIME_TYPES.get(kind) == "M8" else numbers


def plot_dependence(ax: Any, axes: list[Axis], average: NDArray[np.float64], outputs: Outputs, output: Any) -> Any:
    """`average` has an axis for each feature, and one for the outputs."""
    changes = np.ptp(average.reshape(-1, average.shape[-1]), axis=0)
    shown = outputs.choose(output, changes, drawing.MOST_LINES if len(axes) == 1 else 1)
    quantity = f"Average {outputs.describe(shown)}"
    if len(axes) == 2:
        return _draw_map(ax, axes, average[..., shown[0]], quantity)
    ax, lines = (_draw_curves if axes[0].is_scale else _draw_dots)(ax, axes[0], average[:, shown], quantity)
    if len(shown) > 1:
        drawing.add_legend(ax, lines, [outputs.name(index) for index in shown])
    return ax


def _draw_curves(ax: Any, axis: Axis, average: NDArray[np.float64], quantity: str) -> tuple[Any, list[Any]]:
    ax, order = drawing.start_axes(ax), np.argsort(axis.points)
    lines = ax.plot(axis.place(axis.points[order]), average[order], marker="o" if len(order) <= 20 else "", lw=2)
    deciles = axis.deciles[(axis.points.min() <= axis.deciles) & (axis.deciles <= axis.points.max())]
    ax.vlines(axis.place(deciles), 0, 0.03, transform=ax.get_xaxis_transform(), color=drawing.GREY, lw=1)
    ax.grid(axis="y", alpha=0.3)
    _mark_scale(ax.xaxis, axis)
    drawing.set_label(ax.yaxis, quantity)
    return ax, lines


def _draw_dots(ax: Any, axis: Axis, average: NDArray[np.float64], quantity: str) -> tuple[Any, list[Any]]:
    """Levels without an order of their own are sorted by the result. Of very many, the two ends are shown."""
    order, name, half = np.arange(len(average)), axis.name, drawing.MOST_TICKS // 2
    if len(order) > 2 * half or not axis.schema.encoded.get(axis.position, NUMBER).ordered:
        order = drawing.largest(average[:, 0], len(order))
    if len(order) > 2 * half:
        order, name = np.r_[order[:half], order[-half:]], f"{name}: the {half} highest and lowest of {len(order):,}"
    ax, labels = drawing.start_axes(ax, len(order)), axis.labels()
    dots = ax.plot(average[order], np.arange(len(order)), "o", markersize=7)
    ax.grid(alpha=0.3)
    ax.set_ylim(len(order) - 0.5, -0.5)
    drawing.set_ticks(ax.yaxis, [labels[i] for i in order])
    drawing.set_label(ax.yaxis, name)
    drawing.set_label(ax.xaxis, quantity)
    return ax, dots


def _draw_map(ax: Any, axes: list[Axis], average: NDArray[np.float64], quantity: str) -> Any:
    ax = drawing.start_axes(ax)
    orders = [np.argsort(axis.points) if axis.is_scale else np.arange(len(axis.points)) for axis in axes]
    edges = [_find_edges(axis, order) for axis, order in zip(axes, orders, strict=True)]
    drawing.add_colorbar(ax, ax.pcolormesh(*edges, average[np.ix_(*orders)].T), quantity)
    for side, axis in zip((ax.xaxis, ax.yaxis), axes, strict=True):
        if axis.is_scale:
            _mark_scale(side, axis)
        else:
            drawing.set_ticks(side, axis.labels())
            drawing.set_label(side, axis.name)
    return ax


def _find_edges(axis: Axis, order: NDArray[np.intp]) -> NDArray[Any]:
    """Those of the map's cells, halfway between the points."""
    points = axis.points[order]
    if not axis.is_scale:
        return np.arange(len(points) + 1) - 0.5
    middles = (points[:-1] + points[1:]) / 2
    edges = np.r_[2 * points[0] - middles[0], middles, 2 * points[-1] - middles[-1]]
    return to_times(edges, "datetime") if axis.place(points).dtype.kind == "M" else edges


def _mark_scale(side: Any, axis: Axis) -> None:
    dates, ticker = (require(f"matplotlib.{name}", "plot", "treeforge[plot]") for name in ("dates", "ticker"))
    kind = get_kind(axis.schema, axis.position)
    if TIME_TYPES.get(kind) == "M8":
        side.set_major_formatter(dates.ConciseDateFormatter(side.get_major_locator()))
    elif kind in TIME_TYPES:
        low, high = axis.points.min(), axis.points.max()
        unit = next((unit for unit in (86_400, 3600, 60) if high - low >= 3 * unit), 1)
        side.set_major_locator(ticker.FixedLocator(unit * ticker.MaxNLocator(5).tick_values(low / unit, high / unit)))
        side.set_major_formatter(lambda seconds, _: words.time(seconds, kind, 3))
    elif (axis.points == np.round(axis.points)).all():
        side.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    drawing.set_label(side, f"{axis.name} (UTC)" if kind == "instant" else axis.name)
