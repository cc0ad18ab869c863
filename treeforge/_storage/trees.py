"""Trees as plain data, and back. Each array is joined over all trees, so a small tree costs little.

The kernels trust `TreeArrays`, so the way back checks all that _model/arrays.py says of them.
"""

from collections.abc import Sequence
from dataclasses import fields
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treeforge._kernels.table.layout import MAX_CLASSES, MAX_ROWS
from treeforge._kernels.tree.arrays import LEAF, ClassLeaves, LeafTargets, Routing, TreeArrays, ValueLeaves
from treeforge._model.tree import Tree
from treeforge._storage.checks import require, whole_number
from treeforge._storage.planes import pack, unpack
from treeforge._training.plan import CLASSIFICATION_CRITERIA, REGRESSION_CRITERIA

Sizes: TypeAlias = NDArray[np.int64]  # one for each tree
Levels: TypeAlias = Sequence[Any] | None

_OPTIONAL = ("node_value", "node_impurity", "targets")


def describe_trees(trees: Sequence[Tree]) -> dict[str, Any]:
    parts = [_name_arrays(tree.arrays) for tree in trees]
    columns = {
        name: np.concatenate([part[name] for part in parts if part[name] is not None] or [[]], axis=None)
        for name in parts[0]
    }
    columns["feature"] -= LEAF  # a zero costs least
    distinct, positions = np.unique(columns["target"].view(np.int64), return_inverse=True)  # the trees share their rows
    columns |= {"target": positions.astype(np.int32), "distinct_targets": distinct.view(np.float64)}
    return {
        "n_outputs": trees[0].n_outputs,
        "trees": [
            {"criterion": tree._criterion, "n_leaves": tree.n_leaves}
            | {name: getattr(tree.arrays, name) is not None for name in _OPTIONAL}
            for tree in trees
        ],
        "n_distinct_targets": len(distinct),
        "columns": {name: pack(column) for name, column in columns.items()},
    }


def _name_arrays(arrays: TreeArrays) -> dict[str, Any]:
    return {
        **{
            field.name: getattr(group, field.name)
            for group in (arrays.routing, arrays.leaves)
            for field in fields(group)
        },
        "node_value": arrays.node_value,
        "node_impurity": arrays.node_impurity,
        "target": arrays.targets and arrays.targets.value,
        "target_weight": arrays.targets and arrays.targets.weight,
    }


def restore_trees(stored: Any, n_features: int, n_classes: tuple[int, ...] | None, levels: Levels) -> tuple[Tree, ...]:
    heads, columns = stored["trees"], stored["columns"]
    require(len(heads) > 0, "it has no trees")
    criteria = (REGRESSION_CRITERIA if n_classes is None else CLASSIFICATION_CRITERIA).values()
    require(all(head["criterion"] in criteria for head in heads), "a tree's criterion is unknown")
    n_outputs = whole_number(stored["n_outputs"], 1, np.inf, "the number of outputs")
    n_leaves = np.array([whole_number(head["n_leaves"], 1, MAX_ROWS, "a tree's number of leaves") for head in heads])

    routings = _restore_routings(columns, n_leaves, n_features, levels)
    n_rows = unpack(columns["n_rows"], int(n_leaves.sum()), np.int32, "n_rows")
    require(n_rows.min() > 0, "a leaf has no rows")
    leaves: Sequence[ClassLeaves | ValueLeaves]
    if n_classes is None:
        leaves = _restore_value_leaves(columns, n_rows, n_leaves, n_outputs)
    else:
        require(len(n_classes) == n_outputs, "the classes do not match the number of outputs")
        require(min(n_classes) > 0 and sum(n_classes) <= MAX_CLASSES, "the number of classes is out of range")
        leaves = _restore_class_leaves(columns, n_rows, n_leaves, n_classes)

    optional = _restore_optional(stored, n_rows, n_leaves, n_classes)
    return tuple(
        Tree(arrays, n_features, n_classes, head["criterion"], levels)
        for arrays, head in zip(map(TreeArrays, routings, leaves, *optional), heads, strict=True)
    )


