"""A treeforge tree or forest as a scikit-learn one, through the private state that it pickles."""

import warnings
from collections.abc import Mapping
from copy import deepcopy
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treeforge._data.kinds import IN_WORDS
from treeforge._data.schema import Schema
from treeforge._data.tables import order_by_feature
from treeforge._estimators.base import Model, fitted_of
from treeforge._estimators.base_forest import Forest
from treeforge._model.fitted import Fitted
from treeforge._model.task import Task
from treeforge._model.tree import Tree
from treeforge.convert._counterparts import pair_classes, shared_arguments
from treeforge.convert._float32 import find_impossible_split
from treeforge.convert._sklearn_nodes import BITSET_SPLIT

Levels: TypeAlias = Mapping[int, NDArray[Any]]  # of each categorical feature, by its position

_MAX_CATEGORIES = 256


def to_sklearn(model: Model) -> Any:
    """Return a fitted tree or forest as the scikit-learn estimator of the same name.

    It predicts the same for all inputs that float32 holds exactly; scikit-learn rounds any others. Refused with a
    ValueError are a split that float32 cannot make, a column of dates, times or intervals, and categories with more
    than 256 levels or before scikit-learn 1.10.
    """
    fitted, theirs_of = fitted_of(model, "to_sklearn"), pair_classes("to_sklearn")
    kind = next((theirs_of[base] for base in type(model).__mro__ if base in theirs_of), None)
    if kind is None:
        raise TypeError(f"to_sklearn cannot convert a {type(model).__name__}: only classifiers and regressors.")
    levels = _categorical_levels(fitted.schema, "categorical_features" in kind().get_params())
    if isinstance(model, Forest):
        converted = _make_estimator(model, fitted, kind, levels).set_params(n_estimators=len(fitted.trees))
        converted.estimator_, member_kind = converted.estimator, type(converted.estimator)
        converted.estimators_ = [_make_tree(member, member_kind, levels, fitted.task) for member in model]
    else:
        converted = _make_tree(model, kind, levels, fitted.task)
    if fitted.schema.names is not None:
        converted.feature_names_in_ = fitted.schema.names.copy()
    if levels:
        _add_encoder(converted, levels)
        warnings.warn(
            f"This model has categories, first {fitted.schema.describe(min(levels))}. scikit-learn predicts right from "
            "it, but shap and treelite misread its categorical splits, and give wrong values without an error. Use "
            "treeforge.explain.shap_values to explain it, and to_onnx to deploy it. scikit-learn finds a level only as "
            "features_ lists it, so pass it enums, UUIDs and numbers among text as strings.",
            stacklevel=2,
        )
    return converted


def _make_estimator(source: Model, fitted: Fitted, kind: Any, levels: Levels) -> Any:
    """An estimator with all that fitted trees and forests have in common."""
    counts, classes = _count_levels(levels, fitted.schema.n_features), fitted.task.classes
    target = kind(**_translate_arguments(source, kind, fitted.schema))
    target.n_features_in_, target.n_outputs_ = fitted.schema.n_features, fitted.task.n_outputs
    if len(classes) == 1:
        target.classes_, target.n_classes_ = classes[0].copy(), len(classes[0])
    elif classes:
        # scikit-learn would cast the predictions of all outputs to the type of the first one's labels.
        dtype = np.result_type(*classes) if len({labels.dtype.kind for labels in classes}) == 1 else object
        target.classes_, target.n_classes_ = [labels.astype(dtype) for labels in classes], list(map(len, classes))
    if hasattr(target, "categorical_features"):
        target.is_categorical_, target._categorical_counts = (counts >= 0, counts) if levels else (None, None)
        target.categorical_features = deepcopy(target.is_categorical_)
        target._preprocessor = target._categorical_encoder = None
    return target


def _make_tree(source: Model, kind: Any, levels: Levels, task: Task) -> Any:
    """`task` says how the leaves vote, which for a member is the forest's matter."""
    fitted = fitted_of(source, "to_sklearn")
    target = _make_estimator(source, fitted, kind, levels)
    target.max_features_ = fitted.tree_arguments.count_features(fitted.schema.n_features)
    target.tree_ = _write_nodes(fitted, task, levels)
    return target


def _count_levels(levels: Levels, n_features: int) -> NDArray[np.intp]:
    """For each feature; -1 for one that is not categorical."""
    counts = np.full(n_features, -1, np.intp)
    counts[list(levels)] = list(map(len, levels.values()))
    return counts


