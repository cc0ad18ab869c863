"""The operators that take each row to its leaf in each tree, and average what the leaves predict."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.tree.arrays import Routing
from treeforge._model.fitted import Fitted
from treeforge._model.task import Task
from treeforge._model.tree import Tree
from treeforge._model.view import TreeView
from treeforge.convert._onnx_graph import Graph

# onnxruntime loads a tree by recursion, and 12,000 levels overflow a stack of 8 MB.
MAX_DEPTH = 10_000
_LEAST_BYTES_PER_LEAF = 35  # with its split
_AT_MOST, _LESS, _MEMBER = 0, 1, 6
_TENSORS = {"nodes_modes": np.uint8, "nodes_splits": np.float64, "membership_values": np.float64}

# onnxruntime takes a root for a leaf if its children have the same number, even if one is a leaf and one a split.
# Two unused leaves keep the numbers apart.
_SPARE_LEAVES = 2


def add_trees(graph: Graph, X: str, fitted: Fitted, column_of: NDArray[np.intp]) -> str:
    """Return the mean of the trees, with the outputs' classes side by side. `column_of` locates each feature in X."""
    trees = fitted.trees
    votes, vote_of_leaf = _distinct_votes(graph, trees, fitted.task)
    # A leaf of TreeEnsemble has a single weight, so it gives its own number, in a target for each tree. That of its
    # vote would not do: onnxruntime merges branches with equal weights even if their missing values go different ways.
    leaves = graph.cast(graph.add("TreeEnsemble", X, **_describe_trees(fitted, column_of)), np.int32)
    scale = 0.5 ** (len(trees) - 1).bit_length()  # costs no digit, and no sum overflows
    chosen = graph.add("Gather", votes * scale, graph.add("Gather", vote_of_leaf, leaves))
    # Unlike ReduceSum, CumSum adds in the trees' order, so that close races between classes end as in treeforge.
    totals = graph.add("Gather", graph.add("CumSum", chosen, 1), -1, axis=1)
    return graph.add("Div", totals, len(trees) * scale)


def _distinct_votes(graph: Graph, trees: Sequence[Tree], task: Task) -> tuple[NDArray[np.float64], NDArray[np.int32]]:
    """The distinct predictions of the leaves, and the number of each leaf's among them.

    A model that is far too large is refused here, before its description can fill the memory.
    """
    n_bytes = sum(_LEAST_BYTES_PER_LEAF * tree.n_leaves + 8 * len(tree.routing.levels) for tree in trees)
    width = 8 * task.n_slots
    number_of: dict[bytes, int] = {}
    numbers = [0] * _SPARE_LEAVES
    for tree in trees:
        votes = task.tabulate_votes(tree)
        numbers += [number_of.setdefault(vote, len(number_of)) for vote in votes.view(f"V{width}")[:, 0].tolist()]
        graph.require_room(n_bytes + width * len(number_of))
    return np.frombuffer(b"".join(number_of)).reshape(len(number_of), -1), np.array(numbers, np.int32)


def _describe_trees(fitted: Fitted, column_of: NDArray[np.intp]) -> dict[str, Any]:
    parts: dict[str, list[Any]] = defaultdict(list, leaf_targetids=[[0] * _SPARE_LEAVES])
    trees, n_splits, n_leaves = fitted.trees, 0, _SPARE_LEAVES
    for index, tree in enumerate(trees):
        if (view := fitted.view(index)).max_depth > MAX_DEPTH:
            raise ValueError(
                f"to_onnx cannot convert a tree of depth {view.max_depth:,}: onnxruntime can crash on loading one "
                f"deeper than {MAX_DEPTH:,}. Set max_depth, and fit again."
            )
        if tree.n_leaves == 1:
            of_tree = _describe_lone_leaf(n_leaves)
        else:
            of_tree = _describe_splits(tree.routing, view, column_of, n_splits, n_leaves)
        for name, values in (of_tree | {"tree_roots": [n_splits], "leaf_targetids": [index] * tree.n_leaves}).items():
            parts[name].append(values)
        n_splits, n_leaves = n_splits + len(of_tree["nodes_modes"]), n_leaves + tree.n_leaves
    joined = {name: np.concatenate(values) for name, values in parts.items()}
    return {"n_targets": len(trees), "leaf_weights": np.arange(n_leaves, dtype=np.float64)} | {
        name: values.astype(_TENSORS[name]) if name in _TENSORS else values.astype(np.int64).tolist()
        for name, values in joined.items()
        if len(values)
    }


def _describe_lone_leaf(leaf: int) -> dict[str, Any]:
    """A split that every value passes. With the leaf on both sides, onnxruntime 1.24 to 1.29 picks another leaf."""
    return {
        "nodes_featureids": [0],
        "nodes_modes": [_AT_MOST],
        "nodes_splits": [np.inf],
        "nodes_missing_value_tracks_true": [True],
        "nodes_truenodeids": [leaf],
        "nodes_trueleafs": [True],
        "nodes_falsenodeids": [0],  # a spare one
        "nodes_falseleafs": [True],
    }


def _describe_splits(
    routing: Routing, tree: TreeView, column_of: NDArray[np.intp], first_split: int, first_leaf: int
) -> dict[str, Any]:
    is_leaf = tree.children_right < 0
    splits = np.flatnonzero(~is_leaf)
    left, right = tree.children_left[splits], tree.children_right[splits]
    thresholds, missing_left = tree.threshold[splits], tree.missing_go_to_left[splits] > 0

    # The members of a set are the listed levels, so missing values take its false branch. An empty set is `x < -inf`.
    is_set = routing.is_categorical
    modes = np.full(len(splits), _AT_MOST)
    modes[is_set] = np.where(routing.n_levels > 0, _MEMBER, _LESS)
    set_ends = np.cumsum(routing.n_levels[routing.n_levels > 0])
    true, false = np.where(is_set & missing_left, [right, left], [left, right])

    number = np.where(is_leaf, first_leaf + np.cumsum(is_leaf), first_split + np.cumsum(~is_leaf)) - 1
    return {
        "nodes_featureids": column_of[tree.feature[splits]],
        "nodes_modes": modes,
        "nodes_splits": np.where(is_set, -np.inf, thresholds),
        "nodes_missing_value_tracks_true": missing_left & ~is_set,
        "nodes_truenodeids": number[true],
        "nodes_trueleafs": is_leaf[true],
        "nodes_falsenodeids": number[false],
        "nodes_falseleafs": is_leaf[false],
        "membership_values": np.insert(routing.levels.astype(np.float64), set_ends, np.nan),
    }
