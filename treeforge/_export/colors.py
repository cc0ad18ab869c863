"""The fill of each node: its class's color, the stronger the clearer the lead, or a regressor's value."""

import colorsys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._export.outline import Outline
from treeforge._extras import require

# Light enough for dark text, and the first ones are told apart with any kind of color vision.
_PALETTE = ("f2a65a", "6db3e8", "63c7a6", "d993c2", "f0dd63", "a79be8", "ef8378", "b5cf6b", "c4a484", "a3adb8")


def node_fills(outline: Outline, nodes: Sequence[int], fill_colors: Sequence[Any] | None) -> NDArray[np.float64]:
    """Red, green and blue from 0 to 1, for each of the nodes that are shown, which alone set the scale."""
    tree = outline.tree
    value = tree.value[nodes, 0]
    palette = _palette(int(tree.n_classes[0]), fill_colors)
    if tree.n_outputs > 1:
        color, strength = palette[0], 1 - _spread_out(tree.impurity[nodes])
    elif not outline.classes:
        color, strength = palette[0], _spread_out(value[:, 0])
    else:
        second, first = np.sort(np.pad(value, [(0, 0), (1, 0)]), axis=1)[:, -2:].T
        color, strength = palette[value.argmax(axis=1)], (first - second) / (1 - second)
    fills: NDArray[np.float64] = 1 - strength[:, None] * (1 - color)
    return fills


def as_hex(rgb: NDArray[np.float64]) -> str:
    return "#" + np.rint(rgb * 255).astype(np.uint8).tobytes().hex()


def ink_on(rgb: NDArray[np.float64]) -> str:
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
