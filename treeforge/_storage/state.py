"""What a fit leaves behind as plain data (builtin types and numpy arrays), and back."""

from typing import Any

import numpy as np

from treeforge._data.schema import Schema
from treeforge._data.stored import describe_schema, restore_schema
from treeforge._kernels.table.layout import MAX_FEATURES, MAX_ROWS
from treeforge._model.tree import Tree
from treeforge._storage.checks import VERSION, check_version, floats, reading, require, whole_number
from treeforge._storage.planes import pack, unpack
from treeforge._storage.trees import describe_trees, restore_trees
from treeforge._training.bags import Sampling
from treeforge._training.fitted import Bags, Classes, Fitted, OutOfBag
from treeforge._training.plan import MAX_DRAWS, TREE_ARGUMENTS


def describe_fitted(fitted: Fitted) -> dict[str, Any]:
    out_of_bag, n_levels = fitted.out_of_bag, fitted.schema.n_levels
    return {
        "schema": describe_schema(fitted.schema),
        "n_levels": None if n_levels is None else pack(n_levels),
        "classes": fitted.classes and list(fitted.classes),
        "forest_classes": fitted.forest_classes and list(fitted.forest_classes),
        "tree_arguments": dict(fitted.tree_arguments),
        "seeds": list(map(int, fitted.seeds)),
        "bags": fitted.bags and _describe_bags(fitted.bags),
        "out_of_bag": out_of_bag and {"prediction": out_of_bag.prediction, "score": out_of_bag.score},
        "sample_rows": fitted.sample_rows,
        **describe_trees(fitted.trees),
    }


def restore_fitted(stored: Any, *, classifies: bool, is_forest: bool) -> Fitted:
    schema = _restore_schema(stored["schema"], stored["n_levels"])
    classes, forest_classes = _restore_classes(stored["classes"]), _restore_classes(stored["forest_classes"])
    require(classifies == (classes is not None), "a classifier must have classes, and a regressor none")
    n_classes = _count(classes)
    require(forest_classes is None or _count(forest_classes) == n_classes, "the forest's classes do not match")

    trees = restore_trees(stored, schema.n_features, n_classes, schema.levels)
    require(is_forest or len(trees) == 1, "a single tree has several trees")
    seeds = tuple(whole_number(seed, 0, 2**32 - 1, "a seed") for seed in stored["seeds"])
    require(len(seeds) == len(trees), "there is not one seed for each tree")
    tree_arguments = {name: stored["tree_arguments"][name] for name in TREE_ARGUMENTS}

    bags = None if stored["bags"] is None else _restore_bags(stored["bags"])
    out_of_bag = None
    if stored["out_of_bag"] is not None:
        prediction, n_slots = stored["out_of_bag"]["prediction"], int(trees[0].n_classes.sum())
        shape = bags.sampling.n_rows if bags else len(prediction), n_slots
        out_of_bag = OutOfBag(floats(prediction, shape, "the out-of-bag predictions"), stored["out_of_bag"]["score"])
    sample_rows = stored["sample_rows"]
    if sample_rows is not None:
        whole_number(sample_rows, 1, MAX_ROWS, "sample_rows")
    return Fitted(schema, classes, trees, seeds, tree_arguments, bags, out_of_bag, forest_classes, sample_rows)


def reduce_tree(tree: Tree) -> tuple[Any, ...]:
    """Pickle a `tree_` that comes without its estimator."""
    context = {"n_features": int(tree.n_features), "n_classes": tree._n_classes, "levels": tree._levels}
    return restore_tree, ({"version": VERSION, **context, **describe_trees([tree])},)


def restore_tree(stored: Any) -> Tree:
    """Pickles call this by name, so it cannot move."""
    with reading("the pickled tree"):
        check_version(stored["version"])
        n_features = whole_number(stored["n_features"], 1, MAX_FEATURES, "the number of features")
        n_classes = stored["n_classes"] and tuple(map(int, stored["n_classes"]))
        (tree,) = restore_trees(stored, n_features, n_classes, stored["levels"])
    return tree


def _restore_schema(stored: Any, n_levels: Any) -> Schema:
    """`schema.levels` has an entry for each feature, so it is made only once `n_levels` has paid a bit for each."""
    schema = restore_schema(stored)
    if any(feature.levels is not None and not feature.ordered for feature in schema.encoded.values()):
        counts = unpack(n_levels, schema.n_features, np.int32, "n_levels")
        require(np.array_equal(counts, np.asarray(schema.n_levels)), "n_levels does not match the schema")
    return schema


def _restore_classes(stored: Any) -> Classes | None:
    if stored is None:
        return None
    are_labels = len(stored) > 0 and all(isinstance(labels, np.ndarray) and labels.ndim == 1 for labels in stored)
    require(are_labels, "the classes are not one array for each output")
    return tuple(map(np.asarray, stored))


def _count(classes: Classes | None) -> tuple[int, ...] | None:
    return None if classes is None else tuple(map(len, classes))


def _describe_bags(bags: Bags) -> dict[str, Any]:
    sampling = bags.sampling
    return {
        "n_rows": sampling.n_rows,
        "weights": sampling.weights,
        "n_draws": sampling.n_draws,
        "balance_classes": bool(sampling.balance_classes),
        "fingerprint": bags.fingerprint,
    }


def _restore_bags(stored: Any) -> Bags:
    n_rows = whole_number(stored["n_rows"], 1, MAX_ROWS, "the number of rows")
    weights, n_draws = stored["weights"], stored["n_draws"]
    if weights is not None:
        weights = floats(weights, (n_rows,), "the rows' weights")
        require(weights.min() >= 0 and 0 < weights.max() < np.inf, "the rows' weights are out of range")
    if n_draws is not None:
        whole_number(n_draws, 1, MAX_DRAWS, "the number of draws")
    sampling = Sampling(n_rows, weights, n_draws, stored["balance_classes"] is True)
    return Bags(sampling, whole_number(stored["fingerprint"], 0, 2**32 - 1, "the fingerprint"))
