"""Minimal cost-complexity pruning: the smallest subtree that minimises impurity + alpha * leaves."""

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.tree.arrays import LEAF, ClassLeaves, Routing, TreeArrays, ValueLeaves
from treeforge._kernels.tree.preorder import add_up
from treeforge._kernels.tree.weakest_links import find_cuts
from treeforge._model.tree import Tree


def pruning_path(tree: Tree) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The alpha of each cut, ascending from zero for the whole tree, and the impurity of the leaves after it."""
    _, alphas, gains = find_cuts(tree.children_right, tree._compute_gains())
    order = np.argsort(alphas, kind="stable")
    whole = (tree._shares * tree.impurity)[tree._leaves].sum()
    return np.append(0.0, alphas[order]), np.cumsum(np.append(whole, gains[order]))


def prune(tree: Tree, ccp_alpha: float) -> TreeArrays:
    """Make every cut whose alpha is at most `ccp_alpha`. As in scikit-learn, zero means no pruning."""
    arrays = tree.arrays
    if ccp_alpha == 0:
        return arrays
    tops, alphas, _ = find_cuts(tree.children_right, tree._compute_gains())
    cuts = tops[alphas <= ccp_alpha]
    kept = ~_find_descendants(tree, cuts)
    feature = arrays.routing.feature.copy()
    feature[cuts] = LEAF
    is_leaf = kept & (feature == LEAF)
    return TreeArrays(
        _keep_splits(arrays.routing, feature[kept], (kept & ~is_leaf)[tree._splits]),
        _merge_leaves(tree, is_leaf),
        None if arrays.node_value is None else arrays.node_value[kept],
        None if arrays.node_impurity is None else arrays.node_impurity[kept],
    )


def _find_descendants(tree: Tree, ancestors: NDArray[np.intp]) -> NDArray[np.bool_]:
    """In preorder a node's descendants are the run that follows it."""
    sizes = np.ones(tree.node_count)
    add_up(tree.children_right, sizes[:, None])
    run_ends = np.zeros(tree.node_count, np.intp)
    run_ends[ancestors + 1] = ancestors + sizes[ancestors]
    return np.arange(tree.node_count) < np.maximum.accumulate(run_ends)


def _keep_splits(routing: Routing, feature: NDArray[np.int32], kept: NDArray[np.bool_]) -> Routing:
    kept_sets = kept[np.isnan(routing.threshold)]
    levels = routing.levels[np.repeat(kept_sets, routing.n_levels)]
    return Routing(feature, routing.threshold[kept], routing.missing_left[kept], routing.n_levels[kept_sets], levels)


def _merge_leaves(tree: Tree, is_leaf: NDArray[np.bool_]) -> ClassLeaves | ValueLeaves:
    leaves = tree.arrays.leaves
    n_rows = tree.n_node_samples[is_leaf].astype(np.int32)
    if isinstance(leaves, ValueLeaves):
        value = tree.value[:, :, 0] if tree._criterion == "absolute_error" else tree._means
        return ValueLeaves(n_rows, tree.weighted_n_node_samples[is_leaf], value[is_leaf], tree.impurity[is_leaf])
    n_slots = int(tree.n_classes.sum())
    new_leaf = np.repeat(np.cumsum(is_leaf)[tree._leaves] - 1, leaves.n_entries)
    entries, new_entry = np.unique(new_leaf * n_slots + leaves.slot, return_inverse=True)
    n_entries, slot = np.bincount(entries // n_slots), entries % n_slots
    weight = np.bincount(new_entry, leaves.weight).astype(np.float64, copy=False)
    return ClassLeaves(n_rows, n_entries.astype(np.int32), slot.astype(np.int32), weight)
