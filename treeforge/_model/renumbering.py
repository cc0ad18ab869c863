"""A tree's arrays for a longer list of classes or levels than it grew with. It predicts as it did."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.tree.arrays import LEAF, ClassLeaves, TreeArrays


def renumber_levels(arrays: TreeArrays, numbers: Mapping[int, NDArray[np.int32]]) -> TreeArrays:
    """`numbers` has each categorical feature's new numbers. No split lists a new level, so it goes with the gaps."""
    routing = arrays.routing
    if not len(routing.levels):
        return arrays
    features = routing.feature[routing.feature != LEAF][np.isnan(routing.threshold)].repeat(routing.n_levels)
    levels = routing.levels.copy()
    for feature, new in numbers.items():
        listed = features == feature
        levels[listed] = new[levels[listed]]
    return replace(arrays, routing=replace(routing, levels=levels[_order_runs(levels, routing.n_levels)]))


def renumber_classes(arrays: TreeArrays, slots: NDArray[np.int32]) -> TreeArrays:
    """`slots` has the new number of each slot. A tree with monotonic constraints must be left at most two classes."""
    leaves, second_share = arrays.leaves, arrays.node_value
    assert isinstance(leaves, ClassLeaves)
    slot = slots[leaves.slot]
    order = _order_runs(slot, leaves.n_entries)
    if second_share is not None and slots.tolist() != [0, 1]:
        second_share = 1 - second_share if len(slots) == 2 else None  # with one class, there was nothing to clip
    leaves = replace(leaves, slot=slot[order], weight=leaves.weight[order])
    return replace(arrays, leaves=leaves, node_value=second_share)


def _order_runs(values: NDArray[np.int32], lengths: NDArray[np.int32]) -> NDArray[np.intp]:
    """The order that sorts each run."""
    runs = np.arange(len(lengths), dtype=np.int64).repeat(lengths)
    return np.argsort(runs << 32 | values, kind="stable")  # one pass, if they are in order already