def _restore_routings(columns: Any, n_leaves: Sizes, n_features: int, levels: Levels) -> list[Routing]:
    n_nodes, n_splits = 2 * n_leaves - 1, n_leaves - 1
    feature = unpack(columns["feature"], int(n_nodes.sum()), np.int32, "feature")
    in_range = feature.min() >= 0 and feature.max() < n_features - LEAF
    feature += LEAF
    require(in_range and not (feature == -1).any(), "a split's feature is out of range")
    is_split = feature != LEAF
    _check_shapes(is_split, n_nodes)

    threshold = unpack(columns["threshold"], int(n_splits.sum()), np.float64, "threshold")
    missing_left = unpack(columns["missing_left"], len(threshold), np.uint8, "missing_left")
    require(missing_left.max(initial=0) <= 1, "missing_left is neither 0 nor 1")

    sets = np.flatnonzero(np.isnan(threshold))
    n_sets = np.diff(sets.searchsorted(np.cumsum(n_splits)), prepend=0)
    n_levels = unpack(columns["n_levels"], len(sets), np.int32, "n_levels")
    require(n_levels.min(initial=0) >= 0, "a split lists a negative number of levels")
    listed = unpack(columns["levels"], int(n_levels.sum()), np.int32, "levels")
    if len(sets):
        require(levels, "a split lists levels, but no feature is categorical")
        limits = np.array([0 if known is None else len(known) for known in levels or ()])
        _check_levels(listed, n_levels, limits[feature.compress(is_split)[sets]])
    by_split = _cut(threshold, n_splits), _cut(missing_left, n_splits)
    by_set = _cut(n_levels, n_sets), _cut(listed, _sum_runs(n_levels, n_sets))
    return list(map(Routing, _cut(feature, n_nodes), *by_split, *by_set))


def _check_shapes(is_split: NDArray[np.bool_], n_nodes: Sizes) -> None:
    """In preorder, a tree ends at the first node where its leaves outnumber its splits."""
    steps = 2 * is_split.view(np.int8) - 1
    ends = np.cumsum(n_nodes) - 1
    steps[ends] += 1
    lead = np.cumsum(steps, dtype=np.int32)  # an overflow would turn it negative
    require(lead.min() >= 0 and not lead[ends].any() and not is_split[ends].any(), "the nodes do not form trees")


def _check_levels(listed: NDArray[np.int32], n_levels: NDArray[np.int32], limits: NDArray[np.int64]) -> None:
    require(limits.all(), "a split lists levels of a feature that is not categorical")
    ends = np.cumsum(n_levels)[n_levels > 0]
    require(_runs_ascend(listed, ends), "a split's levels are not in ascending order")
    in_range = listed.min(initial=0) >= 0 and (listed[ends - 1] < limits[n_levels > 0]).all()
    require(in_range, "a split's level is out of range")


def _restore_class_leaves(
    columns: Any, n_rows: NDArray[np.int32], n_leaves: Sizes, n_classes: tuple[int, ...]
) -> list[ClassLeaves]:
    n_entries = unpack(columns["n_entries"], len(n_rows), np.int32, "n_entries")
    require(n_entries.min() > 0, "a leaf has no class")
    ends = np.cumsum(n_entries, dtype=np.int64)
    slot = unpack(columns["slot"], int(ends[-1]), np.int32, "slot")
    require(slot.min() >= 0 and slot.max() < sum(n_classes), "a leaf's class is out of range")
    require(_runs_ascend(slot, ends), "a leaf's classes are not in ascending order")
    if len(n_classes) > 1:
        output = np.repeat(np.arange(len(n_classes)), n_classes)[slot]
        is_new = np.append(True, output[1:] != output[:-1])
        n_seen = np.add.reduceat(is_new, ends - n_entries, dtype=np.int64)
        require((n_seen == len(n_classes)).all(), "a leaf has no class for one of the outputs")
    sizes = _sum_runs(n_entries, n_leaves)
    by_entry = _cut(slot, sizes), _cut(_restore_weights(columns, "weight", len(slot)), sizes)
    return list(map(ClassLeaves, _cut(n_rows, n_leaves), _cut(n_entries, n_leaves), *by_entry))