def _categorical_levels(schema: Schema, supported: bool) -> Levels:
    """Ordered levels too become categories, so that scikit-learn takes the table as treeforge does."""
    levels = {}
    for position, feature in sorted(schema.encoded.items()):
        refusal = f"to_sklearn cannot convert {schema.describe(position)}"
        if feature.kind not in ("number", "text", "bytes", "empty"):
            raise ValueError(f"{refusal}: it holds {IN_WORDS[feature.kind]}. Turn them into numbers, and fit again.")
        if feature.levels is None:
            continue
        if feature.kind == "text" and feature.spellings.has_intervals:  # the model keeps their text, not the objects
            raise ValueError(
                f"{refusal}: its levels are intervals, which scikit-learn would not find. Give the bins other labels, "
                "as pandas.cut does with labels=, and fit again."
            )
        if not supported:
            raise ValueError(f"{refusal}: it is categorical, which needs scikit-learn 1.10 or later.")
        if len(feature.levels) > _MAX_CATEGORIES:
            raise ValueError(
                f"{refusal}: it has {len(feature.levels)} levels, and scikit-learn's sets hold {_MAX_CATEGORIES}."
            )
        levels[position] = feature.levels
    return levels


def _translate_arguments(source: Model, kind: Any, schema: Schema) -> dict[str, Any]:
    arguments = deepcopy(shared_arguments(source, kind))
    if arguments["criterion"] == "friedman_mse":
        arguments["criterion"] = "squared_error"
    if isinstance(arguments.get("monotonic_cst"), dict):
        arguments["monotonic_cst"] = order_by_feature("monotonic_cst", arguments["monotonic_cst"], schema, 0)
    if isinstance(arguments["random_state"], np.random.Generator):
        arguments["random_state"] = np.random.RandomState(arguments["random_state"].bit_generator)
    return arguments


def _write_nodes(fitted: Fitted, task: Task, levels: Levels) -> Any:
    from sklearn.tree import _tree

    record, tree, schema = fitted.trees[0], fitted.view(), fitted.schema
    if (node := find_impossible_split(record)) is not None:
        raise ValueError(
            f"to_sklearn cannot convert the split of {schema.describe(tree.feature[node])} at "
            f"{tree.threshold[node]}: scikit-learn rounds X to float32, which has no value on one side of it. Shift "
            "or scale that column, or fit on float32."
        )
    nodes = np.zeros(tree.node_count, _tree.NODE_DTYPE)
    nodes["left_child"], nodes["right_child"] = tree.children_left, tree.children_right
    for name in ("feature", "threshold", "impurity", "n_node_samples", "weighted_n_node_samples", "missing_go_to_left"):
        nodes[name] = getattr(tree, name)
    values, leaves = tree.value.copy(), record.leaf_nodes()
    outputs, slots = np.nonzero(np.arange(tree.max_n_classes) < tree.n_classes[:, None])
    values[leaves[:, None], outputs, slots] = task.tabulate_votes(record)

    shape: list[Any] = [tree.n_features, tree.n_classes.copy(), tree.n_outputs]
    if "split_kind" in _tree.NODE_DTYPE.names:
        shape.append(_count_levels(levels, tree.n_features))
        nodes["split_kind"][leaves] = -1
        _write_sets(nodes, record, levels)
    target = _tree.Tree(*shape)
    target.__setstate__({"max_depth": tree.max_depth, "node_count": len(nodes), "nodes": nodes, "values": values})
    return target


def _write_sets(nodes: NDArray[Any], tree: Tree, levels: Levels) -> None:
    routing = tree.routing
    is_categorical = tree.spread(routing.is_categorical, tree.split_nodes())
    listed_at = np.repeat(np.flatnonzero(is_categorical), routing.n_levels)
    for position, values in levels.items():
        splits, own = np.flatnonzero(routing.feature == position), routing.feature[listed_at] == position
        thresholds, missing_left = nodes["threshold"][splits, None], nodes["missing_go_to_left"][splits, None] > 0
        goes_left = np.where(is_categorical[splits, None], missing_left, np.arange(len(values)) <= thresholds)
        goes_left[np.searchsorted(splits, listed_at[own]), routing.levels[own]] ^= True
        bits = np.zeros((len(splits), _MAX_CATEGORIES), bool)
        bits[:, : len(values)] = goes_left[:, np.argsort(values)]  # scikit-learn numbers them in sorted order
        nodes["left_cat_bitset"][splits] = np.packbits(bits, axis=1, bitorder="little").view("<u4")
        nodes["split_kind"][splits], nodes["threshold"][splits] = BITSET_SPLIT, -np.inf


def _add_encoder(target: Any, levels: Levels) -> None:
    """Let scikit-learn build its encoder on a row of zeros, then give that the real levels and names."""
    counts = _count_levels(levels, target.n_features_in_)
    target._preprocess_X(np.zeros((1, len(counts))), reset=True)
    target._categorical_encoder.categories_ = list(map(np.sort, levels.values()))
    target._categorical_counts = counts
    if hasattr(target, "feature_names_in_"):
        for name, mask in (("categorical", counts >= 0), ("numerical", counts < 0)):
            target._preprocessor.named_transformers_[name].feature_names_in_ = target.feature_names_in_[mask]
