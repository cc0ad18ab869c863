"""What is written in and between the boxes of a picture, and their colors, whoever draws it."""

import colorsys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data import words
from treeforge._export.outline import Entry, Outline, check_count
from treeforge._extras import require

LINE_COLOR = "#6b7280"
_LIST_WIDTH, _WIDEST_LINE = 36, 72  # in characters
_MOST_CLASSES_LISTED = 12
_HEAVIEST_CLASSES = 3
# Light enough for dark text, and the first ones are told apart with any kind of color vision.
_PALETTE = ("f2a65a", "6db3e8", "63c7a6", "d993c2", "f0dd63", "a79be8", "ef8378", "b5cf6b", "c4a484", "a3adb8")


@dataclass(frozen=True, slots=True)
class Box:
    entry: Entry
    answer: str  # to the parent's question
    question: list[str]
    facts: list[str]
    fill: str
    ink: str


def make_boxes(
    decision_tree: Any,
    *,
    max_depth: int | None,
    feature_names: Iterable[Any] | None,
    class_names: Iterable[Any] | bool | None,
    label: str,
    filled: bool,
    impurity: bool,
    node_ids: bool,
    proportion: bool,
    precision: int,
    fill_colors: Sequence[Any] | None,
    max_levels: int | None,
    show_missing: bool,
    at_most: str,
    **of_drawing: Any,
) -> list[Box]:
    """In preorder. It takes all arguments of a picture; `at_most` is the sign to write for "<="."""
    if label not in ("all", "root", "none"):
        raise ValueError(f"label must be 'all', 'root' or 'none', not {label!r}.")
    outline = Outline(
        decision_tree,
        max_depth=max_depth,
        feature_names=feature_names,
        unnamed="x[{}]",
        class_names=None if isinstance(class_names, bool) else class_names,
        decimals=check_count("precision", precision),
        padded=False,
        max_levels=max_levels,
        show_missing=show_missing,
    )
    tree, entries = outline.tree, list(outline)
    fills = (
        _node_fills(outline, [entry.node for entry in entries], fill_colors) if filled else np.ones((len(entries), 3))
    )

    def list_facts(node: int) -> Iterator[tuple[str, str]]:
        n_rows = tree.n_node_samples
        if node_ids:
            yield "node ", f"#{node}"
        if impurity and not np.isnan(tree.impurity[node]):  # some tasks have none
            yield f"{outline.criterion} = ", outline.number(tree.impurity[node])
        yield "samples = ", f"{n_rows[node] / n_rows[0]:.1%}" if proportion else str(n_rows[node])
        for output, values in enumerate(outline.values(node, weighted=not proportion)):
            yield "" if output else "value = ", _list_values(outline, output, values)
        if outline.classes and class_names is not False:
            yield "class = ", outline.predicted_class(node)

    boxes = []
    for entry, fill in zip(entries, fills, strict=True):
        answer, question = "", []
        if entry.side:
            answer = "yes" if entry.node - 1 == entry.parent else "no"
            answer += " or missing" if entry.side.or_missing else ""
        if side := entry.question:
            question = _wrap(f"{side.name} {side.relation.replace('<=', at_most)} ", side.value)
        if entry.cut:
            facts = [f"... {outline.branch_size(entry.node)}"]
        else:
            labelled = label == "all" or (label == "root" and entry.node == 0)
            facts = [line for name, fact in list_facts(entry.node) for line in _wrap(name if labelled else "", fact)]
        boxes.append(Box(entry, answer, question, facts, _as_hex(fill), _ink_on(fill)))
    return boxes


def _list_values(outline: Outline, output: int, values: NDArray[np.float64]) -> str:
    if outline.classes and len(values) > _MOST_CLASSES_LISTED:
        n_present = int(np.count_nonzero(values))
        heaviest = np.argsort(-values, kind="stable")[: min(n_present, _HEAVIEST_CLASSES)]
        shown = [f"{outline.classes[output][number]}: {outline.number(values[number])}" for number in heaviest]
        return words.listing(shown, n_present)
    listed = ", ".join(map(outline.number, values))
    return f"[{listed}]" if outline.classes or len(values) > 1 else listed


def _wrap(start: str, rest: str) -> list[str]:
    """A list is broken after its commas. Other text is folded only if it is very long, as a survey's question is."""
    lines = [start]
    for number, item in enumerate(rest.replace(", ", ",\n").split("\n")):
        if number and len(lines[-1]) + len(item) >= _LIST_WIDTH:
            lines.append(item)
        else:
            lines[-1] += f" {item}" if number else item
    return [part for line in lines for part in _fold(line)]


def _fold(line: str) -> list[str]:
    return textwrap.wrap(line, _WIDEST_LINE, break_on_hyphens=False) if len(line) > _WIDEST_LINE else [line]


def _node_fills(outline: Outline, nodes: Sequence[int], fill_colors: Sequence[Any] | None) -> NDArray[np.float64]:
    """Red, green and blue from 0 to 1, for each of the nodes that are shown, which alone set the scale."""
    tree, values = outline.tree, (outline.node_values[node][0] for node in nodes)
    palette = _palette(int(tree.n_classes[0]), fill_colors)
    if tree.n_outputs > 1:
        color, strength = palette[0], 1 - _spread_out(tree.impurity[nodes])
    elif not outline.classes:
        color, strength = palette[0], _spread_out(np.array([value[0] for value in values]))
    else:
        best, second, first = np.array([(each.argmax(), *np.sort(np.append(each, 0))[-2:]) for each in values]).T
        color, strength = palette[best.astype(np.intp)], (first - second) / (1 - second)
    fills: NDArray[np.float64] = 1 - strength[:, None] * (1 - color)
    return fills


def _as_hex(rgb: NDArray[np.float64]) -> str:
    return "#" + np.rint(rgb * 255).astype(np.uint8).tobytes().hex()


def _ink_on(rgb: NDArray[np.float64]) -> str:
    return "#1a1a1a" if rgb @ (0.3, 0.59, 0.11) > 0.5 else "#ffffff"


def _palette(n_colors: int, fill_colors: Sequence[Any] | None) -> NDArray[np.float64]:
    if fill_colors is not None:
        if isinstance(fill_colors, str) or len(fill_colors) != n_colors:
            raise ValueError(
                f"fill_colors must be a list of {n_colors}: a color for each class, or one for a regressor."
            )
        return np.array(list(map(require("matplotlib.colors", "fill_colors", "treeforge[plot]").to_rgb, fill_colors)))
    if n_colors <= len(_PALETTE):
        return np.array([[byte / 255 for byte in bytes.fromhex(color)] for color in _PALETTE])
    return np.array([colorsys.hls_to_rgb(number / n_colors, 0.72, 0.7) for number in range(n_colors)])


def _spread_out(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """From 0 for the smallest to 1 for the largest. Halves cannot overflow when they are subtracted."""
    halves = np.nan_to_num(values) / 2
    spread: NDArray[np.float64] = (halves - halves.min()) / (np.ptp(halves) or 1)
    return spread
