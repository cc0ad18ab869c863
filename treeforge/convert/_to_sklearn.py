"""A treeforge tree or forest as a scikit-learn one, through the private state that it pickles."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treeforge._data.kinds import IN_WORDS
from treeforge._data.schema import Schema
from treeforge._estimator.ensemble import Forest
from treeforge._estimator.model import Model
from treeforge._model.tree import Tree
from treeforge._training.fitted import Classes
from treeforge._training.plan import count_features
from treeforge.convert._counterparts import pair_classes, shared_arguments
from treeforge.convert._float32 import find_impossible_split
from treeforge.convert._sklearn_nodes import BITSET_SPLIT
from treeforge.convert._source import leaf_votes, name_feature, read_fitted

_MAX_CATEGORIES = 256


def to_sklearn(model: Model) -> Any:
    """Return a fitted tree or forest as the scikit-learn estimator of the same name.

    It predicts the same for all inputs that float32 holds exactly; scikit-learn rounds any others. Refused with a
    ValueError are a split that float32 cannot make, a column of dates or times, and categories with more than 256
    levels or before scikit-learn 1.10.
    """
    fitted, theirs_of = read_fitted(model, "to_sklearn"), pair_classes("to_sklearn")
    schema, kind = fitted.schema, next(theirs_of[base] for base in type(model).__mro__ if base in theirs_of)
    levels = _categorical_levels(schema, "categorical_features" in kind().get_params())
    counts = np.full(schema.n_features, -1, np.intp)
    counts[list(levels)] = list(map(len, levels.values()))

    def make(source: Model, kind: Any, classes: Classes | None) -> Any:
        """An estimator with all that trees and forests have in common."""
        target = kind(**_translate_arguments(source, kind, counts))
        target.n_features_in_, target.n_outputs_ = schema.n_features, fitted.trees[0].n_outputs
        if classes:
            target.classes_, target.n_classes_ = deepcopy(source.classes_), source.n_classes_  # type: ignore[attr-defined]
        if hasattr(target, "categorical_features"):
            target.is_categorical_, target._categorical_counts = (counts >= 0, counts) if levels else (None, None)
            target._preprocessor = target._categorical_encoder = None
        return target

    def make_tree(source: Model, kind: Any, hard_voting: bool) -> Any:
        state = source._fitted
        target = make(source, kind, state.classes)
        target.max_features_ = count_features(state.tree_arguments["max_features"], schema.n_features)
        target.tree_ = _write_nodes(state.trees[0]._blank(), schema, levels, counts, hard_voting)
        return target

    if isinstance(model, Forest):
        converted = make(model, kind, fitted.classes).set_params(n_estimators=len(fitted.trees))
        converted.estimator_, member_kind = converted.estimator, type(converted.estimator)
        converted.estimators_ = [make_tree(member, member_kind, model._hard_voting) for member in model.estimators_]
    else:
        converted = make_tree(model, kind, False)
    if schema.names is not None:
        converted.feature_names_in_ = schema.names.copy()
    if levels:
        _add_encoder(converted, levels, counts)
    return converted


def _categorical_levels(schema: Schema, supported: bool) -> dict[int, NDArray[Any]]:
    """Ordered levels too become categories, so that scikit-learn takes the table as treeforge does."""
    levels = {}
    for position, feature in sorted(schema.encoded.items()):
        refusal = f"to_sklearn cannot convert {name_feature(schema, position)}"
        if feature.kind not in ("number", "text", "bytes", "empty"):
            raise ValueError(f"{refusal}: it holds {IN_WORDS[feature.kind]}. Turn them into numbers, and fit again.")
        if feature.levels is None:
            continue
        if not supported:
            raise ValueError(f"{refusal}: it is categorical, which needs scikit-learn 1.10 or later.")
        if len(feature.levels) > _MAX_CATEGORIES:
            raise ValueError(
                f"{refusal}: it has {len(feature.levels)} levels, and scikit-learn's sets hold {_MAX_CATEGORIES}."
            )
        levels[position] = feature.levels
    return levels


def _translate_arguments(source: Model, kind: Any, counts: NDArray[np.intp]) -> dict[str, Any]:
    arguments = deepcopy(shared_arguments(source, kind))
    if "categorical_features" in arguments:
        arguments["categorical_features"] = counts >= 0 if counts.max() >= 0 else None
    if arguments["criterion"] == "friedman_mse":
        arguments["criterion"] = "squared_error"
    if isinstance(arguments["random_state"], np.random.Generator):
        arguments["random_state"] = np.random.RandomState(arguments["random_state"].bit_generator)
    return arguments


def _write_nodes(
    tree: Tree, schema: Schema, levels: Mapping[int, NDArray[Any]], counts: NDArray[np.intp], hard_voting: bool
) -> Any:
    from sklearn.tree import _tree

    if (node := find_impossible_split(tree)) is not None:
        raise ValueError(
            f"to_sklearn cannot convert the split of {name_feature(schema, tree.feature[node])} at "
            f"{tree.threshold[node]}: scikit-learn rounds X to float32, which has no value on one side of it. Shift "
            "or scale that column, or fit on float32."
        )
    nodes = np.zeros(tree.node_count, _tree.NODE_DTYPE)
    nodes["left_child"], nodes["right_child"] = tree.children_left, tree.children_right
    for name in ("feature", "threshold", "impurity", "n_node_samples", "weighted_n_node_samples", "missing_go_to_left"):
        nodes[name] = getattr(tree, name)
    values = tree.value.copy()
    values[tree._leaves] = leaf_votes(tree, hard_voting)

    shape: list[Any] = [tree.n_features, tree.n_classes.copy(), tree.n_outputs]
    if "split_kind" in _tree.NODE_DTYPE.names:
        shape.append(counts)
        nodes["split_kind"][tree._leaves] = -1
        _write_sets(nodes, tree, levels)
    target = _tree.Tree(*shape)
    target.__setstate__({"max_depth": tree.max_depth, "node_count": len(nodes), "nodes": nodes, "values": values})
    return target


def _write_sets(nodes: NDArray[Any], tree: Tree, levels: Mapping[int, NDArray[Any]]) -> None:
    for position, values in levels.items():
        splits = np.flatnonzero(tree.feature == position)
        goes_left = np.arange(len(values)) <= tree.threshold[splits, None]
        for row, node in zip(goes_left, splits.tolist(), strict=True):
            if np.isnan(tree.threshold[node]):
                row[:] = tree.missing_go_to_left[node]
                row[tree._get_listed_levels(node)] ^= True
        bits = np.pad(goes_left[:, np.argsort(values)], [(0, 0), (0, _MAX_CATEGORIES - len(values))])
        nodes["left_cat_bitset"][splits] = np.ascontiguousarray(np.packbits(bits, axis=1, bitorder="little")).view(
            "<u4"
        )
        nodes["split_kind"][splits], nodes["threshold"][splits] = BITSET_SPLIT, -np.inf


def _add_encoder(target: Any, levels: Mapping[int, NDArray[Any]], counts: NDArray[np.intp]) -> None:
    """Let scikit-learn build its encoder on a row of zeros, then give that the real levels and names."""
    target._preprocess_X(np.zeros((1, len(counts))), reset=True)
    target._categorical_encoder.categories_ = list(map(np.sort, levels.values()))
    target._categorical_counts = counts
    if hasattr(target, "feature_names_in_"):
        for name, mask in (("categorical", counts >= 0), ("numerical", counts < 0)):
            target._preprocessor.named_transformers_[name].feature_names_in_ = target.feature_names_in_[mask]
