"""Reads the nodes of one scikit-learn tree."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.tree.arrays import ClassLeaves, Routing, ValueLeaves
from treeforge._model.task import Task
from treeforge._model.tree import Tree
from treeforge.convert._float32 import absorb_rounding

BITSET_SPLIT, _HASH_SPLIT = 1, 2  # values of a node's `split_kind`, from scikit-learn 1.10 on


def read_nodes(member: Any, task: Task, level_numbers: Mapping[int, NDArray[np.int32]]) -> Tree:
    state = member.tree_.__getstate__()
    order = _preorder(state["nodes"])
    nodes, values = state["nodes"][order], state["values"][order]
    is_leaf, classifies = nodes["left_child"] < 0, task.leaf_type is ClassLeaves
    n_rows, weight = nodes["n_node_samples"][is_leaf].astype(np.int32), nodes["weighted_n_node_samples"][is_leaf]
    if not (weight > 0).all() or (
        classifies and not (values.min() >= 0 and np.allclose(values.sum(axis=2), 1, 1e-9, 0))
    ):
        raise ValueError("from_sklearn cannot convert a tree with negative weights, or whose shares do not sum to 1.")
    if not np.isfinite(values).all():
        raise ValueError("from_sklearn cannot convert a tree whose values are not finite.")
    impurity = np.nan_to_num(nodes["impurity"], posinf=0).clip(0)  # rounding leaves some below zero

    leaves: ClassLeaves | ValueLeaves
    if classifies:
        leaves = _class_leaves(n_rows, weight, values[is_leaf], member.tree_.n_classes)
    else:
        leaves = ValueLeaves(n_rows, weight, values[is_leaf, :, 0], impurity[is_leaf])
    criterion, routing = task.find_criterion(member.criterion), _read_routing(nodes, level_numbers)
    is_clipped = np.any(member.monotonic_cst) and (not classifies or values.shape[2] == 2)
    if not criterion.keeps_nodes and not is_clipped:
        return Tree(criterion.name, routing, leaves)
    given = values[:, :, -1]
    if classifies:  # only the second share is kept, which must not lose the narrowest of leads
        given = np.where(values.argmax(axis=2) == 1, np.maximum(given, np.nextafter(0.5, 1)), given)
    return Tree(criterion.name, routing, leaves, np.ascontiguousarray(given), impurity)


def _preorder(nodes: NDArray[Any]) -> Any:
    """With `max_leaf_nodes`, scikit-learn numbers the nodes in the order in which it made them."""
    from scipy.sparse import csgraph, csr_array

    is_split = nodes["left_child"] >= 0
    children = np.column_stack([nodes["left_child"], nodes["right_child"]])[is_split].ravel().astype(np.int32)
    starts = np.append(0, 2 * np.cumsum(is_split)).astype(np.int32)
    graph = csr_array((np.ones(len(children)), children, starts), shape=(len(nodes), len(nodes)))
    return csgraph.depth_first_order(graph, 0, return_predecessors=False)


def _read_routing(nodes: NDArray[Any], level_numbers: Mapping[int, NDArray[np.int32]]) -> Routing:
    splits = nodes[nodes["left_child"] >= 0]
    is_categorical = np.isin(splits["feature"], list(level_numbers))
    n_levels, levels = _list_levels(splits[is_categorical], level_numbers)
    return Routing(
        feature=nodes["feature"].astype(np.int32),
        threshold=np.where(is_categorical, np.nan, absorb_rounding(splits["threshold"])),
        missing_left=splits["missing_go_to_left"].astype(np.uint8),
        n_levels=n_levels,
        levels=levels,
    )


def _list_levels(
    splits: NDArray[Any], level_numbers: Mapping[int, NDArray[np.int32]]
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """How many levels each categorical split sends away from the missing values, and those levels, run after run."""
    found = [np.empty(0, np.int64)]  # a split's number in the upper half, and a level's in the lower
    for position, numbers in level_numbers.items():
        (own,) = np.nonzero(splits["feature"] == position)
        rows, categories = np.nonzero(_goes_left(splits[own], len(numbers)) != splits["missing_go_to_left"][own, None])
        found.append(own[rows] << 32 | numbers[categories])
    pairs = np.sort(np.concatenate(found))
    return np.bincount(pairs >> 32, minlength=len(splits)).astype(np.int32), pairs.astype(np.int32)


def _goes_left(splits: NDArray[Any], n_categories: int) -> NDArray[Any]:
    """For each split and category, 1 or 0. A random split keeps no set, only the seed of a hash (lowbias32)."""
    words, categories = splits["left_cat_bitset"], np.arange(n_categories, dtype=np.uint32)
    is_hash, bits = splits["split_kind"] == _HASH_SPLIT, np.empty((len(splits), n_categories), np.uint32)
    mixed = categories ^ words[is_hash, :1]
    mixed = (mixed ^ mixed >> 16) * np.uint32(0x7FEB352D)
    mixed = (mixed ^ mixed >> 15) * np.uint32(0x846CA68B)
    bits[is_hash] = mixed ^ mixed >> 16
    bits[~is_hash] = words[~is_hash].take(categories // 32, axis=1, mode="clip") >> categories % 32
    return bits & 1


def _class_leaves(
    n_rows: NDArray[np.int32], totals: NDArray[np.float64], shares: NDArray[np.float64], n_classes: NDArray[np.intp]
) -> ClassLeaves:
    """The weights that the shares came from: exactly if they were whole, else to an ulp or two."""
    weights = shares * totals[:, None, None]
    whole = np.rint(weights)
    weights = np.where(whole / totals[:, None, None] == shares, whole, weights)
    winners = shares.argmax(axis=2)  # rounding must not turn a narrow lead into a tie
    while (lost := (weights / weights.cumsum(axis=2)[:, :, -1:]).argmax(axis=2) != winners).any():
        narrow_leads = (*np.nonzero(lost), winners[lost])
        weights[narrow_leads] = np.nextafter(weights[narrow_leads], np.inf)
    by_slot = weights[:, np.arange(shares.shape[2]) < n_classes[:, None]]
    leaves, slots = np.nonzero(by_slot)
    return ClassLeaves(n_rows, np.bincount(leaves).astype(np.int32), slots.astype(np.int32), by_slot[leaves, slots])
