"""What the converters read from a treeforge model."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.schema import Schema
from treeforge._estimator.model import Model
from treeforge._kernels.tree.arrays import ClassLeaves
from treeforge._model.tree import Tree
from treeforge._training.fitted import Fitted


def read_fitted(model: Any, converter: str) -> Fitted:
    if not isinstance(model, Model):
        kind = type(model)
        raise TypeError(
            f"{converter} takes a fitted treeforge tree or forest, not a {kind.__module__}.{kind.__name__}."
        )
    return model._fitted


def name_feature(schema: Schema, position: int) -> str:
    return f"feature {int(position) if schema.columns is None else schema.columns[position]!r}"


def leaf_votes(tree: Tree, hard_voting: bool) -> NDArray[np.float64]:
    """What each leaf predicts, of shape (leaves, outputs, classes), to the last bit as the predictor has it."""
    leaves = tree.arrays.leaves
    if not isinstance(leaves, ClassLeaves):
        return (leaves.value if tree.arrays.node_value is None else tree.arrays.node_value[tree._leaves])[:, :, None]
    if tree.arrays.node_value is not None:
        weights = tree.value[tree._leaves]
    else:
        is_class = np.arange(tree.max_n_classes) < tree.n_classes[:, None]
        weights = np.zeros((tree.n_leaves, *is_class.shape))
        outputs, classes = np.argwhere(is_class)[leaves.slot].T
        weights[np.repeat(np.arange(tree.n_leaves), leaves.n_entries), outputs, classes] = leaves.weight
    if hard_voting:
        weights = (weights.argmax(axis=2, keepdims=True) == np.arange(tree.max_n_classes)).astype(np.float64)
    totals: NDArray[np.float64] = weights.cumsum(axis=2)[:, :, -1:]  # `sum` would add in another order
    return weights / totals
