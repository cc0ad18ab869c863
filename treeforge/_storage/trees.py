"""Trees as plain data, and back. Each array is joined over all trees, so a small tree costs little.

The kernels trust a `Tree`, so the way back checks all that _kernels/tree/arrays.py says of its arrays.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treeforge._checks import require, whole_number
from treeforge._kernels.table.layout import MAX_ROWS
from treeforge._kernels.tree.arrays import LEAF, ClassLeaves, LeafTargets, Leaves, Routing, SurvivalLeaves, ValueLeaves
from treeforge._model.task import Task
from treeforge._model.tree import Tree
from treeforge._storage.planes import pack, unpack

Sizes: TypeAlias = NDArray[np.int64]  # one for each tree
Levels: TypeAlias = Sequence[Any] | None

_SPLIT_KINDS = ["threshold", "levels"]  # what the numbers in the column `split_kind` stand for


def describe_trees(trees: Sequence[Tree]) -> dict[str, Any]:
    parts: dict[str, list[NDArray[Any]]] = defaultdict(list)
    for tree in trees:
        for name, array in _name_arrays(tree).items():
            parts[name] += [] if array is None else [array]
    columns = {name: np.concatenate(arrays or [np.empty(0)], axis=None) for name, arrays in parts.items()}
    columns["feature"] -= LEAF  # a zero costs least
    distinct, positions = np.unique(columns["target"].view(np.int64), return_inverse=True)  # the trees share their rows
    columns |= {"target": positions.astype(np.int32), "distinct_targets": distinct.view(np.float64)}
    packed: dict[str, Any] = {name: pack(column) for name, column in columns.items()}
    return {
        "trees": [
            {
                "criterion": tree.criterion,
                "n_leaves": tree.n_leaves,
                "node_value": tree.node_value is not None,
                "node_impurity": tree.node_impurity is not None,
                "targets": tree.targets is not None,
            }
            for tree in trees
        ],
        "split_kinds": list(_SPLIT_KINDS),
        "n_distinct_targets": len(distinct),
        "columns": packed if columns["split_kind"].any() else packed | {"split_kind": None},
    }


def _name_arrays(tree: Tree) -> dict[str, NDArray[Any] | None]:
    routing, leaves, targets, is_categorical = tree.routing, tree.leaves, tree.targets, tree.routing.is_categorical
    return {
        "feature": routing.feature,
        "split_kind": is_categorical.view(np.uint8),
        "threshold": routing.threshold[~is_categorical] if len(routing.n_levels) else routing.threshold,
        "missing_left": routing.missing_left,
        "n_levels": routing.n_levels,
        "levels": routing.levels,
        "n_rows": leaves.n_rows,
        "weight": leaves.weight,
        **_name_leaf_arrays(leaves),
        "node_value": tree.node_value,
        "node_impurity": tree.node_impurity,
        "target": None if targets is None else targets.value,
        "target_weight": None if targets is None else targets.weight,
    }


def _name_leaf_arrays(leaves: Leaves) -> dict[str, NDArray[Any]]:
    if isinstance(leaves, ClassLeaves):
        return {"n_entries": leaves.n_entries, "slot": leaves.slot}
    if isinstance(leaves, SurvivalLeaves):
        return {"risk": leaves.risk, "n_steps": leaves.n_steps, "time": leaves.time, "hazard": leaves.hazard}
    return {"value": leaves.value, "impurity": leaves.impurity}


def restore_trees(stored: Any, task: Task, n_features: int, levels: Levels) -> tuple[Tree, ...]:
    heads, columns = stored["trees"], stored["columns"]
    require(len(heads) > 0, "it has no trees")
    criteria = [head["criterion"] for head in heads]
    require(set(criteria) <= {criterion.name for criterion in task.criteria}, "a tree's criterion is unknown")
    require(stored["split_kinds"] == _SPLIT_KINDS, "it has a kind of split that is unknown")
    n_leaves = np.array([whole_number(head["n_leaves"], 1, MAX_ROWS, "a tree's number of leaves") for head in heads])

    routings = _restore_routings(columns, n_leaves, n_features, levels)
    n_rows = unpack(columns["n_rows"], int(n_leaves.sum()), np.int32, "n_rows")
    require(n_rows.min() > 0, "a leaf has no rows")
    leaves: Sequence[Leaves]
    if task.leaf_type is ClassLeaves:
        leaves = _restore_class_leaves(columns, n_rows, n_leaves, task.widths)
    elif task.leaf_type is SurvivalLeaves:
        leaves = _restore_survival_leaves(columns, n_rows, n_leaves)
    else:
        leaves = _restore_value_leaves(columns, n_rows, n_leaves, task.n_slots)
    trees = tuple(map(Tree, criteria, routings, leaves, *_restore_optional(stored, n_rows, n_leaves, task.n_outputs)))
    for tree in trees:
        task.check_tree(tree)
    return trees


def _restore_routings(columns: Any, n_leaves: Sizes, n_features: int, levels: Levels) -> list[Routing]:
    n_nodes, n_splits = 2 * n_leaves - 1, n_leaves - 1
    feature = unpack(columns["feature"], int(n_nodes.sum()), np.int32, "feature")
    in_range = feature.min() >= 0 and feature.max() < n_features - LEAF
    feature += LEAF
    require(in_range and not (feature == -1).any(), "a split's feature is out of range")
    is_split = feature != LEAF
    _check_shapes(is_split, n_nodes)

    missing_left = unpack(columns["missing_left"], int(n_splits.sum()), np.uint8, "missing_left")
    require(missing_left.max(initial=0) <= 1, "missing_left is neither 0 nor 1")

    threshold, sets = _restore_thresholds(columns, len(missing_left))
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


def _restore_thresholds(columns: Any, n_splits: int) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """A threshold for each split, and which splits are categorical."""
    kinds = np.zeros(n_splits, np.uint8)
    if columns["split_kind"] is not None:
        kinds = unpack(columns["split_kind"], n_splits, np.uint8, "split_kind")
    require(kinds.max(initial=0) < len(_SPLIT_KINDS), "a split's kind is out of range")
    sets = np.flatnonzero(kinds)
    threshold = unpack(columns["threshold"], n_splits - len(sets), np.float64, "threshold")
    require(not np.isnan(threshold).any(), "a threshold is NaN")
    return np.insert(threshold, sets - np.arange(len(sets)), np.nan) if len(sets) else threshold, sets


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


def _restore_survival_leaves(columns: Any, n_rows: NDArray[np.int32], n_leaves: Sizes) -> list[SurvivalLeaves]:
    weight, risk = _restore_weights(columns, "weight", len(n_rows)), _restore_values(columns, "risk", len(n_rows), 1)
    n_steps = unpack(columns["n_steps"], len(n_rows), np.int32, "n_steps")
    sizes = _sum_runs(n_steps, n_leaves)
    require(n_steps.min() >= 0 and sizes.max() <= MAX_ROWS, "a leaf's number of steps is out of range")
    time = unpack(columns["time"], int(sizes.sum()), np.int32, "time")
    require(time.min(initial=0) >= 0, "a step's time is out of range")
    require(_runs_ascend(time, np.cumsum(n_steps[n_steps > 0])), "a leaf's steps are not in ascending order")
    hazard = unpack(columns["hazard"], len(time), np.float64, "hazard")
    require(((hazard >= 0) & (hazard <= 1)).all(), "hazard is not a share from 0 to 1")
    by_leaf = (_cut(column, n_leaves) for column in (n_rows, weight, risk[:, 0], n_steps))
    return list(map(SurvivalLeaves, *by_leaf, _cut(time, sizes), _cut(hazard, sizes)))


def _restore_optional(stored: Any, n_rows: NDArray[np.int32], n_leaves: Sizes, n_outputs: int) -> list[list[Any]]:
    """Each tree's `node_value`, `node_impurity` and `targets`, or None where it has none."""
    columns, n_nodes = stored["columns"], 2 * n_leaves - 1
    flags = has_values, has_impurities, has_targets = [
        np.array([head[name] is True for head in stored["trees"]])
        for name in ("node_value", "node_impurity", "targets")
    ]
    values = _restore_values(columns, "node_value", int(n_nodes @ has_values), n_outputs)
    impurities = unpack(columns["node_impurity"], int(n_nodes @ has_impurities), np.float64, "node_impurity")
    targets = _restore_targets(stored, _sum_runs(n_rows, n_leaves) * has_targets, n_outputs)
    found: list[list[Any]] = [_cut(values, n_nodes * has_values), _cut(impurities, n_nodes * has_impurities), targets]
    return [[part if has else None for part, has in zip(*pair, strict=True)] for pair in zip(found, flags, strict=True)]


def _restore_targets(stored: Any, sizes: Sizes, n_outputs: int) -> list[LeafTargets]:
    columns, count = stored["columns"], int(sizes.sum())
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