def _restore_value_leaves(
    columns: Any, n_rows: NDArray[np.int32], n_leaves: Sizes, n_outputs: int
) -> list[ValueLeaves]:
    weight, value = (
        _restore_weights(columns, "weight", len(n_rows)),
        _restore_values(columns, "value", len(n_rows), n_outputs),
    )
    impurity = unpack(columns["impurity"], len(n_rows), np.float64, "impurity")
    return list(map(ValueLeaves, *(_cut(column, n_leaves) for column in (n_rows, weight, value, impurity))))


def _restore_optional(
    stored: Any, n_rows: NDArray[np.int32], n_leaves: Sizes, n_classes: tuple[int, ...] | None
) -> list[list[Any]]:
    """For each name in `_OPTIONAL`, what each tree has, or None."""
    columns, n_outputs, n_nodes = stored["columns"], stored["n_outputs"], 2 * n_leaves - 1
    flags = has_values, has_impurities, has_targets = [
        np.array([head[name] is True for head in stored["trees"]]) for name in _OPTIONAL
    ]
    require(n_classes in (None, (1,), (2,)) or not has_values.any(), "node_value cannot go with more than two classes")
    require(n_classes is None or not has_targets.any(), "a classifier cannot have targets")
    values = _restore_values(columns, "node_value", int(n_nodes @ has_values), n_outputs)
    require(n_classes is None or ((values >= 0) & (values <= 1)).all(), "node_value is not a share from 0 to 1")
    impurities = unpack(columns["node_impurity"], int(n_nodes @ has_impurities), np.float64, "node_impurity")
    targets = _restore_targets(stored, _sum_runs(n_rows, n_leaves) * has_targets)
    found: list[list[Any]] = [_cut(values, n_nodes * has_values), _cut(impurities, n_nodes * has_impurities), targets]
    return [[part if has else None for part, has in zip(*pair, strict=True)] for pair in zip(found, flags, strict=True)]


def _restore_targets(stored: Any, sizes: Sizes) -> list[LeafTargets]:
    columns, count, n_outputs = stored["columns"], int(sizes.sum()), stored["n_outputs"]
    require(sizes.max() <= MAX_ROWS, "a tree has too many targets")
    distinct = _restore_values(columns, "distinct_targets", stored["n_distinct_targets"], 1)[:, 0]
    positions = unpack(columns["target"], count * n_outputs, np.int32, "target")
    require(((positions >= 0) & (positions < len(distinct))).all(), "a target's position is out of range")
    value, weight = distinct[positions].reshape(count, n_outputs), _restore_weights(columns, "target_weight", count)
    return list(map(LeafTargets, _cut(value, sizes), _cut(weight, sizes)))


def _restore_weights(columns: Any, name: str, count: int) -> NDArray[np.float64]:
    weight = unpack(columns[name], count, np.float64, name)
    require(weight.min(initial=1) > 0 and weight.max(initial=1) < np.inf, f"{name} is not positive and finite")
    return weight


def _restore_values(columns: Any, name: str, count: int, n_outputs: int) -> NDArray[np.float64]:
    values = unpack(columns[name], count * n_outputs, np.float64, name)
    require(np.isfinite(values).all(), f"{name} is not finite")
    return values.reshape(count, n_outputs)


def _runs_ascend(values: NDArray[np.int32], ends: NDArray[np.signedinteger]) -> bool:
    """Whether the values rise strictly within each run. No run is empty."""
    rises = values[1:] > values[:-1]
    rises[ends[:-1] - 1] = True
    return bool(rises.all())


def _sum_runs(values: NDArray[np.int32], sizes: Sizes) -> Sizes:
    sums = np.zeros_like(sizes)
    sums[sizes > 0] = np.add.reduceat(values, (np.cumsum(sizes) - sizes)[sizes > 0], dtype=np.int64)
    return sums


def _cut(column: NDArray[Any], sizes: Sizes) -> list[NDArray[Any]]:
    return [column[start:stop] for start, stop in pairwise([0, *np.cumsum(sizes).tolist()])]
