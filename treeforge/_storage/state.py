"""What a fit leaves behind as plain data (builtin types and numpy arrays), and back.

Every key is spelt out here, so that renaming a field or adding an argument cannot change the format.
"""

from typing import Any

import numpy as np

from treeforge._checks import floats, reading, require, whole_number
from treeforge._data.schema import Schema
from treeforge._data.stored import describe_schema, restore_schema
from treeforge._kernels.table.layout import MAX_FEATURES, MAX_ROWS
from treeforge._model.fitted import Bags, Fitted, OutOfBag, TreeArguments
from treeforge._model.intervals import Calibration
from treeforge._model.task import Task
from treeforge._model.view import TreeView, take_apart
from treeforge._sampling import SAMPLERS
from treeforge._storage.planes import pack, unpack
from treeforge._storage.trees import describe_trees, restore_trees
from treeforge._storage.versions import VERSION, check_version, upgrade_fitted, upgrade_tree
from treeforge._tasks import TASKS

_TREE_ARGUMENTS = (
    "criterion",
    "splitter",
    "max_depth",
    "min_samples_split",
    "min_samples_leaf",
    "min_weight_fraction_leaf",
    "max_features",
    "max_leaf_nodes",
    "min_impurity_decrease",
    "ccp_alpha",
    "monotonic_cst",
    "categorical_features",
)


def describe_fitted(fitted: Fitted) -> dict[str, Any]:
    bags, out_of_bag, n_levels = fitted.bags, fitted.out_of_bag, fitted.schema.n_levels
    return {
        "task": _describe_task(fitted.task),
        "schema": describe_schema(fitted.schema),
        "n_levels": None if n_levels is None else pack(n_levels),
        "tree_arguments": {name: getattr(fitted.tree_arguments, name) for name in _TREE_ARGUMENTS},
        "seeds": list(map(int, fitted.seeds)),
        "bags": bags and {"sampler": bags.sampler.describe(), "fingerprint": bags.fingerprint},
        "out_of_bag": out_of_bag and _describe_out_of_bag(out_of_bag),
        "sample_rows": fitted.sample_rows,
        **describe_trees(fitted.trees),
    }


def restore_fitted(stored: Any, version: int) -> Fitted:
    stored = upgrade_fitted(stored, version)
    task, schema = _restore_task(stored["task"]), _restore_schema(stored["schema"], stored["n_levels"])
    trees = restore_trees(stored, task, schema.n_features, schema.levels)
    seeds = tuple(whole_number(seed, 0, 2**32 - 1, "a seed") for seed in stored["seeds"])
    require(len(seeds) == len(trees), "there is not one seed for each tree")
    given = stored["tree_arguments"]
    tree_arguments = TreeArguments(**{name: given[name] for name in _TREE_ARGUMENTS if name in given})

    bags = None if stored["bags"] is None else _restore_bags(stored["bags"])
    out_of_bag = None if stored["out_of_bag"] is None else _restore_out_of_bag(stored["out_of_bag"], task, bags)
    sample_rows = stored["sample_rows"]
    if sample_rows is not None:
        whole_number(sample_rows, 1, MAX_ROWS, "sample_rows")
    return Fitted(task, schema, trees, seeds, tree_arguments, bags, out_of_bag, sample_rows)


def reduce_tree(view: TreeView) -> tuple[Any, ...]:
    """Pickle a `tree_` that comes without its estimator."""
    tree, task, n_features, levels = take_apart(view)
    context = {"task": _describe_task(task), "n_features": int(n_features), "levels": levels}
    return restore_tree, ({"version": VERSION, **context, **describe_trees([tree])},)


def restore_tree(stored: Any) -> TreeView:
    """Pickles call this by name, so it cannot move."""
    with reading("the pickled tree"):
        stored = upgrade_tree(stored, check_version(stored["version"]))
        task = _restore_task(stored["task"])
        n_features = whole_number(stored["n_features"], 1, MAX_FEATURES, "the number of features")
        (tree,) = restore_trees(stored, task, n_features, stored["levels"])
    return TreeView(tree, task, n_features, stored["levels"])


def _describe_task(task: Task) -> dict[str, Any]:
    return {"name": task.name, **task.describe()}


def _restore_task(stored: Any) -> Task:
    return TASKS[stored["name"]].restore(stored)


def _restore_schema(stored: Any, n_levels: Any) -> Schema:
    """`schema.levels` has an entry for each feature, so it is made only once `n_levels` has paid a bit for each."""
    schema = restore_schema(stored)
    if any(feature.is_categorical for feature in schema.encoded.values()):
        counts = unpack(n_levels, schema.n_features, np.int32, "n_levels")
        require(np.array_equal(counts, np.asarray(schema.n_levels)), "n_levels does not match the schema")
    return schema


def _restore_bags(stored: Any) -> Bags:
    sampler = SAMPLERS[stored["sampler"]["name"]].restore(stored["sampler"])
    return Bags(sampler, whole_number(stored["fingerprint"], 0, 2**32 - 1, "the fingerprint"))


def _describe_out_of_bag(out_of_bag: OutOfBag) -> dict[str, Any]:
    described: dict[str, Any] = {"prediction": out_of_bag.prediction, "score": out_of_bag.score}
    if calibration := out_of_bag.calibration:
        described["calibration"] = {"errors": calibration.errors, "floor": calibration.floor}
    return described


def _restore_out_of_bag(stored: Any, task: Task, bags: Bags | None) -> OutOfBag:
    shape = bags.sampler.n_rows if bags else len(stored["prediction"]), task.n_slots
    prediction, calibration = floats(stored["prediction"], shape, "the out-of-bag predictions"), None
    if given := stored.get("calibration"):
        errors = floats(given["errors"], (len(given["errors"]), task.n_outputs), "the out-of-bag errors")
        floor = floats(given["floor"], (task.n_outputs,), "the floors of the spreads")
        require((errors[:-1] <= errors[1:]).all() and (floor >= 0).all(), "the calibration is out of order")
        calibration = Calibration(errors, floor)
    return OutOfBag(prediction, stored["score"], calibration)
