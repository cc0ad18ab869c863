"""What the explanations' pictures share. matplotlib would read a user's `$` as mathematics, so all text passes here."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data import words
from treeforge._extras import require

BLUE, RED, GREY = "#2166ac", "#c8402f", "#888888"
MOST_LINES = 10  # as many as matplotlib has colors
MOST_TICKS = 30
_LONGEST_LABEL = 48
_AS_TYPED = {"parse_math": False, "usetex": False}


def start_axes(ax: Any, n_rows: int = 0) -> Any:
    """The user's Axes, or those of a new figure that is tall enough for this many labelled rows."""
    if ax is not None:
        return ax
    pyplot = require("matplotlib.pyplot", "plot", "treeforge[plot]")
    ax = pyplot.subplots(figsize=(7.5, max(1.6 + 0.28 * n_rows, 2.5) if n_rows else 4.8), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def start_rows(ax: Any, labels: list[str], height: float = 1) -> Any:
    """Axes with a labelled row at each of 0, 1... from the top down."""
    ax = start_axes(ax, round(len(labels) * height))
    set_ticks(ax.yaxis, labels)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.locator_params(axis="x", nbins=6)
    return ax


def set_label(axis: Any, text: str) -> None:
    axis.set_label_text(words.printable(text), **_AS_TYPED)


def set_ticks(axis: Any, labels: Sequence[str]) -> None:
    """A label at each of 0, 1... as far as there is room."""
    positions = range(0, len(labels), -(-len(labels) // MOST_TICKS))
    shown = [_shorten(labels[i]) for i in positions]
    slanted = axis.axis_name == "x" and len(shown) * max(map(len, shown)) > 50
    style = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    axis.set_ticks(positions, shown, **style, **_AS_TYPED)


def add_note(ax: Any, text: str, x: float, y: float, align: str) -> None:
    ax.text(x, y, _shorten(text), ha=align, va="bottom", size="x-small", in_layout=False, **_AS_TYPED)


def add_legend(ax: Any, handles: Sequence[Any], labels: Sequence[str]) -> None:
    # The text comes afterwards, as a legend drops a label that begins with an underscore.
    legend = ax.legend(handles, ["label"] * len(labels), loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=_shorten(label), **_AS_TYPED)


def add_colorbar(ax: Any, colored: Any, label: str) -> Any:
    bar = ax.figure.colorbar(colored, ax=ax, aspect=30)
    bar.outline.set_visible(False)
    set_label(bar.ax.yaxis, label)
    return bar


def largest(sizes: NDArray[np.float64], most: int) -> NDArray[np.intp]:
    """The positions of the largest, in descending order."""
    return np.argsort(-sizes, kind="stable")[:most]


def _shorten(label: str) -> str:
    """The middle goes, since names often differ only at the end."""
    label, half = words.printable(label), _LONGEST_LABEL // 2
    return label if len(label) <= _LONGEST_LABEL else f"{label[:half]}…{label[1 - half :]}"
