"""Minimal cost-complexity pruning: the smallest subtree that minimises impurity + alpha * leaves."""

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.tree.arrays import LEAF, Routing
from treeforge._kernels.tree.weakest_links import find_cuts
from treeforge._model.task import Task, shares_of
from treeforge._model.tree import Tree


def pruning_path(tree: Tree, task: Task) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The alpha of each cut, ascending from zero for the whole tree, and the impurity of the leaves after it."""
    _, alphas, gains = find_cuts(tree.right_children(), task.node_gains(tree))
    order, weights = np.argsort(alphas, kind="stable"), task.weigh_nodes(tree)
    whole = (shares_of(weights) * task.node_impurities(tree))[tree.leaf_nodes()].sum()
    return np.append(0.0, alphas[order]), np.cumsum(np.append(whole, gains[order]))


def prune(tree: Tree, task: Task, ccp_alpha: float) -> Tree:
    """Make every cut whose alpha is at most `ccp_alpha`. As in scikit-learn, zero means no pruning."""
    if ccp_alpha == 0:
        return tree
    tops, alphas, _ = find_cuts(tree.right_children(), task.node_gains(tree))
    cuts = tops[alphas <= ccp_alpha]
    kept = ~_find_descendants(tree, cuts)
    feature = tree.routing.feature.copy()
    feature[cuts] = LEAF
    is_leaf = kept & (feature == LEAF)
    return Tree(
        tree.criterion,
        keep_splits(tree.routing, feature[kept], (kept & ~is_leaf)[tree.split_nodes()]),
        task.merge_leaves(tree, is_leaf),
        None if tree.node_value is None else tree.node_value[kept],
        None if tree.node_impurity is None else tree.node_impurity[kept],
    )


def _find_descendants(tree: Tree, ancestors: NDArray[np.intp]) -> NDArray[np.bool_]:
    """In preorder a node's descendants are the run that follows it."""
    run_ends = np.zeros(tree.n_nodes, np.intp)
    run_ends[ancestors + 1] = ancestors + 2 * tree.count_leaves()[ancestors] - 1
    return np.arange(tree.n_nodes) < np.maximum.accumulate(run_ends)


def keep_splits(routing: Routing, feature: NDArray[np.int32], kept: NDArray[np.bool_]) -> Routing:
    """`feature` is that of each node that is left, and `kept` says which of the splits are."""
    kept_sets = kept[routing.is_categorical]
    levels = routing.levels[np.repeat(kept_sets, routing.n_levels)]
    return Routing(feature, routing.threshold[kept], routing.missing_left[kept], routing.n_levels[kept_sets], levels)
