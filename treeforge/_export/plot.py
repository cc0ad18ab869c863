"""A tree drawn with matplotlib."""

from collections.abc import Iterable, Sequence
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._estimators.base_tree import SingleTree
from treeforge._export.boxes import LINE_COLOR, Box, make_boxes
from treeforge._extras import require

# Lengths are in units of the font size.
_PAD = 0.5  # round the text in a box
_GAP = 1.0  # between neighbours
_DROP = 3.0  # between rows
_LINE_HEIGHT = 1.3
_ANSWER_SIZE = 0.85
_LARGEST_FONT = 14  # in points
_AS_TYPED = {"parse_math": False, "usetex": False}


def plot_tree(
    decision_tree: SingleTree,
    *,
    max_depth: int | None = None,
    feature_names: Iterable[Any] | None = None,
    class_names: Iterable[Any] | bool | None = None,
    label: str = "all",
    filled: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rounded: bool = False,
    precision: int = 3,
    ax: Any = None,
    fontsize: float | None = None,
    fill_colors: Sequence[Any] | None = None,
    max_levels: int | None = 5,
    show_missing: bool = True,
) -> list[Any]:
    """Draw a fitted tree, and return the annotation of each box in preorder.

    Parameters
    ----------
    max_depth : int or None
        A branch that begins deeper than this is one small box; the root has depth 0.
    feature_names, class_names : sequences
        In place of the column names and labels that the tree was fitted on. `class_names=False` shows no class.
    label : "all", "root" or "none"
        The boxes in which the figures are preceded by their names.
    filled : bool
        Color each box by its class and how clearly that leads, by a regressor's value, or with several outputs by
        its purity.
    impurity, node_ids : bool
        Show these.
    proportion : bool
        Show shares of the rows and of the classes, not counts and weights.
    rounded : bool
        Round the corners.
    precision : int
        The digits after the point. A threshold below 1 keeps three significant digits in any case.
    ax : matplotlib Axes or None
        Cleared and drawn on. None is the current one.
    fontsize : float or None
        None is the largest at which the tree fits.
    fill_colors : list or None
        A matplotlib color for each class, or a single one for a regressor.
    max_levels : int or None
        List this many of a set's levels, and count the rest.
    show_missing : bool
        Mark the side of each split that missing values take.
    """
    require("matplotlib", "plot_tree", "treeforge[plot]")
    if fontsize is not None and not (isinstance(fontsize, Real) and 0 < fontsize < np.inf):
        raise ValueError(f"fontsize must be a positive number of points or None, not {fontsize!r}.")
    boxes = make_boxes(**locals(), at_most="≤")
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.gca()
    return _draw(boxes, ax, fontsize, rounded)


def _draw(boxes: list[Box], ax: Any, fontsize: float | None, rounded: bool) -> list[Any]:
    from matplotlib.collections import LineCollection

    position_of = {box.entry.node: position for position, box in enumerate(boxes)}
    parents = [-1 if box.entry.parent is None else position_of[box.entry.parent] for box in boxes]
    widths, depths = _measure_widths(boxes), [box.entry.depth for box in boxes]
    heights = np.zeros(max(depths) + 1)
    np.maximum.at(heights, depths, [len(box.question + box.facts) * _LINE_HEIGHT + 2 * _PAD + _DROP for box in boxes])
    xs, tops = _place(parents, widths), (np.cumsum(heights) - heights)[depths]
    left, right, bottom = min(xs - np.divide(widths, 2)), max(xs + np.divide(widths, 2)), heights.sum() - _DROP + _GAP

    ax.clear()
    ax.set_axis_off()
    room = ax.get_window_extent().size * 72 / ax.figure.dpi
    size = min(room[0] / (right - left), room[1] / (bottom + _GAP), _LARGEST_FONT) if fontsize is None else fontsize
    # Spare room becomes margins, up to a point, rather than long lines.
    spare_x, spare_y = np.maximum(room / size / 1.25 - (right - left, bottom), 0) / 2
    ax.set(xlim=(left - spare_x, right + spare_x), ylim=(bottom + spare_y, -_GAP - spare_y))
    size, thickness = max(size, 1), min(size / 10, 1)  # matplotlib has no smaller font

    annotations, elbows = [], []
    for box, parent, x, top in zip(boxes, parents, xs, tops, strict=True):
        frame = {"boxstyle": f"{'round' if rounded else 'square'},pad={_PAD}", "ec": LINE_COLOR, "lw": thickness}
        style = {"size": size, "color": box.ink, "ha": "center", "va": "top", "bbox": frame | {"fc": box.fill}}
        text = "\n".join(box.question + box.facts)
        annotations.append(ax.annotate(text, (x, top + _PAD), linespacing=_LINE_HEIGHT, **style, **_AS_TYPED))
        if parent >= 0:
            # The ends are hidden behind the boxes, so the lines stay joined when the figure is resized.
            turn = top - _DROP / 3
            elbows.append([(xs[parent], tops[parent] + 2 * _PAD), (xs[parent], turn), (x, turn), (x, top + 2 * _PAD)])
            style = {"size": max(size * _ANSWER_SIZE, 1), "color": LINE_COLOR, "ha": "center", "va": "bottom"}
            ax.text(x, turn - _PAD / 3, box.answer, **style, **_AS_TYPED)
    ax.add_collection(LineCollection(elbows, colors=LINE_COLOR, linewidths=thickness), autolim=False)
    return annotations


def _measure_widths(boxes: list[Box]) -> list[float]:
    """The room that each box needs, or the answer above it."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path

    font = FontProperties(size=1)

    @cache
    def width(text: str) -> float:
        return float(text_to_path.get_text_width_height_descent(text, font, ismath=False)[0])

    # Hinting widens small text by some percent.
    return [1.06 * max(map(width, [box.answer, *box.question, *box.facts])) + 2 * _PAD + _GAP for box in boxes]


def _place(parents: Sequence[int], widths: Sequence[float]) -> NDArray[np.float64]:
    """The centre of each box, the root's being zero. The boxes are in preorder, and the root's parent is -1.

    A parent is midway between its children, whose branches are as close as they can be without overlapping.
    """
    centres = np.zeros(len(parents))  # at first, from the parent's
    branches: list[tuple[int, NDArray[np.float64]]] = []  # each with the left and right end of each of its rows
    for box in reversed(range(len(parents))):
        rows = np.array([[-widths[box] / 2, widths[box] / 2]])
        if branches and parents[branches[-1][0]] == box:
            (left, left_rows), (right, right_rows) = branches.pop(), branches.pop()
            shared = min(len(left_rows), len(right_rows))
            shift = (left_rows[:shared, 1] - right_rows[:shared, 0]).max() / 2
            centres[left], centres[right] = -shift, shift
            left_rows, right_rows = left_rows - shift, right_rows + shift
            both = np.column_stack([left_rows[:shared, 0], right_rows[:shared, 1]])
            rows = np.concatenate([rows, both, left_rows[shared:], right_rows[shared:]])
        branches.append((box, rows))
    for box in range(1, len(parents)):
        centres[box] += centres[parents[box]]
    return centres
