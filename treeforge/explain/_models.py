"""What the explanations read from a model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.schema import Schema
from treeforge._estimator.model import Model
from treeforge._kernels.tree.arrays import ClassLeaves
from treeforge._model.tree import Tree
from treeforge._training.fitted import Fitted


def fitted_state(model: Any, function: str) -> Fitted:
    if not isinstance(model, Model):
        raise TypeError(
            f"{function} takes a treeforge model, not {type(model).__module__}.{type(model).__name__}. "
            "treeforge.convert.from_sklearn converts scikit-learn's."
        )
    return model._fitted


def name_features(schema: Schema) -> list[str]:
    return [f"x{index}" for index in range(schema.n_features)] if schema.names is None else schema.names.tolist()


def leaf_values(tree: Tree) -> NDArray[np.float64]:
    """What a regression tree predicts, of shape (leaves, outputs)."""
    leaves, given = tree.arrays.leaves, tree.arrays.node_value
    assert not isinstance(leaves, ClassLeaves)
    return leaves.value if given is None else given[tree._leaves]


def leaf_shares(tree: Tree) -> tuple[NDArray[np.intp], NDArray[np.int32], NDArray[np.float64]]:
    """What a classification tree predicts, without the zeros: the leaf, slot and probability of each entry."""
    slot, weight, starts = _class_weights(tree)
    sizes = np.diff(starts, append=len(slot))
    leaf = np.repeat(np.arange(len(starts)) // tree.n_outputs, sizes)
    return leaf, slot, weight / np.repeat(np.add.reduceat(weight, starts), sizes)


def leaf_winners(tree: Tree) -> NDArray[np.int32]:
    """The slot of the first heaviest class, of shape (leaves, outputs)."""
    slot, weight, starts = _class_weights(tree)
    if len(starts) < len(slot):
        heaviest = np.repeat(np.maximum.reduceat(weight, starts), np.diff(starts, append=len(slot)))
        slot = np.minimum.reduceat(np.where(weight == heaviest, slot, slot.max()), starts)
    return slot.reshape(tree.n_leaves, -1)


def _class_weights(tree: Tree) -> tuple[NDArray[np.int32], NDArray[np.float64], NDArray[np.intp]]:
    """Slots and weights, and where the run for each output of each leaf starts."""
    leaves, given = tree.arrays.leaves, tree.arrays.node_value
    assert isinstance(leaves, ClassLeaves)
    if given is not None and tree.max_n_classes == 2:
        second = given[tree._leaves]
        slot = np.tile(np.arange(2, dtype=np.int32), len(second))
        return slot, np.hstack([1 - second, second]).ravel(), np.arange(0, len(slot), 2)
    if tree.n_outputs == 1:
        return leaves.slot, leaves.weight, np.cumsum(leaves.n_entries, dtype=np.intp) - leaves.n_entries
    output = np.repeat(np.arange(tree.n_outputs), tree.n_classes)[leaves.slot]
    return leaves.slot, leaves.weight, np.flatnonzero(np.diff(output, prepend=-1))
