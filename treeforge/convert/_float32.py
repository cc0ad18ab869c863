"""scikit-learn rounds X to float32 before it compares it with a threshold, which stays a double."""

import numpy as np
from numpy.typing import NDArray

from treeforge._model.tree import Tree

_LARGEST = float(np.finfo(np.float32).max)


def absorb_rounding(thresholds: NDArray[np.float64]) -> NDArray[np.float64]:
    """For each threshold, the one that sends any double where the given one sends that double's float32."""
    below = _float32_below(thresholds)
    with np.errstate(over="ignore"):
        midway = (below.astype(np.float64) + np.nextafter(below, np.float32(np.inf))) / 2
        return np.where(midway.astype(np.float32) == below, midway, np.nextafter(midway, -np.inf))


def find_impossible_split(tree: Tree) -> int | None:
    """A node with a branch for finite doubles of which none is a float32, if there is one.

    Either its threshold is out of range, or no float32 lies between it and a threshold further up.
    """
    finite = np.isfinite(tree.routing.threshold)
    nodes = tree.split_nodes()[finite]
    features, thresholds = tree.routing.feature[nodes], tree.routing.threshold[finite]
    if (outside := np.abs(thresholds) > _LARGEST).any():
        return int(nodes[outside][0])
    below = _float32_below(thresholds)
    order = np.lexsort((below, features))
    first, second = order[:-1], order[1:]
    alike = (features[first] == features[second]) & (below[first] == below[second])
    alike &= thresholds[first] != thresholds[second]
    upper, lower = nodes[first[alike]], nodes[second[alike]]
    lower = lower[lower < upper + 2 * tree.count_leaves()[upper] - 1]
    return int(lower[0]) if len(lower) else None


def _float32_below(values: NDArray[np.float64]) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        nearest = values.astype(np.float32)
        return np.where(nearest > values, np.nextafter(nearest, np.float32(-np.inf)), nearest)
